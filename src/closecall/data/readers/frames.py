"""DataFrames, and the Parquet files that store them."""

from datetime import MAXYEAR, MINYEAR

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from closecall.core.errors import DataError
from closecall.data.grid import Grid, is_text
from closecall.data.parsing.columns import collect_roles
from closecall.data.readers.limits import check_bytes, check_shape


def read_frame(frame: pd.DataFrame, source: str) -> Grid:
    check_shape(source, *frame.shape)
    labels, tickers = _split_labels(frame.columns)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    # An index that a column repeats, or that only counts the rows, says nothing.
    levels = [level for level in levels if level.name not in labels and not isinstance(level, pd.RangeIndex)]
    try:
        columns = [_to_arrow(values) for values in (*levels, *(column for _, column in frame.items()))]
    except UnicodeError as error:
        raise DataError(f"{source} has a cell that is not valid text ({error}). Correct or drop it.") from error
    return Grid(
        source,
        [_name_level(level, labels, outer=at < len(levels) - 1) for at, level in enumerate(levels)] + labels,
        columns,
        1 + np.arange(len(frame)),
        tickers=[""] * len(levels) + tickers if tickers else None,
    )


def read_parquet(content: bytes, source: str) -> Grid:
    import pyarrow.parquet  # Late, because few runs need it.

    try:
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(content))
        check_shape(source, metadata.num_rows, metadata.num_columns)
        check_bytes(source, sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)))
        # Text stays in its dictionary, where a long value that fills every row takes no room.
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=metadata.schema.names)
        table = file.read()
        check_bytes(source, sum(_measure_unpacked(chunk) for column in table.columns for chunk in column.chunks))
        frame = table.to_pandas()
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise DataError(f"{source} is a damaged Parquet file ({error}). Export it again.") from error
    return read_frame(frame, source)


def _measure_unpacked(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type) or not is_text(column.dictionary):
        return column.nbytes
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0


def _split_labels(columns: pd.Index) -> tuple[list[str], list[str] | None]:
    levels = [[str(label).strip() for label in columns.get_level_values(at)] for at in range(columns.nlevels)]
    levels.sort(key=lambda labels: -len(collect_roles(labels)))
    return levels[0], levels[1] if len(levels) > 1 else None


def _name_level(level: pd.Index, labels: list[str], *, outer: bool) -> str:
    if level.name is not None:
        return str(level.name)
    roles = collect_roles(labels)
    if isinstance(level, pd.DatetimeIndex):
        return "" if roles & {"date", "time"} else "date"
    # pd.concat of a dict of frames puts its keys in an unnamed first level.
    return "symbol" if outer and "symbol" not in roles and level.dtype.kind == "O" else ""


def _holds_plain_dates(values: pd.Series | pd.Index) -> bool:
    if values.dtype.kind != "M" or not isinstance(values.dtype, np.dtype):
        return False
    return not (values.min().year < MINYEAR or values.max().year > MAXYEAR)


def _to_arrow(values: pd.Series | pd.Index) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    if isinstance(values.dtype, pd.SparseDtype | np.dtypes.LongDoubleDType) or not getattr(
        values.dtype, "isnative", True
    ):
        values = pd.Index(values.tolist(), dtype=object)  # Arrow has no such types.
    if values.dtype.kind in "fiub" or _holds_plain_dates(values):
        column = pa.array(values, from_pandas=True)
    else:
        # Mixed objects and times with a zone are parsed as the same text in a file would be.
        column = pa.array(values.astype("str"), pa.large_string(), from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
