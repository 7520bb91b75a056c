import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.data.holdings import read_holdings

SAME = {
    "typed": "symbol,shares,cost,stop\n000001,1200,10.5,9\n600519,100,1500,\n",
    "typed in Chinese": "代码 持仓 成本价（元） 止损\n000001 1200股 10.5 9\n600519 1手 1500 -\n",
    "lots": "股票代码,持仓(手),成本价,止损价\n000001,12,10.5,9\n600519,1,1500,\n",
    "german": "Symbol;Quantity;Average cost;Stop loss\n000001;1.200;10,50;9\n600519;100;1.500,00;\n",
    "broker": "人民币: 余额:12.5  可用:12.5\n--------\n证券代码\t证券名称\t可用余额\t股票余额\t成本价\t止损价\t\n"
    '="000001"\t平安银行\t0\t1,200\t10.500\t9\t\n="600519"\t贵州茅台\t100\t100\t1,500.000\t\t\n合计\t\t100\t1300\t\t\t\n',
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("layout", SAME)
def test_every_way_of_writing_gives_the_same_holdings(layout, encoding, tmp_path):
    (path := tmp_path / "holdings.xls").write_text(SAME[layout], encoding)
    found = [(each.code, each.shares, each.cost, each.stop) for each in read_holdings(str(path))]
    np.testing.assert_equal(found, [("000001", 1200, 10.5, 9), ("600519", 100, 1500, np.nan)])


def test_a_workbook_a_frame_and_a_dict(tmp_path):
    frame = pd.DataFrame({"symbol": ["600519", "AAPL"], "shares": [100, 2.5]})
    frame.to_excel(tmp_path / "h.xlsx", index=False)
    for source in (str(tmp_path / "h.xlsx"), frame, frame.set_index("symbol"), {"600519": 100, "AAPL": 2.5}):
        assert [(each.code, each.shares) for each in read_holdings(source)] == [("600519", 100), ("AAPL", 2.5)]


def test_a_percentage_is_no_price_and_sellable_shares_are_no_holding(tmp_path):
    (holding,) = read_holdings(pd.DataFrame({"symbol": ["600519"], "shares": ["many"], "stop": ["5%"]}))
    assert holding.unreadable == {"shares": "many", "stop": "5%"} and np.isnan(holding.stop)
    (path := tmp_path / "h.csv").write_text("证券代码,可用数量\n600519,100\n", "utf-8")
    with pytest.raises(DataError, match=r"h\.csv has no header that names a stock and its shares"):
        read_holdings(str(path))
