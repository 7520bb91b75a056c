"""Everything that decides a run's result. `run.toml` is one of these."""

from datetime import date, datetime, time
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, InstanceOf, NaiveDatetime, model_validator

from closecall.backtest.settings import BacktestSettings
from closecall.core.settings import Settings
from closecall.forecasters.registry import AUTO

FORMAT = 1
# The options that name a file.
PATHS = ("data", "load", "members", "predictions")
# What a config records for a DataFrame: a path that does not exist, so that a repeat cannot quietly go without it.
A_DATAFRAME = "(a DataFrame)"
MOST_BARS_AHEAD = 250
Language = Literal["en", "zh"]


def _as_date(value: Any) -> Any:
    """Dates as people type them, year first. pydantic alone would take 20230101 for a count of seconds."""
    if isinstance(value, datetime):
        value = f"{value!s:.10}"
    if not isinstance(value, str | int):
        return value
    text = str(value).strip().replace("/", "-").replace(".", "-")
    parts = (text[:4], text[4:6], text[6:]) if len(text) == 8 and text.isdigit() else text.split("-")
    try:
        return date(*map(int, parts))
    except (TypeError, ValueError, OverflowError):
        raise ValueError("it should be a real date with the year first, such as 2023-01-31") from None


Day = Annotated[date, BeforeValidator(_as_date), Field(ge=date(1700, 1, 1), le=date(2200, 1, 1))]
Moment = Annotated[
    NaiveDatetime, BeforeValidator(lambda value: datetime.combine(value, time()) if type(value) is date else value)
]


class Spec(Settings):
    data: str | None = None
    symbol: str | None = None
    start: Day | None = None
    end: Day | None = None
    models: tuple[str, ...] = ()
    features: str | None = None
    factors: tuple[str | InstanceOf[pd.DataFrame], ...] = ()
    horizon: int | None = Field(None, ge=1, le=MOST_BARS_AHEAD)
    test_start: Day | None = None
    folds: int = Field(1, ge=1, le=1000)
    # The last date that each fit sees. When given, they stand in for `test_start` and `folds`.
    refit_dates: tuple[Moment, ...] = ()
    # The last date that the choice of these settings has seen. Nothing up to it is ever scored.
    seen_until: Moment | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    # The names of the plugins' files. Naming one here does not run it.
    plugins: tuple[str, ...] = ()
    paper: bool = False
    load: str | None = None
    jobs: int | None = Field(None, ge=1, le=512)
    ray: str | None = None
    lang: Language = "en"
    backtest: BacktestSettings = Field(default_factory=BacktestSettings)
    # By model.
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # By a factor's name, or its file's.
    factor_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the models to run, each once."""
        return tuple(dict.fromkeys(self.models or [AUTO]))

    @model_validator(mode="after")
    def _dates_in_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"--start {self.start} is after --end {self.end}. Swap them")
        if list(self.refit_dates) != sorted(set(self.refit_dates)):
            raise ValueError("refit_dates must rise, with none repeated. Sort them, or delete the line")
        return self
