"""The options that commands share. A spec is what the user asked for; `plan` holds what that came to."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, ClassVar

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, CONFIG, option
from closecall.core.errors import SettingError
from closecall.core.text import Language

MAX_HORIZON = 250
REPORT, RUN_CONFIG = "report.html", "run.toml"
TRADING_FILES = ("backtest.csv", "equity.csv", "trades.csv")
_TEST_FILES = ("predictions.csv", "metrics.csv", "list_metrics.csv", "history.csv")
SCORE_FILES: tuple[str, ...] = (REPORT, *_TEST_FILES, *TRADING_FILES, RUN_CONFIG)


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    __pydantic_config__ = {"allow_inf_nan": False}
    # The files that the command may write under `out`.
    FILES: ClassVar[tuple[str, ...]] = ()

    out: str | None = option(
        "The folder for the results. The command line uses closecall-out; Python writes nothing without it.",
        form=forms.PATH,
        fronts=CALL,
    )
    lang: Language = option("The language of the summary and the report.", "en")

    @property
    def command(self) -> str:
        return type(self).__name__.removesuffix("Spec").lower()

    @classmethod
    def choose_out(cls, given: dict[str, Any]) -> str | None:
        """Return the folder that the command line writes to when none is named."""
        return "closecall-out"


@dataclass(frozen=True, kw_only=True, eq=False)
class FactorSpec(Spec):
    factors: tuple[Any, ...] = option(
        "A table of outside figures, such as CPI, an index or financials. Several may be given.", (), forms.FACTORS
    )
    settings: dict[str, Any] = option(
        "Settings, each as KEY=VALUE or an item of a dict. A KEY such as window is for every model that has it; "
        "lstm.window, backtest.capital and factors.cpi.lag are for one thing each.",
        {},
        forms.SETTINGS,
        fronts=CALL,
        flags=("--set",),
    )
    factor_settings: dict[str, dict[str, Any]] = option("By a factor's name, or its file's.", {}, fronts=CONFIG)


@dataclass(frozen=True, kw_only=True, eq=False)
class DateSpec(Spec):
    start: date | None = option("The first date of the bars, as in 2015-01-01.", form=forms.DAY)
    end: date | None = option("The last date of the bars.", form=forms.DAY)

    def __post_init__(self) -> None:
        if self.start and self.end and self.start > self.end:
            raise SettingError(f"--start {self.start} is after --end {self.end}. Swap them.")


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadSpec(DateSpec, FactorSpec):
    data: Any = option(
        "The prices: a file as its vendor saved it, or a folder of them. Python also takes a DataFrame or a Series.",
        form=forms.PRICES,
        positional=CALL,
    )
    symbol: str | None = option("Names the stock, as in 000001.SZ, or picks one from many.")
    columns: dict[str, str] = option(
        "The headers or numbers of columns that closecall does not know, as in close=Slot,date=Dag.", {}, forms.COLUMNS
    )
    config: str | None = option(
        "A TOML file of options, such as an earlier run's run.toml. Those given here outrank it.",
        form=forms.PATH,
        fronts=CALL,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class FitSpec(FactorSpec):
    folds: int = option(
        "Cut the test into this many parts, and refit before each.", 1, displaces=("refit_dates",), ge=1, le=1000
    )
    seed: int = option("The same seed gives the same result.", 0, ge=0, lt=2**31)
    jobs: int | None = option("How many threads to use. The default is one a core.", ge=1, le=512)
    ray: str | None = option("The address of a Ray cluster to fit on, as in 127.0.0.1:6379.")
    plugin: tuple[str, ...] = option(
        "A Python file of your own networks and features, which is run. Several may be given.",
        (),
        forms.PATHS,
        fronts=CALL,
    )
    paper: bool = option("Also write figures and tables for print.", False)
    plugins: tuple[str, ...] = option("The names of the plugins' files. Naming one runs nothing.", (), fronts=CONFIG)
    backtest: dict[str, Any] = option("The backtest's settings.", {}, fronts=CONFIG)


@dataclass(frozen=True, kw_only=True, eq=False)
class RunSpec(ReadSpec, FitSpec):
    FILES = SCORE_FILES

    models: tuple[str, ...] = option(
        "One of the models that `models` lists. The default is auto.",
        (),
        forms.NAMES,
        name="model",
        positional=("python",),
    )
    horizon: int | None = option("How many bars ahead to forecast. The default is 1.", ge=1, le=MAX_HORIZON)
    test_start: date | None = option(
        "The first date to score. The default leaves the last 15% of the dates for the test.",
        form=forms.DAY,
        displaces=("refit_dates",),
    )
    features: str | None = option("The inputs, as in base,+rsi,-gap. The default is base.", form=forms.FEATURES)
    refit_dates: tuple[datetime, ...] = option(
        "The last date that each fit sees, in place of test_start and folds.", (), forms.MOMENTS, fronts=CONFIG
    )
    seen_until: datetime | None = option(
        "The last date that the choice of these settings has seen. Nothing up to it is scored.",
        form=forms.MOMENT,
        fronts=CONFIG,
    )
    model_settings: dict[str, dict[str, Any]] = option("By model.", {}, fronts=CONFIG, key="settings")

    def __post_init__(self) -> None:
        super().__post_init__()
        if list(self.refit_dates) != sorted(set(self.refit_dates)):
            raise SettingError("refit_dates must rise, with none repeated. Sort them, or delete the line.")

    @property
    def names(self) -> tuple[str, ...]:
        """The models to run, each once."""
        return tuple(dict.fromkeys(self.models or ["auto"]))

    @property
    def trains(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True, eq=False)
class RecipeSpec(Spec):
    recipe: str | None = option(
        "A study, as for reproduce. Its main network and inputs are used, trained closecall's way.",
        form=forms.PATH,
        fronts=CALL,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class SavingSpec(RunSpec):
    save: str | None = option("Keep the trained model in this file.", form=forms.PATH, fronts=CALL)
    load: str | None = option("Use the model saved in this file, without training.", form=forms.PATH)

    @property
    def trains(self) -> bool:
        return not self.load
