"""The start of a command that is run each evening. It goes on without the stocks that it cannot use."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from closecall.commands.common.fingerprints import drop_other_levels
from closecall.commands.common.inputs import drop_lacking_inputs, drop_unserved
from closecall.commands.common.output import check_output
from closecall.commands.common.spec import SavingSpec
from closecall.commands.common.stocks import read_panel
from closecall.core.errors import ModelFileError, OutputError
from closecall.data.bars import Bars
from closecall.data.cleaning.staleness import hold_back_early_bars
from closecall.data.cleaning.validation import find_obstacle
from closecall.data.skipped import Skipped
from closecall.forecasters.archive import SavedModel, check_model_path, check_savable, load_model
from closecall.forecasters.registry import make_learner


@dataclass(frozen=True)
class Evening:
    stocks: list[Bars]
    skipped: list[Skipped]
    # By symbol, the date of a last bar that was left out because the rest of the list lacks it.
    early: dict[str, pd.Timestamp]
    saved: SavedModel | None


def _check_places(spec: SavingSpec) -> None:
    check_output(spec, spec.out)
    if spec.save:
        check_model_path(Path(spec.save))
        if spec.trains:
            check_savable(spec.names[0], make_learner(spec.names[0], {}))
        if spec.out and Path(spec.save).resolve() in [Path(spec.out, name).resolve() for name in ("", *spec.FILES)]:
            raise OutputError(f"--save {spec.save} is a name that --out needs. Choose another, such as model.zip.")


def read_evening(spec: SavingSpec) -> Evening:
    _check_places(spec)
    saved = load_model(path := Path(spec.load)) if spec.load else None
    if saved and saved.command != spec.command:
        raise ModelFileError(
            f"{path} was saved by {saved.command}, so {spec.command} cannot use it. Save one with {spec.command}."
        )
    panel = read_panel(spec, skip=True)
    panel = panel.drop({bars.symbol: found for bars in panel.stocks if (found := find_obstacle(bars))})
    if saved:
        panel = drop_other_levels(saved, path, drop_lacking_inputs(saved, path, panel))
    panel = drop_unserved(panel, spec, saved)
    stocks, early = hold_back_early_bars(panel.stocks)
    return Evening(stocks, panel.skipped, early, saved)
