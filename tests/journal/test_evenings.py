from tests.support.evenings import PRICES, check, with_dividends
from tests.support.samples import bars


def test_a_replayed_week_matches_returns_computed_apart(tmp_path):
    frames = {f"60000{seed}.SH": bars(days=200, seed=seed) for seed in range(4)}
    evenings, suspended = frames["600000.SH"].index[-10:-3], frames["600001.SH"]
    suspended.loc[evenings[2:4], PRICES] = suspended["close"][evenings[1]]
    suspended.loc[evenings[2:4], "volume"] = 0
    found, faults = check(with_dividends(frames, evenings), evenings, {"600003.SH": evenings[3:4]}, tmp_path, "ridge")
    assert not any(faults.values()), faults
    assert (found["Stock-evenings stale"], found["Stock-evenings skipped"]) == (2, 1)
    assert min(found["Settled across an ex-date"], found["Settled across a suspension"]) > 10
