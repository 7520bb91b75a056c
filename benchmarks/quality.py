"""Whether `auto` finds a signal that is there and invents none, and whether its ranges hold.

python -m benchmarks.quality signals [--peers PYTHON]   recovery of each simulated rule
python -m benchmarks.quality noise [--peers PYTHON]     100 series without a signal
python -m benchmarks.quality real FILE...               real stocks, against GJR-GARCH-t
python -m benchmarks.quality models                     every model on a strong signal and on `gated`
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from arch import arch_model
from scipy import stats

import closecall
from benchmarks.running import measure, print_table
from closecall.forecasters.learner import LEVELS, pinball_loss
from closecall.forecasters.registry import list_models
from tests.support.simulate import RULES, recovery, simulate

# Defaults were chosen on seeds below 100.
FIRST_SEED = 100
PEERS, PEER_SEEDS = ("neuralforecast", "darts"), 4


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def relative_mse(table):
    outcome, forecast = (np.log(table[name] / table["last_close"]) for name in ("actual", "forecast"))
    return np.mean((outcome - forecast) ** 2) / np.mean(outcome**2)


def judged(table, signal, truth):
    return relative_mse(table) if signal == "none" else recovery(table, truth)


def ours(signal, seed, models, jobs):
    """For each model, its recovery (or relative MSE, without a signal) and whether it was called better."""
    bars, truth = simulate(RULES[signal], 4000, seed)
    # Each model runs alone, so that its verdict is adjusted for no other.
    results = {model: closecall.compare(bars, model, jobs=jobs) for model in models}
    return [
        (
            judged(result.predictions.query(f"model == '{model}'"), signal, truth),
            result.metrics["verdict"][0] == "better",
        )
        for model, result in results.items()
    ]


def peer(name, python, signal):
    found = []
    for seed in seeds(PEER_SEEDS):
        bars, truth = simulate(RULES[signal], 4000, seed)
        with tempfile.TemporaryDirectory() as folder:
            source, result = Path(folder, "bars.csv"), Path(folder, "peer.csv")
            bars.to_csv(source)
            measure(python, Path(__file__).with_name("peers.py"), name, source, result)
            found.append(judged(pd.read_csv(result), signal, truth))
    return np.mean(found)


def simulated(signals, count, args):
    rows, digits = [], 4 if signals == ["none"] else 2
    for signal in signals:
        results = np.array([ours(signal, seed, ["auto", "ridge", "lightgbm"], args.jobs) for seed in seeds(count)])
        found, better = results[..., 0], int(results[:, 0, 1].sum())
        figures = [f"{mean:.{digits}f}" for mean in found.mean(axis=0)]
        figures[0] += f" ({found[:, 0].min():.{digits}f} to {found[:, 0].max():.{digits}f})"
        if args.peers and signal in ("none", "linear", "gated"):
            few = [found[:PEER_SEEDS, 0].mean(), *(peer(name, args.peers, signal) for name in PEERS)]
            figures.append(" / ".join(f"{value:.{digits}f}" for value in few))
        rows.append([f"`{signal}`", f"{better} of {count}", *figures])
    beside = [f"`auto` / NeuralForecast / Darts, first {PEER_SEEDS} seeds"] * bool(args.peers)
    print_table(["Signal", "`auto` called better", "`auto` (range)", "`ridge`", "`lightgbm`", *beside], rows)


def garch_pinball(returns, refit, targets):
    """arch's GJR-GARCH-t with a constant mean, fitted once on the bars up to `refit`."""
    percent = 100 * returns.dropna()
    fit = arch_model(percent, o=1, dist="t").fit(
        last_obs=int((percent.index <= refit).sum()), disp="off", show_warning=False
    )
    deviation = np.sqrt(fit.forecast(start=0).variance["h.1"].shift()[targets].to_numpy())
    shape = stats.t.ppf(LEVELS, fit.params["nu"]) * np.sqrt(1 - 2 / fit.params["nu"])
    return (
        pinball_loss(percent[targets].to_numpy()[:, None] - fit.params["mu"] - deviation[:, None] * shape).mean() / 100
    )


def real(args):
    lines = {}
    for path in args.files:
        result = closecall.compare(path, horizon=5, jobs=args.jobs)
        metrics = result.metrics.query("model == 'auto'").set_index("horizon")
        targets = result.predictions.query("model == 'auto' and horizon == 1")["target_date"]
        garch = garch_pinball(result.stocks[0].frame["log_return"], result.plan.refit_dates[0], targets)
        lines[Path(path).parent.name, metrics["symbol"][1]] = {
            "MSE, 1 day": 1 - metrics["skill"][1],
            "MSE, 5 days": 1 - metrics["skill"][5],
            "Pinball": metrics["pinball"][1] / garch,
            **{f"{level}%, {days}": metrics[f"coverage{level}"][days] for days in (1, 5) for level in (80, 95)},
            "Better": (metrics["verdict"] == "better").any(),
        }
    table = pd.DataFrame(lines, dtype=float).T
    means = [((folder, f"Mean of {len(own)}"), own.mean()) for folder, own in [*table.groupby(level=0), ("", table)]]
    rows = [[*names, *(f"{value:.4f}" for value in line)] for names, line in [*table.iterrows(), *means]]
    print_table(["Folder", "Stock", *table], rows)


def every_model(args):
    names = list_models()[1:]
    found = [
        np.array([ours(signal, seed, names, args.jobs) for seed in seeds(2)])[..., 0] for signal in ("strong", "gated")
    ]
    rows = zip(names, found[0].min(axis=0), found[1].mean(axis=0), strict=True)
    print_table(
        ["Model", "`strong`, lowest", "`gated`, mean"], [[f"`{name}`", f"{a:.2f}", f"{b:.2f}"] for name, a, b in rows]
    )


def main():
    parts = {
        "signals": lambda args: simulated([name for name in RULES if name not in ("none", "strong")], 12, args),
        "noise": lambda args: simulated(["none"], 100, args),
        "real": real,
        "models": every_model,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--peers", help="the Python of the peers' environment")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
