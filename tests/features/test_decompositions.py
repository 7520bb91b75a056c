import numpy as np
import pytest

from closecall.features.library import decompositions
from tests.support.samples import bars, dataset

DAYS = 130


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOSECALL_CACHE", str(tmp_path / "one"))


def compute(frame, name):
    if name == "ceemdan":
        pytest.importorskip("pyemd_rs")
    return dataset(frame, name).matrix


@pytest.mark.parametrize("name", ["wavelet", "vmd", "ceemdan"])
def test_a_bar_is_decomposed_from_its_own_past_at_any_price_level(name, tmp_path, monkeypatch):
    whole = compute(frame := bars(days=DAYS), name)
    assert np.isnan(whole[: decompositions.WINDOW - 1]).all() and np.isfinite(whole[decompositions.WINDOW :]).all()
    monkeypatch.setenv("CLOSECALL_CACHE", str(tmp_path / "other"))
    np.testing.assert_allclose(compute(frame[:100] * 3, name), whole[:100], atol=1e-5)


@pytest.mark.parametrize("name", ["wavelet", "vmd", "ceemdan"])
def test_a_quick_wave_goes_to_the_first_part_and_a_slow_one_does_not(name):
    steps, frame = np.arange(DAYS), bars(days=DAYS)[["close"]]
    quick, slow = np.sin(steps * 2.3), 3 * np.sin(steps / 4)
    first = compute(frame.assign(close=50 * np.exp(0.01 * (quick + slow))), name)[70:, 0]
    # At the window's edge, which is all that a bar gets, no method separates them cleanly.
    assert np.corrcoef(first, quick[70:])[0, 1] > max(0.4, 2 * abs(np.corrcoef(first, slow[70:])[0, 1]))


def test_an_evening_decomposes_only_its_new_bar(monkeypatch):
    frame, calls, split = bars(days=DAYS), [], decompositions.split_by_vmd
    before = compute(frame[:-1], "vmd")
    monkeypatch.setattr(decompositions, "split_by_vmd", lambda path: calls.append(1) or split(path))
    np.testing.assert_array_equal(compute(frame, "vmd")[:-1], before)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["wavelet", "vmd", "ceemdan"])
def test_a_steady_climb_and_a_long_standstill_break_nothing(name):
    moves = np.concatenate([np.full(80, 0.01), np.zeros(70), np.random.default_rng(0).normal(0, 0.01, 70)])
    assert np.isfinite(compute(bars(days=220)[["close"]].assign(close=9 * np.exp(moves.cumsum())), name)[-1]).all()
