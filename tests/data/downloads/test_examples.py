import pytest

import closecall
from tests.support.examples import run_example


@pytest.mark.parametrize("name", ["fetch", "reproduce"])
def test_the_examples_that_download_run(name, market, use, cli):
    market.list("000001", since="2018-12-03")
    use("baostock")
    run_example(getattr(closecall, name))
