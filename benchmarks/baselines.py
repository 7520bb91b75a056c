"""The newer baselines beside NeuralForecast's, as whole processes on simulated series of 4,000 bars.

python -m benchmarks.baselines --peers .venv-peers/bin/python [--seeds 202]

Most of NeuralForecast's read only the return, so the signal lies in the returns alone.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.peers import BASELINES
from benchmarks.running import CLOSECALL, measure, print_table
from tests.support.simulate import RULES, recovery, simulate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[202])
    parser.add_argument("--signal", default="linear", choices=RULES)
    args, runs = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        bars, out = Path(scratch, "bars.csv"), Path(scratch, "out")
        for seed in args.seeds:
            frame, truth = simulate(RULES[args.signal], 4000, seed)
            frame.to_csv(bars)
            for name in BASELINES:
                ours = measure(*CLOSECALL, "compare", bars, "--models", name, "--out", out).seconds
                found = recovery(pd.read_csv(out / "predictions.csv").query("model != 'naive'"), truth)
                peer = args.peers, Path(__file__).with_name("peers.py"), "neuralforecast", bars, out / "peer.csv"
                theirs = measure(*peer, "--network", name).seconds
                runs.append((name, ours, found, theirs, recovery(pd.read_csv(out / "peer.csv"), truth)))
    means = pd.DataFrame(runs).groupby(0, sort=False).mean()
    rows = [
        [name, f"{a:.1f} ({b:.2f})", f"{c:.1f} ({d:.2f})", f"{c / a:.1f}×"] for name, (a, b, c, d) in means.iterrows()
    ]
    print_table(["Seconds (recovery)", "closecall", "NeuralForecast", "Faster"], rows)


if __name__ == "__main__":
    main()
