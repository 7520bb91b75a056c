from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.data.cleaning.repair import clean
from closecall.data.discovery import find_instruments, pick_symbol, read_grids, select_dates
from closecall.data.load import load_bars
from closecall.data.parsing.naming import Naming

LAYOUTS = Path(__file__).parents[1] / "fixtures" / "layouts"
SHARED = Path(__file__).parents[3] / "shared" / "data"
PRICES = ["open", "high", "low", "close"]


def walk(days=80, *, seed=0, start="2021-01-04", level=40.0):
    """Calm daily bars in cents, whose amount is what their volume cost."""
    rng = np.random.default_rng(seed)
    close = level * np.exp(rng.normal(0, 0.015, days).cumsum())
    opens = np.r_[level, close[:-1]] * np.exp(rng.normal(0, 0.003, days))
    high, low = np.maximum(opens, close) * 1.006, np.minimum(opens, close) * 0.994
    dates = pd.bdate_range(start, periods=days, name="date")
    frame = pd.DataFrame({"open": opens, "high": high, "low": low, "close": close}, dates).round(2)
    frame["volume"] = rng.integers(9_000, 11_000, days) * 100.0
    frame["amount"] = (frame["volume"] * frame[["high", "low", "close"]].mean(axis=1)).round()
    return frame


def scaled(frame, position, ratio, columns=(*PRICES, "amount")):
    """The bars with `columns` multiplied from a position on."""
    frame = frame.copy()
    frame.loc[frame.index[position] :, list(columns)] *= ratio
    return frame


def one(source, **options):
    (bars,) = load_bars(source, **options)
    return bars


def written(folder, text, name="prices.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def refusal(source, **options):
    with pytest.raises(DataError) as caught:
        load_bars(source, **options)
    return str(caught.value)


def masked(bars):
    """The positions, after the first, whose return is left out."""
    return np.flatnonzero(bars.frame["log_return"].isna())[1:].tolist()


def cleaned(frame, symbol):
    """The bars before validation, which refuses a whole file for one wild row."""
    [(grid, saved)] = read_grids(frame, symbol, Naming())
    [found] = pick_symbol(find_instruments(grid, saved), "", symbol, may_name=True)
    return clean(select_dates(found, None, None), found.options[0], saved)
