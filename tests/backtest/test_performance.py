import numpy as np
import pandas as pd
import pytest

from closecall.backtest.performance import choose_block_length, measure_performance


def figures(returns, dates, benchmark=None, risk_free=0.0, seed=0):
    curves = (np.cumprod([1, *(1 + each)]) for each in (returns, returns if benchmark is None else benchmark))
    return measure_performance(dates.to_numpy("datetime64[s]"), *curves, risk_free, seed)


def sharpe(returns, a_year):
    return returns.mean() / returns.std(ddof=1) * np.sqrt(a_year)


@pytest.mark.parametrize(("step", "a_year"), [("B", 365.25 * 5 / 7), ("7D", 365.25 / 7), ("D", 365.25), ("ME", 12)])
def test_a_year_has_as_many_bars_as_the_file_shows(step, a_year):
    returns = np.random.default_rng(0).normal(0.002, 0.01, 480)
    found = figures(returns, pd.date_range("1980-01-07", periods=481, freq=step))
    assert found["sharpe"] == pytest.approx(sharpe(returns, a_year), rel=1e-4)
    assert found["annual_return"] == pytest.approx(np.prod(1 + returns) ** (a_year / 480) - 1, rel=1e-4)


def test_intraday_bars_are_judged_by_their_days():
    days = pd.bdate_range("2024-01-01 15:00", periods=41, normalize=False)
    returns = np.random.default_rng(0).normal(0, 0.01, (40, 2))
    halves = figures(returns.ravel(), days.union(days[1:] - pd.Timedelta(hours=4)))
    assert halves["sharpe"] == pytest.approx(figures(np.prod(1 + returns, axis=1) - 1, days)["sharpe"])
    assert np.isnan(halves["annual_return"])


def test_the_risk_free_rate_is_subtracted():
    returns = np.random.default_rng(0).normal(0.002, 0.01, 100)
    found = figures(returns, pd.date_range("2024-01-01", periods=101), risk_free=0.05)
    assert found["sharpe"] == pytest.approx(sharpe(returns - (1.05 ** (1 / 365.25) - 1), 365.25))


def test_intervals_agree_with_archs_bootstrap():
    from arch.bootstrap import CircularBlockBootstrap

    rng = np.random.default_rng(0)
    # Returns that carry over from day to day, for which resampling single days would be too narrow.
    mine = np.convolve(rng.normal(0.0002, 0.005, 902), np.ones(3), "valid")
    theirs = mine + rng.normal(0, 0.003, 900)
    found = figures(mine, pd.date_range("2020-01-01", periods=901), theirs)
    reference = CircularBlockBootstrap(choose_block_length(900), mine, theirs, seed=1).conf_int(
        lambda a, b: np.array([sharpe(a, 365.25), (a - b).mean() * 365.25]), 2000, method="percentile"
    )
    for name, (low, high) in zip(("sharpe", "excess"), reference.T, strict=True):
        assert (found[f"{name}_low"], found[f"{name}_high"]) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_the_interval_holds_the_true_ratio_about_as_often_as_it_says():
    rng, dates, truth = np.random.default_rng(0), pd.date_range("2020-01-01", periods=251), 0.05 * np.sqrt(365.25)
    runs = [figures(0.01 * (0.05 + rng.standard_t(5, 250) * np.sqrt(0.6)), dates, seed=n) for n in range(300)]
    assert 0.90 < np.mean([run["sharpe_low"] < truth < run["sharpe_high"] for run in runs]) < 0.98


def test_one_seed_gives_one_interval():
    returns, dates = np.random.default_rng(0).normal(0, 0.01, 99), pd.date_range("2024-01-01", periods=100)
    first, again, other = (figures(returns, dates, seed=seed)["sharpe_low"] for seed in (1, 1, 2))
    assert first == again != other
