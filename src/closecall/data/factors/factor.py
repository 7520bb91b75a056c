"""One outside series, and what a user may say about it."""

from dataclasses import dataclass
from typing import Annotated, Literal
from zoneinfo import available_timezones

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from closecall.core.settings import Settings

FactorKind = Literal["series", "posts", "bars"]
# What a factor's lag counts from: a stated time, the end of a day, an exchange's close, or the end of a period.
Dating = Literal["time", "day", "close", "week", "month", "quarter", "year"]
Days = Annotated[
    float,
    BeforeValidator(lambda days: days.removesuffix("d") if isinstance(days, str) else days),
    Field(ge=0, le=36_500),
]


class FactorSettings(Settings):
    lag: Days | None = Field(None, description="days from a value's date, or its period's end, until it is known")
    stale: Days | None = Field(None, description="days that a value stays usable")
    zone: str | None = Field(None, description="of times that state none; the default is the stock's")
    kind: Literal["series", "posts"] | None = None
    scorer: str | None = Field(None, description="of posts without a score: a saved scorer or a Hugging Face model")
    form: Literal["both", "level", "change", "raw"] = "both"

    @field_validator("zone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError("it should be a time zone's name, such as UTC, Asia/Shanghai or America/New_York")
        return zone


@dataclass(frozen=True)
class Factor:
    """One row for each published value, in order of stock, then of `known`, then of `period`."""

    name: str
    source: str
    kind: FactorKind
    dating: Dating
    lag: float
    settings: FactorSettings
    # Whether `known` is in UTC. If not, it is on the clock of whichever stock it is joined to.
    utc: bool
    # The stocks that it describes, or none if it is the same for all.
    symbols: tuple[str, ...]
    stock: np.ndarray  # index into `symbols`
    known: np.ndarray  # usable at any close from this moment on
    period: np.ndarray  # the date that the value describes, or its period's last day
    values: np.ndarray  # for bars, log returns
    # Whether the periods are months or longer, so that a value has a counterpart a year earlier.
    by_month: bool = False
    # The names of its files, without extensions. They stand for all their columns in --features and --set.
    stems: tuple[str, ...] = ()
