"""What `rank` earns and what it costs, on A-shares drawn from ../shared/data/market.

python -m benchmarks.ranking lead [--qlib PYTHON]   three draws of 300, beside Qlib if it is given
python -m benchmarks.ranking shuffled               the same without the network, trained on shuffled labels
python -m benchmarks.ranking market                 time and memory on 300 and on 3,000 stocks of ten years

Choices are made with --years 2011 2017 2020 and other --seeds, which leaves the reported years unseen.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import closecall
from benchmarks.market_data import SHARED, read_tables
from benchmarks.running import CLOSECALL, measure, print_table
from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.settings import PortfolioSettings
from closecall.backtest.universe import list_universe
from closecall.commands.rank.spec import HOLDING
from closecall.core.parallel import use_workers
from closecall.evaluation.ranking import compute_forward_returns, join_scores, score_days, tabulate_scores
from closecall.evaluation.walk_forward import replay, walk_forward
from closecall.features.catalogue import choose_inputs
from closecall.features.cross_section import build_ranking
from closecall.forecasters.registry import make_learner

HEADERS = ["Lead a year", "95% interval", "Larger half", "Rank IC, 5 days", "Rank IC, 1 day"]
READ_WITH_PANDAS = "import sys, pathlib, pandas; [pandas.read_csv(f) for f in pathlib.Path(sys.argv[1]).iterdir()]"


def write_draw(tables, count, seed, folder):
    folder.mkdir()
    for symbol in np.random.default_rng(seed).choice(sorted(tables), count, replace=False):
        tables[symbol].to_csv(folder / f"{symbol}.csv", index=False)
    return folder


def load_years(args, first, last):
    tables = read_tables("cn", args.shared)
    cut = ((symbol, table[table["date"].dt.year.between(first, last)]) for symbol, table in tables)
    return {symbol: table.drop(columns="symbol") for symbol, table in cut if len(table)}


def judge(scores, stocks, settings):
    """Put any model's scores on closecall's own ledger."""
    universe = list_universe(stocks, settings, scores["as_of"].min().to_datetime64())
    line = backtest_portfolio(scores, universe, settings, HOLDING, 0).summary.iloc[0]
    ics = []
    for holding in (HOLDING, 1):
        data = build_ranking(stocks, (), holding)
        rows = pd.MultiIndex.from_arrays([np.array(data.symbols)[data.stock], data.dates])
        rows = rows.get_indexer(pd.MultiIndex.from_frame(scores[["symbol", "as_of"]]))
        ics.append(score_days(scores.assign(forward_return=compute_forward_returns(data, rows)))["rank_ic"].mean())
    return [line["excess"], line["excess_low"], line["excess_high"], line["larger_excess"], *ics]


def format_figures(lead, low, high, larger, *ics):
    return [f"{lead:+.1%}", f"{low:+.0%} to {high:+.0%}", f"{larger:+.1%}", *(f"{each:.3f}" for each in ics)]


def lead(args, scratch):
    tables, year, found = load_years(args, args.years[0], args.years[2]), args.years[1], {}
    settings = PortfolioSettings.parse(dict(pair.split("=") for pair in args.set), "setting")
    for seed in args.seeds:
        folder, out = write_draw(tables, 300, seed, scratch / f"bars{seed}"), scratch / f"out{seed}"
        costs = {"closecall": measure(*CLOSECALL, "rank", folder, "--test-start", f"{year}-01-01", "--out", out)}
        scores = {"closecall": pd.read_csv(out / "scores.csv", parse_dates=["as_of"])}
        if args.qlib:
            peer = args.qlib, Path(__file__).with_name("ranking_qlib.py")
            measure(*peer, "convert", folder, scratch / f"qlib{seed}")
            costs["Qlib"] = measure(*peer, "score", scratch / f"qlib{seed}", year, out / "qlib.csv")
            theirs = pd.read_csv(out / "qlib.csv", parse_dates=["as_of"])
            # On the same stocks and dates: Qlib also scores the days on which a stock was suspended.
            scores["Qlib"] = scores["closecall"][["symbol", "model", "as_of"]].merge(theirs)
        stocks = closecall.read_bars(folder).stocks
        for name, cost in costs.items():
            found[name, seed] = [*judge(scores[name], stocks, settings), cost.seconds, cost.megabytes]
    table = pd.DataFrame(found).T.sort_index()
    rows = [*table.iterrows(), *(((name, "mean"), own) for name, own in table.groupby(level=0).mean().iterrows())]
    lines = [[*key, *format_figures(*own[:-2]), *(f"{each:,.1f}" for each in own[-2:])] for key, own in rows]
    print_table(["Scores", "Draw", *HEADERS, "Seconds", "Peak MB"], lines)


def shuffled(args, scratch):
    tables, rows = load_years(args, args.years[0], args.years[2]), []
    for seed in args.seeds:
        stocks = closecall.read_bars(write_draw(tables, 300, seed, scratch / f"bars{seed}")).stocks
        with use_workers():
            data = build_ranking(stocks, choose_inputs("ranking"), HOLDING)
            labels = pd.Series(data.returns).groupby(data.dates).transform(np.random.default_rng(seed).permutation)
            refit = data.dates[data.dates < np.datetime64(f"{args.years[1]}-01-01")].max()
            learners = {"auto": make_learner("auto", {"weights": "none", "seeds": 0})}
            walk = walk_forward(learners, replace(data, returns=labels.to_numpy()), [refit], seed, None)
            scores = join_scores(replay(walk.fits, data, tabulate_scores))
        rows.append([seed, *format_figures(*judge(scores, stocks, PortfolioSettings()))])
    print_table(["Draw", *HEADERS], rows)


def market(args, scratch):
    tables, rows = load_years(args, 2014, 2023), []
    for count in (300, 3000):
        folder = write_draw(tables, count, args.seeds[0], scratch / f"bars{count}")
        commands = {"pandas reads the files": [sys.executable, "-c", READ_WITH_PANDAS, folder]}
        for name, options in (("rank", []), ("forecast", ["--horizon", 5])):
            ours, model = [*CLOSECALL, name, folder, "--out", scratch / f"{name}{count}"], scratch / f"{name}.zip"
            commands |= {name: [*ours, *options, "--save", model], f"{name} --load": [*ours, "--load", model]}
        for name, command in commands.items():
            cost = measure(*command)
            rows.append([count, name, f"{cost.seconds:.1f}", f"{cost.megabytes:,.0f}"])
    print_table(["Stocks", "Work", "Seconds", "Peak MB"], rows)


def main():
    parts = {part.__name__: part for part in (lead, shuffled, market)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--qlib", help="the Python of an environment that has pyqlib")
    parser.add_argument("--years", type=int, nargs=3, default=[2015, 2021, 2023], help="first, first tested, last")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], help="a setting of the portfolio, as KEY=VALUE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args, Path(scratch))


if __name__ == "__main__":
    main()
