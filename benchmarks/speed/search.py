import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.speed.inputs import seeds, write_stock
from closecall.core.splits import TEST_SHARE
from closecall.features.dataset import WARM_UP
from closecall.forecasters.learner import VALIDATION_SHARE

TRIALS = 20
SCRIPT = Path(__file__).parents[1] / "tuning_peer.py"
SPACE = {
    "window": {"low": 10, "high": 60},
    "units": {"low": 16, "high": 64},
    "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
}


def _row(python, seed, folder):
    bars, space, task, result = (folder / name for name in ("bars.csv", "space.toml", "task.json", "peer.json"))
    write_stock(bars, seed)
    space.write_text(tomli_w.dumps(SPACE))
    options = ("--space", space, "--search", "dmpso", "--trials", TRIALS, "--seed", seed)
    ours = measure(*CLOSECALL, "tune", bars, *options, "--out", out := folder / str(seed)).seconds
    best = pd.read_csv(out / "trials.csv").query("state == 'complete'").sort_values("loss").iloc[0]
    tested = pd.read_csv(out / "metrics.csv").set_index("model").loc["lstm"]

    returns = np.log(pd.read_csv(bars)["close"]).diff()
    test = round(TEST_SHARE * len(returns))
    # closecall's validation begins with the forecast made from its last training date.
    sizes = {"test": test, "validation": round(VALIDATION_SHARE * (len(returns) - test - WARM_UP - 1)) + 1}
    task.write_text(json.dumps({"space": SPACE, "trials": TRIALS, "layers": 1, "seed": seed} | sizes))
    theirs = measure(python, SCRIPT, bars, task, result).seconds
    peer, last_close = json.loads(result.read_text()), best["loss"] / (1 - best["skill"])
    if not np.isclose(peer["validation_last_close"], last_close, rtol=1e-6, atol=0):
        sys.exit("The two were not validated on the same returns.")
    return [
        seed,
        f"{ours:.1f} / {theirs:.1f}",
        f"{theirs / ours:.1f}×",
        f"{1 - best['skill']:.3f} / {peer['validation_loss'] / last_close:.3f}",
        f"{1 - tested['skill']:.3f} / {peer['test_loss'] / (returns.iloc[-test:] ** 2).mean():.3f}",
    ]


def search(args, folder):
    """`tune` against NeuralForecast's AutoLSTM, on the same space and rows"""
    headers = ["Seed", "Seconds, closecall / AutoLSTM", "Ratio", "Validation loss", "Test loss"]
    print_table(headers, [_row(args.peers, seed, folder) for seed in seeds(args)])
