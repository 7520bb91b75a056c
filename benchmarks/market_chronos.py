"""Chronos-2's side of benchmarks/market.py. It runs in an environment of its own, with chronos-forecasting.

python market_chronos.py CLOSES.npy QUANTILES.npy HORIZON

CLOSES has one history a row, padded in front with NaN, or is a folder of CSV files with a `close`.
QUANTILES gets (rows, horizon, levels), as prices.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline

CONTEXT = 384
LEVELS = [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]


def read_closes(source):
    if Path(source).is_dir():
        return [pd.read_csv(file, usecols=["close"])["close"].to_numpy()[-CONTEXT:] for file in Path(source).iterdir()]
    return np.load(source)


def main():
    source, result, horizon = sys.argv[1:]
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    histories = [torch.tensor(row[np.isfinite(row)], dtype=torch.float32) for row in read_closes(source)]
    quantiles, _ = pipeline.predict_quantiles(
        histories, prediction_length=int(horizon), quantile_levels=LEVELS, batch_size=32
    )
    np.save(result, torch.cat(quantiles).numpy())


if __name__ == "__main__":
    main()
