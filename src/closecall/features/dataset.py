"""The table that every model learns from. One stock is a panel of one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.blocks import map_stocks
from closecall.core.errors import DataError
from closecall.core.splits import find_split_date
from closecall.data.bars import PRICES, Bars
from closecall.data.cleaning.validation import NEW_LISTING, describe_constant
from closecall.features.catalogue import are_built_in, compute_inputs
from closecall.features.names import OWN
from closecall.features.risk import compute_risk_measures, find_binding_limits, get_daily_limits
from closecall.features.volatility import compute_volatility

# A stock's first bars only start its trailing volatility; nothing is learnt or scored from them.
WARM_UP = 20
# Some rows of a dataset, by field.
Rows = dict[str, Any]
_PER_ROW = ("stock", "dates", "close", "adjusted", "returns", "volatility", "limit", "matrix", "risk")


@dataclass(frozen=True, eq=False)
class Source:
    """A stock's bars, under an identity that all cuts of a dataset share."""

    bars: Bars


@dataclass(frozen=True)
class Dataset:
    """One row a bar, stock after stock, oldest first. A row holds only what was known at its close.

    Labels are not stored but read off later rows, so a dataset cut by `until` cannot leak what came after.
    """

    symbols: tuple[str, ...]
    names: tuple[str, ...]  # of the matrix's columns
    horizon: int
    stock: np.ndarray  # index into `symbols`
    dates: np.ndarray
    close: np.ndarray  # as the file quotes it
    adjusted: np.ndarray  # the close, continuous across splits
    returns: np.ndarray  # true log return into the bar; NaN where unknown
    volatility: np.ndarray  # trailing, for one bar
    limit: np.ndarray  # the most that a bar may move, as a fraction; NaN if there is no limit
    matrix: np.ndarray  # float32 inputs; NaN where unknown
    risk: np.ndarray  # float32, with the columns of `features.risk.MEASURES`
    # One for each symbol, for the pretrained network. `until` does not cut them, so nothing may be learnt from them.
    sources: tuple[Source, ...]
    # Whether each fit reads only the columns that the committee keeps.
    by_committee: bool = False
    # In a ranking (see `cross_section`), the bars that a stock is held for, from the next close. Otherwise 0.
    holding: int = 0

    @property
    def ranking(self) -> bool:
        return self.holding > 0

    def __len__(self) -> int:
        return len(self.dates)

    def until(self, date: np.datetime64) -> "Dataset":
        """Return the dataset as it stood at that date's close."""
        return self.subset(self.dates <= date)

    def select_stock(self, symbol: str) -> "Dataset":
        index = self.symbols.index(symbol)
        return self.subset(slice(*np.searchsorted(self.stock, [index, index + 1])))

    def subset(self, kept: np.ndarray | slice) -> "Dataset":
        """Labels are read off the next rows, so what is kept of a stock must have no gap."""
        return replace(self, **{name: getattr(self, name)[kept] for name in _PER_ROW})

    def select_inputs(self, names: Sequence[str]) -> "Dataset":
        if tuple(names) == self.names:
            return self
        return replace(self, names=tuple(names), matrix=self.matrix[:, [self.names.index(name) for name in names]])

    def filled_names(self) -> list[str]:
        return [name for name, empty in zip(self.names, np.isnan(self.matrix).all(axis=0), strict=True) if not empty]

    def rows_by_symbol(self) -> dict[str, np.ndarray]:
        edges = np.searchsorted(self.stock, np.arange(len(self.symbols) + 1))
        spans = zip(self.symbols, edges[:-1], edges[1:], strict=True)
        return {symbol: np.arange(start, stop) for symbol, start, stop in spans if stop > start}

    @cached_property
    def first(self) -> np.ndarray:
        return np.searchsorted(self.stock, np.arange(len(self.symbols)), side="left")[self.stock]

    @cached_property
    def last(self) -> np.ndarray:
        return np.searchsorted(self.stock, np.arange(len(self.symbols)), side="right")[self.stock] - 1

    @cached_property
    def ahead(self) -> np.ndarray:
        """Return (rows, horizon): the row of each target bar, or -1 if it has not come yet."""
        rows = np.arange(len(self))[:, None] + self.holding + np.arange(1, self.horizon + 1)
        return np.where(rows <= self.last[:, None], rows, -1)

    @cached_property
    def steps(self) -> np.ndarray:
        """Return (rows, horizon): the log return of each coming bar on its own."""
        return np.where(self.ahead >= 0, self.returns[self.ahead], np.nan)

    @cached_property
    def future(self) -> np.ndarray:
        """Return (rows, horizon): the log return from this close to each target's."""
        return self.steps.cumsum(axis=1)

    @cached_property
    def unit(self) -> np.ndarray:
        """Return (rows, horizon): the size of an ordinary move over each horizon."""
        return self.volatility[:, None] * np.sqrt(np.arange(1, self.horizon + 1))

    @cached_property
    def origins(self) -> np.ndarray:
        """Return the rows whose forecasts are learnt from and scored."""
        return self._find_rows_after(WARM_UP)

    @cached_property
    def latest(self) -> np.ndarray:
        """Return the last row of each stock whose next closes can be forecast."""
        rows = self._find_rows_after(NEW_LISTING)
        return rows[rows == self.last[rows]]

    def _find_rows_after(self, bars: int) -> np.ndarray:
        return np.flatnonzero((np.arange(len(self)) - self.first >= bars) & (self.volatility > 0))

    @cached_property
    def labelled(self) -> np.ndarray:
        """Return the origins whose targets are all known."""
        return self.origins[np.isfinite(self.future[self.origins, -1])]

    def number_periods(self, rows: np.ndarray) -> np.ndarray:
        """Number the rows' dates, so that those whose outcomes mostly overlap share a number."""
        return pd.factorize(self.dates[rows], sort=True)[0] // max(self.holding, 1)

    def split(self, rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Return earlier labelled rows and the last `share` of them. Earlier labels end before later ones begin."""
        return self.split_at(rows, find_split_date(self.dates[rows], share))

    def split_at(self, rows: np.ndarray, date: np.datetime64) -> tuple[np.ndarray, np.ndarray]:
        return rows[self.dates[self.ahead[rows, -1]] <= date], rows[self.dates[rows] >= date]


def prepare_quotes(bars: Bars) -> pd.DataFrame:
    """Return what features read: the bars with adjusted prices, and their trailing volatility."""
    own = bars.own_columns
    columns = {(OWN + name if name in own else name): values.to_numpy() for name, values in bars.frame.items()}
    columns |= {name: columns[name] * columns["factor"] for name in PRICES}
    columns["volatility"] = compute_volatility(bars.frame["log_return"]).to_numpy()
    return pd.DataFrame(columns, bars.frame.index)


def _read_rows(names: Sequence[str], bars: Bars) -> Rows:
    quotes, limits = prepare_quotes(bars), get_daily_limits(bars)
    return {
        "dates": quotes.index.to_numpy("datetime64[s]"),
        "close": bars.frame["close"].to_numpy(),
        "adjusted": quotes["close"].to_numpy(),
        "returns": quotes["log_return"].to_numpy(),
        "volatility": quotes["volatility"].to_numpy(),
        "limit": find_binding_limits(quotes["log_return"], limits),
        "matrix": compute_inputs(names, quotes),
        "risk": compute_risk_measures(quotes, limits),
    }


def stack_rows(
    read: Callable[[Bars], Rows], stocks: Sequence[Bars], sizes: Sequence[int], names: Sequence[str]
) -> Rows:
    """Read each stock straight into its place, so that the table exists only once. `sizes` are their rows."""
    parts: Iterable[Rows] = map_stocks(read, stocks, "inputs") if names and are_built_in(names) else map(read, stocks)
    edges, arrays = np.cumsum([0, *sizes]), {"stock": np.arange(len(stocks), dtype=np.int32).repeat(sizes)}
    for index, part in enumerate(parts):
        for name, values in part.items():
            if name not in arrays:
                arrays[name] = np.empty((edges[-1], *values.shape[1:]), values.dtype)
            arrays[name][edges[index] : edges[index + 1]] = values
    return arrays


def stream_dataset(stocks: Iterable[Bars], names: Sequence[str], horizon: int) -> Dataset:
    """Keep no stock's bars, and only what a network reads, so that a whole market fits in memory."""
    parts = {bars.symbol: _read_rows(names, bars) | {"risk": np.zeros((len(bars.frame), 0))} for bars in stocks}
    stock = np.arange(len(parts), dtype=np.int32).repeat([len(part["dates"]) for part in parts.values()])
    arrays: Rows = {name: np.concatenate([part.pop(name) for part in parts.values()]) for name in _PER_ROW[1:]}
    return Dataset(tuple(parts), tuple(names), horizon, stock, sources=(), **arrays)


def build_dataset(stocks: Sequence[Bars], names: Sequence[str], horizon: int) -> Dataset:
    arrays = stack_rows(partial(_read_rows, names), stocks, [len(bars.frame) for bars in stocks], names)
    if len(stocks[0].frame) > WARM_UP and not (arrays["volatility"] > 0).any():
        raise DataError(describe_constant(stocks[0]))
    symbols, sources = tuple(bars.symbol for bars in stocks), tuple(map(Source, stocks))
    return Dataset(symbols, tuple(names), horizon, sources=sources, **arrays)
