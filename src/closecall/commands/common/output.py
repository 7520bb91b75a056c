"""Writing a result's files under `--out`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from closecall.commands.common.config import record_options
from closecall.commands.common.spec import REPORT, FactorSpec, FitSpec
from closecall.core.errors import OutputError
from closecall.core.files import FileInUseError, check_folder, lock_folder, write_folder
from closecall.report.html import Page, render_page
from closecall.report.paper.folder import check_paper, render_paper
from closecall.report.phrases import Phrases

# Under `--out`, the folder of finished fits and searches, from which a stopped run goes on.
FIT_CACHE = ".fits"


def check_output(spec: FactorSpec, folder: str | Path | None, names: Sequence[str] = ()) -> None:
    """Fail before the work, not after it, if these files or the spec's own could not be written."""
    if folder is None:
        return
    folder, names = Path(folder), names or spec.FILES
    check_folder(folder, names)
    targets = {(folder / name).resolve() for name in names}
    for source in (getattr(spec, "data", None), *spec.factors):
        if isinstance(source, str) and Path(source).resolve() in targets:
            raise OutputError(f"This run would replace its own input, {source}. Choose another folder with --out.")
    if isinstance(spec, FitSpec) and spec.paper:
        # Of the spec's words, only the names of models and inputs reach a figure.
        options = record_options(spec)
        words = [options.get(key) for key in ("models", "features", "variants", "baseline", "space")]
        check_paper(folder, f"{words} {Phrases(spec.lang)('forecast')}")


def write_output(folder: Path, files: Mapping[str, bytes], page: Page, *, paper: bool) -> None:
    held = None
    with lock_folder(folder):
        try:
            write_folder(folder, {REPORT: render_page(page), **files})
        except FileInUseError as error:
            held = error
        # Apart and last, so that a figure that cannot be drawn does not cost the run's results.
        if paper:
            write_folder(folder, render_paper(page))
    if held:
        raise held
