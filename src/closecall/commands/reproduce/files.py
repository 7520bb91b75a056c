"""The names of a reproduction's files, and the configs that it exports."""

from pathlib import Path

from closecall.commands.common.config import pick_options, record_options, write_toml
from closecall.commands.common.spec import RUN_CONFIG
from closecall.commands.common.study import Study
from closecall.commands.compare.spec import CompareSpec
from closecall.commands.reproduce.setup import Setup
from closecall.core.errors import OutputError
from closecall.core.files import check_writable, write_atomically, writing_to

MARKDOWN = "reproduction.md"
_EXPORTED = ("data", "symbol", "start", "end", "test_start", "folds", "seed", "models", "variants")


def name_configs(first: Path, study: Study) -> list[Path]:
    """A config holds one stock, since many would train one pooled model."""
    return [first, *(first.with_stem(f"{first.stem}-{case.symbol}") for case in study.cases[1:])]


def name_tables(study: Study) -> list[str]:
    optional = {"trials": study.searches, "votes": study.committee, "functions": study.functions}
    return ["figures", "scores", "steps", *(name for name, wanted in optional.items() if wanted)]


def name_files(study: Study) -> tuple[str, ...]:
    configs = map(str, name_configs(Path(RUN_CONFIG), study)[1:])
    return (*CompareSpec.FILES, *configs, MARKDOWN, *(f"{name}.csv" for name in name_tables(study)))


def export_configs(setup: Setup, first: Path) -> list[Path]:
    """Write a config for each stock. They are meant to be edited, so one that differs is never replaced."""
    if first.is_dir() or not first.name:
        raise OutputError(f"--export {first} is a folder. Name a file, such as study.toml.")
    comment = f"{' '.join(setup.study.title.split())}\nBudget: {setup.size}. Pass this file to compare --config."
    contents = {}
    for path, stock in zip(name_configs(first, setup.study), setup.stocks, strict=True):
        contents[path] = write_toml(comment, pick_options(record_options(stock.spec), *_EXPORTED))
        with writing_to(path):
            if path.exists() and path.read_bytes() != contents[path]:
                raise OutputError(f"{path} exists, and will not be replaced. Move it, or give --export another name.")
    check_writable(first.parent)
    with writing_to(first):
        first.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(contents)
    return list(contents)
