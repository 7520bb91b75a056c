import numpy as np
import pandas as pd
import pytest

from closecall.backtest.settings import PortfolioSettings
from closecall.backtest.universe import list_universe
from tests.backtest.helpers import FREE, MARCH_2019, deals, hold, line, score_table, stock, wander
from tests.forecasters.pretrained.samples import PRICES, load, make_table

A, B, C, D = "600001.SH", "600002.SH", "600003.SH", "600004.SH"
DAYS = pd.bdate_range(MARCH_2019, periods=5)


def market(*closes):
    """NaN is a day without a bar."""
    series = [pd.Series(close, DAYS[: len(close)]).dropna() for close in closes]
    return [stock(each.to_numpy(), symbol=f"60000{n}.SH", dates=each.index) for n, each in enumerate(series, 1)]


def test_a_ledger_on_paper():
    stocks = market([10, 10, 10.5, 11], [20, 20, 19, 19], [5, 5, 5, 5.25])
    result = hold(stocks, [[3, 3], [2, 1], [1, 2]], top=2, capital=101_000, slippage=0)
    # 50,500 a place buys 5,000 of A and 2,500 of B. B brings 47,500, and with the cash left that buys 9,600 of C.
    first = 101_000 - 2 * (50_000 + 12.5 + 1)
    second = first + 47_500 - (11.875 + 47.5 + 0.95) - (48_000 + 12 + 0.96)
    assert deals(result) == [(5, "buy", A), (5, "buy", B), (6, "sell", B), (6, "buy", C)]
    assert result.trades["shares"].tolist() == pytest.approx([5000, 2500, 2500, 9600])
    assert result.equity["equity"].tolist() == pytest.approx(
        [101_000, first + 100_000, second + 52_500 + 48_000, second + 55_000 + 50_400]
    )
    assert result.equity["benchmark"].tolist() == pytest.approx([101_000] * 3 + [101_000 * (11 / 10.5 + 1 + 1.05) / 3])


def test_only_so_many_are_swapped_the_worst_first():
    scores = [[4, 2, 2], [3, 1, 1], [2, 3, 3], [1, 4, 4]]
    stocks = market(*[[10] * 5] * 4)
    assert deals(hold(stocks, scores, top=2, swaps=1))[2:] == [
        (6, "sell", B),
        (6, "buy", D),
        (7, "sell", A),
        (7, "buy", C),
    ]
    assert [day for day, *_ in deals(hold(stocks, scores, top=2, swaps=2))[2:]] == [6] * 4


def test_a_tie_is_no_reason_to_trade():
    assert deals(hold(market(*[[10] * 5] * 3), [[0, 1, 1], [1, 1, 1], [0, 1, 1]], top=1)) == [(5, "buy", B)]


def test_a_blocked_sale_keeps_its_place():
    result = hold(market([10, 10, 9, 9, 9], [10] * 5), [[2, 1, 1], [1, 2, 2]], top=1)
    assert deals(result) == [(5, "buy", A), (7, "sell", A), (7, "buy", B)]
    assert line(result).blocked == line(result).blocked_limit == 1


def test_neither_side_earns_a_rise_that_could_not_be_bought():
    result = hold(market([10, 11, 12.1], [10, 10, 10]), [[2], [1]], top=1)
    assert (line(result).blocked_limit, line(result).total_return, line(result).benchmark_total_return) == (1, 0, 0)


def test_a_suspended_holding_stays_and_bears_its_resumption():
    stocks = market([10, 10, np.nan, np.nan, 9.2], [10] * 5)
    result = hold(stocks, [[2, 1], [1, 2, 2]], top=1, **FREE)
    assert deals(result) == [(5, "buy", A)]
    assert line(result).blocked_suspended == 1
    assert (line(result).total_return, line(result).benchmark_total_return) == pytest.approx((-0.08, -0.04))


def test_a_suspension_on_the_day_of_purchase_was_not_foreseen():
    result = hold(market([10, np.nan, 10, 10], [10] * 4), [[2], [1, 1]], top=1)
    assert (deals(result), line(result).blocked_suspended) == ([(6, "buy", B)], 1)


def test_a_new_listing_joins_and_a_stock_no_longer_scored_leaves():
    stocks = market([10] * 5, [10] * 5, [np.nan, np.nan, 10, 10, 10])
    result = hold(stocks, [[2, 2, 2], [1], [0]], top=2)
    assert deals(result) == [(5, "buy", A), (5, "buy", B), (6, "sell", B), (7, "buy", C)]


