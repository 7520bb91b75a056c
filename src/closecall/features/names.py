"""The words that `--features` reserves, and its named sets."""

import re

RAW = "_raw"
# Marks a column of the user's own, so that no feature's name can ever hide it.
OWN = "column:"

# Marks an input that is computed across the stocks of a list, for ranking.
LIST = "list:"
# With this in a selection, each fit keeps only the inputs that the committee votes for on its training rows.
COMMITTEE = "committee"
# Stands for every outside factor.
FACTORS = "factors"

SETS = {
    "base": "return,volume,gap,range,position,volatility",
    "minimal": "return,volume",
    "technical": "ma,expma,volume_ma,macd,kdj,rsi,boll,dmi,obv,obv6,psy,roc,cci,wr,bias,atr,mfi,trix,aroon",
    "all": "base,open,high,low,amount,turnover,vwap,technical",
    "ranking": "base,momentum,overnight,intraday,amplitude,upper_shadow,lower_shadow,late_move,channel,"
    "deviation,best_day,worst_day,up_days,volume_burst,volume_trend,volume_swing,price_with_volume,"
    "return_with_volume,mean_turnover,mean_amount,market_value",
    "ohlcv": "open_raw,high_raw,low_raw,close_raw,volume_raw",
    "study2": "ohlcv,ma_raw,macd_bar_raw,pdi_raw,mdi_raw,obv_raw,kdj_raw,volume_ma5_raw,psy_raw,rsi6_raw,boll_raw",
    "study3": "ohlcv,previous_close_raw,change_raw,percent_change_raw,turnover_raw,amount_raw,vwap_raw",
    "study4": "ohlcv,previous_close_raw,amount_raw,change_raw,percent_change_raw,ma_raw,macd_raw,kdj_raw,"
    "obv6_raw,roc6_raw,rsi6_raw,adx_raw,aroon_raw",
}
_FREE = "_free"


def remove_levels(selection: str) -> str:
    """Return a selection with each input in its scale-free form."""

    def convert(found: re.Match[str]) -> str:
        return found[0] + _FREE if RAW in SETS.get(found[0], "") else found[0].removesuffix(RAW)

    return re.sub(r"\w+", convert, selection)


SETS |= {name + _FREE: remove_levels(parts) for name, parts in SETS.items() if RAW in parts}
