"""Baostock: Shanghai and Shenzhen stocks and indices, over one TCP connection."""

import io
import socket
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from datetime import date
from functools import partial
from types import SimpleNamespace
from typing import Any

import pandas as pd

from closecall.data.downloads.errors import BlockedError, DownloadError, PassingError
from closecall.data.downloads.throttle import shorten
from closecall.data.downloads.vendor import Vendor
from closecall.markets.instruments import Instrument

_INDEX_FIELDS = "date,open,high,low,close,volume,amount"
_STOCK_FIELDS = f"{_INDEX_FIELDS},preclose,turn,isST"
_UNADJUSTED = "3"
# An outdated client, too many logins, and the blacklist.
_BLOCKS = ("10001004", "10001005", "10001011")
# Not logged in, the network's errors, and the server's own.
_PASSING = ("10001001", "10002", "10005")


class _Socket(socket.socket):
    """The client reads until it sees an end mark, so it would spin for ever on a closed connection."""

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if received := super().recv(size, flags):
            return received
        raise ConnectionResetError


class Baostock(Vendor):
    name = library = "baostock"
    pause = 0.2
    _socket: _Socket | None = None

    def serves(self, instrument: Instrument) -> bool:
        return instrument.exchange in ("SH", "SZ") and instrument.kind in ("stock", "index", None)

    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        client = self.client
        fields = _INDEX_FIELDS if instrument.kind == "index" else _STOCK_FIELDS
        code = f"{instrument.exchange}.{instrument.code}".lower()
        ask = partial(client.query_history_k_data_plus, code, fields, str(start), str(end), adjustflag=_UNADJUSTED)
        table = self.throttle.call(lambda: self._query(client, ask))
        return table.rename(columns={"preclose": "pre_close", "turn": "turnover_rate", "isST": "is_st"})

    def search_names(self, text: str) -> dict[str, str]:
        """Return the names that contain a text, by code, of all that is still listed."""
        client = self.client
        table = self.throttle.call(lambda: self._query(client, partial(client.query_stock_basic, code_name=text)))
        return {row["code"]: row["code_name"] for row in table.to_dict("records") if row.get("status") != "0"}

    def close(self) -> None:
        if self._socket:
            with redirect_stdout(io.StringIO()), suppress(IndexError):  # A garbled farewell changes nothing.
                self.client.logout()
            self._hang_up()

    def _query(self, client: Any, ask: Callable[[], Any]) -> pd.DataFrame:
        try:
            if not self._socket:
                self._log_in(client)
            reply, rows = ask(), []
            while reply.next():
                rows.append(reply.get_row_data())
            _check(reply)
            # When a later page is lost, the client reports success, and is left holding the full page before it.
            if len(reply.data) == int(reply.per_page_count):
                raise PassingError(f"the reply was cut off after {len(rows):,} rows")
        except BaseException:
            self._hang_up()  # The rest of this reply must not be taken for the next one.
            raise
        return pd.DataFrame(rows, columns=reply.fields)

    def _log_in(self, client: Any) -> None:
        # The client makes its socket and reads from it within one call, so this is the only way to give it ours.
        module = client.util.socketutil
        module.socket = SimpleNamespace(socket=self._connect, AF_INET=socket.AF_INET, SOCK_STREAM=socket.SOCK_STREAM)
        try:
            _check(client.login())
        finally:
            module.socket = socket

    def _connect(self, family: int, kind: int) -> _Socket:
        self._socket = _Socket(family, kind)
        self._socket.settimeout(self.timeout)
        return self._socket

    def _hang_up(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


def _check(reply: Any) -> None:
    code = reply.error_code
    if code != "0":
        kind = BlockedError if code in _BLOCKS else PassingError if code.startswith(_PASSING) else DownloadError
        raise kind(shorten(f"error {code}, {reply.error_msg}"))
