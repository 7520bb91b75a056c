"""What a backtest assumed, in words."""

import pandas as pd

from closecall.backtest.portfolio import choose_keep
from closecall.backtest.result import Backtest, S
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.report.blocks import Block, Paragraph, Table
from closecall.report.phrases import Phrases

_NAMED = 5
_OWN_RATES = ("commission", "minimum_commission", "stamp_duty_buy", "stamp_duty_sell", "levies", "lot")
Facts = list[tuple[str, str]]


def _name_stocks(terms: pd.DataFrame, say: Phrases) -> str:
    return say.enumerate(terms["symbol"]) if len(terms) <= _NAMED else say("stocks", count=len(terms))


def _format_rates(rates: pd.Series) -> str:
    return " - ".join(dict.fromkeys(f"{rate:.3%}" for rate in (rates.min(), rates.max())))


def describe_untraded(terms: pd.DataFrame, say: Phrases) -> list[Block]:
    is_traded = terms["traded"].astype(bool)
    is_foreign = ~terms["currency"].isin(["", *terms["currency"][is_traded]]) & is_traded.any()
    groups = {"trading_other_currency": terms[is_foreign], "trading_left_out": terms[~is_traded & ~is_foreign]}
    return [Paragraph(say(key, stocks=_name_stocks(own, say)), "quiet") for key, own in groups.items() if len(own)]


def describe_backtest_rule(settings: BacktestSettings, say: Phrases) -> Facts:
    threshold = say("trading_half_cost") if settings.threshold is None else f"{settings.threshold:.3%}"
    rule = say("trading_rule_text", horizon=settings.horizon, threshold=threshold)
    side = say("trading_long_only") if settings.long_only else say("trading_shorts", rate=settings.borrow_rate)
    return [("rule", say.join([rule, side]))]


def describe_portfolio_rule(result: Backtest[PortfolioSettings], say: Phrases) -> Facts:
    settings, sizes = result.settings, result.summary[["top", "swaps"]].max()
    rule = [say("trading_top_text", **sizes)]
    if keep := choose_keep(settings):
        rule.append(say("trading_keep_text", share=keep))
    if settings.avoid:
        rule.append(say("trading_avoid_text"))
    return [
        ("rule", say.join(rule)),
        ("benchmark", say("trading_equal_text")),
        ("delisting", say("trading_delisting_text", days=settings.write_off_days, recovery=settings.recovery)),
    ]


def describe_assumptions(result: Backtest[S], rule: Facts, say: Phrases) -> list[Block]:
    settings, terms = result.settings, result.terms[result.terms["traded"]]
    facts = [*rule, ("account", say("trading_account_text", capital=settings.capital, rate=settings.risk_free))]

    def state(topic: str, text: str, among: pd.DataFrame) -> None:
        if len(among):
            partial = len(among) < len(terms)
            facts.append((topic, say("trading_for", stocks=_name_stocks(among, say), text=text) if partial else text))

    for fill, among in terms.groupby("fill"):
        state("fills", say(f"trading_fill_{fill}"), among)
    facts.append(("volume", say("trading_volume_text", share=100 * settings.participation)))
    for market, among in terms.groupby("market"):
        rates = {"buy": _format_rates(among["buy_cost"]), "sell": _format_rates(among["sell_cost"])}
        costs = say("trading_costs_text", slippage=settings.slippage, **rates)
        state("market", say.join([say(f"trading_market_{market}"), costs]), among)
    if own := [f"{name} = {value:g}" for name in _OWN_RATES if (value := getattr(settings, name)) is not None]:
        facts.append(("own", say.enumerate(own)))
    if settings.lot is None:
        state("lots", say("trading_fractions"), terms[terms["lot"] == 0])
    for adjustment in ("unadjusted", "subtractive", "additive"):
        state("prices", say(f"trading_prices_{adjustment}"), terms[terms["adjustment"] == adjustment])
    rows = [[say(f"trading_topic_{topic}"), text] for topic, text in facts]
    return [
        Paragraph(say("trading_assumptions"), "heading"),
        Table([], rows, {0, 1}),
        *describe_untraded(result.terms, say),
    ]
