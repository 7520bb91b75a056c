import pandas as pd
import pytest

import closecall
from closecall.data.downloads.errors import DownloadError
from tests.data.downloads.servers import CUT, HANG


@pytest.fixture(autouse=True)
def _akshare(install):
    install("akshare")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:akshare")
def test_series_keep_akshares_layout_and_stay_out_of_the_bars_way(market, cli, tmp_path):
    import akshare

    outcome = cli("fetch", "CPI", "gdp", "lpr", "600519", "--out", "data")
    assert (outcome.status, outcome.err) == (0, "")
    assert "2022年第1季度" in outcome.out
    for series in ("cpi", "gdp", "lpr"):
        theirs = getattr(akshare, f"macro_china_{series}")()
        saved = pd.read_csv(tmp_path / "data" / "macro" / f"{series}.csv")
        pd.testing.assert_frame_equal(saved, theirs.astype({theirs.columns[0]: str}), check_dtype=False)
    market.check(tmp_path / "data", "600519")


def test_a_new_period_is_added_and_a_shorter_reply_is_refused(market, tmp_path):
    closecall.fetch("cpi", out=tmp_path)
    market.until["economy"] = "2024-06-01"
    result = closecall.fetch("cpi", out=tmp_path)
    assert result.status.loc[0, ["added", "last"]].tolist() == [1, "2024年06月份"]
    market.until["economy"] = "2024-01-01"
    with pytest.raises(DownloadError, match="lacks 2024年06月份"):
        closecall.fetch("cpi", out=tmp_path)
    assert result.macro["cpi"].at[0, "月份"] == "2024年06月份"


def one_row(label, value):
    return {"result": {"data": [dict(enumerate(["", label, *[value] * 12]))]}}


@pytest.mark.parametrize(
    "fault", [CUT, HANG, {"result": None}, {"result": {"data": []}}, one_row("=1+1", 1), one_row("2024年06月份", None)]
)
def test_a_bad_reply_writes_nothing(fault, vendors, cli, tmp_path):
    vendors.fail("economy", fault)
    assert cli("fetch", "cpi", "--timeout", 0.03 if fault == HANG else 60).refused("cpi", "akshare")
    assert not list(tmp_path.rglob("*.csv"))
