"""The stocks and rows on which benchmarks/market.py scores the pretrained network."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.market_data import read_tables
from closecall.core.parallel import parallel_map, use_workers
from closecall.data.load import load_bars
from closecall.features.catalogue import choose_inputs
from closecall.features.dataset import build_dataset
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.inputs import compute_inputs
from closecall.forecasters.pretrained.prediction import MarketForecast, predict
from closecall.forecasters.pretrained.records import read_outcomes
from closecall.forecasters.registry import make_learner


@dataclass(frozen=True)
class Sample:
    histories: list
    rows: list
    start: np.datetime64
    stocks: list

    def predict_by_auto(self, horizon):
        """Fit `auto` on each stock alone, once, on its bars before the first row."""
        network = self.predict(horizon)
        with use_workers():
            pairs = [pair for pair in zip(self.stocks, self.rows, strict=True) if len(pair[1])]
            parts = parallel_map(lambda pair: _predict_alone(*pair, horizon), pairs)
        mean, quantiles, p_up, extremes = (np.concatenate(each) for each in zip(*parts, strict=True))
        low, high = np.split(extremes, 2, axis=-1)
        return replace(network, mean=mean, quantiles=quantiles, p_up=p_up, low=low, high=high)

    def predict(self, horizon):
        forecast = predict(self.histories, horizon, rows=self.rows)
        if np.isnan(forecast.score).any():
            raise SystemExit("Some rows got no forecast. Choose years after the first vintage.")
        return forecast

    def read_outcomes(self, horizon):
        """Return the closes, lowest lows and highest highs that followed the rows."""
        parts = [
            [each[rows] for each in read_outcomes(history, horizon)]
            for history, rows in zip(self.histories, self.rows, strict=True)
        ]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def draw_rows(self, count):
        """Return positions among all the rows, drawn at random, and each one's history as it stood then."""
        stocks = np.repeat(np.arange(len(self.rows)), [len(rows) for rows in self.rows])
        bars = np.concatenate(self.rows)
        picked = np.sort(np.random.default_rng(0).choice(len(bars), min(count, len(bars)), replace=False))
        return picked, [self.histories[stocks[row]][: bars[row] + 1] for row in picked]

    @staticmethod
    def take(forecast, rows):
        return MarketForecast(**{name: values[rows] for name, values in vars(forecast).items()})


def _predict_alone(bars, rows, horizon):
    data = build_dataset([bars], choose_inputs("base"), horizon)
    fit = fit_forecaster("auto", make_learner("auto", {}), data.until(data.dates[max(rows[0] - 1, 0)]), 0)
    return tuple(vars(fit.predict(data, rows)).values())


def draw_tables(market, args):
    """Draw among all the stocks that traded in the years, and cut each at the last year's end."""
    first, last = args.years
    tables = {symbol: table[table["date"].dt.year <= last] for symbol, table in read_tables(market, args.shared)}
    symbols = sorted(symbol for symbol, table in tables.items() if (table["date"].dt.year >= first).any())
    drawn = np.random.default_rng(args.seed).choice(symbols, min(args.stocks, len(symbols)), replace=False)
    return {str(symbol): tables[symbol].drop(columns="symbol") for symbol in drawn}


def load_sample(tables, first_year, every=1):
    """The rows are those from the first year on that have enough bars behind them."""
    start = np.datetime64(f"{first_year}-01-01")
    stocks = [load_bars(table, symbol=symbol)[0] for symbol, table in tables.items()]
    histories = [*map(read_history, stocks)]
    rows = [
        np.flatnonzero((history.dates >= start) & np.isfinite(compute_inputs(history).volatility))[::every]
        for history in histories
    ]
    return Sample(histories, rows, start, stocks)
