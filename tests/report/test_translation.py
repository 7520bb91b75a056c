import ast
import builtins
import re
from pathlib import Path
from string import Formatter

import pytest

import closecall
from closecall.commands import find_spec
from closecall.commands.common.options import list_options
from closecall.report.translation import load_messages, translate
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import LAB
from closecall.workspace.lab import list_fields

# Three words in a row are a sentence left over. Names of options, files and columns stay.
ENGLISH = re.compile(r"(?<![\w-])[A-Za-z][a-z]+ [a-z]{2,} [a-z]{2,}(?![\w=.-])")
SOURCE = [ast.parse(path.read_text("utf-8")) for path in Path(closecall.__file__).parent.rglob("*.py")]


def list_texts(tree):
    """Each text of a piece of source, with {} for what is filled in."""
    parts = {id(part) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in parts:
            yield node.value


def is_message(node):
    called = getattr(getattr(node, "func", None), "id", "") or getattr(getattr(node, "func", None), "attr", "")
    ours = called.endswith("Error") and not hasattr(builtins, called)
    return ours or called in ("skip_bars", "skip_source", "cell_error")


def test_every_error_in_the_source_has_its_chinese():
    texts = {text for tree in SOURCE for node in ast.walk(tree) if is_message(node) for text in list_texts(node)}
    pieces = {piece.strip() for text in texts for piece in re.split(r"(?<=[.?]) |\{\}", text)}
    known = "\n".join(load_messages())
    assert len(pieces) > 500
    left = [piece for piece in pieces if ENGLISH.search(piece) and translate(piece, "zh") == piece]
    assert [piece for piece in left if piece.strip(":,. ") not in known] == []


def test_no_message_outlives_its_source():
    english = list(load_messages())
    ours = english[: english.index("{}.")]
    words = {word for tree in SOURCE for text in list_texts(tree) for word in re.findall(r"[a-z]+", text.lower())}
    source = "\n".join(text for tree in SOURCE for text in list_texts(tree))
    # A message may be put together from several texts, so only a long run of words must be found whole.
    runs = [run for message in ours for run in re.findall(r"[a-z]+(?: [a-z]+){7,}", message)]
    assert [run for run in runs if run not in source and run.partition(" ")[2] not in source] == []
    assert {word for message in ours for word in re.findall(r"[a-z]+", message.lower())} <= words


def test_each_translation_uses_every_blank_once():
    for english, chinese in load_messages().items():
        names = [name for _, name, _, _ in Formatter().parse(chinese) if name is not None]
        count = english.count("{}")
        assert sorted(names) in ([""] * count, [*map(str, range(count))]), english


def test_each_message_is_matched_by_itself_and_not_by_another():
    for english, chinese in load_messages().items():
        if " " in english and re.search("[a-z]", english):
            values = [f"<{number}>" for number in range(english.count("{}"))]
            filled = re.sub(r"\{\}", lambda _, left=iter(values): next(left), english)  # noqa: B008
            assert translate(filled, "zh") == chinese.replace(":w}", "}").format(*values)


@pytest.mark.parametrize("command", LAB)
def test_the_lab_explains_its_options_in_chinese(command, tmp_path):
    shown = {field.option.name for field in list_fields(Workspace(tmp_path), command)}
    helps = [option.help for option in list_options(find_spec(command), "shell") if option.name in shown]
    assert helps and [text for text in helps if ENGLISH.search(translate(text, "zh"))] == []


@pytest.mark.parametrize("name", ["daily", "a. b.csv", "it is empty: {0}.csv", "seed"])
def test_a_file_keeps_its_name(name):
    assert translate(f"{name} is empty. Export the prices again.", "zh") == f"{name} 是空的。请重新导出行情。"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["forecast", "none.csv"], "none.csv 不存在。请检查文件名和所在的文件夹。"),
        (["forecast", "bad.csv"], "bad.csv 第 3 行：'soon'（'date' 列）不是日期。"),
        (["forecast", "bad.csv", "--horizon", "0"], "选项有误，horizon = 0：应大于或等于 1。"),
        (["forecast", "bad.csv", "--horizon", "far"], "--horizon 的值有误"),
        (["forecast", "bad.csv", "--model", "lstn"], "未知的模型 'lstn'。你是不是想输入 'lstm'？"),
        (["forecast", "bad.csv", "--nothing"], "未知的选项"),
        (
            ["forecast", "bad.csv", "--model", "lstm", "--set", "window=wide"],
            "lstm 的参数有误，window = 'wide'：应为整数。",
        ),
        (["fetch", "000001"], "000001 既是指数 000001.SH，也是股票 000001.SZ。"),
    ],
)
def test_the_command_line_refuses_in_chinese(cli, arguments, expected):
    Path("bad.csv").write_text("date,close\n2024-01-02,10\nsoon,11\n2024-01-04,12\n")
    outcome = cli(*arguments, "--lang", "zh")
    assert expected in outcome.err + outcome.out and not ENGLISH.search(outcome.err + outcome.out)


def test_python_refuses_in_chinese_with_the_same_kind_of_error():
    with pytest.raises(closecall.CloseCallError, match=r"none\.csv 不存在"):
        closecall.inspect("none.csv", lang="zh")


def test_a_message_that_quotes_at_length_is_left_alone():
    assert translate(text := "a: " * 900 + "is empty.", "zh") == text
