import numpy as np
import pytest

import closecall
from closecall.core.errors import DataError, SettingError
from closecall.features.catalogue import choose_inputs
from tests.support.samples import bars, dataset

BASE = choose_inputs("base")


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("base,+mine,-rsi", [*BASE, "column:mine"]),
        ("+RSI，-rsi12", [*BASE, "rsi6", "rsi24"]),
        ("-volume", [name for name in BASE if name != "volume"]),
        ("return, kdj_raw ,return", ["return", "kdj_k_raw", "kdj_d_raw", "kdj_j_raw"]),
        ("ohlcv,-volume,-open_raw", ["high_raw", "low_raw", "close_raw"]),
        ("committee,minimal", ["return", "volume"]),
        ("committee", choose_inputs("all")),
    ],
)
def test_selections(selection, expected):
    assert choose_inputs(selection, ["mine"]) == expected


@pytest.mark.parametrize(("selection", "message"), [("base,+mnie", "Did you mean 'mine'"), ("rsi,-rsi", "no input")])
def test_bad_selections(selection, message):
    with pytest.raises(SettingError, match=message):
        choose_inputs(selection, ["mine"])


@pytest.mark.parametrize("name", ["mine", "volatility"])
def test_a_users_column_is_read_as_it_is(name):
    frame = bars().assign(**{name: np.arange(400.0)})
    assert dataset(frame, name).matrix[:, 0].tolist() == frame[name].tolist()


def test_a_column_that_begins_late_is_used_or_refused():
    frame = bars().assign(mine=np.random.default_rng(0).normal(size=400))
    frame.loc[: frame.index[200], "mine"] = np.nan
    assert len(closecall.compare(frame, features="mine", settings={"seeds": 0}).metrics) == 2
    frame.loc[: frame.index[350], "mine"] = np.nan
    with pytest.raises(DataError, match="mine has no value in the training bars"):
        closecall.compare(frame, "ridge", features="+mine")


def test_a_close_only_file_does_without_the_inputs_that_it_lacks_unless_they_are_named():
    frame = bars("strong")[["close"]]
    assert closecall.compare(frame, "ridge").metrics["skill"][0] > 0.1
    with pytest.raises(DataError, match="asks for volume"):
        closecall.compare(frame, "ridge", features="return,volume")
