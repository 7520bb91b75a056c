"""Against a real one-machine cluster, which these tests start on loopback and stop."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.core.cluster import ClusterError
from closecall.core.errors import DataError, SettingError
from closecall.core.parallel import count_workers, parallel_map, use_workers
from tests.support.samples import bars

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def address():
    if not find_spec("ray") or sys.platform == "win32":
        pytest.skip("needs Ray, and a system on which a signal stops its whole cluster")
    # pytest's own folders have names too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Without this, Ray looks for the machine's outward address, and uses it in place of 127.0.0.1.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # The head reports even that its stats are off. This sends that report nowhere.
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", f"http://127.0.0.1:{free_port()}/")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("RAY_AUTH_MODE", "disabled")
        # Without this file in its home, the head asks cloud metadata servers where it is, even with usage stats off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        port, log = free_port(), Path(folder, "head.log")
        command = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block", f"--port={port}"]
        command += ["--node-ip-address=127.0.0.1", "--num-cpus=2", "--num-gpus=0", f"--temp-dir={folder}"]
        command += ["--include-dashboard=false", "--disable-usage-stats", "--object-store-memory=200000000"]
        with log.open("wb") as output:
            head = subprocess.Popen(command, env=os.environ | {"HOME": folder}, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 120
            while b"Ray runtime started" not in log.read_bytes():
                assert head.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            # `ray stop` would end every cluster on the machine.
            head.terminate()
            head.wait(60)


@pytest.fixture(scope="class")
def joined(address):
    """One connection for several tests, since each new one starts new worker processes."""
    with use_workers(1, address):
        yield address


class TestOnACluster:
    def test_labelled_maps_go_there_and_others_stay(self, joined):
        def where(item):
            return item, os.getpid()

        with use_workers(1, joined):
            assert count_workers() == 2
            there, here = parallel_map(where, range(3), "fits"), parallel_map(where, range(3))
        assert [item for item, _ in there] == [0, 1, 2]
        assert os.getpid() not in {pid for _, pid in there}
        assert {pid for _, pid in here} == {os.getpid()}

    def test_the_seeds_of_a_lone_fit_spread_out(self, joined):
        def fit(_):
            return os.getpid(), parallel_map(lambda _: os.getpid(), range(2), "seeds")

        with use_workers(1, joined):
            [(outer, inner)] = parallel_map(fit, [0], "fits")
        assert outer not in inner

    def test_the_data_is_sent_once_for_many_maps(self, joined):
        sent = []

        class Data:
            def __reduce__(self):
                sent.append(1)
                return int, (7,)

        data = Data()
        with use_workers(1, joined):
            assert parallel_map(partial(pow, data), range(3), "trials") == [1, 7, 49]
            assert parallel_map(partial(max, data), [1, 9], "fits") == [7, 9]
        assert sent == [1]

    def test_a_users_error_comes_back_as_itself(self, joined):
        def refuse(item):
            raise DataError(f"Bad {item}.")

        with pytest.raises(DataError) as caught, use_workers(1, joined):
            parallel_map(refuse, ["bars"], "fits")
        assert str(caught.value) == "Bad bars."

    def test_any_other_failure_is_one_line(self, joined):
        with pytest.raises(ClusterError, match=r"ModuleNotFoundError.*drop --ray") as caught, use_workers(1, joined):
            parallel_map(__import__, ["absent_on_the_workers"], "fits")
        assert "\n" not in str(caught.value)

    def test_trials_folds_and_seeds_equal_the_threads(self, joined):
        small = {"units": 4, "window": 3, "shared_steps": 4, "epochs": 2, "seeds": 2}
        space = {"learning_rate": {"low": 1e-3, "high": 1e-2}}
        tune = partial(closecall.tune, bars("strong"), "rnn", trials=4, space=space, settings=small, folds=2)
        threads, cluster = tune(jobs=2), tune(ray=joined)
        assert set(cluster.trials["state"]) == {"complete"}
        for table, timed in (("trials", "seconds"), ("predictions", []), ("history", [])):
            ours, theirs = (getattr(result, table).drop(columns=timed) for result in (threads, cluster))
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


@needs_ray
def test_a_closed_port_is_refused_before_anything_is_written(cli):
    bars().to_csv("bars.csv")
    closed = f"127.0.0.1:{free_port()}"
    assert cli("tune", "bars.csv", "--model", "ridge", "--ray", closed).refused(closed, "ray start --head")
    assert not Path("closecall-out").exists()


@needs_ray
def test_a_port_that_is_not_rays_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer():
            with server.accept()[0] as caller:
                caller.recv(100)
                caller.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=answer, daemon=True).start()
        with (
            pytest.raises(ClusterError, match="something else"),
            use_workers(1, f"127.0.0.1:{server.getsockname()[1]}"),
        ):
            pass


@needs_ray
@pytest.mark.parametrize("text", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:70000", "ray://127.0.0.1:1"])
def test_an_address_needs_a_host_and_a_port(text):
    with pytest.raises(SettingError, match="host and a port"), use_workers(1, text):
        pass


def test_without_ray_the_remedy_is_named(monkeypatch):
    monkeypatch.setattr("closecall.core.cluster.find_spec", lambda name: None)
    with pytest.raises(SettingError, match="pip install ray"), use_workers(1, f"127.0.0.1:{free_port()}"):
        pass
