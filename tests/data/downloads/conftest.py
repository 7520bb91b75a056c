"""The real client libraries run here, but only ever against loopback servers, and on a clock that does not wait."""

import os
import socket
import threading
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest

from closecall.data.downloads import sources, throttle, update, vendor
from tests.data.downloads import replies, servers
from tests.data.downloads.market import Market

LOOPBACK = "127.0.0.1"


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """Refuses any other address before it is looked up or connected to."""
    refused = []

    def guard(owner, name, host_of):
        original = getattr(owner, name)

        @wraps(original)
        def guarded(*arguments, **keywords):
            if (host := host_of(*arguments, **keywords)) != LOOPBACK:
                refused.append(host)
                raise PermissionError(f"tests may not reach {host}")
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, guarded)

    for name in ("connect", "connect_ex"):
        guard(socket.socket, name, lambda _, address: address[0])
    for name in ("getaddrinfo", "gethostbyname"):
        guard(socket, name, lambda host, *rest, **keywords: host)
    if find_spec("curl_cffi"):  # yfinance's transport opens its sockets in C.
        session = import_module("curl_cffi.requests").Session
        guard(session, "request", lambda _, method, url, **keywords: urlsplit(url).hostname)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("TUSHARE_TOKEN", "TS_TOKEN"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")
    yield
    for thread in threading.enumerate():  # A request past its deadline must not outlive the guard.
        if thread.name == throttle.WORKER:
            thread.join()
    assert not refused


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that were asked for. Time passes only through them."""
    asked = []
    monkeypatch.setattr(throttle, "sleep", asked.append)
    monkeypatch.setattr(throttle, "monotonic", lambda: sum(asked))
    return asked


@pytest.fixture
def market(monkeypatch):
    market = Market()
    market.list("600519", "000858")
    monkeypatch.setattr(update, "read_clock", lambda: market.now)
    return market


@pytest.fixture
def vendors(market):
    return servers.Vendors(market)


@pytest.fixture
def install(_only_loopback, vendors, monkeypatch, tmp_path_factory):
    """Makes client libraries available, wired to the stand-ins. To closecall, all others look missing."""
    installed = set()
    for module in (vendor, sources):
        monkeypatch.setattr(module, "is_installed", installed.__contains__)

    def reroute(session):
        original = session.request

        def request(self, method, url, **keywords):
            return original(self, method, f"http://{LOOPBACK}:{web}/{url.partition('://')[2]}", **keywords)

        monkeypatch.setattr(session, "request", request)

    def wire(library):
        client = pytest.importorskip(library)
        if library == "baostock":
            monkeypatch.setattr(client.common.contants, "BAOSTOCK_SERVER_IP", LOOPBACK)
            monkeypatch.setattr(client.common.contants, "BAOSTOCK_SERVER_PORT", tcp)
            return
        if not installed - {"baostock"}:
            reroute(import_module("requests").Session)
        if library == "akshare":
            for script in replies.SINA_SCRIPTS:
                monkeypatch.setattr(f"akshare.{script}_js_decode", replies.SINA_DECODER)
        if library == "yfinance":
            reroute(import_module("curl_cffi.requests").Session)
            client.set_tz_cache_location(str(tmp_path_factory.getbasetemp() / "yfinance"))
            client.data.YfData.cache_get.cache_clear()

    def add(*libraries):
        for library in libraries:
            wire(library)
            installed.add(library)

    with servers.serving(servers.Web, vendors) as web, servers.serving(servers.Baostock, vendors) as tcp:
        yield add


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("TUSHARE_TOKEN", "made-up-for-tests-0123")
    return "made-up-for-tests-0123"


@pytest.fixture
def use(install, request):
    """Makes one source ready, and returns the word for it in --source."""

    def ready(name):
        install({"sina": "akshare", "eastmoney": "akshare", "yahoo": "yfinance"}.get(name, name))
        if name == "tushare":
            request.getfixturevalue("token")
        return name

    return ready
