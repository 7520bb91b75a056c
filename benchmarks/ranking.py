"""`rank` on a folder of A-shares from 2010, tested from 2017 with one fit.

python -m benchmarks.ranking accuracy FOLDER                against LightGBM on Alpha158-like inputs
python -m benchmarks.ranking shuffled FOLDER                with each day's labels shuffled
python -m benchmarks.ranking lstm FOLDER --peers PYTHON     the LSTM against NeuralForecast's
python -m benchmarks.ranking growth FOLDER                  time and memory for a tenth of the stocks, and all
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arch.bootstrap import StationaryBootstrap

import closecall
from benchmarks import alpha158
from benchmarks.running import CLOSECALL, measure, print_table
from closecall.core.parallel import use_workers
from closecall.evaluation.ranking import compute_forward_returns, score_days, tabulate_scores
from closecall.evaluation.significance import estimate_standard_error
from closecall.evaluation.walk_forward import walk_forward
from closecall.features.catalogue import choose_inputs
from closecall.features.cross_section import rank_by_date
from closecall.features.dataset import build_dataset
from closecall.forecasters.registry import make_learner
from closecall.forecasters.scaling import fit_scaler, scale_inputs

START, TEST_START = "2010-01-01", "2017-01-01"


class Panel:
    def __init__(self, folder):
        self.stocks = closecall.read_bars(folder, start=START).stocks
        plain = build_dataset(self.stocks, choose_inputs("ranking"), 1)
        self.forward, self.data = compute_forward_returns(plain), rank_by_date(plain, np.ones(len(plain), bool))
        self.refit = plain.dates[plain.dates < np.datetime64(TEST_START)].max()
        self.past = self.data.split_at(self.data.labelled, self.refit)[0]
        self.test = self.data.origins[plain.dates[self.data.origins] >= self.refit]

    def rank_ics(self, scores, rows):
        table = {"model": "", "as_of": self.data.dates[rows], "score": scores, "forward_return": self.forward[rows]}
        return score_days(pd.DataFrame(table))["rank_ic"].to_numpy()


def with_error(daily):
    return f"{daily.mean():.4f} ± {estimate_standard_error(np.asarray(daily)):.4f}"


def rank_command(folder, out, *options):
    return measure(*CLOSECALL, "rank", folder, "--start", START, "--test-start", TEST_START, "--out", out, *options)


def accuracy(args, scratch):
    rank_command(args.folder, scratch, "--models", "auto,ridge,lightgbm,lstm")
    scores = pd.read_csv(scratch / "scores.csv")
    panel = Panel(args.folder)
    data = panel.data
    by_day = pd.Series(panel.forward).groupby(data.dates)
    labels = {
        "ranked": data.future[:, 0],
        "z-scored": ((panel.forward - by_day.transform("mean")) / by_day.transform("std")).fillna(0).to_numpy(),
    }
    x = np.concatenate([alpha158.inputs(bars.frame) for bars in panel.stocks])
    # The last fifth of the training dates, on which `auto` weighs its members.
    training, validation = data.split(panel.past, 0.2)
    tuned = alpha158.tuned_scores(
        x, labels, training, validation, panel.past, panel.test, lambda *pair: panel.rank_ics(*pair).mean()
    )
    baseline = panel.rank_ics(tuned, panel.test)
    rows = [[f"LightGBM on {x.shape[1]} Alpha158-like inputs", with_error(baseline), "", ""]]
    for model, days in score_days(scores).groupby("model"):
        gain = days["rank_ic"].to_numpy() - baseline
        draws = StationaryBootstrap(20, gain, seed=0).apply(np.mean, 5000).ravel()
        interval = "{:+.4f} ({:+.4f} to {:+.4f})".format(gain.mean(), *np.quantile(draws, [0.025, 0.975]))
        rows.append([f"`{model}`", with_error(days["rank_ic"]), interval, f"{np.mean(draws <= 0):.3f}"])
    print_table(["Model", "Rank IC", "Gain (95% interval)", "p"], rows)
    print(pd.read_csv(scratch / "backtest.csv").T.to_string())


def shuffled(args, scratch):
    panel = Panel(args.folder)
    data, rng = panel.data, np.random.default_rng(0)
    returns = pd.Series(data.returns).groupby(data.dates).transform(rng.permutation).to_numpy()
    data = replace(data, returns=returns)
    with use_workers():
        learners = {"auto": make_learner("auto", {})}
        walk = walk_forward(learners, data, [panel.refit], 0, partial(tabulate_scores, data.future[:, 0]))
    print("Rank IC with shuffled labels:", with_error(score_days(walk.predictions)["rank_ic"]))


def lstm(args, scratch):
    panel = Panel(args.folder)
    data = panel.data
    table = pd.DataFrame(scale_inputs(fit_scaler(data, panel.past), data)).add_prefix("x")
    rows = np.arange(len(data))
    table = table.assign(unique_id=data.stock, ds=rows - data.first, y=np.nan_to_num(data.returns))
    table.assign(is_past=data.dates <= panel.refit, is_test=np.isin(rows, panel.test)).to_parquet(
        scratch / "rows.parquet"
    )
    measure(args.peers, Path(__file__).with_name("ranking_peer.py"), scratch / "rows.parquet", scratch / "peer.npz")
    peer = np.load(scratch / "peer.npz")
    lines = [["NeuralForecast", f"{peer['seconds']:.1f}", with_error(panel.rank_ics(peer["scores"], panel.test))]]
    for seeds in (4, 1):
        rank_command(args.folder, scratch / "out", "--models", "lstm", "--set", f"seeds={seeds}")
        line = pd.read_csv(scratch / "out" / "metrics.csv").iloc[0]
        lines.append(
            [
                f"`lstm`, seeds = {seeds}",
                f"{line['fit_seconds']:.1f}",
                f"{line['rank_ic']:.4f} ± {line['rank_ic_error']:.4f}",
            ]
        )
    print_table(["LSTM", "Seconds to train", "Rank IC"], lines)


def growth(args, scratch):
    files, rows = sorted(args.folder.iterdir()), []
    for step in (10, 1):
        (folder := scratch / f"one in {step}").mkdir()
        for file in files[::step]:
            shutil.copy(file, folder)
        cost = rank_command(folder, scratch / "out")
        rows.append([len(files[::step]), f"{cost.seconds:.0f}", f"{cost.megabytes:,.0f}"])
    print_table(["Stocks", "Seconds", "Peak MB"], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, shuffled, lstm, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", help="the Python of the peers' environment")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args, Path(scratch))


if __name__ == "__main__":
    main()
