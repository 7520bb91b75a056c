"""A small watchlist, some evenings after its model was saved."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import closecall
from closecall.data.skipped import Skipped
from closecall.journal.live import LiveRecord
from tests.support.samples import bars

AWKWARD = "[red]</script><img src=x onerror=alert(1)>\x1b[2J"
# Each name, and last close. As text, the closes would sort in another order.
STOCKS = {
    "000858.SZ": ("五粮液", 9.5),
    "600036.SH": ("招商银行", 101.5),
    "600519.SH": ("贵州茅台", 1435.86),
    "601318.SH": ("中国平安", 20.0),
    "601398.SH": (AWKWARD, 55.0),
}
STALE, NEW = "601318.SH", "601398.SH"
DAYS = bars(days=330).index
SEEN = f"{DAYS[-31]:%Y-%m-%d}"


def table(signal="none"):
    tables = []
    for seed, (symbol, (name, close)) in enumerate(STOCKS.items()):
        frame = bars(signal, 330, seed)[: -5 if symbol == STALE else None]
        frame[["open", "high", "low", "close"]] *= close / frame["close"].iloc[-1]
        tables.append(frame.assign(symbol=symbol, name=name))
    return pd.concat(tables).reset_index()


@cache
def runs():
    """The run that trained the model, without one stock, and the run that loads it 30 days on, with no journal."""
    with TemporaryDirectory() as folder:
        model, every = Path(folder, "model.zip"), table()
        trained = closecall.forecast(every[every["symbol"] != NEW], "ridge", horizon=3, end=SEEN, save=model)
        return trained, closecall.forecast(every, load=model)


def with_journal(run, journal):
    return replace(run, live=LiveRecord(journal, tuple(STOCKS)))


def evening(lang="en"):
    """With a skipped file, and a journal of the last 12 evenings whose prices are in other terms."""
    run = runs()[1]
    journal = run.predictions[run.predictions["as_of"] >= DAYS[-13]].copy()
    journal.loc[:, "last_close":"q975"] *= 1.5
    waiting = run.forecast.query("status == 'ok'")[journal.columns]
    skipped = [Skipped("bad.csv", "", "", "It has no <b>closes</b>.", "unreadable")]
    run = with_journal(run, pd.concat([journal, waiting], ignore_index=True))
    return replace(run, skipped=skipped, spec=replace(run.spec, lang=lang))
