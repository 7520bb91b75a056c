import tomllib

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation.significance import diebold_mariano
from closecall.features.catalogue import choose_inputs
from closecall.features.factors import list_aliases
from tests.support.factors import written
from tests.support.samples import FIXTURES, bars

STOCK = bars(days=900)


def tomorrow(hours):
    """Each day's next return, published that many hours into the day."""
    returns = np.log(STOCK["close"]).diff().shift(-1).to_numpy()
    return pd.DataFrame({"ann_date": STOCK.index + pd.Timedelta(hours=hours), "tip": returns})


@pytest.fixture
def files(tmp_path):
    STOCK.to_csv(tmp_path / "600519.SH.csv")
    tomorrow(14).to_csv(tmp_path / "tips.csv", index=False)
    months = pd.period_range("2020-01", "2024-11", freq="M")
    written(tmp_path, "month,cpi,rsi\n" + "\n".join(f"{m},{m.month % 5},{m.month % 7}" for m in months), "macro.csv")
    return "600519.SH.csv", "--factors", "tips.csv", "--factors", "macro.csv"


@pytest.mark.parametrize(
    ("hours", "low", "high", "verdict"), [(14.9, 0.95, 1, "suspect"), (15.1, -0.1, 0.02, "no evidence")]
)
def test_tomorrows_return_helps_only_if_published_before_the_close(hours, low, high, verdict):
    result = closecall.compare(STOCK, "ridge", factors=tomorrow(hours), jobs=1)
    effect, skills = result.factor_effects.iloc[0], result.metrics.set_index("model")["skill"]
    assert low < skills["ridge"] < high
    assert effect["verdict"] == verdict
    assert [effect["skill_with"], effect["skill_without"]] == pytest.approx(
        skills[["ridge", "ridge-no-factors"]].tolist()
    )


def test_the_twin_is_the_run_without_factors_and_the_test_is_between_them():
    plain = closecall.compare(STOCK, "ridge", jobs=1).predictions.query("model == 'ridge'")
    result = closecall.compare(STOCK, "ridge,drift", factors=tomorrow(16), jobs=1)
    tables = dict(iter(result.predictions.groupby("model")))
    assert set(tables) == {"ridge", "ridge-no-factors", "drift", "naive"}
    assert np.array_equal(tables["ridge-no-factors"]["forecast"], plain["forecast"])
    without, given = (np.log(table["actual"] / table["forecast"]).to_numpy() ** 2 for table in (plain, tables["ridge"]))
    loss = np.mean(np.log(plain["actual"] / plain["last_close"]) ** 2)
    expected = diebold_mariano(without - given, 1, loss)
    assert result.factor_effects[["p_value", "p_worse"]].iloc[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("minimal", "return volume cpi.level cpi.change rsi.level rsi.change"),
        ("minimal,-cpi", "return volume rsi.level rsi.change"),
        ("minimal,-macro", "return volume"),
        ("minimal,-factors", "return volume"),
        ("return,cpi.change", "return cpi.change"),
        ("return,-rsi,-cpi", "return rsi.level rsi.change"),
        ("factors,-factor:rsi", "cpi.level cpi.change"),
    ],
)
def test_features_choose_among_factors(selection, expected, files, tmp_path):
    factors = closecall.inspect(STOCK, factors=tmp_path / "macro.csv").stocks[0].factors
    assert [
        name.removeprefix("factor:") for name in choose_inputs(selection, (), list_aliases(factors))
    ] == expected.split()


def test_inspect_shows_factors_and_keeps_them_out_of_the_bars(cli, files, tmp_path):
    done = cli("inspect", *files, "--set", "factors.cpi.lag=12")
    line = next(line for line in done.out.splitlines() if line.startswith(" cpi"))
    assert line.split() == "cpi 59 2020-01-31 2024-11-30 month's end + 12 days 100%".split()  # noqa: SIM905
    assert "factor:" not in (tmp_path / "closecall-out/bars.csv").read_text("utf-8") + done.out
    assert "月末 + 31 天" in cli("inspect", *files, "--lang", "zh").out


