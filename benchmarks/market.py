"""The pretrained network on stocks drawn at random, in years after its vintage, each forecast from its own bars.

python -m benchmarks.market quality [--chronos PYTHON]   skill, ranges and chances, against GJR-GARCH-t and Chronos-2
    with --model auto, `auto` is fitted on each stock alone
python -m benchmarks.market speed --chronos PYTHON       whole processes on one stock and on 50, beside Chronos-2
python -m benchmarks.market columns                      what is lost with fewer columns or bars
python -m benchmarks.market long                         ranges at 60 and 250 days

Choices are made with `--years 2017 2020`. The default years, 2021 to 2023, are only for reporting.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from arch import arch_model
from scipy import stats

from benchmarks.market_data import SHARED
from benchmarks.market_sample import draw_tables, load_sample
from benchmarks.running import CLOSECALL, measure, print_table
from closecall.forecasters.learner import pinball_loss
from closecall.forecasters.pretrained.inputs import FEWEST_BARS
from closecall.forecasters.pretrained.network import CLOSE_LEVELS
from closecall.forecasters.pretrained.prediction import predict

MARKETS = {"cn": "A-shares", "us": "US"}
CHRONOS_CONTEXT, CHRONOS_ROWS, SHORT_ROWS = 384, 2000, 10_000
# GJR-GARCH-t needs so many returns before the test years. Younger stocks are left out of that comparison alone.
GARCH_BARS = 250
SCORES = ("Skill, day 1", "Without limit closes", "Skill, day 5")


def skill(mean, outcome):
    return 1 - np.nansum((outcome - mean) ** 2) / np.nansum(outcome**2)


def skills(mean, outcome, at_limit):
    figures = skill(mean[:, 0], outcome[:, 0]), skill(mean[~at_limit, 0], outcome[~at_limit, 0])
    return [f"{figure:.2%}" for figure in (*figures, skill(mean[:, 4], outcome[:, 4]))]


def skill_error(mean, outcome, dates):
    """The standard error of a skill, from months drawn at random."""
    sums = pd.DataFrame({"error": (outcome - mean) ** 2, "naive": outcome**2}).groupby(dates.astype("M8[M]")).sum()
    drawn = np.random.default_rng(0).choice(sums.to_numpy(), (2000, len(sums))).sum(axis=1)
    return np.std(drawn[:, 0] / drawn[:, 1])


def pinball(quantiles, outcome):
    return np.nanmean(pinball_loss(outcome[:, None] - quantiles))


def share(happened, outcome):
    return f"{happened[np.isfinite(outcome)].mean():.1%}"


def coverage(quantiles, outcome):
    return share((quantiles[:, 1] <= outcome) & (outcome <= quantiles[:, 5]), outcome)


def garch_quantiles(sample):
    """arch's GJR-GARCH-t with a constant mean, fitted once on each stock's bars before the test years."""
    parts = []
    for history, rows in zip(sample.histories, sample.rows, strict=True):
        parts.append(np.full((len(rows), len(CLOSE_LEVELS)), np.nan))
        known = np.flatnonzero(np.isfinite(history.returns))
        before = int((history.dates[known] < sample.start).sum())
        if before < GARCH_BARS:
            continue
        fit = arch_model(100 * history.returns[known], o=1, dist="t").fit(
            last_obs=before, disp="off", show_warning=False
        )
        variance = fit.forecast(start=0).variance["h.1"].to_numpy()[np.searchsorted(known, rows, side="right") - 1]
        shape = stats.t.ppf(CLOSE_LEVELS, fit.params["nu"]) * np.sqrt(1 - 2 / fit.params["nu"])
        parts[-1] = (fit.params["mu"] + np.sqrt(variance)[:, None] * shape) / 100
    return np.concatenate(parts)


def over_garch(quantiles, garch, outcome):
    both = np.isfinite(garch[:, 0])
    return f"{pinball(quantiles[both], outcome[both]) / pinball(garch[both], outcome[both]):.4f}"


def chronos_quantiles(python, histories):
    """Return Chronos-2's quantiles of the log return from each history's last bar, given its adjusted closes."""
    closes = np.full((len(histories), CHRONOS_CONTEXT), np.nan)
    for row, history in zip(closes, histories, strict=True):
        level = np.nan_to_num(history.returns[-CHRONOS_CONTEXT:]).cumsum()
        row[-len(level) :] = np.exp(level - level[-1])
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "closes.npy"), Path(folder, "quantiles.npy")
        np.save(source, closes)
        measure(python, Path(__file__).with_name("market_chronos.py"), source, result, 5)
        return np.log(np.load(result))


def print_chronos(python, sample, forecast, garch, close):
    picked, histories = sample.draw_rows(CHRONOS_ROWS)
    theirs, outcome = chronos_quantiles(python, histories), close[picked]
    models = {"closecall": (forecast.mean[picked], forecast.quantiles[picked]), "Chronos-2": (theirs[..., 3], theirs)}
    rows = [
        [
            name,
            *skills(mean, outcome, forecast.at_limit[picked]),
            over_garch(quantiles[:, 0], garch[picked], outcome[:, 0]),
            coverage(quantiles[:, 0], outcome[:, 0]),
        ]
        for name, (mean, quantiles) in models.items()
    ]
    print_table([f"{len(picked):,} of those rows", *SCORES, "Pinball over GARCH's", "80% range"], rows)


def print_ranges(forecast, outcomes, days):
    rows = []
    for day in days:
        close, low, high = (each[:, day - 1] for each in outcomes)
        held = coverage(forecast.quantiles[:, day - 1], close)
        passed = share(low < forecast.low[:, day - 1, 1], low), share(high > forecast.high[:, day - 1, 2], high)
        chance = f"{forecast.p_up[np.isfinite(close), day - 1].mean():.1%}"
        rows.append(
            [day, held, *passed, f"{skill(forecast.mean[:, day - 1], close):.2%}", chance, share(close > 0, close)]
        )
    print_table(["Day", "80% range held", "Under low_q10", "Over high_q90", "Skill", "Chance of a rise", "Rose"], rows)


def print_chances(forecast, close):
    rows = []
    for day in (1, 5):
        table = pd.DataFrame({"chance": forecast.p_up[:, day - 1], "outcome": close[:, day - 1]}).dropna()
        tenths = table.assign(outcome=table["outcome"] > 0).groupby(pd.qcut(table["chance"], 10)).mean()
        rows += [[f"Day {day}, {name}", *(f"{value:.1%}" for value in column)] for name, column in tenths.items()]
    print_table(["Tenth", *range(1, 11)], rows)


def quality(args):
    for market, name in ((market, MARKETS[market]) for market in args.markets):
        sample = load_sample(draw_tables(market, args), args.years[0])
        forecast = sample.predict_by_auto(20) if args.model == "auto" else sample.predict(20)
        outcomes, garch = sample.read_outcomes(20), garch_quantiles(sample)
        close, free = outcomes[0], ~forecast.at_limit
        cases = ((slice(None), 0), (free, 0), (slice(None), 4))
        errors = [skill_error(forecast.mean[at, day], close[at, day], forecast.dates[at]) for at, day in cases]
        figures = zip(skills(forecast.mean, close, forecast.at_limit), errors, strict=True)
        print(f"\n{name}: {len(sample.rows)} stocks, {len(close):,} rows, {args.years[0]} to {forecast.dates.max()}")
        row = [f"{figure} ± {error:.2%}" for figure, error in figures]
        row += [over_garch(forecast.quantiles[:, 0], garch, close[:, 0]), f"{np.isfinite(garch[:, 0]).mean():.1%}"]
        print_table([*SCORES, "Pinball over GARCH's", "Rows with GARCH"], [row])
        print_ranges(forecast, outcomes, (1, 5, 20))
        print_chances(forecast, close)
        if args.chronos and market == "cn":
            print_chronos(args.chronos, sample, forecast, garch, close)


def adjust(table):
    """Adjust backward by ratio and round to cents, as vendors do, and drop the previous close."""
    factor = (table["close"].shift() / table["pre_close"]).fillna(1).cumprod() * 3.7
    prices = {name: (table[name] * factor).round(2) for name in ("open", "high", "low", "close")}
    return table.assign(**prices).drop(columns="pre_close")


def columns(args):
    tables = draw_tables("cn", args)
    full = load_sample(tables, args.years[0])
    forecast, close = full.predict(5), full.read_outcomes(5)[0]

    def describe(name, other, rows=slice(None)):
        ratio = pinball(other.quantiles[:, 0], close[rows, 0]) / pinball(forecast.quantiles[rows, 0], close[rows, 0])
        figures = skills(other.mean, close[rows], forecast.at_limit[rows])
        return [name, *figures, f"{ratio:.4f}", coverage(other.quantiles[:, 0], close[rows, 0])]

    sizes = ["turnover", "amount", "volume"]
    changes = {
        "Volume in lots": lambda table: table.assign(volume=(table["volume"] / 100).round()),
        "Adjusted prices": adjust,
        "No turnover": lambda table: table.drop(columns=sizes[:1]),
        "Nor amount": lambda table: table.drop(columns=sizes[:2]),
        "Nor volume": lambda table: table.drop(columns=sizes),
        "Closes only": lambda table: table[["date", "close", "pre_close"]],
    }
    rows = [describe("Every column", forecast)]
    for name, change in changes.items():
        changed = load_sample({symbol: change(table) for symbol, table in tables.items()}, args.years[0])
        rows.append(describe(name, replace(changed, rows=full.rows).predict(5)))
    picked, histories = full.draw_rows(SHORT_ROWS)
    rows.append(describe(f"Every bar, on {len(picked):,} rows", full.take(forecast, picked), picked))
    short = predict([history[-FEWEST_BARS:] for history in histories], 5, rows=slice(-1, None))
    rows.append(describe(f"{FEWEST_BARS} bars, on those", short, picked))
    print_table(["A-shares", *SCORES, "Pinball over the full file's", "80% range"], rows)


def long(args):
    for market, name in MARKETS.items():
        sample = load_sample(draw_tables(market, args), args.years[0], every=10)
        print(f"\n{name}, every tenth bar")
        print_ranges(sample.predict(250), sample.read_outcomes(250), (20, 60, 120, 250))


def speed(args):
    args.stocks = 50
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "bars")
        folder.mkdir()
        for symbol, table in draw_tables("cn", args).items():
            table.to_csv(folder / f"{symbol}.csv", index=False)
        one, model = max(folder.iterdir(), key=lambda file: file.stat().st_size), Path(temporary, "model.zip")
        ours = [*CLOSECALL, "forecast", "--horizon", 5, "--out", Path(temporary, "out")]
        commands = {
            "One stock, `market`": [*ours, one, "--model", "market", "--save", model],
            "One stock, `auto`": [*ours, one],
            "50 stocks, `market`, with its test": [*ours, folder, "--model", "market"],
            "50 stocks, a saved `market`": [*ours, folder, "--load", model],
        }
        if args.chronos:
            theirs = [args.chronos, Path(__file__).with_name("market_chronos.py")]
            commands["50 stocks, Chronos-2, without a test"] = [*theirs, folder, Path(temporary, "out.npy"), 5]
        rows = [
            [name, f"{np.median([measure(*each).seconds for _ in range(3)]):.1f}"] for name, each in commands.items()
        ]
    print_table(["Work", "Seconds"], rows)


def main():
    parts = {"quality": quality, "columns": columns, "long": long, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--years", type=int, nargs=2, default=(2021, 2023), metavar=("FIRST", "LAST"))
    parser.add_argument("--model", choices=("market", "auto"), default="market", help="for quality")
    parser.add_argument("--markets", nargs="+", choices=MARKETS, default=list(MARKETS), help="for quality")
    parser.add_argument("--stocks", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--chronos", help="the Python of an environment with chronos-forecasting")
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
