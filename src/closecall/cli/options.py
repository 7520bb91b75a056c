"""The options that commands share. One that is not given stays None, so that a config file can supply it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from closecall.core.errors import SettingError


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    out: Path = Path("closecall-out")
    "The folder for the results."
    symbol: str | None = None
    "Names the stock, as in 000001.SZ, or picks one from many."
    start: str | None = None
    "The first date to read, as in 2015-01-01."
    end: str | None = None
    "The last date to read."
    factors: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    "A file of outside figures, such as CPI, an index or financials. Repeat it for more."
    set: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    "A setting, as KEY=VALUE, MODEL.KEY=VALUE or factors.NAME.lag=DAYS. Repeat it for more."
    config: Path | None = None
    "A TOML file of options, such as an earlier run's run.toml."
    lang: Literal["en", "zh"] | None = None
    "The language of the result. The default is en."

    def keywords(self) -> dict[str, Any]:
        values = asdict(self)
        values["settings"] = dict(map(_pair, values.pop("set")))
        return values | {"factors": self.factors or None}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running(Reading):
    horizon: int | None = None
    "How many bars ahead to forecast. The default is 1."
    test_start: str | None = None
    "The first date to score. The default is the last 15% of the dates."
    folds: int | None = None
    "Cut the test into this many parts, and refit before each. The default is 1."
    features: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "The inputs, as in base,+rsi,-gap. The default is base."
    seed: int | None = None
    "The same seed gives the same result. The default is 0."
    jobs: int | None = None
    "How many threads to use. The default is one a core."
    plugin: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    "A Python file of your own networks and features, which is run. Repeat it for more."
    paper: bool | None = None
    "Also write figures and tables for print."
    ray: str | None = None
    "The address of a Ray cluster to fit on, as in 127.0.0.1:6379."


READING, RUNNING = Reading(), Running()


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise SettingError(f"--set {text} has no value. Write KEY=VALUE, as in --set window=20.")
    return key.strip(), value.strip().strip("'\"")