def test_a_series_is_a_factor():
    table = closecall.inspect(STOCK, factors=STOCK["volume"].rename("flow")).factors
    assert table[["factor", "values", "dated_by", "coverage"]].to_numpy().tolist() == [["flow", 900, "day", 896 / 900]]


def test_a_dropped_factor_is_neither_listed_nor_needed(cli, files):
    done = cli("forecast", *files, "--model", "ridge", "--features", "base,-macro", "--save", "m.zip")
    assert "known at each close: 1." in done.out
    assert cli("forecast", *files[:3], "--load", "m.zip").status == 0


def test_run_toml_repeats_a_comparison(cli, files, tmp_path):
    done = cli("compare", *files, "--models", "ridge", "--set", "factors.macro.lag=10", "--out", "first")
    assert "What the factors add to ridge is too much to believe." in done.out
    assert "What the factors add to ridge is too much to believe." in (tmp_path / "first/report.html").read_text(
        "utf-8"
    )
    config = tomllib.loads((tmp_path / "first/run.toml").read_text("utf-8"))
    assert config["factor_settings"] == {"macro": {"lag": 10}}
    assert cli("compare", "--config", "first/run.toml", "--out", "second").status == 0
    assert (tmp_path / "first/predictions.csv").read_bytes() == (tmp_path / "second/predictions.csv").read_bytes()


def test_a_saved_model_needs_its_factors_and_keeps_their_lags(cli, files, tmp_path):
    cli("forecast", *files, "--model", "ridge", "--set", "factors.macro.lag=100", "--save", "m.zip", "--out", "first")
    assert cli("forecast", files[0], "--load", "m.zip").refused("needs the factors tip, cpi, rsi")
    assert cli("forecast", *files[:3], "--load", "m.zip").refused("needs the factors cpi, rsi", "gives tip")
    assert cli("forecast", *files, "--load", "m.zip", "--set", "factors.cpi.lag=1").refused("Drop --set")
    (tmp_path / "macro.csv").rename(tmp_path / "newer.csv")
    assert cli("forecast", *files[:4], "newer.csv", "--load", "m.zip", "--out", "second").status == 0
    assert (tmp_path / "first/forecast.csv").read_bytes() == (tmp_path / "second/forecast.csv").read_bytes()


def test_a_model_saved_earlier_still_loads(files, tmp_path):
    sources = [tmp_path / "macro.csv", tomorrow(14)]
    result = closecall.forecast(STOCK, load=FIXTURES / "factors/ridge.zip", factors=sources)
    assert {factor.name: factor.lag for factor in result.stocks[0].factors} == {"cpi": 100, "rsi": 62, "tip": 0}
    assert result.forecast["forecast"].iloc[0] == pytest.approx(74.059076, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "factors.cpj.lag=3"], ["Unknown factor 'cpj'", "'cpi'"]),
        (["--set", "factors.cpi.lags=3"], ["Unknown factor setting 'lags'"]),
        (["--set", "factors.cpi.lag=-3"], ["lag", "greater than or equal to 0"]),
        (["--set", "factors.cpi.zone=Mars"], ["Mars", "Asia/Shanghai"]),
        (["--set", "factors.lag=3"], ["names no factor"]),
        (["--features", "base,-cpj"], ["Unknown feature 'cpj'", "'cpi'"]),
        (["--factors", "absent.csv"], ["absent.csv does not exist"]),
        (["--factors", "late.csv"], ["late.csv has no overlap with the training bars"]),
    ],
)
def test_mistakes(cli, files, tmp_path, options, words):
    tomorrow(14)[-50:].rename(columns={"tip": "late"}).to_csv(tmp_path / "late.csv", index=False)
    assert cli("compare", *files, "--models", "ridge", *options).refused(*words)
