"""Chronos-2's side of benchmarks/market.py. It runs in an environment of its own, with chronos-forecasting.

python market_chronos.py CLOSES.npy QUANTILES.npy HORIZON

CLOSES has one history a row, padded in front with NaN. QUANTILES gets (rows, horizon, levels), as prices.
"""

import sys

import numpy as np
import torch
from chronos import Chronos2Pipeline

LEVELS = [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]


def main():
    source, result, horizon = sys.argv[1:]
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    histories = [torch.tensor(row[np.isfinite(row)], dtype=torch.float32) for row in np.load(source)]
    quantiles, _ = pipeline.predict_quantiles(
        histories, prediction_length=int(horizon), quantile_levels=LEVELS, batch_size=32
    )
    np.save(result, torch.cat(quantiles).numpy())


if __name__ == "__main__":
    main()
