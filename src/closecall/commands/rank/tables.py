"""Today's ranking with what cannot be bought, and the record that speaks for it."""

from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.portfolio import LARGER_HALF
from closecall.backtest.tilts import TILTS
from closecall.backtest.traits import OBSTACLES, SUSPENDED
from closecall.backtest.universe import Listing
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped
from closecall.evaluation.list_metrics import VERDICTS
from closecall.evaluation.ranking import QUINTILES
from closecall.markets.calendars import find_next_dates

_SPAN = ("first_date", "last_date")
_TRADED = ("total_return", "benchmark_total_return", "excess", "excess_low", "excess_high", "turnover", *LARGER_HALF)
_SCORES = ("n", "ic", "rank_ic", "rank_ic_error", "rank_icir", "p_value", "p_worse", *QUINTILES)


def rank_today(latest: pd.DataFrame, universe: list[Listing], stale: dict[str, str]) -> pd.DataFrame:
    date, names, obstacles = latest["as_of"].max().to_datetime64(), {}, {}
    for each in universe:
        names[each.bars.symbol] = each.bars.name
        obstacles[each.bars.symbol] = OBSTACLES[
            each.traits.obstacle[each.bars.frame.index.to_numpy().searchsorted(date, "right") - 1]
        ]
    table = latest.drop(columns="forward_return")
    table = table.assign(
        rank=table.groupby("model")["score"].rank(method="min", ascending=False).astype(int),
        name=table["symbol"].map(names),
        obstacle=table["symbol"].map(obstacles | dict.fromkeys(stale, SUSPENDED)),
    )
    return table.sort_values(["model", "rank"], kind="stable", ignore_index=True)


def list_unranked(
    today: pd.DataFrame, stocks: list[Bars], skipped: list[Skipped], members: set[str] | None
) -> pd.DataFrame:
    """`members` are those of today's date."""
    ranked, date, rows = set(today["symbol"]), today["as_of"].max(), []
    for bars in (bars for bars in stocks if bars.symbol not in ranked):
        reason = "new" if date in bars.frame.index else SUSPENDED
        is_outside = members is not None and bars.symbol not in members
        rows.append((bars.symbol, bars.name, "not a member" if is_outside else reason, bars.frame.index[-1], ""))
    rows += [(each.symbol or each.source, each.name, "skipped", pd.NaT, each.reason) for each in skipped]
    return pd.DataFrame(rows, columns=["symbol", "name", "reason", "last_date", "note"])


def date_next_session(today: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return one stock of the ranking, with the date of its next bar."""
    bars = next(bars for bars in stocks if bars.symbol == today["symbol"].iloc[0])
    dates, is_estimate = find_next_dates(bars.instrument, bars.frame.index, bars.frequency, 1)
    values = {"as_of": bars.frame.index[-1], "target_date": dates, "date_is_estimate": is_estimate}
    return pd.DataFrame({"symbol": bars.symbol, **values})


def join_record(metrics: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """Put each model's scores beside what its portfolio earned."""
    return metrics.join(summary.set_index("model")[[*_SPAN, *_TRADED, *TILTS]], on="model")


def restore_record(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rebuild that table from its rows as JSON keeps them."""
    kinds: dict[str, object] = dict.fromkeys((*_SCORES, *_TRADED, *TILTS), float) | dict.fromkeys(
        _SPAN, "datetime64[ms]"
    )
    table = pd.DataFrame(rows)[["model", "verdict", "unchecked", *kinds]].astype(kinds | {"unchecked": "str"})
    if not table["verdict"].isin(VERDICTS).all() or not np.isfinite(table["n"]).all():
        raise ValueError("its record is not whole")
    return table
