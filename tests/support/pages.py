"""Report pages for tests and benchmarks, and a browser to open them in."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.commands.common.tally import tally_predictions
from closecall.report.html import render_page
from tests.support.simulate import RULES, simulate

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
DRAWN = "body[aria-busy=false]"


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as driver:
        options = ["--disable-background-networking", "--disable-gpu"]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=options, chromium_sandbox=not is_root)
        yield browser
        browser.close()


def rendered(result):
    return render_page(result.page)


def panel(stocks, days):
    tables = [simulate(RULES["none"], days, seed)[0].assign(symbol=f"S{seed:03}") for seed in range(stocks)]
    return pd.concat(tables).reset_index()


def minutes(count):
    moves = np.random.default_rng(0).normal(0, 0.001, count)
    close, dates = 100 * np.exp(moves.cumsum()), pd.date_range("2024-01-01", periods=count, freq="5min", name="date")
    first = close / np.exp(moves)
    prices = {"open": first, "high": np.maximum(first, close) * 1.0004, "low": np.minimum(first, close) * 0.9996}
    return pd.DataFrame(prices | {"close": close}, index=dates)


def crowded(result, models):
    """The result with its one model copied under many names. That fills a page as real ones would, without training."""

    def copied(table):
        own, naive = table[table["model"] != "naive"], table[table["model"] == "naive"]
        return pd.concat([*(own.assign(model=f"model-{index}") for index in range(models)), naive], ignore_index=True)

    traded = replace(result.backtest, summary=copied(result.backtest.summary), equity=copied(result.backtest.equity))
    return with_evaluation(
        result, predictions=copied(result.predictions), metrics=copied(result.metrics), backtest=traded
    )


def with_evaluation(result, **changes):
    if "predictions" in changes:
        changes["sums"] = tally_predictions(changes["predictions"], result.stocks, result.backtest.settings, 0).sums
    return replace(result, evaluation=replace(result.evaluation, **changes))
