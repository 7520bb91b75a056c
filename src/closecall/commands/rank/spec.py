from dataclasses import dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CONFIG, inherit, option
from closecall.commands.common.spec import REPORT, RUN_CONFIG, TRADING_FILES, RunSpec, SavingSpec

HOLDING = 5
TABLES = ("scores", "metrics", "decay", "years", "unranked", "history")


@dataclass(frozen=True, kw_only=True, eq=False)
class RankSpec(SavingSpec):
    """Rank stocks against each other, and say what holding the best of them would have earned after costs.

    A file that cannot be used is skipped and listed.
    """

    FILES = (REPORT, "ranking.csv", *(f"{name}.csv" for name in TABLES), *TRADING_FILES, RUN_CONFIG)

    data: Any = inherit(RunSpec, "data", help="A folder of price files, or a long table with a symbol column.")
    models: tuple[str, ...] = inherit(
        RunSpec,
        "models",
        name="models",
        flags=("--models", "--model"),
        help="Names, as in auto,ridge. The first gives today's ranking, and is the one saved. The default is auto.",
    )
    horizon: int | None = inherit(
        RunSpec, "horizon", help=f"The holding period: how many bars a stock is bought for. The default is {HOLDING}."
    )
    members: str | None = option(
        "A table of symbol, start and end: when each stock was in the universe.", form=forms.PATH
    )
    features: str | None = inherit(
        RunSpec,
        "features",
        help="The inputs, as in ranking,+rsi. The default is base beside the pretrained network, and else ranking.",
    )
    portfolio: dict[str, Any] = option("The portfolio's settings.", {}, fronts=CONFIG)
