"""The Python functions, as a user meets them in a notebook."""

import inspect
import pickle
import tomllib
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import pytest

import closecall
from closecall.cli.app import make_app
from closecall.commands import COMMANDS, find_spec
from closecall.commands.common.options import list_options
from tests.support.examples import run_example
from tests.support.pages import panel
from tests.support.samples import bars


@pytest.mark.parametrize("name", COMMANDS)
def test_every_argument_is_in_the_signature_the_help_and_the_command_line(name):
    function = getattr(closecall, name)
    parameters = inspect.signature(function).parameters
    assert function.__name__ == name and pickle.loads(pickle.dumps(function)) is function
    assert not any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    assert all(f"\n    {each}: " in function.__doc__ for each in parameters)
    flags = {flag for each in make_app()[name].assemble_argument_collection() for flag in each.names}
    for option in list_options(find_spec(name), "shell"):
        assert "shell" in option.positional or set(option.flags or ["--" + option.name.replace("_", "-")]) <= flags


def test_signatures_show_the_options_with_their_defaults():
    parameters = inspect.signature(closecall.forecast).parameters
    assert list(parameters)[:2] == ["data", "model"]
    assert parameters["horizon"].kind == inspect.Parameter.KEYWORD_ONLY
    assert (parameters["folds"].default, inspect.signature(closecall.select).parameters["folds"].default) == (1, 3)


def test_a_mistyped_or_doubled_argument_is_named():
    with pytest.raises(closecall.CloseCallError, match="Did you mean 'horizon'"):
        closecall.forecast(bars(), horizn=3)
    with pytest.raises(TypeError, match="model"):
        closecall.forecast(bars(), "drift", model="ridge")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"fetch", "reproduce"}))
def test_examples_run_without_a_warning(name, cli):
    run_example(getattr(closecall, name))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", [name for name in closecall.__all__ if name.endswith("Result")])
def test_result_classes_are_exported_and_documented(name):
    assert getattr(closecall, name).__name__ == name
    assert not getattr(closecall, name).__doc__.startswith(name)


@pytest.mark.parametrize(
    ("name", "symbol"), [(None, None), ("Close", None), ("prices", None), ("AAPL", "AAPL"), ("sh600519", "600519.SH")]
)
def test_a_series_holds_closes_and_may_be_named_after_its_stock(name, symbol):
    closes = bars()["close"].rename(name)
    result = closecall.forecast(closes, "drift")
    expected = closecall.forecast(closes.to_frame("close"), "drift", symbol=symbol)
    pd.testing.assert_frame_equal(result.forecast, expected.forecast)


def test_a_series_of_something_else_is_not_taken_for_closes():
    with pytest.raises(closecall.CloseCallError, match="close"):
        closecall.forecast(bars()["volume"], "drift")


def test_plot_draws_the_numbers_of_the_tables():
    result = closecall.forecast(panel(2, 300), "drift", horizon=3)
    figure = result.plot(symbol="S001")
    assert isinstance(figure, go.Figure) and figure.layout.title.text.endswith("S001")
    drawn = next(trace for trace in figure.data if trace.name == "Forecast")
    assert drawn.y[1:] == pytest.approx(
        result.forecast.query("symbol == 'S001' and model == 'drift'")["forecast"], 1e-5
    )
    assert result.plot("gain").data[0].y[-1] == pytest.approx(result.metrics["skill"][0], 1e-3)
    with pytest.raises(closecall.CloseCallError, match="Did you mean 'gain'"):
        result.plot("gian")
    with pytest.raises(closecall.CloseCallError, match="S000, S001"):
        result.plot(symbol="AAPL")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("inspect", {}),
        ("compare", {"models": "ridge,drift"}),
        ("rank", {"models": "ridge"}),
        ("select", {"model": "ridge", "features": "minimal", "folds": 1}),
        ("tune", {"model": "ridge", "trials": 2}),
    ],
)
def test_every_chart_is_a_figure_and_a_notebook_shows_the_main_one(name, options):
    result = getattr(closecall, name)(panel(10, 150), **options)
    assert type(result) is getattr(closecall, f"{name.title()}Result")
    blocks = [block for section in result.page.sections for block in section] if name != "inspect" else []
    for chart in [None, *(block.name for block in blocks if hasattr(block, "figures"))]:
        assert result.plot(chart).data
    html = result._repr_html_()
    assert "<table>" in html and "Plotly.newPlot" in html and "<script src=" not in html


def test_the_request_stays_as_it_was_given_and_the_plan_has_the_defaults(tmp_path):
    result = closecall.compare(bars(), "ridge", out=tmp_path)
    assert (result.spec.horizon, result.spec.features, result.spec.refit_dates) == (None, None, ())
    assert (result.plan.horizon, result.plan.features, len(result.plan.refit_dates)) == (1, "base", 1)
    assert tomllib.loads((tmp_path / "run.toml").read_text("utf-8"))["settings"] == result.plan.settings


@pytest.mark.parametrize("line", ['out = "elsewhere"', 'plugin = "my.py"', 'save = "model.zip"'])
def test_a_config_cannot_say_where_to_write_or_what_to_run(line, tmp_path):
    (tmp_path / "my.toml").write_text(line)
    with pytest.raises(closecall.CloseCallError, match="Unknown option"):
        closecall.forecast(bars(), "drift", config=tmp_path / "my.toml")
