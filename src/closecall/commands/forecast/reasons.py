"""Each stock's leading reasons, and its standing among the others."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.metrics import SMALLEST_CALL
from closecall.forecasters.pretrained.explanation import USUAL_BARS, Effects
from closecall.forecasters.pretrained.history import is_stock_of

COLUMNS = ("symbol", "of", "cause", "effect", "value")
_MOST_REASONS = 3
_SMALLEST = {"forecast": SMALLEST_CALL, "width": 0.01, "change": SMALLEST_CALL}


@np.errstate(divide="ignore", invalid="ignore")
def _measure_causes(bars: Bars) -> dict[str, float]:
    """Return the plain fact behind each cause."""
    columns = (own[-USUAL_BARS:] for own in bars.read("open", "high", "low", "close", "volume", "log_return"))
    opening, high, low, close, volume, returns = columns
    moves = np.nan_to_num(returns)
    return {
        "move": np.expm1(returns[-1]),
        "week": np.expm1(moves[-5:].sum()),
        "trend": np.expm1(moves[-20:].sum()),
        "gap": np.exp(returns[-1]) * opening[-1] / close[-1] - 1,
        "position": (close[-1] - low[-1]) / (high[-1] - low[-1]),
        "volume": volume[-1] / volume[-21:-1].mean(),
        "swings": np.sqrt(np.mean(moves[-10:] ** 2) / np.mean(moves**2)),
    }


def choose_reasons(effects: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Keep the largest effects on the forecast and on the width, and the one that has changed the forecast most."""
    keys = ["symbol", "of", "cause"]
    now, before = (effects[effects["age"] == age].set_index(keys)["effect"].astype(float) for age in (0, 1))
    change = (now - before).dropna().reset_index().query("of == 'forecast'").assign(of="change")
    table = pd.concat([now.reset_index(), change], ignore_index=True)
    table = table[table["effect"].abs() >= table["of"].map(_SMALLEST)]
    table = table.sort_values("effect", key=abs, ascending=False, kind="stable")
    place = table.groupby(["symbol", "of"]).cumcount()
    table = table[place < np.where(table["of"] == "change", 1, _MOST_REASONS)].sort_values(
        ["symbol", "of"], kind="stable"
    )
    facts = {bars.symbol: _measure_causes(bars) for bars in stocks}
    values = [facts[symbol].get(cause, np.nan) for symbol, cause in zip(table["symbol"], table["cause"], strict=True)]
    return table.assign(effect=np.expm1(table["effect"]), value=np.where(np.isfinite(values), values, np.nan))[
        list(COLUMNS)
    ]


def list_scores(network: Mapping[str, list[Effects | None]], stocks: list[Bars]) -> pd.DataFrame:
    """Return the network's score at the last two closes, and where the latest stands among its market's past ones."""
    rows = []
    for bars in (bars for bars in stocks if bars.symbol in network and bars.instrument.kind != "index"):
        now, before = network[bars.symbol]
        if now:
            past = now.vintage.metadata.percentiles[bars.instrument.board is not None]
            is_home = past and is_stock_of(bars.instrument, now.vintage.metadata.markets)
            percentile = np.interp(now.score, past, np.linspace(0, 1, len(past))) if is_home else np.nan
            rows.append((bars.symbol, now.score, before.score if before else np.nan, percentile))
    return pd.DataFrame(rows, columns=["symbol", "score", "earlier_score", "percentile"])


def rank_current(scores: pd.DataFrame, current: pd.Series) -> pd.DataFrame:
    """Add the ranks among the `current` symbols, by symbol. A stock alone has none."""
    table = scores[scores["symbol"].isin(current)].set_index("symbol").astype(float)
    ranks = table[["score", "earlier_score"]].rank(method="min", ascending=False) * (1 if len(table) > 1 else np.nan)
    return table.assign(rank=ranks["score"], earlier_rank=ranks["earlier_score"]).drop(columns="earlier_score")
