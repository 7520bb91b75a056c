"""What a market is worth behind the studies' LSTM, and what fine-tuning adds, on A-shares from ../shared/data/market.

python -m benchmarks.transfer [--stocks 600] [--tested 30]

All training ends with 2020. Other stocks than those of the pretraining are then tested over 2021 to 2023, each alone.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import closecall
from benchmarks.market_data import SHARED, read_tables
from benchmarks.running import print_table

END, STUDY = "2020-12-31", {"layers": 2, "units": 64, "window": 30, "seeds": 2}


def score(table, rng):
    """Return the skill, with its standard error from months drawn at random."""
    outcome, expected = (np.log(table[name] / table["last_close"]) for name in ("actual", "forecast"))
    terms = pd.DataFrame({"error": (outcome - expected) ** 2, "naive": outcome**2})
    months = terms.groupby(table["as_of"].dt.to_period("M")).sum().to_numpy()
    drawn = months[rng.integers(len(months), size=(1000, len(months)))].sum(axis=1)
    return f"{1 - months[:, 0].sum() / months[:, 1].sum():+.2%} ± {np.std(drawn[:, 0] / drawn[:, 1]):.2%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--stocks", type=int, default=600)
    parser.add_argument("--tested", type=int, default=30)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    tables = (table[table["date"].dt.year >= 2012] for _, table in read_tables("cn", args.shared))
    tables = [table for table in tables if (table["date"] <= END).sum() > 500 and (table["date"] > END).sum() > 500]
    order = rng.permutation(len(tables))
    tested, market = (
        [tables[place] for place in part] for part in np.split(order[: args.tested + args.stocks], [args.tested])
    )
    with tempfile.TemporaryDirectory() as folder:
        lstm, tuned = Path(folder, "lstm"), Path(folder, "market")
        closecall.pretrain(pd.concat(market), lstm, model="lstm", end=END, settings=STUDY)
        closecall.pretrain(pd.concat(tested), tuned, end=END, settings={"weights": "shipped"})
        variants = {
            "the LSTM, trained on the stock": {"model": "lstm", **STUDY},
            "the LSTM, pretrained": {"model": "lstm", "weights": str(lstm), "epochs": 0},
            "the LSTM, pretrained and fine-tuned": {"model": "lstm", "weights": str(lstm)},
            "market": {"model": "market"},
            "market, fine-tuned on the tested stocks": {"model": "market", "weights": str(tuned)},
        }
        runs = [closecall.compare(table, variants=variants, test_start="2021-01-01").predictions for table in tested]
    found = pd.concat(runs, ignore_index=True).groupby("model")
    print_table(["Model", "Skill, day 1"], [[name, score(found.get_group(name), rng)] for name in variants])


if __name__ == "__main__":
    main()
