"""What a reproduction writes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.core.errors import OutputError
from closecall.core.files import check_writable, write_atomically, writing_to
from closecall.core.spreadsheet import csv_bytes
from closecall.jobs.reproduce import Reproduction
from closecall.jobs.studies.setup import Setup
from closecall.jobs.studies.study import Study
from closecall.report import reproduction, reproduction_charts, variants
from closecall.report.blocks import Block, Paragraph, Table
from closecall.report.configs import config_toml, factor_entries, run_toml
from closecall.report.networks import weight_charts
from closecall.report.outputs import COMPARE_FILES, write_run
from closecall.report.phrases import Phrases

_MARKUP = re.compile(r"([\\`*_\[\]<>|&])")
_EXPORTED = {"data", "symbol", "start", "end", "test_start", "folds", "seed", "models", "variants", "plugins"}


def _for_each_stock(first: Path, study: Study) -> list[Path]:
    """A config holds one stock, since many would train one pooled model."""
    return [first, *(first.with_stem(f"{first.stem}-{case.symbol}") for case in study.cases[1:])]


def _table_names(study: Study) -> list[str]:
    optional = {"trials.csv": study.searches, "votes.csv": study.committee, "functions.csv": study.functions}
    return ["figures.csv", "scores.csv", *(name for name, wanted in optional.items() if wanted)]


def file_names(study: Study) -> list[str]:
    configs = map(str, _for_each_stock(Path("run.toml"), study)[1:])
    return [*COMPARE_FILES, *configs, *variants.VARIANT_FILES, "reproduction.md", *_table_names(study)]


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append({"title": "### ", "heading": "#### "}.get(block.tone, "") + _plain(block.text))
        elif isinstance(block, Table):
            rule = ["---" if index in block.wordy else "--:" for index in range(len(block.headers))]
            rows = [map(_plain, block.headers), rule, *(map(_plain, row) for row in block.rows)]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(parts) + "\n"


def _keyed(tables: dict[Any, pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True) if tables else pd.DataFrame()


def tables(result: Reproduction) -> dict[str, pd.DataFrame]:
    """By the name of their file."""
    stocks = [stock for stock in result.setup.stocks if len(stock.votes)]
    votes = {stock.case.symbol: stock.votes.rename_axis("feature").reset_index() for stock in stocks}
    return {
        "figures.csv": result.figures.assign(budget=result.setup.size),
        "scores.csv": result.scores.assign(budget=result.setup.size),
        "trials.csv": _keyed({key: tuning.trials for key, tuning in result.tunings.items()}, ["symbol", "search"]),
        "votes.csv": _keyed(votes, ["symbol"]),
        "functions.csv": result.functions,
    }


def write_reproduction(result: Reproduction, folder: Path) -> None:
    study, run, say = result.setup.study, result.run, Phrases(result.run.spec.lang)
    found, every = reproduction.findings(result, say), tables(result)
    configs = zip(_for_each_stock(Path("run.toml"), study), result.runs, strict=True)
    files = {str(path): run_toml(own.spec, own.stocks) for path, own in configs}
    files |= {name: csv_bytes(every[name]) for name in _table_names(study)}
    files |= {"reproduction.md": markdown(found).encode(errors="replace"), **variants.files(run)}
    charts = reproduction_charts.search_progress(result, say) + reproduction_charts.sweeps(result, say)
    # Each stock has fits of its own, which the joined run cannot hold.
    weighed = weight_charts(result.runs, say) if len(result.runs) > 1 else []
    repeated = variants.blocks(run, say) if len(result.stability) else []
    sections = found, charts, weighed, repeated
    write_run(run, folder, files, [section for section in sections if section])


def export(setup: Setup, first: Path) -> list[Path]:
    """A config for each stock. They are meant to be edited, so one that differs is never replaced."""
    if first.is_dir() or not first.name:
        raise OutputError(f"--export {first} is a folder. Name a file, such as study.toml.")
    title = " ".join(setup.study.title.split())
    comment = f"{title}\nBudget: {setup.size}. Pass this file to compare --config."
    contents = {}
    for path, stock in zip(_for_each_stock(first, setup.study), setup.stocks, strict=True):
        values = stock.spec.model_dump(include=_EXPORTED, exclude_defaults=True) | factor_entries(stock.spec)
        contents[path] = config_toml(comment, values)
        with writing_to(path):
            if path.exists() and path.read_bytes() != contents[path]:
                raise OutputError(f"{path} exists, and will not be replaced. Move it, or give --export another name.")
    check_writable(first.parent)
    with writing_to(first):
        first.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(contents)
    return list(contents)
