"""One peer's LSTM on one file of plain bars. It runs in the peers' environment, and imports nothing of closecall.

    python benchmarks/peers.py {neuralforecast,darts} BARS.csv PREDICTIONS.csv [--seed 0]

Both peers get two layers of 64, a window of 30, the standardised return and log volume, squared error and early
stopping. They fit once, and predict each of the last 15% of the days from the day before.
"""

import argparse
import logging
import warnings

import numpy as np
import pandas as pd

WINDOW, UNITS, LAYERS, SHARE = 30, 64, 2, 0.15


def neuralforecast(inputs, test, validation, seed):
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import LSTM

    model = LSTM(
        h=1,
        input_size=WINDOW,
        encoder_hidden_size=UNITS,
        encoder_n_layers=LAYERS,
        hist_exog_list=["volume"],
        loss=MSE(),
        scaler_type="identity",
        early_stop_patience_steps=5,
        val_check_steps=50,
        random_seed=seed,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    table = inputs.assign(unique_id="stock", ds=np.arange(len(inputs)))
    runner = NeuralForecast([model], freq=1)
    return runner.cross_validation(table, n_windows=None, test_size=test, val_size=validation)["LSTM"].to_numpy()


def darts(inputs, test, validation, seed):
    from darts import TimeSeries
    from darts.models import BlockRNNModel
    from pytorch_lightning.callbacks import EarlyStopping

    target, volume = (TimeSeries.from_values(inputs[[name]].to_numpy("float32")) for name in ("y", "volume"))
    trainer = {"callbacks": [EarlyStopping("val_loss", patience=5)], "logger": False, "enable_progress_bar": False}
    model = BlockRNNModel(
        WINDOW, 1, model="LSTM", hidden_dim=UNITS, n_rnn_layers=LAYERS, random_state=seed, pl_trainer_kwargs=trainer
    )
    end, stop = len(inputs) - test, len(inputs) - test - validation
    model.fit(target[:stop], past_covariates=volume, val_series=target[stop - WINDOW : end], val_past_covariates=volume)
    return model.historical_forecasts(target, past_covariates=volume, start=end, retrain=False).values().ravel()


PEERS = {"neuralforecast": neuralforecast, "darts": darts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("bars")
    parser.add_argument("predictions")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    bars = pd.read_csv(args.bars)
    test = round(SHARE * len(bars))
    raw = pd.DataFrame({"y": np.log(bars["close"]).diff(), "volume": np.log1p(bars["volume"])}).iloc[1:]
    centre, scale = raw.iloc[:-test].mean(), raw.iloc[:-test].std()
    scaled = PEERS[args.peer]((raw - centre) / scale, test, round(SHARE * (len(raw) - test)), args.seed)
    last_close = bars["close"].shift().iloc[-test:]
    table = {
        "target_date": bars["date"].iloc[-test:],
        "last_close": last_close,
        "actual": bars["close"].iloc[-test:],
        "forecast": last_close * np.exp(scaled * scale["y"] + centre["y"]),
    }
    pd.DataFrame(table).to_csv(args.predictions, index=False)


if __name__ == "__main__":
    main()
