from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.speed.inputs import seeds, write_stock
from tests.support.simulate import recovery

PEERS = ("neuralforecast", "darts")
SCRIPT = Path(__file__).parents[1] / "peers.py"
PEERS_SHAPE = ("--set", "layers=2", "--set", "units=64", "--set", "window=30", "--features", "minimal")
# What each of our runs is set against, if not the peers' run of the same name.
RIVALS = dict.fromkeys(("lstm, warm", "lstm in the peers' shape", "one lstm in the peers' shape", "forecast"), "lstm")


def _peer_runs(python, bars, folder):
    for peer in PEERS:
        program, result, saved = (python, SCRIPT, peer, bars), folder / "peer.csv", folder / f"{peer}.model"
        yield peer, "lstm", measure(*program, result, "--save", saved), result
        yield peer, "--load", measure(*program, result, "--load", saved), None
        for network in ("rnn", "gru", "transformer"):
            yield peer, network, measure(*program, result, "--network", network), result


def _own_runs(bars, folder):
    out, cache, saved = folder / "out", folder / "cache", folder / "auto.zip"
    compare, result = (*CLOSECALL, "compare", bars, "--out", out, "--models"), out / "predictions.csv"
    yield "lstm", measure(*compare, "lstm", cache=cache), result
    yield "lstm, warm", measure(*compare, "lstm", cache=cache), result
    yield "lstm in the peers' shape", measure(*compare, "lstm", *PEERS_SHAPE), result
    yield "one lstm in the peers' shape", measure(*compare, "lstm", *PEERS_SHAPE, "--set", "seeds=1"), result
    for network in ("rnn", "gru", "transformer"):
        yield network, measure(*compare, network), result
    yield "forecast", measure(*CLOSECALL, "forecast", bars, "--out", out, "--save", saved), result
    measure(*CLOSECALL, "forecast", bars, "--out", out, "--model", "lstm", "--save", saved)
    yield "--load", measure(*CLOSECALL, "forecast", bars, "--out", out, "--load", saved), None


def _recovered(path, truth):
    if path is None:
        return np.nan
    table = pd.read_csv(path)
    return recovery(table[table["model"] != "naive"] if "model" in table else table, truth)


def _lines(args, folder):
    for seed in seeds(args):
        (own := folder / str(seed)).mkdir()
        truth = write_stock(bars := own / "bars.csv", seed)
        for tool, work, cost, path in _peer_runs(args.peers, bars, own):
            yield tool, work, cost.seconds, cost.megabytes, _recovered(path, truth)
        for work, cost, path in _own_runs(bars, own):
            yield "closecall", work, cost.seconds, cost.megabytes, _recovered(path, truth)


def networks(args, folder):
    """each network, `forecast` and `--load`, against the faster of NeuralForecast and Darts"""
    runs = pd.DataFrame(_lines(args, folder), columns=["tool", "work", "seconds", "megabytes", "recovery"])
    groups = runs.groupby(["tool", "work"], sort=False)
    medians, rows = groups["seconds"].median(), []
    for (tool, work), table in groups:
        rival = min(medians[peer, RIVALS.get(work, work)] for peer in PEERS)
        rows.append(
            [
                tool,
                work,
                f"{medians[tool, work]:.1f} ({table['seconds'].min():.1f} to {table['seconds'].max():.1f})",
                f"{rival / medians[tool, work]:.1f}×",
                f"{table['megabytes'].max():,.0f}",
                f"{table['recovery'].mean():.2f}".replace("nan", ""),
            ]
        )
    print_table(["Tool", "Work", "Seconds, median", "Against the faster peer", "Peak MB", "Recovery, mean"], rows)
