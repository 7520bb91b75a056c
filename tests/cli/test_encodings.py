"""Chinese paths, consoles that are not UTF-8, and output that goes to a file, a pipe or a full device."""

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from closecall.cli.streams import prepare_streams
from tests.commands.reproduce.test_reproduce import STUDY, SYMBOLS
from tests.support.samples import bars

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
# Whole commands from `main` on, in one process, since its imports are dear.
EACH = """
import json, sys
from closecall.cli.main import main
for sys.argv[1:] in json.loads(open(sys.argv[1], encoding="utf-8").read()):
    try:
        main()
    except SystemExit as ending:
        assert not ending.code, sys.argv
"""
NOT_UTF8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
# As unpacked from a Chinese zip. Only Linux allows such a name.
GBK_NAME = "贵州".encode("gbk").decode(errors="surrogateescape")


def every_command(folder, name):
    """With the name in its paths."""
    (folder / name).mkdir(parents=True)
    for seed in range(8):
        bars(days=300, seed=seed).to_csv(folder / name / f"{name}{seed}.csv")
    (folder / f"{name}.py").write_text("# 插件\n", "utf-8")
    (folder / f"{name}.toml").write_text("seed = 2  # 种子\n", "utf-8")
    for seed, symbol in enumerate(SYMBOLS):
        bars(days=300, seed=seed).to_csv(folder / name / f"{symbol}.csv")
    (folder / f"{name}-study.toml").write_bytes(STUDY.read_bytes())
    bars(days=300, seed=9)["close"].rename("index").to_csv(folder / f"{name}.csv")
    one, out = f"{name}/{name}0.csv", f"--lang zh --out {name}-out"
    running = f"{out} --jobs 1 --plugin {name}.py --config {name}.toml"
    return [
        f"models drift --plugin {name}.py",
        f"inspect {one} {out}",
        f"forecast {one} --model ridge --factors {name}.csv --save {name}.zip {running}",
        f"forecast {one} --load {name}.zip --factors {name}.csv {running}",
        f"compare {one} --models drift --baseline drift {running}",
        f"tune {one} --model ridge --trials 2 {running}",
        f"select {one} --model ridge {running}",
        f"rank {name} --model ridge --features base {running}",
        f"demo --model drift --start 2017-01-01 {running}",
        f"reproduce {name}-study.toml --data {name} --quick --export {name}-export.toml --jobs 1 {out}",
    ]


def run_each(commands, folder, environment):
    (folder / "commands.json").write_text(json.dumps([command.split() for command in commands]), "utf-8")
    strict = ["-X", "warn_default_encoding"]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONIOENCODING"} | environment
    done = subprocess.run(
        [sys.executable, *strict, "-c", EACH, "commands.json"], cwd=folder, env=environment, capture_output=True
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    assert done.returncode == 0, "\n".join(lines[-30:])
    # A library's own lapses are not ours to mend.
    assert not [line for line in lines if "EncodingWarning" in line and "site-packages" not in line]
    return done.stdout


def test_every_command_with_chinese_paths_in_an_ascii_locale(tmp_path):
    name = "茅台" + GBK_NAME * (sys.platform == "linux")
    text = run_each(every_command(tmp_path / name, name), tmp_path / name, NOT_UTF8).decode()
    assert len(re.findall(r"-out\b(?![/\\])", text)) == 9 and "茅台" in text and "预测" in text and "?" not in text
    assert (tmp_path / name / f"{name}-out" / "journal.csv").exists()


def test_a_config_repeats_a_run_on_a_chinese_path_on_a_gbk_console(tmp_path):
    bars(days=150).to_csv(tmp_path / "茅台.csv")
    commands = ["compare 茅台.csv --models drift --lang zh --out 一", "compare --config 一/run.toml --out 二"]
    assert "茅台" in run_each(commands, tmp_path, NOT_UTF8 | {"PYTHONIOENCODING": "cp936"}).decode("gbk")
    assert (tmp_path / "一" / "predictions.csv").read_bytes() == (tmp_path / "二" / "predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("encoding", "is_console", "shown"),
    [
        ("cp936", True, "茅台 R2 ─".encode("gbk")),
        ("cp936", False, "茅台 R2 ─".encode("gbk")),
        ("cp1252", True, "?? R² -".encode("cp1252")),
        ("cp1252", False, "茅台 R² ─".encode()),
        ("ascii", True, b"?? R2 -"),
        ("ascii", False, "茅台 R² ─".encode()),
    ],
)
def test_a_console_shows_what_it_can_and_a_file_loses_no_chinese(encoding, is_console, shown, monkeypatch):
    raw = type("Raw", (io.BytesIO,), {"isatty": lambda _: is_console})()
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw, encoding))
    monkeypatch.setattr(sys, "stderr", None)
    prepare_streams()
    print("茅台 R² ─", end="", flush=True)
    assert raw.getvalue() == shown


def closecall(*arguments, **streams):
    done = subprocess.run([sys.executable, "-m", "closecall", *arguments], **{"stderr": subprocess.PIPE} | streams)
    return done.returncode, done.stderr


@linux
@pytest.mark.parametrize("command", ["--help", "inspect p.csv --lang zh"])
def test_a_reader_that_has_left_and_a_full_device(command, tmp_path):
    bars(days=150).to_csv(tmp_path / "p.csv")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe, Path("/dev/full").open("wb") as full:
        assert closecall(*command.split(), stdout=pipe, cwd=tmp_path) == (1, b"")
        status, message = closecall(*command.split(), stdout=full, cwd=tmp_path)
        assert status == 2 and b"No space left" in message and len(message.splitlines()) == 1
        assert closecall("--mistake", stderr=full) == (2, None)
    assert (tmp_path / "closecall-out" / "bars.csv").exists() == (command != "--help")


def test_a_file_that_a_plugin_leaves_open_is_written_at_the_exit(tmp_path):
    (tmp_path / "p.py").write_text("log = open('log', 'wb')\ndef note(): log.write(b'kept')\nnote()\n", "utf-8")
    assert closecall("forecast", "absent.csv", "--plugin", "p.py", cwd=tmp_path)[0] == 2
    assert (tmp_path / "log").read_bytes() == b"kept"
