"""Which stocks of a list can be forecast."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from closecall.core.splits import day
from closecall.data.bars import FACTOR, Bars
from closecall.data.skipped import Skipped, skip_bars
from closecall.data.watchlist import Watchlist
from closecall.features.catalogue import OWN
from closecall.features.dataset import NEW_LISTING, build_dataset, never_changes
from closecall.forecasters.archive import SavedModel
from closecall.markets.limits import price_limits

# A slipped decimal point moves a close by at least this factor, even against a day at its limit.
_SLIP = np.log(7)
# The inputs are trailing averages, which take this many bars to forget a return.
_REMEMBERED = 250
# After a longer gap than this, a mainland stock may trade without a limit.
_SUSPENSION = np.timedelta64(15, "D")


def forecastable(watched: Watchlist) -> Watchlist:
    return watched.without({bars.symbol: found for bars in watched.stocks if (found := obstacle(bars))})


def obstacle(bars: Bars) -> Skipped | None:
    """Why no model could forecast from these bars, if none could."""
    if (count := len(bars.frame)) <= NEW_LISTING:
        needs = f"A forecast needs more than {NEW_LISTING} bars, and {bars.symbol} has {count}."
        return skip_bars(bars, "short", f"{needs} Give a longer history.")
    if not (abs(bars.frame["log_return"].to_numpy()) > 0).any():
        return skip_bars(bars, "constant", never_changes(bars))
    if at := _misscaled(bars):
        before, after = bars.frame["close"].iloc[at - 1 : at + 1]
        return skip_bars(
            bars,
            "misscaled",
            f"The close of {bars.symbol} goes from {before:,.6g} to {after:,.6g} on "
            f"{day(bars.frame.index[at].to_datetime64())}, which looks like neither a split nor a real move. "
            "Correct the decimal point, or export adjusted prices again.",
        )
    return None


def _misscaled(bars: Bars) -> int | None:
    """The position of a jump to another scale, on the last bar or among the returns that a forecast reads."""
    close, returns = bars.frame["close"].to_numpy(), bars.frame["log_return"].to_numpy()
    for at in (np.flatnonzero(abs(np.diff(np.log(close))) > _SLIP) + 1).tolist():
        is_read = at >= len(close) - _REMEMBERED and abs(returns[at]) > _SLIP
        if (is_read or at == len(close) - 1) and not _could_be_real(bars, at):
            return at
    return None


def _could_be_real(bars: Bars, at: int) -> bool:
    """A split, a crash or a surge of this size changes the number of shares traded by a like factor."""
    dates = bars.frame.index.to_numpy()
    close, volume, returns = (bars.frame[name].to_numpy() for name in ("close", "volume", "log_return"))
    is_limited = np.isfinite(price_limits(bars.instrument, dates)[at]) and dates[at] - dates[at - 1] < _SUSPENSION
    if is_limited and returns[at] > _SLIP:
        return False
    earlier = volume[max(0, at - 20) : at]
    if not (volume[at] > 0 and (earlier > 0).any()):
        # Then only a split that the file itself states.
        return bool(abs(returns[at]) < _SLIP)
    shares = volume[at] / np.median(earlier[earlier > 0])
    return bool(abs(np.log(shares)) > abs(np.log(close[at] / close[at - 1])) / 2)


def with_inputs_of(model: SavedModel, path: Path, watched: Watchlist) -> Watchlist:
    """Without the stocks that lack what a saved model needs. Alone, each would be refused."""
    if len({_columns(bars) for bars in watched.stocks}) == 1:
        return watched
    lost, unfit = lost_inputs(watched.stocks, model.needed), {}
    remedy = "Export it with the same columns as the others, or train a model on this list."
    for bars in (bars for bars in watched.stocks if bars.symbol in lost):
        needs = f"{path.name} needs the input {lost[bars.symbol][0].removeprefix(OWN)}, which {bars.symbol} lacks."
        unfit[bars.symbol] = skip_bars(bars, "inputs", f"{needs} {remedy}")
    return watched.without(unfit)


def lost_inputs(stocks: list[Bars], names: Sequence[str]) -> dict[str, list[str]]:
    """By symbol, the inputs that a stock lacks for want of a column that another has.

    The column is emptied in that other stock, because a new listing also lacks inputs, but only for a while.
    """
    names = [name for name in names if not name.startswith(FACTOR)]
    columns = {bars.symbol: _columns(bars) for bars in stocks}
    longest = {columns[bars.symbol]: bars for bars in sorted(stocks, key=lambda bars: len(bars.frame))}
    lost: dict[frozenset[str], set[str]] = {own: set() for own in longest}
    for own in longest if names else ():
        for other, bars in longest.items():
            if other - own:
                lost[own] |= _filled(bars, names, frozenset()) - _filled(bars, names, other - own)
    return {symbol: [name for name in names if name in lost[own]] for symbol, own in columns.items() if lost[own]}


def _columns(bars: Bars) -> frozenset[str]:
    filled = bars.frame.columns[~np.isnan(bars.frame.to_numpy()).all(axis=0)]
    return frozenset(name for name in filled if not name.startswith(FACTOR))


def _filled(bars: Bars, names: Sequence[str], emptied: frozenset[str]) -> set[str]:
    frame = bars.frame.assign(**dict.fromkeys(emptied, np.nan))
    return set(build_dataset([replace(bars, frame=frame)], names, 1).filled_names())
