"""A watchlist replayed evening by evening, with its journal checked against returns from plain pandas."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import closecall

PRICES = ["open", "high", "low", "close"]
KEY = ["symbol", "model", "as_of", "horizon"]
VENDORS = ("ratio", "subtractive", "unadjusted")
HORIZON = 5
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Stock:
    bars: pd.DataFrame  # Adjusted by ratio. A suspended day has no volume.
    vendor: str
    ex_date: pd.Timestamp
    payout: float  # Of the close before the ex-date.

    def traded(self):
        bars = self.bars.copy()
        bars.loc[bars.index < self.ex_date, PRICES] /= 1 - self.payout
        return bars

    def exported(self, evening):
        """With the later bars too, which --end must keep out."""
        bars, before = self.bars.copy(), self.bars.index < self.ex_date
        if self.vendor == "unadjusted":
            traded, previous = self.traded(), bars["close"].where(bars["volume"] > 0).ffill().shift()
            return traded.assign(pre_close=previous * traded["close"] / bars["close"])
        if evening < self.ex_date:
            bars[PRICES] /= 1 - self.payout
        elif self.vendor == "subtractive":
            bars = self.traded()
            bars.loc[before, PRICES] -= self.payout * bars.loc[before, "close"].iloc[-1]
        return bars


def with_dividends(frames, evenings):
    rng, stocks = np.random.default_rng(0), {}
    for number, (symbol, bars) in enumerate(frames.items()):
        days = bars.index[bars["volume"] > 0].intersection(evenings[1:])
        ex_date = days[rng.integers(len(days))] if len(days) else evenings[-1] + pd.Timedelta(days=1)
        stocks[symbol] = Stock(bars, VENDORS[number % len(VENDORS)], ex_date, rng.uniform(0.01, 0.05))
    return stocks


def replay(stocks, evenings, damaged, folder, model):
    """Train on the first evening and load on the others. Gives every evening's forecast.csv."""
    data, out, saved = folder / "data", folder / "out", folder / "model.zip"
    data.mkdir()
    tables = []
    for evening in evenings:
        for symbol, stock in stocks.items():
            path = data / f"{symbol}.csv"
            if evening in (evenings[0], stock.ex_date) or symbol in damaged:
                stock.exported(evening).to_csv(path)
            if evening in damaged.get(symbol, ()):
                path.write_bytes(path.read_bytes().rsplit(b",", 3)[0])
        training = {"model": model, "horizon": HORIZON, "save": saved}
        closecall.forecast(data, end=evening, out=out, jobs=1, **({"load": saved} if tables else training))
        tables.append(pd.read_csv(out / "forecast.csv", parse_dates=["as_of"]).assign(evening=evening))
    # The last evening again, which must change nothing.
    journal = (out / "journal.csv").read_bytes()
    closecall.forecast(data, end=evenings[-1], out=out, jobs=1, load=saved)
    repeated = (out / "journal.csv").read_bytes() == journal
    return pd.concat(tables), pd.read_csv(out / "journal.csv", parse_dates=["as_of", "settled_on"]), repeated


def expected(stocks, evenings, damaged):
    """A line for each day that a stock traded and its file was whole, with no help from closecall."""
    tables = []
    for symbol, stock in stocks.items():
        close = stock.bars.query("volume > 0")["close"][: evenings[-1]]
        for horizon in range(1, HORIZON + 1):
            table = pd.DataFrame({"symbol": symbol, "horizon": horizon, "growth": close.shift(-horizon) / close})
            table = table.assign(on=close.index.to_series().shift(-horizon), traded=stock.traded()["close"])
            days = close.index.intersection(evenings).difference(damaged.get(symbol, []))
            tables.append(table.loc[days].rename_axis("as_of").reset_index())
    return pd.concat(tables)


def check(stocks, evenings, damaged, folder, model):
    """What was found, and the faults by kind."""
    issued, journal, repeated = replay(stocks, evenings, damaged, folder, model)
    truth = expected(stocks, evenings, damaged).merge(pd.DataFrame({"model": [model, "naive"]}), how="cross")
    lines = journal.merge(truth, on=KEY, how="outer", indicator=True)
    error = abs(lines["actual"] / lines["last_close"] - lines["growth"])
    as_issued = journal.merge(issued.query("status == 'ok'"), on=KEY, how="left", suffixes=("", "_issued"))
    numbers = ["last_close", "forecast", "q025", "q10", "q25", "q50", "q75", "q90", "q975", "p_up"]
    days = issued.drop_duplicates(["symbol", "evening"])
    due = [
        "skipped"
        if day in damaged.get(symbol, ())
        else "ok"
        if stocks[symbol].bars["volume"].get(day, 0) > 0
        else "stale"
        for symbol, day in zip(days["symbol"], days["evening"], strict=True)
    ]
    ex_dates = lines["symbol"].map({symbol: stock.ex_date for symbol, stock in stocks.items()})
    found = {
        "Rows in the journal": len(journal),
        "Settled": journal["actual"].notna().sum(),
        "Settled across an ex-date": ((lines["as_of"] < ex_dates) & (ex_dates <= lines["on"])).sum(),
        "Settled across a suspension": (lines["settled_on"] > pd.to_datetime(lines["target_date"])).sum(),
        "Stock-evenings stale": (days["status"] == "stale").sum(),
        "Stock-evenings skipped": (days["status"] == "skipped").sum(),
        "Largest error of a return": f"{error.max():.0e}",
    }
    faults = {
        "Rows missing, extra or repeated": (lines["_merge"] != "both").sum() + journal.duplicated(KEY).sum(),
        "Wrong outcomes": ((error > TOLERANCE) | (lines["actual"].isna() != lines["growth"].isna())).sum(),
        "Wrong days of outcomes": (lines["settled_on"].fillna(evenings[0]) != lines["on"].fillna(evenings[0])).sum(),
        "Last closes not as traded": (~np.isclose(lines["last_close"], lines["traded"], rtol=TOLERANCE)).sum(),
        "Numbers not as issued": sum((as_issued[name] != as_issued[f"{name}_issued"]).sum() for name in numbers),
        "Wrong or missing statuses": (days["status"] != due).sum() + len(stocks) * len(evenings) - len(days),
        "Changed by a second run": int(not repeated),
    }
    return found, faults
