from dataclasses import dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CONFIG, inherit, option
from closecall.commands.common.spec import REPORT, RUN_CONFIG, TRADING_FILES, RunSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class RankSpec(RunSpec):
    """Score stocks against each other, test that order on unseen dates, and give the last date's ranking."""

    FILES = (REPORT, "ranking.csv", "scores.csv", "metrics.csv", "history.csv", *TRADING_FILES, RUN_CONFIG)

    data: Any = inherit(RunSpec, "data", help="A folder of price files, or a long table with a symbol column.")
    models: tuple[str, ...] = inherit(
        RunSpec,
        "models",
        name="models",
        flags=("--models", "--model"),
        help="Names, as in auto,ridge. The first gives today's ranking. The default is auto.",
    )
    members: str | None = option(
        "A table of symbol, start and end: when each stock was in the universe.", form=forms.PATH
    )
    features: str | None = inherit(RunSpec, "features", help="The inputs, as in ranking,+rsi. The default is ranking.")
    portfolio: dict[str, Any] = option("The portfolio's settings.", {}, fronts=CONFIG)
