"""Loopback servers that stand in for the vendors, and fail as they do when told to."""

import json
import socketserver
import zlib
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from threading import Event, Thread
from urllib.parse import parse_qsl, urlsplit

from tests.data.downloads.replies import WEB

# Close without a word; send half a reply and close; say nothing and stay open.
DROP, CUT, HANG = "drop", "cut", "hang"
NAMES = {"sh.600519": "贵州茅台", "sz.000858": "五粮液", "sh.601997": "贵州银行"}


class Vendors:
    def __init__(self, market):
        self.market = market
        self.asked = defaultdict(list)
        self.over = Event()
        self._faults = {}

    def fail(self, vendor, fault, times=float("inf"), when=lambda request: True):
        """`fault` is DROP, CUT, HANG, or a reply to send in place of the right one."""
        self._faults[vendor] = [fault, times, when]

    def recover(self):
        self._faults.clear()
        self.asked.clear()

    def receive(self, vendor, request):
        """Note a request, and return the fault to answer it with, if any."""
        self.asked[vendor].append(request)
        fault, times, when = self._faults.get(vendor, (None, 0, None))
        if not times or not when(request):
            return None
        self._faults[vendor][1] -= 1
        if fault == HANG:
            self.over.wait()
            return DROP
        return fault


class Web(BaseHTTPRequestHandler):
    """Serves /HOST/PATH for every vendor."""

    def do_GET(self):
        address, vendors = urlsplit(self.path), self.server.vendors
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = json.loads(body) if body else dict(parse_qsl(address.query))
        vendor = next(vendor for part, vendor in WEB.items() if part in address.path.split("/")[1])
        fault = vendors.receive(vendor.__name__, query | {"path": address.path})
        if fault == DROP:
            return
        reply = vendor(vendors.market, address.path, query) if fault in (None, CUT) else fault
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == CUT else content)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


class Baostock(socketserver.StreamRequestHandler):
    """A fault may also be an error code."""

    def handle(self):
        for line in self.rfile:
            method, user, *rest = line.decode()[21:].split("\1")
            if method in ("login", "logout"):
                fault = self.server.vendors.receive(f"baostock {method}", {})
                kind, parts = "01", [method, user]
            elif method == "query_stock_basic":
                fault = self.server.vendors.receive("baostock names", {"name": rest[3]})
                found = [[code, name, "1"] for code, name in NAMES.items() if rest[3] in name]
                kind, parts = "46", [method, user, *rest[:2], json.dumps({"record": found}), *rest[2:4]]
                parts.append("code,code_name,status")
            else:
                request = dict(zip(["page", "size", "code", "fields", "start", "end"], rest, strict=False))
                fault = self.server.vendors.receive("baostock", request | {"adjustflag": rest[7]})
                kind, parts = "96", [method, user, *rest[:2], self._page(**request), *rest[2:8]]
            if fault == DROP:
                return
            body = "\1".join(["0", "success", *parts] if fault in (None, CUT) else [fault, "错误", ""]).encode()
            body = zlib.compress(body) if kind == "96" else body + b"\1"
            message = f"00.9.40\1{kind}\1{len(body):010}".encode() + body + b"<![CDATA[]]>\n"
            self.wfile.write(message[: len(message) // 2] if fault == CUT else message)
            if fault == CUT:
                return

    def _page(self, page, size, code, fields, start, end):
        table = self.server.vendors.market.bars(code[3:], "baostock").loc[start:end]
        table = table.iloc[(int(page) - 1) * int(size) : int(page) * int(size)].reset_index()
        table = table.assign(preclose=table["previous"], turn=0.5, isST=0)
        return json.dumps({"record": table[fields.split(",")].astype(str).to_numpy().tolist()})


@contextmanager
def serving(handler, vendors):
    """Yields the port."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.vendors = True, vendors
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            vendors.over.set()
            server.shutdown()
