import io
import shutil
import subprocess
import warnings
from pathlib import Path

import pytest

import closecall
from closecall.report.blocks import Chart, Paragraph, Table
from closecall.report.charts.traces import PALETTE, draw_line
from closecall.report.html import Page
from closecall.report.paper import folder
from closecall.report.paper.latex import render_latex
from closecall.report.paper.tables import add_captions
from closecall.report.paper.word import render_word
from closecall.report.phrases import Phrases
from tests.support.pages import panel
from tests.support.samples import bars

docx = pytest.importorskip("docx")
figures = pytest.importorskip("closecall.report.paper.figures")
fonts = pytest.importorskip("closecall.report.paper.fonts")
Image = pytest.importorskip("PIL.Image")

EN = Phrases("en")
FIT = "closecall.evaluation.walk_forward.fit_forecaster"
AWKWARD = r"[a] \relax 5% & $x_1$ #{~^} <b> --"
SECTION = [
    Paragraph(AWKWARD, "heading"),
    Table(["Model", "R²"], [[AWKWARD, "-0.5 ± 0.1"], ["*b\x07", "2"]], {0}),
    Paragraph("A note.", "quiet"),
]
LINES = {"data": [draw_line(f"_{index} $^$", [1, 2], [index, 2], colour) for index, colour in enumerate(PALETTE)]}


@pytest.fixture
def untrained(cli, monkeypatch):
    bars().to_csv("p.csv")
    monkeypatch.delattr(FIT)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(figures, "render_figure", lambda chart, figure: {"svg": b"", "png": b""})


def test_a_run_writes_every_chart_and_table(cli):
    bars().to_csv("p.csv")
    assert cli("forecast", "p.csv", "--model", "ridge", "--paper").status == 0
    page, paper = Path("closecall-out/report.html").read_text("utf-8"), Path("closecall-out/paper")
    markup = page[: page.index("</main>")]
    assert len([*paper.glob("*.svg")]) == len([*paper.glob("*.png")]) == markup.count("<figure>") > 4
    assert len(docx.Document(paper / "tables.docx").tables) == markup.count("<table>")
    assert (paper / "tables.tex").read_text("utf-8").count(r"\toprule") == markup.count("<table>")
    with Image.open(paper / "figure-candles.png") as picture:
        assert (round(picture.info["dpi"][0]), picture.width) == (300, 1890)


def test_only_its_own_files_are_replaced(cli, undrawn, monkeypatch):
    bars().to_csv("p.csv")
    command, paper = ("compare", "p.csv", "--models", "drift", "--paper"), Path("closecall-out/paper")
    assert cli(*command[:-1]).status == 0
    assert not paper.exists()
    assert cli(*command).status == 0
    (paper / "mine.png").write_text("mine")
    assert cli(*command).status == 0
    (paper / "figure-mine.png").write_text("mine")
    monkeypatch.delattr(FIT)
    assert cli(*command).refused("figure-mine.png", "did not write")
    assert (paper / "mine.png").read_text() == (paper / "figure-mine.png").read_text() == "mine"


def test_a_ranking_has_them_too(tmp_path, undrawn):
    closecall.rank(panel(12, 250), "ridge", paper=True, out=tmp_path)
    assert {"figure-rank-ic.svg", "figure-quintiles.png", "tables.tex"} <= {p.name for p in tmp_path.glob("paper/*")}


def test_a_missing_library_is_said_before_training(cli, untrained, monkeypatch):
    monkeypatch.setattr(folder, "find_spec", lambda name: name != "docx")
    assert cli("compare", "p.csv", "--paper").refused("--paper", "pip install python-docx")


def test_a_missing_font_is_said_before_training(cli, untrained, monkeypatch):
    monkeypatch.setattr(fonts, "CHINESE_FONTS", ())
    assert cli("compare", "p.csv", "--paper", "--lang", "zh").refused("中文字体", "fonts-noto-cjk")
    Path("v.toml").write_text('[variants."岭回归"]\nmodel = "ridge"', "utf-8")
    assert cli("compare", "p.csv", "--paper", "--config", "v.toml").refused("Chinese font", "岭回归")


def test_english_needs_no_chinese_font_whatever_the_file_is_called(cli, undrawn, monkeypatch):
    bars().to_csv("茅台.csv")
    monkeypatch.setattr(fonts, "CHINESE_FONTS", ())
    assert cli("compare", "茅台.csv", "--models", "drift", "--paper").status == 0


def test_chinese_is_drawn_with_no_letter_missing():
    try:
        fonts.find_fonts("股")
    except closecall.CloseCallError:
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings(action="error", category=UserWarning):
        first, second = (figures.render_figure(Chart(title, []), LINES) for title in ("预测", "实际"))
    assert first["png"] != second["png"]
    assert b"<text" not in first["svg"]


def test_lines_and_bars_differ_without_colour_and_keep_their_names():
    sheet = figures._draw(Chart("", []), LINES)
    assert len({(one.get_linestyle(), one.get_marker()) for one in sheet.axes[0].lines}) == len(PALETTE)
    assert [text.get_text() for text in sheet.legends[0].texts] == [trace["name"] for trace in LINES["data"]]
    columns = {"data": [{"type": "bar", "x": ["a"], "y": [1], "name": name} for name in "abc"]}
    patches = figures._draw(Chart("", []), columns).axes[0].patches
    assert len({patch.get_hatch() for patch in patches}) == len({patch.get_x() for patch in patches}) == 3


def test_files_get_safe_and_distinct_names(undrawn):
    charts = [Chart("../Loss: A", [LINES] * 3, choices=["a/b", "A b", "长" * 300])]
    names = [name for name in folder.render_paper(Page("", [charts], EN)) if name.endswith(".svg")]
    assert names[:2] == ["paper/figure-loss-a-a-b.svg", "paper/figure-loss-a-a-b-2.svg"]
    assert len(names[2].encode()) < 200


def test_a_word_table_has_three_rules_and_the_text_as_given():
    document = docx.Document(io.BytesIO(render_word(add_captions(SECTION, ""), EN)))
    assert [paragraph.text for paragraph in document.paragraphs] == [f"Table 1. {AWKWARD}", "A note."]
    rows = document.tables[0].rows
    assert [[cell.text for cell in row.cells] for row in rows] == [
        ["Model", "R²"],
        [AWKWARD, "-0.5 ± 0.1"],
        ["*b ", "2"],
    ]
    rules = [[side.tag.split("}")[1] for side in row.cells[1]._tc.xpath(".//w:tcBorders/*")] for row in rows]
    assert rules == [["top", "bottom"], [], ["bottom"]]


def test_latex_keeps_text_as_text():
    row = (
        r"{[}a{]} \textbackslash{}relax 5\% \& \$x\_1\$ \#\{\textasciitilde{}\textasciicircum{}\} "
        r"\textless{}b\textgreater{} -{}- & $-$0.5 $\pm$ 0.1 \\"
    )
    assert f"\\midrule\n{row}\n" in render_latex(add_captions(SECTION, "")).decode()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is absent")
def test_short_and_long_tables_compile(tmp_path):
    more = [Table(["a", "b"], [[AWKWARD, "1"]] * 100), Table([], [["fact", AWKWARD * 5]], {0, 1})]
    (tmp_path / "tables.tex").write_bytes(render_latex(add_captions(SECTION + more, "")))
    (tmp_path / "thesis.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}\input{tables}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "thesis.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
