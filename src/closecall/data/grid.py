"""A table of cells that are not yet understood: what every kind of source is first turned into."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from closecall.core.errors import DataError


@dataclass(frozen=True)
class Grid:
    source: str
    headers: list[str]
    columns: list[pa.Array]
    # Each row's number as an editor or a spreadsheet shows it.
    rows: np.ndarray
    # The text above the header, the file's name without its extensions, and the sheet's. Any may hold the symbol.
    title: str = ""
    stem: str = "series"
    sheet: str = ""
    separator: str = ""
    # The symbol over each column, in yfinance's layout.
    tickers: list[str] | None = None
    # Whether the source had no header, so that `headers` is a guess for the prices to confirm.
    assumed: bool = False

    def take(self, positions: np.ndarray) -> "Grid":
        indices = pa.array(positions)
        return replace(self, columns=[column.take(indices) for column in self.columns], rows=self.rows[positions])

    def select(self, kept: list[int]) -> "Grid":
        headers, columns = [self.headers[at] for at in kept], [self.columns[at] for at in kept]
        return replace(self, headers=headers, columns=columns, tickers=None)

    def drop_empty(self, at: int) -> "Grid":
        return self.take(np.flatnonzero([cell not in (None, "") for cell in self.columns[at].to_pylist()]))

    def refuse(self, column: int, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first of a column's cells that is `wrong`, if any is."""
        if wrong.any():
            raise self.cell_error(column, wrong.argmax(), problem)

    def cell_error(self, column: int, position: int | np.integer, problem: str) -> DataError:
        value = self.columns[column][int(position)].as_py()
        shown = "an empty cell" if value in (None, "") else repr(str(value)[:60])
        where = f" in column {self.headers[column]!r}" if self.headers[column] else ""
        return DataError(f"{self.source}, row {self.rows[position]}: {shown}{where} {problem}")


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def to_mask(column: pa.Array) -> np.ndarray:
    """Convert a boolean column to NumPy, false where it is null."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def factorize_texts(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return each spelling once, and every cell's place among them. Long tables repeat their dates and symbols."""
    encoded = column.cast(pa.string()).fill_null("").dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()
