from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.config import record_options, write_run_config
from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.output import check_output
from closecall.commands.common.result import StockResult
from closecall.commands.common.spec import REPORT, RUN_CONFIG
from closecall.commands.inspect.spec import InspectSpec
from closecall.core.files import list_written, lock_folder
from closecall.core.results_folder import replace_results
from closecall.core.spreadsheet import to_csv
from closecall.data.bars import FACTOR
from closecall.data.skipped import Skipped
from closecall.features.factor_coverage import tabulate_factors


@dataclass(frozen=True, repr=False, eq=False)
class InspectResult(StockResult):
    """The prices as closecall understood them.

    Attributes:
        skipped: The files that could not be used, each with its `reason`.
    """

    spec: InspectSpec
    skipped: list[Skipped]

    @property
    def bars(self) -> pd.DataFrame:
        """The cleaned bars of all the stocks, in one table."""
        tables = [bars.frame.reset_index().assign(symbol=bars.symbol) for bars in self.stocks]
        return pd.concat([table.loc[:, ~table.columns.str.startswith(FACTOR)] for table in tables], ignore_index=True)

    @property
    def factors(self) -> pd.DataFrame:
        """Each outside factor's dates, lag and coverage."""
        return tabulate_factors(self.stocks)

    def save(self, folder: Location) -> None:
        check_output(self.spec, path := to_path(folder))
        files = {"bars.csv": to_csv(self.bars)}
        with lock_folder(path):
            # An earlier run's results stay in the folder, so the run.toml that repeats them must stay too.
            if not (path / RUN_CONFIG).exists() or (RUN_CONFIG in list_written(path) and not (path / REPORT).exists()):
                files[RUN_CONFIG] = write_run_config(record_options(self.spec), self.stocks)
            replace_results(path, None, files, ())
