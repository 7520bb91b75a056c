"""A saved model may come from anyone. Whatever is in it, it runs no code, writes no file and gives no traceback."""

import io
import json
import os
import pickle
import sys
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import closecall
from closecall.core.errors import ModelFileError, OutputError
from closecall.forecasters import archive
from tests.support.fuzzing import ODD_VALUES, altered, fuzz, spliced
from tests.support.samples import FIXTURES, bars

MANIFEST, ARRAYS = "closecall-model.json", "arrays.safetensors"
PRICES = bars(days=300).set_axis(pd.bdate_range(end="2025-01-10", periods=300))
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_DEEDS = ("os.system", "os.exec", "os.posix_spawn", "os.mkdir", "os.rename", "os.remove", "os.symlink", "os.link")
_DEEDS += ("subprocess.", "socket.", "pickle.", "shutil.", "tempfile.")
_watching = []


def _audit(event, arguments):
    if _watching and (event.startswith((*_DEEDS, "import", "exec")) or (event == "open" and arguments[2] & _WRITES)):
        _watching[-1].append((event, arguments[0]))


@pytest.fixture(scope="module")
def watched():
    """Lists what Python code writes, starts, unpickles, imports or executes meanwhile."""
    sys.addaudithook(_audit)

    @contextmanager
    def watch():
        _watching.append([])
        try:
            yield _watching[-1]
        finally:
            _watching.pop()

    return watch


def parts(name):
    with zipfile.ZipFile(FIXTURES / "format-1" / f"{name}.zip") as file:
        return json.loads(file.read(MANIFEST)), safetensors.numpy.load(file.read(ARRAYS))


def packed(path, manifest, arrays, others=(), method=zipfile.ZIP_STORED):
    arrays = arrays if isinstance(arrays, bytes) else safetensors.numpy.save(arrays)
    with zipfile.ZipFile(path, "w", method) as file:
        for name, content in [(MANIFEST, json.dumps(manifest)), (ARRAYS, arrays), *others]:
            file.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def quick():
    """The saved `auto` without its network, which would be compiled again for each altered setting."""
    manifest, arrays = parts("auto")
    assert manifest["forecasters"][0]["state"]["members"].pop()["name"] == "lstm"
    return manifest, {name: array for name, array in arrays.items() if "/members/3/" not in name}


class _Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_it_runs_no_code_and_writes_no_file(tmp_path, monkeypatch, watched, quick):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    code, (manifest, arrays), pickled = "open('sprung', 'w')", quick, io.BytesIO()
    Path("trap.py").write_text(code)
    np.save(pickled, np.array([_Trap()]), allow_pickle=True)
    model, naive = manifest["forecasters"]
    member = {
        **model,
        "state": {**model["state"], "members": [{**one, "name": "trap"} for one in model["state"]["members"]]},
    }
    files = [
        packed("0.zip", *quick, [(name, code) for name in ("../sprung", f"{tmp_path}/sprung", "__main__.py")]),
        packed("1.zip", manifest | {"plugins": ["trap.py", str(tmp_path / "trap.py")]}, arrays),
        packed("2.zip", manifest | {"features": code, "written_by": code, "load": "trap.py"}, arrays),
        packed("3.zip", manifest | {"plugins": ["trap.py"], "forecasters": [model | {"name": "trap"}, naive]}, arrays),
        packed("4.zip", manifest | {"forecasters": [member, naive]}, arrays),
        packed("5.zip", manifest | {"inputs": ["trap", code, f"column:{code}"]}, arrays),
        packed("6.zip", manifest | {"factor_settings": {"trap.py": {"zone": "../trap.py"}}}, arrays),
        packed("7.zip", manifest, pickle.dumps(_Trap())),
        packed("8.zip", manifest, pickled.getvalue()),
    ]

    def forecasts():
        for file in files:
            with suppress(closecall.CloseCallError):
                yield file, closecall.forecast(PRICES, load=file, jobs=1).forecast

    # The first pass imports whatever closecall itself needs.
    first = dict(forecasts())
    with watched() as deeds:
        second = dict(forecasts())
    assert deeds == []
    assert list(first)[:3] == list(second)[:3] == files[:3]
    assert sorted(path.name for path in tmp_path.iterdir()) == [*files, "trap.py"]
    assert "trap" not in sys.modules and not (tmp_path.parent / "sprung").exists()

    with watched() as deeds:
        pickle.loads(pickle.dumps(_Trap()))
        Path("noticed").write_text("")
    assert [event for event, _ in deeds] == ["pickle.find_class", "os.mkdir", "open"]


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.update(horizon=1000),
        lambda manifest: manifest.update(inputs=["return"] * 1_000_000),
        lambda manifest: manifest.update(seen_until="0001-01-01T00:00:00"),
        lambda manifest: manifest.update(seen_until="2024-12-31T00:00:00+08:00"),
        lambda manifest: manifest["forecasters"].reverse(),
        lambda manifest: manifest["forecasters"].extend(manifest["forecasters"][1:] * 1000),
        lambda manifest: (weights := manifest["forecasters"][0]["state"]["weights"]).extend(weights * 1000),
        lambda manifest: manifest["forecasters"][0]["state"]["weights"].pop(),
        lambda manifest: manifest["forecasters"][0]["settings"].update(units=10**9),
        lambda manifest: manifest["record"][0].update(model="another"),
        lambda manifest: manifest["record"][0].update(first_target=None),
    ],
)
def test_parts_that_disagree_or_would_multiply_the_work_are_refused_before_any(tmp_path, change):
    manifest, arrays = parts("lstm")
    archive.load_model(packed(tmp_path / "m.zip", manifest, arrays))
    change(manifest)
    with pytest.raises(ModelFileError, match="is damaged"):
        archive.load_model(packed(tmp_path / "m.zip", manifest, arrays))