def test_a_delisted_stock_is_written_off_only_after_the_wait():
    result = hold(market([10, 10], [10] * 5), [[2, 2], [1] * 4], top=1, write_off_days=2, recovery=0.3, **FREE)
    assert deals(result) == [(5, "buy", A), (7, "write-off", A), (7, "buy", B)]
    assert result.equity["equity"].tolist() == pytest.approx([1e6] * 3 + [3e5] * 2)
    assert (line(result).benchmark_total_return, line(result).trades) == pytest.approx((-0.35, 2))


def test_a_lot_that_costs_too_much_is_passed_over_and_counted():
    result = hold(market([1500] * 3, [10] * 3), [[2], [1]], top=1, capital=100_000)
    assert (deals(result), line(result).blocked_lot) == ([(5, "buy", B)], 1)


@pytest.mark.parametrize(
    ("count", "top", "expected"), [(3, None, (1, 1)), (80, None, (10, 2)), (150, None, (15, 3)), (3, 50, (3, 1))]
)
def test_sizes_follow_the_universe(count, top, expected):
    result = hold(market(*[[10] * 3] * count), [[n] for n in range(count)], holding=5, top=top)
    assert (line(result).top, line(result).swaps) == expected
    assert line(result).trades == expected[0]


def test_a_score_earns_the_return_from_the_next_close_to_the_one_after():
    stocks = [wander(80, seed, 0.01, symbol=f"s{seed}") for seed in range(6)]
    returns = np.array([bars.frame["close"].pct_change().to_numpy()[2:] for bars in stocks])
    result = hold(stocks, returns, top=1, **FREE)
    assert line(result).total_return == pytest.approx(np.prod(1 + returns.max(axis=0)) - 1)
    assert line(result).benchmark_total_return == pytest.approx(np.prod(1 + returns.mean(axis=0)) - 1)
    assert line(result).excess_low > 0


def test_scores_with_no_later_bar_give_empty_tables():
    stocks = market([10, 10], [10, 10])
    scores = score_table(stocks, [[np.nan, 1], [np.nan, 2]])
    assert hold(stocks, scores).summary.empty
    assert hold(stocks, scores.iloc[:0]).equity.empty


def test_a_holding_stays_while_it_is_in_the_better_half():
    scores = [[4, 3, 2], [3, 4, 4], [2, 2, 3], [1, 1, 1]]
    assert deals(hold(market(*[[10] * 5] * 4), scores, top=1, keep=None)) == [
        (5, "buy", A),
        (7, "sell", A),
        (7, "buy", B),
    ]
    # A number of swaps asks for the plain rule.
    assert deals(hold(market(*[[10] * 5] * 4), scores, top=1, keep=None, swaps=1))[1] == (6, "sell", A)


@pytest.mark.parametrize("holding", [2, 5, 20])
def test_the_portfolio_turns_over_at_most_once_in_a_holding_period(holding):
    stocks = [wander(102, seed, 0.005, symbol=f"s{seed}") for seed in range(40)]
    result = hold(stocks, np.random.default_rng(0).normal(size=(40, 100)), holding, top=4)
    assert 0.9 * 400 / holding <= (result.trades["side"] == "sell").sum() <= 400 / holding


def test_a_stock_that_closed_at_its_limit_is_passed_over():
    stocks, scores = market([10, 11, 11.1, 11.2], [10] * 4), [[np.nan, 2], [np.nan, 1]]
    assert deals(hold(stocks, scores, top=1)) == [(6, "buy", A)]
    assert deals(hold(stocks, scores, top=1, avoid=True)) == [(6, "buy", B)]


@pytest.mark.parametrize("is_tilt", [True, False])
def test_a_lead_is_called_a_tilt_only_if_all_cheap_stocks_share_it(is_tilt):
    rng, dates = np.random.default_rng(0), pd.bdate_range("2019", periods=250)
    prices, merit = np.geomspace(5, 500, 60), np.linspace(1, -1, 60)
    merit = merit if is_tilt else rng.permutation(merit)
    closes = prices[:, None] * np.exp((0.001 * merit[:, None] + rng.normal(0, 0.002, (60, 250))).cumsum(axis=1))
    stocks = [stock(own, symbol=f"s{number}", dates=dates) for number, own in enumerate(closes)]
    found = line(hold(stocks, merit[:, None].repeat(248, axis=1), **FREE))
    assert found.excess > 0.15
    assert found.tilt_cheap / found.excess == pytest.approx(float(is_tilt), abs=0.15)


def test_a_long_file_adjusted_backward_is_traded_at_its_real_price():
    table = make_table(700, volatility=0.005)
    adjusted = table.assign(**table[PRICES].mul(np.geomspace(1, 30, 700), axis=0))
    (listing,) = list_universe([load(adjusted)], PortfolioSettings(), table.index[-5].to_datetime64())
    assert listing.prices.price[-1] == pytest.approx(table["close"].iloc[-1], rel=0.05)
