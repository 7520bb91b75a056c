"""NeuralForecast's LSTM on the rows that benchmarks/ranking.py exports. It runs in the peers' environment.

    python benchmarks/ranking_peer.py ROWS.parquet SCORES.npz

Two layers of 64 on 20 bars, as in Qlib's benchmark, with early stopping. Its second step ahead is the score.
"""

import logging
import sys
import time
import warnings

import numpy as np
import pandas as pd
import torch
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MSE
from neuralforecast.models import LSTM

WINDOW = 20


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    table = pd.read_parquet(sys.argv[1])
    inputs = [name for name in table if name.startswith("x")]
    past = table.loc[table["is_past"], ["unique_id", "ds", "y", *inputs]]
    model = LSTM(
        h=2,
        input_size=WINDOW,
        encoder_hidden_size=64,
        hist_exog_list=inputs,
        loss=MSE(),
        scaler_type="identity",
        windows_batch_size=800,
        early_stop_patience_steps=3,
        val_check_steps=50,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    runner, started = NeuralForecast([model], freq=1), time.perf_counter()
    runner.fit(past, val_size=round(0.15 * past["ds"].max()))
    seconds = time.perf_counter() - started

    values, network = torch.tensor(table[["y", *inputs]].to_numpy("float32")), runner.models[0].eval()
    scores = []
    with torch.no_grad():
        for rows in np.array_split(np.flatnonzero(table["is_test"]), 100):
            windows = values[rows[:, None] - np.arange(WINDOW - 1, -1, -1)]
            batch = {
                "insample_y": windows[..., :1],
                "hist_exog": windows[..., 1:],
                "futr_exog": None,
                "stat_exog": None,
            }
            scores.append(network(batch)[:, 1, 0].numpy())
    np.savez(sys.argv[2], scores=np.concatenate(scores), seconds=seconds)


if __name__ == "__main__":
    main()
