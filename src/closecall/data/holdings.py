"""What a person holds, from a table as a broker exports it or as it is typed."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from closecall.core.errors import DataError
from closecall.core.text import make_printable
from closecall.data.grid import Grid, is_text
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.parsing.numbers import detect_decimal_mark, parse_numbers
from closecall.data.readers.files import read_file
from closecall.data.readers.frames import read_frame

# For each role, its headers in order of preference. The shares that can be sold today (可用) are never the holding.
_HEADERS = {
    "symbol": "证券代码 股票代码 基金代码 代码 證券代碼 股票代號 代號 symbol ticker code tscode stock 股票 证券",
    "name": "证券名称 股票名称 基金名称 名称 证券简称 股票简称 證券名稱 名稱 name description",
    "shares": "持仓数量 实际数量 参考持股 当前持仓 持股数量 持有数量 当前拥股 拥股数量 证券数量 股票余额 股份余额 "
    "证券余额 库存数量 持仓股数 持有股数 持股数 总持仓 持仓量 持仓 持股 持有份额 股数 数量 份额 持倉數量 持有數量 "
    "股數 數量 shares quantity qty position units",
    "cost": "成本价 参考成本价 摊薄成本价 持仓成本价 成本价格 买入均价 成本均价 持仓均价 买入价 均价 成本價 "
    "costprice averagecost avgcost averagecostbasis averageprice avgprice costpershare buyprice cost 成本",
    "stop": "止损价 止损 止损位 止蝕價 止損價 stop stoploss stopprice",
    "target": "目标价 止盈价 止盈 止盈位 目标 目標價 target targetprice takeprofit",
    "price": "最新价 市价 现价 当前价 参考市价 現價 lastprice",
    "market": "交易市场 市场名称 市场 交易所",
}
_NUMBERS = ("shares", "cost", "stop", "target", "price")
_UNIT = re.compile(r"[(\[](.*?)[)\]]")
_SHARES_IN = {"手": 100, "lots": 100, "百股": 100, "千股": 1000, "万股": 10_000}
_TOTAL = re.compile(r"合计|合計|总计|總計|汇总|小计|total|sum", re.IGNORECASE)
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Holding:
    """One row. A number is NaN where none is given."""

    row: int
    code: str
    name: str
    market: str
    shares: float
    cost: float
    stop: float
    target: float
    # The price that the broker showed.
    price: float
    # By role, the cells that hold something that is no number.
    unreadable: dict[str, str]

    @property
    def label(self) -> str:
        return f"{self.code} {self.name}".strip()


def _normalize(text: object) -> str:
    return unicodedata.normalize("NFKC", str(text)).strip()


def _find_columns(headers: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", _UNIT.sub("", _normalize(header).lower())) for header in headers]
    found = {role: [plain.index(name) for name in names.split() if name in plain] for role, names in _HEADERS.items()}
    return {role: places[0] for role, places in found.items() if places}


def _is_header(row: list[str]) -> bool:
    return "shares" in (roles := _find_columns(row)) and ("symbol" in roles or "name" in roles)


def _find_header(rows: list[list[str]]) -> Header | None:
    return next((Header(row, place + 1, "") for place, row in enumerate(rows) if _is_header(row)), None)


def _reject_header(source: str, rows: list[list[str]]) -> DataError:
    return DataError(
        f"{source} has no header that names a stock and its shares. Put a row such as symbol,shares,cost,stop,target "
        "or 证券代码,持仓数量,成本价,止损价,目标价 above the holdings."
    )


def _read_grid(source: Any) -> Grid:
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(dict(source).items(), columns=["symbol", "shares"])
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "The table of holdings")
    if not isinstance(source, str) or not source.strip():
        raise DataError(f"Cannot read holdings from {source!r:.40}. Give a file, a DataFrame, or shares by symbol.")
    return read_file(Path(source), None, HeaderRule(_find_header, _reject_header))[0]


def _read_texts(grid: Grid, at: int | None) -> list[str]:
    cells = [None] * len(grid.rows) if at is None else grid.columns[at].to_pylist()
    # Brokers write ="000001" or '000001, to keep the zeros.
    return [make_printable(_normalize("" if cell is None else cell).strip("=\"'").removesuffix(".0")) for cell in cells]


def _read_numbers(grid: Grid, columns: dict[str, int]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each role's values, and the cells that are no number."""
    found, given = {}, [columns[role] for role in reversed(_NUMBERS) if role in columns]
    mark = detect_decimal_mark(grid, given, [])
    for role in _NUMBERS:
        if role not in columns:
            found[role] = np.full(len(grid.rows), np.nan), np.zeros(len(grid.rows), bool)
            continue
        cells, texts = grid.columns[columns[role]], _read_texts(grid, columns[role])
        if is_text(cells):
            cells = pc.replace_substring_regex(cells, r"""^="|^'|"$|\s*(股|份|手|元|shares)\s*$""", "")
        values, wrong = parse_numbers(cells, mark)
        unit = _UNIT.search(_normalize(grid.headers[columns[role]]).lower())
        size = _SHARES_IN.get(unit[1], 1) if unit and role == "shares" else 1
        sizes = [_SHARES_IN["手"] if role == "shares" and text.endswith("手") else size for text in texts]
        # A stop of 5% is not a price of 5.
        wrong = wrong | np.isinf(values) | np.array([text.endswith("%") for text in texts], bool)
        found[role] = np.where(wrong, np.nan, values * sizes), wrong
    return found


def read_holdings(source: Any) -> list[Holding]:
    grid = _read_grid(source)
    if not _is_header(grid.headers):
        raise _reject_header(grid.source, [])
    if len(grid.rows) > _MOST_ROWS:
        raise DataError(f"{grid.source} is over the limit of {_MOST_ROWS:,} rows for holdings. Give the right file.")
    columns, holdings = _find_columns(grid.headers), []
    numbers, texts = (
        _read_numbers(grid, columns),
        [_read_texts(grid, columns.get(role)) for role in ("symbol", "name", "market")],
    )
    for place, (code, name, market) in enumerate(zip(*texts, strict=True)):
        values = {role: float(own[place]) for role, (own, _) in numbers.items()}
        unreadable = tuple(role for role, (_, wrong) in numbers.items() if wrong[place] and role != "price")
        cells = {role: _read_texts(grid.take(np.array([place])), columns[role])[0] for role in unreadable}
        if _TOTAL.fullmatch((code or name).rstrip(":")) or (not code + name and np.isnan(values["shares"])):
            continue
        holdings.append(Holding(int(grid.rows[place]), code, name, market, unreadable=cells, **values))
    return holdings
