"""What the Python functions return."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import pandas as pd

from closecall.api.options import Location, as_path
from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings
from closecall.core.errors import OutputError
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped
from closecall.forecasters.archive import save_model
from closecall.forecasters.registry import Model
from closecall.jobs.factors import given_settings
from closecall.jobs.result import Outlook, Run
from closecall.jobs.spec import Spec
from closecall.report import catalogue, factors, outputs, reading, sections
from closecall.report.blocks import Block
from closecall.report.notices import skipped_files
from closecall.report.page import fragment
from closecall.report.phrases import Phrases
from closecall.report.terminal import as_text


class Result(ABC):
    @abstractmethod
    def blocks(self) -> list[Block]:
        """The paragraphs and tables of the summary."""

    def summary(self) -> str:
        """What the command line prints."""
        return as_text(self.blocks())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return fragment(self.blocks())


@dataclass(frozen=True, repr=False, eq=False)
class RunResult(Result):
    # With every default filled in, as run.toml records it.
    spec: Spec

    @abstractmethod
    def save(self, folder: Location) -> None:
        """Write the command's files. Only files that closecall wrote are replaced."""


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(RunResult):
    stocks: list[Bars]
    skipped: list[Skipped]

    @property
    def bars(self) -> pd.DataFrame:
        """The table of bars.csv."""
        return outputs.bars_table(self.stocks)

    @property
    def factors(self) -> pd.DataFrame:
        """Each outside factor's dates, lag and coverage."""
        return factors.factor_table(self.stocks)

    def blocks(self) -> list[Block]:
        say = Phrases(self.spec.lang)
        read = [*reading.in_full(self.stocks, say), *skipped_files(self.skipped, say)]
        return [reading.title(self.stocks, say), *read, *factors.in_full(self.stocks, say)]

    def save(self, folder: Location) -> None:
        outputs.write_bars(self.spec, self.stocks, as_path(folder))


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(RunResult):
    run: Run

    @property
    def predictions(self) -> pd.DataFrame:
        return self.run.predictions

    @property
    def metrics(self) -> pd.DataFrame:
        return self.run.metrics

    @property
    def list_metrics(self) -> pd.DataFrame:
        """For many stocks, each model's scores and verdict over all of them, by horizon."""
        return self.run.list_metrics

    @property
    def history(self) -> pd.DataFrame:
        """The networks' losses by epoch."""
        return self.run.history

    @property
    def factor_effects(self) -> pd.DataFrame:
        """Each model's skill with and without the outside factors, and the test of the difference."""
        return self.run.factor_effects

    @property
    def backtest(self) -> Backtest[BacktestSettings]:
        """With the tables `summary`, `equity` and `trades`."""
        return self.run.backtest

    def blocks(self) -> list[Block]:
        return sections.summary(self.run, Phrases(self.spec.lang))

    def save(self, folder: Location) -> None:
        outputs.write_run(self.run, as_path(folder))


class Forecast(Comparison):
    @property
    def _outlook(self) -> Outlook:
        assert self.run.outlook
        return self.run.outlook

    @property
    def forecast(self) -> pd.DataFrame:
        """The next closes, by the model and by the last close."""
        return self._outlook.table

    @property
    def skipped(self) -> list[Skipped]:
        """The files that gave no forecast, and why."""
        return self._outlook.skipped

    @property
    def journal(self) -> pd.DataFrame:
        """The forecasts issued so far under `out`, with their outcomes. Empty without `out`."""
        return self._outlook.journal

    def save(self, folder: Location) -> None:
        self.saved(folder)

    def saved(self, folder: Location) -> "Forecast":
        """As `save`, and gives this result with the folder's journal."""
        run, problems = outputs.write_forecast(self.run, as_path(folder))
        result = Forecast(self.spec, run)
        if problems:
            rest = "The other files are written, and the journal has lost nothing."
            raise PartlySavedError(" ".join([*map(str, problems), rest]), result)
        return result

    def save_model(self, path: Location) -> None:
        settings = self._outlook.model.factor_settings or given_settings(self.run.stocks[0].factors)
        save_model(replace(self._outlook.model, factor_settings=settings), as_path(path))


class PartlySavedError(OutputError):
    """Some of a forecast's files had to stay as they were. Its `result` is whole."""

    def __init__(self, message: str, result: Forecast) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True, repr=False, eq=False)
class Catalogue(Result):
    listed: list[Model]

    @property
    def models(self) -> pd.DataFrame:
        return catalogue.model_table(self.listed)

    @property
    def settings(self) -> pd.DataFrame:
        return catalogue.setting_table(self.listed)

    @property
    def feature_sets(self) -> pd.DataFrame:
        return catalogue.set_table()

    def blocks(self) -> list[Block]:
        return catalogue.describe(self.listed)
