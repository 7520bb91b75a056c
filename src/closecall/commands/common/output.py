"""Writing a result's files under `--out`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from closecall.commands.common.config import record_options
from closecall.commands.common.spec import REPORT, FitSpec, Spec
from closecall.core.errors import OutputError
from closecall.core.files import check_folder, lock_folder
from closecall.core.results_folder import EARLIER, EDITED, read_record, replace_results
from closecall.report.blocks import Block, Paragraph
from closecall.report.html import Page, render_page
from closecall.report.paper.folder import check_paper, render_paper
from closecall.report.phrases import Phrases

# Under `--out`, the folder of finished fits and searches, from which a stopped run goes on.
FIT_CACHE = ".fits"
# Later runs read these, so they stay at the top of the folder.
LASTING = ("journal.csv", "journal_levels.csv", "search.jsonl", "best.toml", "bars.csv")


def check_output(spec: Spec, folder: str | Path | None, names: Sequence[str] = ()) -> None:
    """Fail before the work, not after it, if these files or the spec's own could not be written."""
    if folder is None:
        return
    folder, names = Path(folder), names or spec.FILES
    check_folder(folder, names)
    targets = {(folder / name).resolve() for name in names}
    sources = (getattr(spec, name, None) for name in ("data", "holdings", "posts", "prices"))
    for source in (*sources, *getattr(spec, "factors", ())):
        if isinstance(source, str) and Path(source).resolve() in targets:
            raise OutputError(f"This run would replace its own input, {source}. Choose another folder with --out.")
    if isinstance(spec, FitSpec) and spec.paper:
        # Of the spec's words, only the names of models and inputs reach a figure.
        options = record_options(spec)
        words = [options.get(key) for key in ("models", "features", "variants", "baseline", "space")]
        check_paper(folder, f"{words} {Phrases(spec.lang)('forecast')}")


def write_output(folder: Path, spec: Spec, files: Mapping[str, bytes], page: Page) -> None:
    contents = {REPORT: render_page(page), **files}
    try:
        contents |= render_paper(page) if isinstance(spec, FitSpec) and spec.paper else {}
    finally:
        # A figure that cannot be drawn must not cost the run's results.
        with lock_folder(folder):
            inputs = {path.name for path in _list_inputs(spec) if path.parent == folder.resolve()} - set(contents)
            replace_results(folder, spec.command, contents, {*LASTING, *inputs})


def _list_inputs(spec: Spec) -> list[Path]:
    names = ("data", "predictions", "members", "holdings", "posts", "prices")
    sources = (*(getattr(spec, name, None) for name in names), *getattr(spec, "factors", ()))
    return [Path(source).resolve() for source in sources if isinstance(source, str)]


def describe_moves(folder: Path, say: Phrases) -> list[Block]:
    """Say where the latest run put the files that were in its way."""
    moved = read_record(folder).moved
    archives = dict.fromkeys(Path(*Path(target).parts[:2]) for target in moved.values() if target.startswith(EARLIER))
    return [
        *(Paragraph(say("moved_earlier", folder=folder / archive), "quiet") for archive in archives),
        *(
            Paragraph(say("moved_edited", name=name, path=folder / target), "warning")
            for name, target in moved.items()
            if target.startswith(EDITED)
        ),
    ]
