"""What a backtest assumed, in words."""

import pandas as pd

from closecall.backtest.result import Backtest, S
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.report.blocks import Block, Paragraph, Table
from closecall.report.phrases import Phrases

_NAMED = 5
_OWN_RATES = ("commission", "minimum_commission", "stamp_duty_buy", "stamp_duty_sell", "levies", "lot")
Facts = list[tuple[str, str]]


def _named(terms: pd.DataFrame, say: Phrases) -> str:
    return say("comma").join(terms["symbol"]) if len(terms) <= _NAMED else say("stocks", count=len(terms))


def _percent(rates: pd.Series) -> str:
    return " - ".join(dict.fromkeys(f"{rate:.3%}" for rate in (rates.min(), rates.max())))


def left_out(terms: pd.DataFrame, say: Phrases) -> list[Block]:
    untraded = terms[~terms["traded"].astype(bool)]
    return [Paragraph(say("trading_left_out", stocks=_named(untraded, say)), "quiet")] if len(untraded) else []


def backtest_rule(settings: BacktestSettings, say: Phrases) -> Facts:
    threshold = say("trading_half_cost") if settings.threshold is None else f"{settings.threshold:.3%}"
    rule = say("trading_rule_text", horizon=settings.horizon, threshold=threshold)
    side = say("trading_long_only") if settings.long_only else say("trading_shorts", rate=settings.borrow_rate)
    return [("rule", say("space").join([rule, side]))]


def portfolio_rule(result: Backtest[PortfolioSettings], say: Phrases) -> Facts:
    settings, sizes = result.settings, result.summary[["top", "swaps"]].max()
    facts = [
        ("rule", say("trading_top_text", **sizes)),
        ("benchmark", say("trading_equal_text")),
        ("delisting", say("trading_delisting_text", days=settings.write_off_days, recovery=settings.recovery)),
    ]
    return facts + [("currency", say("trading_currency_text"))] * (result.terms["market"].nunique() > 1)


def assumptions(result: Backtest[S], rule: Facts, say: Phrases) -> list[Block]:
    settings, terms = result.settings, result.terms[result.terms["traded"]]
    facts = [*rule, ("account", say("trading_account_text", capital=settings.capital, rate=settings.risk_free))]

    def state(topic: str, text: str, among: pd.DataFrame) -> None:
        if len(among):
            partial = len(among) < len(terms)
            facts.append((topic, say("trading_for", stocks=_named(among, say), text=text) if partial else text))

    for fill, among in terms.groupby("fill"):
        state("fills", say(f"trading_fill_{fill}"), among)
    for market, among in terms.groupby("market"):
        rates = {"buy": _percent(among["buy_cost"]), "sell": _percent(among["sell_cost"])}
        costs = say("trading_costs_text", slippage=settings.slippage, **rates)
        state("market", say("space").join([say(f"trading_market_{market}"), costs]), among)
    if own := [f"{name} = {value:g}" for name in _OWN_RATES if (value := getattr(settings, name)) is not None]:
        facts.append(("own", say("comma").join(own)))
    if settings.lot is None:
        state("lots", say("trading_fractions"), terms[terms["lot"] == 0])
    for adjustment in ("unadjusted", "subtractive"):
        state("prices", say(f"trading_prices_{adjustment}"), terms[terms["adjustment"] == adjustment])
    rows = [[say(f"trading_topic_{topic}"), text] for topic, text in facts]
    return [Paragraph(say("trading_assumptions"), "heading"), Table([], rows, {0, 1}), *left_out(result.terms, say)]
