from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from closecall.backtest.settings import BacktestSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.evaluation.predictions import concat_by_stock
from closecall.report.html import render_fragment
from closecall.report.phrases import Phrases
from closecall.report.sections.trading import (
    describe_backtest,
    describe_portfolio,
    summarize_backtest,
)
from closecall.report.terminal import render_text
from tests.backtest.helpers import DOWN, FREE, UP, forecasts, hold, stock, trade, wander

EN, ZH = Phrases("en"), Phrases("zh")
SYMBOLS = ["600000.SH", "00700.HK", "AAPL", "000300.SH", "my prices"]


def words(blocks):
    return " ".join(render_text(blocks).split())


def many(models, **settings):
    stocks = [wander(40, seed, symbol=symbol) for seed, symbol in enumerate(SYMBOLS)]
    rng = np.random.default_rng(0)
    table = pd.concat(forecasts(bars, rng.normal(0, 0.01, 39), model) for bars in stocks for model in models)
    return backtest_stocks(table, stocks, BacktestSettings(**settings), 0), stocks


def test_one_strategy_is_one_sentence():
    result = trade(stock([10, 10, 11, 10.5], [10, 10, 10, 11]), [UP, UP, DOWN], **FREE)
    assert words(summarize_backtest(result, EN)) == (
        "Trading on m returned +10.0% after costs (trades: 2), against +5.0% for buy and hold. "
        "The difference could be luck."
    )


def test_a_model_that_never_traded_says_why():
    bars = stock([1500] * 3)
    assert "large enough" in words(summarize_backtest(trade(bars, [1e-5] * 2), EN))
    assert "capital buys a lot" in words(summarize_backtest(trade(bars, [UP] * 2, capital=1000), EN))


def test_the_brief_stays_short():
    text = render_text(summarize_backtest(many([f"m{n}" for n in range(8)] + ["naive"])[0], EN))
    assert len(text.strip().splitlines()) <= 10
    assert "Medians over 5 stocks" in text and "5 of 8 models" in text and "naive" not in text


def test_the_chart_has_a_figure_for_each_stock_in_order():
    result, stocks = many(["a", "b"])
    shown = [stocks[2], wander(5, 0, symbol="600001.SH"), stocks[0]]
    figures = describe_backtest(result, shown, EN)[0].figures
    ends = result.summary.set_index(["symbol", "model"]).loc["AAPL"]
    assert [len(figure["data"]) for figure in figures] == [3, 0, 3]
    assert [trace["y"][-1] for trace in figures[0]["data"]] == pytest.approx(
        [*ends["total_return"], ends["benchmark_total_return"].iloc[0]], rel=1e-5
    )


def test_assumptions_are_stated_for_the_stocks_that_they_concern():
    result, stocks = many(["a"], long_only=False, commission=0.0002)
    text = words(describe_backtest(result, stocks, EN))
    for expected in (
        "600000.SH: Mainland rules",
        "buying cost 0.071% and selling 0.121%",
        "000300.SH: An index cannot be traded",
        "my prices: The market is not known",
        "00700.HK, 000300.SH, my prices: Fractions",
        "commission = 0.0002",
        "sold short, at 8.0% a year",
    ):
        assert expected in text
    assert "指数不能交易" in words(describe_backtest(result, stocks, ZH))


def test_a_models_name_stays_text():
    result, stocks = many(["<img src=x>"])
    assert "<img" not in render_fragment(describe_backtest(result, stocks, EN))


def test_nothing_traded_shows_nothing_but_the_reason():
    bars = stock([1, 2, 3])
    for table in (concat_by_stock([]), forecasts(bars, [0, 0], "naive")):
        result = backtest_stocks(table, [bars], BacktestSettings(), 0)
        assert describe_backtest(result, [bars], EN) == summarize_backtest(result, EN) == []
    result = trade(replace(bars, adjustment="subtractive"), [UP])
    assert "Not traded: 600000.SH" in words(summarize_backtest(result, EN))


def test_the_portfolio():
    stocks = [stock([10, 10]), stock([10, 10, 10, 10, 11], symbol="000002.SZ")]
    result = hold(stocks, [[2, 2], [1] * 4], top=1, write_off_days=2, recovery=0.5, **FREE)
    assert "-45.0% after costs (trades: 2), against -17.5% for equal weight" in words(describe_portfolio(result, EN))
    text = words(describe_portfolio(result, EN))
    assert all(
        part in text for part in ("written off as delisted: 1", "at most 10% of the day's volume", "At the close after")
    )
    assert "退市核销" in words(describe_portfolio(result, ZH))
