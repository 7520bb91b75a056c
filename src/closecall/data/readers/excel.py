"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, SheetTypeEnum, SheetVisibleEnum, load_workbook

from closecall.core.errors import DataError
from closecall.data.grid import Grid
from closecall.data.parsing.headers import HeaderRule
from closecall.data.readers.excel_limits import check_extents
from closecall.data.readers.limits import HEADER_ROWS, check_shape


def read_workbook(content: bytes, source: str, rule: HeaderRule) -> list[Grid]:
    try:
        if content.startswith(b"PK"):
            check_extents(content, source)
        workbook = load_workbook(io.BytesIO(content))
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DataError(
            f"{source} is not a workbook that can be opened ({error}). "
            "If it is a zip archive, unpack it; otherwise save it again as .xlsx, without a password."
        ) from error
    grids = [grid for sheet in sheets if (grid := _read_sheet(sheet, source, rule, len(sheets) > 1))]
    if not grids:
        raise rule.reject(source, [row for sheet in sheets[:1] for row in _read_top(sheet)])
    return grids


def _read_top(sheet: CalamineSheet) -> list[list[str]]:
    return [list(map(_format_cell, row)) for row in sheet.to_python(nrows=HEADER_ROWS)]


def _read_sheet(sheet: CalamineSheet, source: str, rule: HeaderRule, among_several: bool) -> Grid | None:
    check_shape(source, sheet.height, sheet.width, sheet=True)
    header = rule.find(_read_top(sheet))
    if header is None or sheet.start is None:
        return None
    body = sheet.to_python()[header.height :]
    columns = [
        pa.array([_format_cell(row[at]) or None for row in body], pa.string()) for at in range(len(header.names))
    ]
    return Grid(
        f"{source}, sheet {sheet.name!r}" if among_several else source,
        header.names,
        columns,
        sheet.start[0] + header.height + 1 + np.arange(len(body)),
        header.title,
        sheet=sheet.name if among_several else "",
        tickers=header.tickers,
        assumed=header.assumed,
    )


def _format_cell(cell: object) -> str:
    """Write a cell as a CSV would hold it, so that one parser serves columns of mixed types. Floats lose nothing."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
