"""What each web vendor sends, as its client library's source expects it."""

import json

import numpy as np
import pandas as pd

from tests.data.downloads.market import PRICES

# Stands in for the script with which AKShare unpacks Sina's bit-packed prices.
SINA_DECODER = "function d(text) { return JSON.parse(decodeURIComponent(text)); }"
SINA_SCRIPTS = ("stock.stock_zh_a_sina.hk", "stock.stock_hk_sina.hk", "stock.stock_us_sina.zh", "fund.fund_etf_sina.hk")


def eastmoney(market, path, query):
    listing, code = query["secid"].split(".")
    home = "116" if len(code) == 5 else "106" if code[0].isalpha() else "1" if code[:3] in ("600", "510") else "0"
    index = len(query["fields2"].split(",")) == 8
    table = market.bars(code, "eastmoney").copy()
    if table.empty or (listing != home and not index):
        return {"data": None}
    if query["fqt"] == "2":
        slope = table["shares"].cumprod()
        offset = (table["cash"] * slope.shift(fill_value=1)).cumsum()
        # As if there had been bonus shares and dividends before these bars, too.
        table[PRICES] = 3.7 * table[PRICES].mul(slope, axis=0).add(offset, axis=0) + 11
    table["change"] = table["close"].diff().fillna(0)  # Not from the ex-rights price.
    lot = 100 if listing in ("0", "1") else 1
    lines = [
        f"{row.Index:%Y-%m-%d},{row.open:.2f},{row.close:.2f},{row.high:.2f},{row.low:.2f},{row.volume // lot},"
        f"{row.amount},1.2" + f",0.1,{row.change:.2f},0.5" * (not index)
        for row in table.loc[query.get("beg") : min(query["end"], "20491231")].itertuples()
    ]
    return {"data": {"klines": lines}}


def _list_sina_events(table, path):
    """Outside the A-shares, the adjusted price is the close times a scale, plus the cash that was paid."""
    scale = table["shares"].cumprod()
    cash = (table["cash"] * scale.shift(fill_value=1)).cumsum()
    if "us_stock" in path:
        steps = {"c": (cash - cash.iloc[-1]) / scale.iloc[-1], "f": scale / scale.iloc[-1]}
    elif "hkstock" in path:
        steps = {"f": scale, "c": cash}
    else:
        steps = {"f": 1, "s": scale, "u": cash} if "sh51" in path else {"f": table["factor"]}
    steps = pd.DataFrame(steps).drop_duplicates().rename({table.index[0]: pd.Timestamp("1900-01-01")})
    return [{"d": f"{day:%Y-%m-%d}", **row.map("{:.16f}".format)} for day, row in steps[::-1].iterrows()]


def sina(market, path, query):
    code = next((code for code in market.listed if code in path), None)
    if code is None:
        return 404, "<html>Not found</html>"
    table = market.bars(code, "sina")
    if path.endswith("fq.js"):
        events = _list_sina_events(table, path)
        return f"var hfq={json.dumps({'total': len(events), 'data': events})}\n/* comment */"
    if "jsonp" in path:  # The number of shares, in tens of thousands. The second date is a Saturday.
        return 'var shares=([{date:"2000-01-04",amount:50000},{date:"2024-01-06",amount:50000}]);'
    rows = table[[*PRICES, "volume", "amount"]].reset_index().astype({"date": str}).to_json(orient="records")
    return 'var KLC="{}";'.format(rows.replace('"', "%22"))


def tushare(market, path, query):
    asked = query["params"]
    table = market.bars(asked["ts_code"][:6], "tushare").loc[asked["start_date"] : asked["end_date"]]
    items = [
        [asked["ts_code"], f"{day:%Y%m%d}", *prices, volume / 100, amount / 1000]
        for day, *prices, volume, amount in table[[*PRICES, "previous", "volume", "amount"]][::-1].itertuples()
    ]
    fields = ["ts_code", "trade_date", *PRICES, "pre_close", "vol", "amount"]
    return {"code": 0, "msg": "", "data": {"fields": fields, "items": items[:2000]}}


def yahoo(market, path, query):
    if "/chart/" not in path:
        return "crumb"
    ticker = path.rpartition("/")[2]
    code, _, suffix = ticker.partition(".")
    zones = {"SS": "Asia/Shanghai", "SZ": "Asia/Shanghai", "HK": "Asia/Hong_Kong", "": "America/New_York"}
    table = market.bars("0" + code if suffix == "HK" else code, "yahoo")
    if table.empty or suffix not in zones:
        return 404, {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}
    later = table["shares"][::-1].cumprod()[::-1] / table["shares"]
    shown = (
        table[PRICES].div(later, axis=0).assign(adjusted=table["close"] * table["factor"] / table["factor"].iloc[-1])
    )
    shown = shown.astype(np.float32).astype(float).assign(volume=table["volume"] * later, shares=table["shares"])
    shown.index = (table.index + pd.Timedelta("9h30min")).tz_localize(zones[suffix]).as_unit("s").asi8
    shown = shown[shown.index >= int(query.get("period1", 0))]
    splits = {
        str(stamp): {"date": stamp, "numerator": shares, "denominator": 1}
        for stamp, shares in shown["shares"][shown["shares"] != 1].items()
    }
    result = {
        "meta": {"instrumentType": "EQUITY", "exchangeTimezoneName": zones[suffix], "currency": "USD"},
        "timestamp": shown.index.tolist(),
        "events": {"splits": splits},
        "indicators": {
            "quote": [shown[[*PRICES, "volume"]].to_dict("list")],
            "adjclose": [{"adjclose": shown["adjusted"].tolist()}],
        },
    }
    return {"chart": {"result": [result], "error": None}}


def economy(market, path, query):
    months = pd.date_range("2022-01-01", market.until.get("economy", "2024-05-01"), freq="MS")[::-1]
    if query["reportName"] == "RPTA_WEB_RATE":
        rows = [
            {"TRADE_DATE": f"{month:%Y-%m}-20 00:00:00", "LPR1Y": 3.45, "LPR5Y": None, "RATE_1": 4.35, "RATE_2": 4.9}
            for month in months
        ]
        return {"result": {"pages": 2, "data": rows[:10] if query["pageNumber"] == "1" else rows[10:]}}
    labels = {month: f"{month.year}年{month.month:02}月份" for month in months}
    if query["reportName"] == "RPT_ECONOMY_GDP":
        ends = (month for month in months if month.month % 3 == 0)
        labels = {end: f"{end.year}年第1{f'-{end.quarter}' * (end.quarter > 1)}季度" for end in ends}
    names = query["columns"].split(",")
    values = range(len(names) - 2)
    rows = [dict(zip(names, [str(month), label, *values], strict=True)) for month, label in labels.items()]
    return {"result": {"pages": 1, "data": rows}}


# By a part of the host's name.
WEB = {"push2his": eastmoney, "datacenter": economy, "sina": sina, "waditu": tushare, "yahoo": yahoo}
