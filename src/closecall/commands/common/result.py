"""What the results of all commands share. A result is built once; its command's `view` module lays it out."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.config import record_options, write_run_config
from closecall.commands.common.evaluation import Evaluation
from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.output import check_output, describe_moves, write_output
from closecall.commands.common.plan import Plan
from closecall.commands.common.spec import RUN_CONFIG, TRADING_FILES, FitSpec, Spec
from closecall.core.errors import OutputError, reject_name
from closecall.core.spreadsheet import to_csv
from closecall.data.bars import Bars
from closecall.report.blocks import Block, Chart, Paragraph, flatten, format_stock
from closecall.report.charts.figure import make_figure
from closecall.report.html import Page, render_fragment
from closecall.report.phrases import Phrases
from closecall.report.sections.reading import make_title
from closecall.report.terminal import render_text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class PartialResultWarning(UserWarning):
    """Some of the work failed, and the result holds the rest."""


class PartlySavedError(OutputError):
    """Some files had to stay as they were. Its `result` is whole."""

    def __init__(self, message: str, result: "Result") -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    # What was asked for.
    spec: Spec

    @property
    def _view(self) -> Any:
        return import_module(f"{type(self).__module__.rpartition('.')[0]}.view")

    @property
    def _say(self) -> Phrases:
        return Phrases(self.spec.lang)

    @property
    def failure(self) -> str:
        """What failed, if only a part of the work was done."""
        return ""

    def blocks(self) -> list[Block]:
        """Return the paragraphs and tables of the summary."""
        return list(self._view.summarize(self, self._say))

    def summary(self) -> str:
        """Return the text that the command line prints."""
        return render_text(self.blocks())

    def write_out(self) -> None:
        """Write whatever the spec's `out` still lacks."""

    def describe_out(self) -> list[Block]:
        """Say what was written."""
        return []

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return render_fragment(self.blocks())


@dataclass(frozen=True, repr=False, eq=False)
class StockResult(Result):
    stocks: list[Bars]

    @property
    def file_names(self) -> tuple[str, ...]:
        """The files that `save` writes."""
        return self.spec.FILES

    def save(self, folder: Location) -> None:
        """Write the command's files in a folder."""
        raise NotImplementedError

    def write_out(self) -> None:
        if self.spec.out:
            self.save(self.spec.out)

    def describe_out(self) -> list[Block]:
        first, *others = self.file_names
        text = self._say("wrote" if others else "wrote_one", first=first, count=len(others), folder=self.spec.out)
        return [*describe_moves(Path(self.spec.out or ""), self._say), Paragraph(text, "quiet")]

    def plot(self, chart: str | None = None, *, symbol: str | None = None) -> "Figure":
        """Return the main chart as a Plotly figure.

        Args:
            chart: The name of another of the report's charts, such as "prices", "gain" or "backtest".
            symbol: The stock to draw, if there are many. The default is the first.
        """
        symbols = [bars.symbol for bars in self.stocks]
        if symbol is not None and symbol not in symbols:
            raise reject_name("symbol", symbol, symbols)
        found = self._view.draw(self, self._say)
        if chart not in (None, found.name):
            blocks = flatten([block for section in self._view.compose(self, self._say) for block in section])
            charts = {block.name: block for block in blocks if isinstance(block, Chart)}
            if chart not in charts:
                raise reject_name("chart", str(chart), charts)
            found = charts[chart]
        return make_figure(found, [*map(format_stock, self.stocks)], symbols.index(symbol) if symbol else 0)

    def _repr_html_(self) -> str:
        # Plotly's script goes with it, so that the notebook needs no network and no extension.
        return super()._repr_html_() + str(self.plot().to_html(full_html=False, include_plotlyjs=True))


@dataclass(frozen=True, repr=False, eq=False)
class ReportResult(StockResult):
    spec: FitSpec
    # What the request came to, with every default filled in.
    plan: Plan

    @property
    def config(self) -> dict[str, Any]:
        """The options that repeat the run, as run.toml holds them."""
        return record_options(self.spec) | self.plan.record()

    @property
    def page(self) -> Page:
        """The sections of report.html."""
        title, menu = make_title(self.stocks, self._say).text, [*map(format_stock, self.stocks)]
        return Page(title, self._view.compose(self, self._say), self._say, menu)

    def list_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that `save` writes, by the names of their files."""
        raise NotImplementedError

    def list_files(self) -> dict[str, bytes]:
        """Return all that `save` writes beside the report."""
        tables = {name: to_csv(table) for name, table in self.list_tables().items()}
        return tables | {RUN_CONFIG: write_run_config(self.config, self.stocks)}

    def save(self, folder: Location) -> None:
        check_output(self.spec, path := to_path(folder), self.file_names)
        self._write(path)

    def _write(self, folder: Path) -> None:
        write_output(folder, self.spec, self.list_files(), self.page)


def list_trading_tables(traded: Backtest[Any]) -> dict[str, pd.DataFrame]:
    return dict(zip(TRADING_FILES, (traded.summary, traded.equity, traded.trades), strict=True))


@dataclass(frozen=True, repr=False, eq=False)
class ScoredResult(ReportResult):
    evaluation: Evaluation

    @property
    def predictions(self) -> pd.DataFrame:
        """Every forecast of the test, with its outcome."""
        return self.evaluation.predictions

    @property
    def metrics(self) -> pd.DataFrame:
        """Each model's scores and verdict, by stock and horizon."""
        return self.evaluation.metrics

    @property
    def list_metrics(self) -> pd.DataFrame:
        """For many stocks, each model's scores and verdict over all of them, by horizon."""
        return self.evaluation.list_metrics

    @property
    def history(self) -> pd.DataFrame:
        """The networks' losses by epoch."""
        return self.evaluation.history

    @property
    def factor_effects(self) -> pd.DataFrame:
        """Each model's skill with and without the outside factors, and the test of the difference."""
        return self.evaluation.factor_effects

    @property
    def backtest(self) -> Backtest[BacktestSettings]:
        """The trades on each model's forecasts, in the tables `summary`, `equity` and `trades`."""
        return self.evaluation.backtest

    def list_tables(self) -> dict[str, pd.DataFrame]:
        tables = {f"{name}.csv": getattr(self, name) for name in ("predictions", "metrics", "list_metrics", "history")}
        return tables | list_trading_tables(self.backtest)
