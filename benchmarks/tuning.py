"""How fast `tune` is beside NeuralForecast's AutoLSTM, and whether its memory grows with the trials.

    python -m benchmarks.tuning speed --peers PYTHON [--trials 20] [--search dmpso] [--bars PLAIN.csv]
    python -m benchmarks.tuning memory [--trials 200]

`speed` times both as whole processes, closecall with an empty compile cache. They search the same space of
LSTMs on the same rows, each with its own default inputs and training, then refit the winner and predict the test.
Losses are squared errors of log returns, as a share of the last close's.

`memory` gives nearly every trial a new shape to compile, which is what could pile up. It needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import closecall
from benchmarks.simulate import RULES, simulate
from closecall.core import progress
from closecall.core.splits import TEST_SHARE
from closecall.features.dataset import WARM_UP
from closecall.forecasters.learner import VALIDATION_SHARE

SPACE = {
    "window": {"low": 10, "high": 60},
    "units": {"low": 16, "high": 64},
    "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
}


def timed(*command, folder):
    started = time.perf_counter()
    done = subprocess.run([*map(str, command)], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def speed(args, bars, folder):
    space, task, result, out = (folder / name for name in ("space.toml", "task.json", "peer.json", "out"))
    space.write_text(tomli_w.dumps(SPACE))
    options = ["--search", args.search, "--trials", args.trials, "--seed", args.seed, "--set", f"layers={args.layers}"]
    ours = timed(
        sys.executable, "-m", "closecall", "tune", bars, "--space", space, "--out", out, *options, folder=folder
    )
    trials, metrics = pd.read_csv(out / "trials.csv"), pd.read_csv(out / "metrics.csv").set_index("model")
    best = trials[trials["state"] == "complete"].sort_values("loss").iloc[0]

    returns = np.log(pd.read_csv(bars)["close"]).diff()
    test = round(TEST_SHARE * len(returns))
    # closecall's validation begins with the forecast made from its last training date.
    sizes = {"test": test, "validation": round(VALIDATION_SHARE * (len(returns) - test - WARM_UP - 1)) + 1}
    task.write_text(
        json.dumps({"space": SPACE, "trials": args.trials, "layers": args.layers, "seed": args.seed} | sizes)
    )
    theirs = timed(args.peers, Path(__file__).with_name("tuning_peer.py").absolute(), bars, task, result, folder=folder)
    peer = json.loads(result.read_text())
    last_close = best["loss"] / (1 - best["skill"])
    if not np.isclose(peer["validation_last_close"], last_close, rtol=1e-6, atol=0):
        sys.exit("The two were not validated on the same returns. Give bars from which closecall drops nothing.")

    print("| Tool | Seconds | Validation loss | Test loss |\n|---|--:|--:|--:|")
    print(
        f"| closecall, {args.search} | {ours:.1f} | {1 - best['skill']:.4f} | {1 - metrics.loc['lstm', 'skill']:.4f} |"
    )
    losses = peer["validation_loss"] / last_close, peer["test_loss"] / (returns.iloc[-test:] ** 2).mean()
    print(f"| AutoLSTM | {theirs:.1f} | {losses[0]:.4f} | {losses[1]:.4f} |")
    print(f"\nclosecall was {theirs / ours:.1f} times as fast over {args.trials} trials.")


def memory(args, bars, folder):
    import resource

    peaks = []

    @contextmanager
    def record(label, steps):
        yield lambda: label == "trials" and peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

    settings = {"epochs": 1, "seeds": 1, "layers": args.layers}
    with progress.shown_on(record):
        closecall.tune(bars, search="random", trials=args.trials, space=SPACE, settings=settings, out=folder / "out")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    print("| Trials | Peak memory, MB |\n|--:|--:|")
    for count in np.unique(np.linspace(0, len(peaks), 9)[1:].astype(int).clip(1)):
        print(f"| {count} | {peaks[count - 1] / per_megabyte:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("speed", "memory"))
    parser.add_argument("--peers", type=os.path.abspath, help="a Python that has neuralforecast and optuna")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--search", default="dmpso")
    parser.add_argument("--layers", type=int, default=1)
    parser.add_argument("--bars", type=os.path.abspath, help="date, open, high, low, close, volume; else simulated")
    parser.add_argument("--signal", choices=RULES, default="gated")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.what == "speed" and not args.peers:
        parser.error("speed needs --peers")
    args.trials = args.trials or (20 if args.what == "speed" else 200)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["CLOSECALL_CACHE"] = str(folder / "cache")
        if not args.bars:
            simulate(RULES[args.signal], 4000, args.seed)[0].to_csv(folder / "bars.csv", float_format="%.8g")
        (speed if args.what == "speed" else memory)(args, args.bars or folder / "bars.csv", folder)


if __name__ == "__main__":
    main()
