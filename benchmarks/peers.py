"""One peer's network on one file of plain bars. It runs in the peers' environment, and imports nothing of closecall.

    python benchmarks/peers.py {neuralforecast,darts} BARS.csv PREDICTIONS.csv [--network lstm] [--save M | --load M]

Both peers get the standardised return and log volume, squared error and early stopping. They fit once, and predict each
of the last 15% of the days from the day before. With --load they only predict the day after the last.

A recurrent network has two layers of 64 and a window of 30. The others have closecall's default shapes.
"""

import argparse
import logging
import warnings

import numpy as np
import pandas as pd

SHARE = 0.15
WINDOW, UNITS, LAYERS = 30, 64, 2
ATTENTION_WINDOW, WIDTH, HEADS, FEEDFORWARD = 10, 16, 2, 32
BASELINES = {
    "tcn": (
        "TCN",
        {"input_size": 16, "encoder_hidden_size": WIDTH, "decoder_hidden_size": WIDTH, "dilations": [1, 2, 4]},
    ),
    "dlinear": ("DLinear", {"input_size": 5, "moving_avg_window": 5, "learning_rate": 1e-3}),
    "patchtst": (
        "PatchTST",
        {"input_size": 8, "patch_len": 4, "stride": 4, "hidden_size": WIDTH, "n_heads": HEADS, "encoder_layers": 1}
        | {"linear_hidden_size": FEEDFORWARD, "revin": False, "dropout": 0.0, "fc_dropout": 0.0, "learning_rate": 1e-3},
    ),
    "itransformer": (
        "iTransformer",
        {"input_size": 10, "n_series": 1, "hidden_size": WIDTH, "n_heads": HEADS, "e_layers": 1, "d_ff": FEEDFORWARD}
        | {"use_norm": False, "dropout": 0.0},
    ),
}


def neuralforecast_model(network):
    from neuralforecast import models
    from neuralforecast.losses.pytorch import MSE

    training = {"h": 1, "loss": MSE(), "scaler_type": "identity", "random_seed": 0}
    training |= {"early_stop_patience_steps": 5, "val_check_steps": 50}
    training |= {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    if network == "transformer":
        # It takes only inputs known in advance, which the day before's volume is.
        shape = {"hidden_size": WIDTH, "n_head": HEADS, "conv_hidden_size": FEEDFORWARD, "encoder_layers": 1}
        # Its default rate is a tenth of the other networks', and learns nothing here.
        own = {"futr_exog_list": ["earlier_volume"], "dropout": 0.0, "learning_rate": 1e-3}
        return models.VanillaTransformer(input_size=ATTENTION_WINDOW, **shape, **own, **training)
    if network in BASELINES:
        name, shape = BASELINES[network]
        kind = getattr(models, name)
        # Only some of them take other inputs than the return.
        return kind(**shape, **({"hist_exog_list": ["volume"]} if kind.EXOGENOUS_HIST else {}), **training)
    shape = {"input_size": WINDOW, "encoder_hidden_size": UNITS, "encoder_n_layers": LAYERS}
    return getattr(models, network.upper())(hist_exog_list=["volume"], **shape, **training)


def neuralforecast(inputs, test, validation, args):
    from neuralforecast import NeuralForecast

    table = inputs.assign(unique_id="stock", ds=np.arange(len(inputs)))
    table["earlier_volume"] = table["volume"].shift(fill_value=0)
    if args.load:
        return NeuralForecast.load(args.load).predict(table).iloc[:, -1].to_numpy()
    runner = NeuralForecast([neuralforecast_model(args.network)], freq=1)
    forecasts = runner.cross_validation(table, n_windows=None, test_size=test, val_size=validation)
    if args.save:
        runner.save(args.save, save_dataset=False, overwrite=True)
    return forecasts[repr(runner.models[0])].to_numpy()


def darts_model(network):
    from darts.models import BlockRNNModel, TransformerModel
    from pytorch_lightning.callbacks import EarlyStopping

    trainer = {"callbacks": [EarlyStopping("val_loss", patience=5)], "logger": False, "enable_progress_bar": False}
    training = {"random_state": 0, "pl_trainer_kwargs": trainer}
    if network == "transformer":
        shape = {"d_model": WIDTH, "nhead": HEADS, "dim_feedforward": FEEDFORWARD, "dropout": 0.0}
        return TransformerModel(ATTENTION_WINDOW, 1, num_encoder_layers=1, num_decoder_layers=1, **shape, **training)
    return BlockRNNModel(WINDOW, 1, model=network.upper(), hidden_dim=UNITS, n_rnn_layers=LAYERS, **training)


def darts(inputs, test, validation, args):
    from darts import TimeSeries
    from darts.models import BlockRNNModel

    target, volume = (TimeSeries.from_values(inputs[[name]].to_numpy("float32")) for name in ("y", "volume"))
    if args.load:
        return BlockRNNModel.load(args.load).predict(1, target, past_covariates=volume).values().ravel()
    model, end, stop = darts_model(args.network), len(inputs) - test, len(inputs) - test - validation
    held = target[stop - model.input_chunk_length : end]
    model.fit(target[:stop], past_covariates=volume, val_series=held, val_past_covariates=volume)
    if args.save:
        model.save(args.save)
    return model.historical_forecasts(target, past_covariates=volume, start=end, retrain=False).values().ravel()


PEERS = {"neuralforecast": neuralforecast, "darts": darts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("bars")
    parser.add_argument("predictions")
    parser.add_argument("--network", choices=("lstm", "gru", "rnn", "transformer", *BASELINES), default="lstm")
    parser.add_argument("--save")
    parser.add_argument("--load")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    bars = pd.read_csv(args.bars)
    test = round(SHARE * len(bars))
    raw = pd.DataFrame({"y": np.log(bars["close"]).diff(), "volume": np.log1p(bars["volume"])}).iloc[1:]
    centre, scale = raw.iloc[:-test].mean(), raw.iloc[:-test].std()
    scaled = PEERS[args.peer]((raw - centre) / scale, test, round(SHARE * (len(raw) - test)), args)
    growth = np.exp(scaled * scale["y"] + centre["y"])
    if args.load:
        table = {"forecast": bars["close"].iloc[-1] * growth}
    else:
        last_close = bars["close"].shift().iloc[-test:]
        table = {"target_date": bars["date"].iloc[-test:], "last_close": last_close, "forecast": last_close * growth}
        table["actual"] = bars["close"].iloc[-test:]
    pd.DataFrame(table).to_csv(args.predictions, index=False)


if __name__ == "__main__":
    main()
