"""The files that a run leaves under `--out`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd

from closecall.backtest.result import Backtest
from closecall.core.errors import OutputError
from closecall.core.files import FileInUseError, check_folder, list_written, lock_folder, write_folder
from closecall.core.spreadsheet import csv_bytes
from closecall.data.bars import FACTOR, Bars
from closecall.jobs.result import Run
from closecall.jobs.spec import Spec
from closecall.journal.book import NAME as JOURNAL
from closecall.journal.update import known_at, update
from closecall.report.blocks import Block, label
from closecall.report.configs import run_toml
from closecall.report.page import page
from closecall.report.paper.folder import check_paper, paper_files
from closecall.report.phrases import Phrases
from closecall.report.reading import title
from closecall.report.sections import page_sections

REPORT = "report.html"
INSPECT_FILES = ("bars.csv",)
TRADING_FILES = ("backtest.csv", "equity.csv", "trades.csv")
_SCORE_FILES = ("metrics.csv", "list_metrics.csv")
COMPARE_FILES = (REPORT, "predictions.csv", *_SCORE_FILES, "history.csv", *TRADING_FILES, "run.toml")
FORECAST_FILES = (*COMPARE_FILES, "forecast.csv", JOURNAL)


def check_out(folder: Path, names: Iterable[str], spec: Spec) -> None:
    """Fail before the work, not after it, if these files could not be written."""
    check_folder(folder, names)
    for source in (spec.data, *spec.factors):
        if isinstance(source, str) and any((folder / name).resolve() == Path(source).resolve() for name in names):
            raise OutputError(f"This run would replace its own input, {source}. Choose another folder with --out.")
    if spec.paper and REPORT in names:
        check_paper(folder, spec)


def bars_table(stocks: list[Bars]) -> pd.DataFrame:
    tables = [bars.frame.reset_index().assign(symbol=bars.symbol) for bars in stocks]
    return pd.concat([table.loc[:, ~table.columns.str.startswith(FACTOR)] for table in tables], ignore_index=True)


def write_bars(spec: Spec, stocks: list[Bars], folder: Path) -> None:
    check_out(folder, INSPECT_FILES, spec)
    with lock_folder(folder):
        # An earlier run's results stay in the folder, so the run.toml that repeats them must stay too.
        is_free = not (folder / "run.toml").exists() or list_written(folder) == {*INSPECT_FILES, "run.toml"}
        own = {"run.toml": run_toml(spec, stocks)} if is_free else {}
        write_folder(folder, {"bars.csv": csv_bytes(bars_table(stocks)), **own})


def trading_files(traded: Backtest[Any]) -> dict[str, bytes]:
    return dict(zip(TRADING_FILES, map(csv_bytes, (traded.summary, traded.equity, traded.trades)), strict=True))


def write_with_report(
    folder: Path,
    contents: Mapping[str, bytes],
    spec: Spec,
    stocks: list[Bars],
    sections: Sequence[Sequence[Block]],
    menu: Sequence[str] = (),
) -> None:
    """Write a run's files and its page in a `locked` folder. `menu` names the stocks that charts switch between."""
    say = Phrases(spec.lang)
    parts = title(stocks, say).text, sections, say, menu
    try:
        write_folder(folder, {REPORT: page(*parts), **contents})
    except FileInUseError:
        _write_paper(folder, spec, parts)
        raise
    _write_paper(folder, spec, parts)


def _write_paper(folder: Path, spec: Spec, parts: tuple[Any, ...]) -> None:
    """Apart and last, so that a figure that cannot be drawn does not cost the run's results."""
    if spec.paper:
        write_folder(folder, paper_files(*parts))


def write_run(
    run: Run,
    folder: Path,
    extra_files: Mapping[str, bytes] = MappingProxyType({}),
    extra_sections: Sequence[list[Block]] = (),
) -> None:
    """The extra sections follow the verdict on the page."""
    check_out(folder, [*COMPARE_FILES, *extra_files], run.spec)
    verdict, *sections = page_sections(run, Phrases(run.spec.lang))
    with lock_folder(folder):
        _write_results(run, folder, extra_files, [verdict, *extra_sections, *sections])


def write_forecast(run: Run, folder: Path) -> tuple[Run, list[OutputError]]:
    """Gives the run with its journal, and a reason for each file that had to stay as it was."""
    assert run.outlook
    check_out(folder, FORECAST_FILES, run.spec)
    outlook, say = run.outlook, Phrases(run.spec.lang)
    with lock_folder(folder):
        # First, because all else can be made again.
        journal, problem = update(folder, outlook.table, run.stocks)
        problems = [problem] if problem else []
        run = replace(run, outlook=replace(outlook, journal=known_at(journal, run.stocks[0].frequency, run.spec.end)))
        files = {"forecast.csv": csv_bytes(outlook.table)}
        try:
            _write_results(run, folder, files, page_sections(run, say))
        except FileInUseError as error:
            problems.append(error)
    return run, problems


def _write_results(run: Run, folder: Path, extra_files: Mapping[str, bytes], sections: list[list[Block]]) -> None:
    contents = {
        "predictions.csv": csv_bytes(run.predictions),
        "metrics.csv": csv_bytes(run.metrics),
        "list_metrics.csv": csv_bytes(run.list_metrics),
        "history.csv": csv_bytes(run.history),
        "run.toml": run_toml(run.spec, run.stocks),
        **trading_files(run.backtest),
        **extra_files,
    }
    write_with_report(folder, contents, run.spec, run.stocks, sections, [label(bars) for bars in run.stocks])
