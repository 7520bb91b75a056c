import numpy as np
import pytest

from closecall.core.errors import ModelFileError
from closecall.core.weights_file import write_weights
from closecall.forecasters.pretrained.prediction import predict
from closecall.forecasters.pretrained.records import find_records, measure_records
from closecall.forecasters.pretrained.vintages import SHIPPED, choose_vintages, load_shipped, load_vintage, save_vintage
from tests.forecasters.pretrained.samples import load, make_table


def test_the_shipped_weights_are_small_and_their_records_are_from_later_dates():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 5e6
    assert [vintage.metadata.seen_until.year for vintage in load_shipped()] == [2012, 2016, 2020, 2023]
    for vintage in load_shipped()[:-1]:
        assert {record.market for record in vintage.metadata.records} == {"mainland", "united_states"}
        assert all(record.first_date > vintage.metadata.seen_until for record in vintage.metadata.records)


def test_the_newest_records_are_found_by_market():
    records = find_records(load_shipped(), "mainland")
    assert [(record.horizon, record.first_date.year) for record in records] == [(1, 2021), (5, 2021)]
    assert find_records(load_shipped(), "hong_kong") == []


def test_vintages_are_chosen_in_any_order():
    first, second = load_shipped()[:2]
    dates = np.array([first.seen_until, first.seen_until + 1, second.seen_until, second.seen_until + 1]) - 1
    assert choose_vintages([second, first], dates).tolist() == [-1, 1, 1, 0]
    assert choose_vintages([first], dates[:1] + np.timedelta64(15, "h")).tolist() == [-1]


def test_a_record_agrees_with_the_forecasts():
    table, vintage = make_table(volatility=0.05), load_shipped()[2]
    record = measure_records([vintage], [load(table)])[0].metadata.records[1]
    forecast = predict([load(table)], 5)
    outcome = np.log(table["close"].shift(-5) / table["close"]).to_numpy()
    scored = (table.index.year > 2020) & np.isfinite(outcome)
    is_free = abs(table["close"].pct_change().abs().to_numpy() - 0.1) > 0.0035

    def skill(rows):
        return 1 - np.mean((outcome - forecast.mean[:, 4])[rows] ** 2) / np.mean(outcome[rows] ** 2)

    assert (record.horizon, record.stocks, record.rows, record.dates) == (5, 1, scored.sum(), scored.sum())
    assert record.skill == pytest.approx(skill(scored))
    assert record.skill_without_limits == pytest.approx(skill(scored & is_free)) != record.skill
    inside = (forecast.quantiles[:, 4, 1] <= outcome) & (outcome <= forecast.quantiles[:, 4, 5])
    assert record.coverage80 == pytest.approx(inside[scored].mean())


def test_a_saved_vintage_is_read_back_whole(tmp_path):
    vintage = load_shipped()[0]
    save_vintage(vintage, tmp_path / "new" / "own.safetensors")
    loaded = load_vintage(tmp_path / "new" / "own.safetensors")
    assert loaded.metadata == vintage.metadata
    np.testing.assert_equal(loaded.arrays, vintage.arrays)


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped", "foreign", "shape", "nan"])
def test_a_bad_file_is_refused_by_name(damage, tmp_path):
    vintage, path = load_shipped()[0], tmp_path / "own.safetensors"
    odd = {"shape": {"head_bias": np.zeros((3, 2))}, "nan": {"offsets": vintage.offsets * np.nan}}
    if damage != "missing":
        kind = "other" if damage == "foreign" else "closecall-vintage"
        write_weights(path, kind, vintage.metadata.model_dump_json(), vintage.arrays | odd.get(damage, {}))
    if damage in ("cut", "flipped"):
        content = path.read_bytes()
        path.write_bytes(content[:-100] + (bytes([content[-100] ^ 1]) + content[-99:] if damage == "flipped" else b""))
    with pytest.raises(ModelFileError, match=r"own\.safetensors"):
        load_vintage(path)
