"""Qlib's Alpha158 with the LightGBM of its benchmark. It runs in an environment that has pyqlib.

python benchmarks/ranking_qlib.py convert CSV_FOLDER QLIB_FOLDER
python benchmarks/ranking_qlib.py score QLIB_FOLDER FIRST_TEST_YEAR SCORES.csv
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

# From examples/benchmarks/LightGBM/workflow_config_lightgbm_Alpha158.yaml.
SETTINGS = {"learning_rate": 0.2, "num_leaves": 210, "max_depth": 8, "colsample_bytree": 0.8879, "subsample": 0.8789}
SETTINGS |= {"loss": "mse", "lambda_l1": 205.6999, "lambda_l2": 580.9768}


def convert(source, target):
    """Write adjusted bars as Qlib stores them: a field's first place in the calendar, then its values."""
    tables = {file.stem: pd.read_csv(file, index_col="date") for file in sorted(Path(source).iterdir())}
    calendar, spans = pd.Index(sorted(set().union(*(table.index for table in tables.values())))), []
    for symbol, table in tables.items():
        factor = (table["close"].shift() / table["pre_close"]).fillna(1).cumprod()
        fields = table[["open", "high", "low", "close"]].assign(vwap=table["amount"] / table["volume"])
        fields = fields.mul(factor, axis=0).assign(volume=table["volume"] / factor, factor=factor)
        first, last = calendar.get_indexer(table.index[[0, -1]])
        (folder := Path(target, "features", symbol.lower())).mkdir(parents=True)
        for name, values in fields.reindex(calendar[first : last + 1]).items():
            np.append(first, values).astype("<f4").tofile(folder / f"{name}.day.bin")
        spans.append(f"{symbol}\t{calendar[first]}\t{calendar[last]}")
    for name, lines in (("calendars/day.txt", calendar), ("instruments/all.txt", spans)):
        Path(target, name).parent.mkdir()
        Path(target, name).write_text("\n".join(lines))


def score(folder, year, out):
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
    os.chdir(folder)
    import qlib
    from qlib.contrib.data.handler import Alpha158
    from qlib.contrib.model.gbdt import LGBModel
    from qlib.data.dataset import DatasetH

    qlib.init(provider_uri=folder, region="cn", kernels=os.cpu_count())
    first, *_, last = Path("calendars/day.txt").read_text().split()
    year = int(year)
    segments = {"train": (first, f"{year - 2}-12-31"), "valid": (f"{year - 1}-01-01", f"{year - 1}-12-31")}
    handler = Alpha158("all", first, last, fit_start_time=first, fit_end_time=segments["train"][1])
    dataset = DatasetH(handler, segments | {"test": (f"{year}-01-01", last)})
    model = LGBModel(**SETTINGS, num_threads=os.cpu_count())
    model.fit(dataset)
    model.predict(dataset).rename("score").rename_axis(["as_of", "symbol"]).to_csv(out)


if __name__ == "__main__":
    {"convert": convert, "score": score}[sys.argv[1]](*sys.argv[2:])
