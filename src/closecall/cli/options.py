"""The options that commands share. One that is not given stays None, so that a config file can supply it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from closecall.core.errors import SettingError

_Files = Annotated[tuple[Path, ...], Parameter(show_default=False)]
Pairs = Annotated[tuple[str, ...], Parameter(show_default=False)]
# These are named so that a command can take some without the rest.
Factors = Annotated[
    _Files, Parameter(help="A file of outside figures, such as CPI, an index or financials. Repeat it for more.")
]
Plugins = Annotated[
    _Files, Parameter(help="A Python file of your own networks and features, which is run. Repeat it for more.")
]
Folds = Annotated[
    int | None, Parameter(help="Cut the test into this many parts, and refit before each. The default is 1.")
]
Seed = Annotated[int | None, Parameter(help="The same seed gives the same result. The default is 0.")]
Jobs = Annotated[int | None, Parameter(help="How many threads to use. The default is one a core.")]
Ray = Annotated[str | None, Parameter(help="The address of a Ray cluster to fit on, as in 127.0.0.1:6379.")]
Paper = Annotated[bool | None, Parameter(help="Also write figures and tables for print.")]
Lang = Annotated[Literal["en", "zh"] | None, Parameter(help="The language of the result. The default is en.")]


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
    factors: Factors = ()
    set: Pairs = ()
    "A setting, as KEY=VALUE, MODEL.KEY=VALUE or factors.NAME.lag=DAYS. Repeat it for more."
    config: Path | None = None
    "A TOML file of options, such as an earlier run's run.toml."
    lang: Lang = None

    def keywords(self) -> dict[str, Any]:
        values = asdict(self)
        values["settings"] = as_settings(values.pop("set"))
        return values | {"factors": self.factors or None}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running(Reading):
    horizon: int | None = None
    "How many bars ahead to forecast. The default is 1."
    test_start: str | None = None
    "The first date to score. The default is the last 15% of the dates."
    folds: Folds = None
    features: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "The inputs, as in base,+rsi,-gap. The default is base."
    seed: Seed = None
    jobs: Jobs = None
    plugin: Plugins = ()
    paper: Paper = None
    ray: Ray = None


READING, RUNNING = Reading(), Running()


def as_settings(pairs: Iterable[str]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise SettingError(f"--set {pair} has no value. Write KEY=VALUE, as in --set window=20.")
        settings[key.strip()] = value.strip().strip("'\"")
    return settings
