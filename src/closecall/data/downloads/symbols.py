"""What to fetch: symbols as typed, or as listed in a file."""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path

from closecall.core.errors import AmbiguousCodeError, SettingError
from closecall.core.text import split_list
from closecall.data.downloads.macro import SERIES
from closecall.data.parsing.columns import parse_header
from closecall.data.readers import limits
from closecall.data.readers.text import decode
from closecall.markets.instruments import Instrument, parse_instruments

# Every 000 code is both a Shenzhen stock and a Shanghai index. Only these indices are known by their digits.
_FAMOUS_INDICES = {"000001", "000010", "000016", "000688", "000852", "000903", "000905", "000906", "000922", "000985"}
_LIKE_A_FILE = re.compile(r"[/\\]|\.(txt|csv|tsv|xlsx?)$", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")


def parse_target(word: str) -> Instrument | str:
    if word.lower() in SERIES:
        return word.lower()
    found = parse_instruments(word.upper())
    if not found:
        raise SettingError(
            f"{word!r} is not a symbol. Write it in full, as 600519.SH, 000858.SZ, 00700.HK or AAPL; "
            f"or name one of {', '.join(SERIES)}."
        )
    if len(found) > 1 and word in _FAMOUS_INDICES:
        index, stock = (each.symbol for each in found)
        raise AmbiguousCodeError(f"{word} is both the index {index} and the stock {stock}. Write one.", (stock, index))
    return found[-1]


def list_symbols(arguments: Iterable[str | os.PathLike[str]]) -> list[str]:
    words = []
    for argument in arguments:
        path = os.path.expanduser(argument)  # noqa: PTH111 (Path.expanduser fails on a name such as ~x.txt)
        # A file that happens to be called AAPL does not turn the symbol into a watchlist.
        is_file = os.path.isfile(path) and not parse_instruments(path)  # noqa: PTH113 (Path.is_file can raise)
        if is_file or isinstance(argument, os.PathLike) or _LIKE_A_FILE.search(path):
            words += _read_watchlist(Path(path))
        else:
            words += [word for part in split_list(path) for word in part.split()]
    if not words:
        raise SettingError("Nothing to fetch. Name symbols or a watchlist file, as in: closecall fetch 600519.SH cpi")
    return words


def _read_watchlist(path: Path) -> list[str]:
    lines = [kept for line in _read_text(path).splitlines() if (kept := _COMMENT.sub("", line)).strip()]
    if not lines:
        raise SettingError(f"The watchlist {path} is empty. Put one symbol on each line.")
    separator = "\t" if "\t" in lines[0] else ","
    roles = [parse_header(cell).role for cell in lines[0].split(separator)]
    if "symbol" in roles:
        at = roles.index("symbol")
        cells = (row[at] for row in csv.reader(lines[1:], delimiter=separator) if len(row) > at)
        return [word for cell in cells if (word := cell.strip("='\" "))]
    words = []
    for line in lines:
        cells_in_line = re.findall(r"[^\s,，;；、='\"]+", line)
        # What follows a symbol is a name or a note, unless it is all symbols too.
        only_symbols = all(parse_instruments(cell) or cell.lower() in SERIES for cell in cells_in_line[1:])
        words += cells_in_line if only_symbols else cells_in_line[:1]
    return words


def _read_text(path: Path) -> str:
    try:
        limits.check_bytes(str(path), path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise SettingError(f"Cannot read the watchlist {path}: {error.strerror}. Check the path.") from error
    text = decode(content)
    if text is None or "\0" in text:
        raise SettingError(f"The watchlist {path} is not plain text. Save it as text, with one symbol on each line.")
    return text
