"""Whether portfolios' ranges and the chances of touching a price hold, on A-shares from ../shared/data/market.

python -m benchmarks.holdings [--model auto] [--horizon 5] [--years 2021 2023]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import closecall
from benchmarks.market_data import SHARED, read_tables
from benchmarks.running import print_table
from closecall.commands.forecast.holdings import list_distances
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.track_record import add_extremes
from closecall.evaluation.risk import measure_risk
from closecall.evaluation.touching import estimate_touch_chance
from closecall.forecasters.learner import LEVELS, QUANTILES, pinball_loss

PORTFOLIOS, TRIES, WINDOW = 40, 40_000, 250


def draw_table(args, rng):
    """Take stocks that traded from a year before the test to its end, as a holder's would have."""
    (first, last), tables = args.years, []
    for _, table in read_tables("cn", args.shared):
        years = table["date"].dt.year
        if years.min() < first - 1 and table["date"].max() > pd.Timestamp(last, 12, 15):
            tables.append(table[years.between(first - 6, last)])
    return pd.concat([tables[place] for place in rng.choice(len(tables), args.stocks, replace=False)])


def simulate_history(rows, stocks, shares):
    """Return the quantiles of each row's value under the last 250 joint returns over its horizon."""
    closes, worth = (
        pd.concat(
            [each.frame["close"] * (each.frame["factor"] if adjusted else 1) for each in stocks], axis=1, sort=True
        ).ffill()
        for adjusted in (False, True)
    )
    horizon, values = rows["horizon"].iloc[0], closes.to_numpy() * shares
    growth = (worth / worth.shift(horizon)).fillna(1).to_numpy()
    days = closes.index.get_indexer(rows["as_of"])
    return np.array([np.quantile(growth[day - WINDOW + 1 : day + 1] @ values[day], LEVELS) for day in days])


def check_portfolios(predictions, stocks, rng):
    lines = []
    for _ in range(PORTFOLIOS):
        held = [stocks[place] for place in rng.choice(len(stocks), rng.integers(5, 31), replace=False)]
        shares = rng.lognormal(0, 0.5, len(held)) / [each.frame["close"].iloc[-1] for each in held]
        table = measure_risk(
            predictions[predictions["symbol"].isin([each.symbol for each in held])], held, shares
        ).table
        for horizon, rows in table.dropna(subset="actual").groupby("horizon"):
            actual, value = (rows[name].to_numpy()[:, None] for name in ("actual", "value"))
            ours, theirs = (
                pinball_loss((actual - each) / value).mean()
                for each in (rows[list(QUANTILES)].to_numpy(), simulate_history(rows, held, shares))
            )
            is_bad = rows["actual"] < rows["q05"]
            loss = (
                (rows["value"] - rows["actual"])[is_bad].sum() / rows["shortfall"][is_bad].sum()
                if is_bad.any()
                else np.nan
            )
            shares_of = rows["actual"].between(rows["q10"], rows["q90"]), rows["actual"] < rows["q025"], is_bad
            lines.append((horizon, *(each.mean() for each in shares_of), loss, ours / theirs, ours < theirs))
    means = pd.DataFrame(lines).groupby(0).mean()
    rows = [
        [horizon, *map(format, own, (".1%", ".1%", ".1%", ".2f", ".3f", ".0%"))] for horizon, own in means.iterrows()
    ]
    print_table(
        [
            "Days",
            "In the 80% range",
            "Under q025",
            "Under q05",
            "Loss then, over shortfall",
            "Pinball over history's",
            "Portfolios lower",
        ],
        rows,
    )


def check_touches(predictions, stocks, rng):
    """Try stops and targets at random distances, up to beyond the last quantile."""
    lines = []
    for horizon, rows in predictions.groupby("horizon"):
        rows = add_extremes(rows.sample(TRIES, random_state=0), stocks).dropna(subset=["actual_low", "low_q10"])
        passed = (rows["actual_low"] <= rows["low_q10"]).mean(), (rows["actual_high"] >= rows["high_q90"]).mean()
        gone = -np.log(rows["actual_low"] / rows["last_close"]), np.log(rows["actual_high"] / rows["last_close"])
        for side, name in enumerate(("Stop", "Target")):
            distances = [list_distances(row)[side] for row in rows.itertuples()]
            tried = np.array([max(own[-1], 0.01) for own in distances]) * rng.uniform(0, 1.1, len(rows))
            chances = np.array(
                [estimate_touch_chance(*pair, horizon, np.inf) for pair in zip(tried, distances, strict=True)]
            )
            misses = ((gone[side] >= tried) - chances).groupby((chances * 10).astype(int)).mean()
            lines.append([horizon, name, f"{passed[side]:.1%}", f"{100 * misses[misses.abs().idxmax()]:+.1f}"])
    print_table(["Days", "Side", "The 1-in-10 level passed", "Largest miss in any tenth of chances, in points"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--horizon", type=int, default=5)
    parser.add_argument("--stocks", type=int, default=100)
    parser.add_argument("--years", type=int, nargs=2, default=[2021, 2023])
    args, rng = parser.parse_args(), np.random.default_rng(0)
    options = {"horizon": args.horizon, "test_start": f"{args.years[0]}-01-01", "all_predictions": True}
    result = closecall.forecast(draw_table(args, rng), args.model, **options)
    predictions = result.predictions[
        (result.predictions["model"] == args.model) & result.predictions["horizon"].isin(PERIODS)
    ]
    check_portfolios(predictions, result.stocks, rng)
    check_touches(predictions, result.stocks, rng)


if __name__ == "__main__":
    main()
