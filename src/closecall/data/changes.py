"""Every way in which cleaning can touch a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Change:
    """What was done, and a phrase for the rows that follows their number. A masked bar stays, without its return."""

    action: Literal["dropped", "repaired", "masked"]
    en: str
    zh: str


CHANGES: Mapping[str, Change] = {
    "undated": Change("dropped", "undated rows at the foot", "行无日期的表尾数据"),
    "no_close": Change("dropped", "rows without a close", "行缺少收盘价的数据"),
    "duplicate": Change("dropped", "repeated rows", "行重复数据"),
    "suspended": Change("dropped", "suspended days", "个停牌日"),
    "distorted": Change("dropped", "early bars distorted by forward adjustment", "根因前复权失真的早期K线"),
    "impossible": Change("dropped", "bars with an impossible close", "根收盘价无效的K线"),
    "unfinished": Change("dropped", "unfinished last bar", "根尚未收盘的K线"),
    "live_row": Change("dropped", "row of the latest day, merged into its bar", "行已并入最后一根K线的当日数据"),
    "restored": Change("repaired", "returns distorted by subtracted or added dividends", "个因等差复权失真的收益率"),
    "contradicted": Change(
        "repaired", "previous closes or factors that the prices contradict", "个与价格矛盾的前收盘价或复权因子"
    ),
    "bad_value": Change("repaired", "bars with an impossible price or volume", "根价格或成交量无效的K线"),
    "range": Change("repaired", "bars with prices outside their range", "根价格超出高低价范围的K线"),
    "ex_date": Change("masked", "returns across unadjusted ex-dates", "个未复权除权日的收益率"),
    "distorted_return": Change("masked", "returns distorted by forward adjustment", "个因前复权失真的收益率"),
    "unknown_return": Change("masked", "returns beside bad or missing bars", "个异常或缺失K线旁的收益率"),
}
