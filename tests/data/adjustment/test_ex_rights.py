"""What the rest of closecall sees of a bonus issue."""

import numpy as np
import pytest

import closecall
from tests.data.helpers import scaled, walk
from tests.support.samples import dataset

TRUE = walk(600).assign(symbol="600000.SH")
RAW = scaled(TRUE, 560, 0.6)


@pytest.mark.parametrize("frame", [RAW, RAW.assign(pre_close=TRUE["close"].shift() * RAW["close"] / TRUE["close"])])
def test_an_ex_rights_fall_is_never_a_label_an_input_or_a_scored_error(frame):
    data = dataset(frame, "percent_change_raw,roc6_raw,bias6_raw,gap,return", horizon=5)
    near = data.dates >= frame.index[540].to_datetime64()
    assert np.nanmin(data.steps[near]) > -0.11
    assert (np.nanmin(data.matrix[near], axis=0) > [-11, -25, -15, -6, -6]).all()
    table = closecall.compare(frame, "ridge", horizon=5, test_start=frame.index[540]).predictions
    assert (table["actual"] / table["last_close"]).min() > 0.8
