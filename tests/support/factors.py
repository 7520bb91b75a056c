"""Small factor files, and what a stock's closes see of them."""

import numpy as np
import pandas as pd

from closecall.data.load import load_bars
from closecall.features.factors import join_factors, read_factors


def written(folder, text, name="factor.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def only(source, **settings):
    name = read_factors([source], {})[0].name if settings else ""
    (factor,) = read_factors([source], {name: settings})
    return factor


def known(factor):
    return [str(moment).replace("T", " ").removesuffix(" 00:00:00") for moment in factor.known]


def prices(dates, symbol, seed=0):
    close = 50 * np.exp(np.random.default_rng(seed).normal(0, 0.01, len(dates)).cumsum())
    return pd.DataFrame({"date": dates, "symbol": symbol, "high": close * 1.01, "low": close * 0.99, "close": close})


def joined(source, dates, symbol="600519.SH", **settings):
    """The columns that one factor gives a stock with these bars, under the names of their forms."""
    frame = join_factors(load_bars(prices(pd.DatetimeIndex(dates), symbol)), [only(source, **settings)])[0].frame
    return frame.filter(like="factor:").rename(columns=lambda name: name.rpartition(".")[2])


def first_seen(source, dates, symbol="600519.SH", **settings):
    return str(joined(source, dates, symbol, form="raw", **settings)["raw"].first_valid_index()).removesuffix(
        " 00:00:00"
    )
