"""The manual's examples. Every command must parse, and those that need only ordinary bars are run."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import closecall
from closecall.cli.app import make_app
from closecall.features.registry import FEATURES
from closecall.forecasters import registry
from tests.support.samples import bars

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
RUN = [
    "README.md",
    "docs/tutorial.md",
    *(f"docs/guides/{name}.md" for name in ("compare", "holdings", "select", "research", "python", "reports")),
    *(f"docs/reference/{name}.md" for name in ("config", "models")),
]
_BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```', re.M)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def commands(text):
    lines = (line.strip() for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("closecall ")]


def links(page):
    """Return the file and the anchor of each link into the repository."""
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', _BLOCK.sub("", text_of(page)))
    return [(((ROOT / page).parent / target).resolve() if target else ROOT / page, anchor) for target, anchor in found]


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)", _BLOCK.sub("", text_of(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_readme_lists_every_page(readme):
    assert {ROOT / page for page in PAGES if page != readme} <= {path for path, _ in links(readme)}


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse_and_links_lead_somewhere(page):
    text = text_of(page)
    for kind, _, code in _BLOCK.findall(text):
        for arguments in commands(code) if kind == "sh" else []:
            make_app().parse_args(arguments, exit_on_error=False)
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), (path, anchor)
    assert "@@" not in text


@pytest.fixture
def files(cli):
    frame = bars(days=300).assign(sentiment=np.random.default_rng(0).normal(size=300))
    frame[["open", "high", "low", "close"]] *= 57 / frame["close"].iloc[-1]
    frame.to_csv("prices.csv")
    frame.to_csv("600519.SH.csv")
    Path("folder").mkdir()
    for number in range(10):
        bars(days=150, seed=number).to_csv(f"folder/60000{number}.SH.csv")
    yield
    FEATURES.pop("pressure", None)
    registry._MODELS.pop("skip-lstm", None)


# One worker, so that the pages share their compiled code.
@pytest.mark.xdist_group("manual")
@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("page", RUN)
def test_examples_run(page, cli):
    ran = 0
    for kind, title, code in _BLOCK.findall(text_of(page)):
        if title:
            Path(title).write_text(code, "utf-8")
        elif kind == "python":
            exec(code, {"closecall": closecall})
            ran += 1
        for arguments in commands(code) if kind == "sh" else []:
            outcome = cli(*arguments)
            assert outcome.status == 0, (arguments, outcome.err)
            ran += 1
    assert ran


@pytest.mark.usefixtures("files")
def test_only_the_whole_series_decomposition_is_suspect():
    bars(days=1500).to_csv("prices.csv")
    [code] = (code for *_, code in _BLOCK.findall(text_of("docs/guides/research.md")) if "pywt" in code)
    exec(code, found := {"closecall": closecall})
    leaky, honest = (found[name].metrics.set_index("model").loc["ridge"] for name in ("leaky", "honest"))
    assert (leaky["verdict"], honest["verdict"]) == ("suspect", "no evidence")
