"""NeuralForecast's AutoLSTM on one file of plain bars. It runs in the peers' environment, without closecall.

    python benchmarks/tuning_peer.py BARS.csv TASK.json RESULT.json

TASK.json has the space, the layers, the trials and the sizes of the validation and the test; `benchmarks.speed`
writes it. The peer reads the standardised return and log volume, trains on squared error with early stopping,
samples at random on its Optuna backend, which starts faster than its Ray one, then refits and predicts the test.
"""

import json
import logging
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    import optuna
    from neuralforecast import NeuralForecast
    from neuralforecast.auto import AutoLSTM
    from neuralforecast.losses.pytorch import MSE

    bars, task = pd.read_csv(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    space, test = task["space"], task["test"]
    raw = pd.DataFrame({"y": np.log(bars["close"]).diff(), "volume": np.log1p(bars["volume"])}).iloc[1:]
    training = raw.iloc[: -test - task["validation"]]
    table = ((raw - training.mean()) / training.std()).assign(unique_id="stock", ds=np.arange(len(raw)))

    def config(trial):
        return {
            "input_size": trial.suggest_int("window", space["window"]["low"], space["window"]["high"]),
            "encoder_hidden_size": trial.suggest_int("units", space["units"]["low"], space["units"]["high"]),
            "learning_rate": trial.suggest_float("learning_rate", **space["learning_rate"]),
            "encoder_n_layers": task["layers"],
            "hist_exog_list": ["volume"],
            "scaler_type": "identity",
            "early_stop_patience_steps": 5,
            "val_check_steps": 50,
            "random_seed": task["seed"],
            "logger": False,
            "enable_progress_bar": False,
            "enable_model_summary": False,
        }

    sampler = optuna.samplers.RandomSampler(task["seed"])
    model = AutoLSTM(h=1, loss=MSE(), config=config, search_alg=sampler, num_samples=task["trials"], backend="optuna")
    runner = NeuralForecast([model], freq=1)
    tested = runner.cross_validation(table, n_windows=None, test_size=test, val_size=task["validation"])
    # Back from standardised returns to log returns.
    variance = training["y"].var()
    result = {
        "validation_loss": runner.models[0].results.best_value * variance,
        "validation_last_close": (raw["y"].iloc[-test - task["validation"] : -test] ** 2).mean(),
        "test_loss": float(((tested["AutoLSTM"] - tested["y"]) ** 2).mean() * variance),
    }
    Path(sys.argv[3]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