@pytest.mark.parametrize(
    ("settings", "words"), [({"units": 2}, "not those of"), ({"units": 2048, "layers": 12}, "a larger network")]
)
def test_settings_that_do_not_fit_the_weights_are_refused(tmp_path, settings, words):
    manifest, arrays = parts("lstm")
    manifest["forecasters"][0]["settings"].update(settings)
    with pytest.raises(ModelFileError, match=words):
        closecall.forecast(PRICES, load=packed(tmp_path / "m.zip", manifest, arrays))


def test_a_packing_whose_size_cannot_be_bounded_is_refused(tmp_path, quick):
    with pytest.raises(ModelFileError, match="another method"):
        archive.load_model(packed(tmp_path / "m.zip", *quick, method=zipfile.ZIP_BZIP2))


def test_a_model_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    model = archive.load_model(FIXTURES / "format-1" / "auto.zip")
    monkeypatch.setitem(archive.MAX_BYTES, ARRAYS, 1000)
    with pytest.raises(OutputError, match="over the limit"):
        archive.save_model(model, tmp_path / "m.zip")
    assert not list(tmp_path.iterdir())


def test_fuzz_damaged_bytes_are_refused_or_give_the_same_model(tmp_path):
    path, whole = tmp_path / "m.zip", (FIXTURES / "format-1" / "auto.zip").read_bytes()

    def saved_again(content):
        path.write_bytes(content)
        archive.save_model(archive.load_model(path), tmp_path / "again.zip")
        return (tmp_path / "again.zip").read_bytes()

    expected = saved_again(whole)

    def attempt(rng):
        # The zip's own tables are at its two ends, and no checksum covers them.
        span = rng.choice([(0, 60), (0, len(whole)), (len(whole) - 160, len(whole))])
        assert saved_again(spliced(rng, whole, *span)) == expected

    assert fuzz("bytes", 200, attempt)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzz_altered_contents_are_refused_or_give_a_forecast(tmp_path, quick):
    def attempt(rng):
        manifest, arrays = quick
        if rng.random() < 0.7:
            manifest = altered(rng, manifest, [None, *ODD_VALUES])
        else:
            array = arrays[name := rng.choice(sorted(arrays))]
            forms = [array[:0], array[:1], array[None], array.repeat(2, 0), array > 0, -array, array * 0, array + 10**6]
            arrays = arrays | {name: rng.choice([*forms, array.astype(np.int8), array * np.nan])}
        result = closecall.forecast(PRICES, load=packed(tmp_path / "m.zip", manifest, arrays), jobs=1)
        closes = result.forecast[["forecast", "q025", "q50", "q975"]]
        assert (np.isfinite(closes) & (closes > 0)).all(axis=None) and result.summary()

    assert fuzz("contents", 25, attempt)
