"""Loading the prices that a spec names."""

import pandas as pd

from closecall.commands.common.factors import join_spec_factors
from closecall.commands.common.spec import ReadSpec
from closecall.core.errors import SettingError
from closecall.data.bars import Bars
from closecall.data.load import Panel, load_panel
from closecall.data.parsing.columns import parse_header
from closecall.data.parsing.symbols import parse_symbol


def read_panel(spec: ReadSpec, *, skip: bool) -> Panel:
    if spec.data is None:
        raise SettingError("No prices were given. Name a file or a folder, as in: closecall forecast 600519.SH.csv")
    source = _frame_closes(spec.data) if isinstance(spec.data, pd.Series) else spec.data
    return load_panel(source, symbol=spec.symbol, start=spec.start, end=spec.end, skip=skip, columns=spec.columns)


def read_stocks(spec: ReadSpec) -> list[Bars]:
    """Load every stock with its factors, and stop at a bad file."""
    return join_spec_factors(spec, read_panel(spec, skip=False).stocks)


def _frame_closes(closes: pd.Series) -> pd.DataFrame:
    """A Series holds closes, unless its name is another column's. A name such as AAPL or 600519.SH is its symbol."""
    name = closes.name if isinstance(closes.name, str) else ""
    if name and parse_header(name).role:
        return closes.to_frame()
    is_symbol = name == name.upper() or any(letter.isdigit() for letter in name)
    frame = closes.to_frame("close")
    return frame.assign(symbol=name) if is_symbol and parse_symbol(name) else frame
