"""Who may use the app: only a page of its own, opened at the address that this start has made."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

from closecall.core.text import Language
from closecall.report.phrases import Phrases

# Plotly sets styles of its own. Nothing is loaded from elsewhere, and no other page may frame this one.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
]


@dataclass
class Guard:
    """The token is a part of every path. A cookie would also be sent to any other program's port on this computer."""

    app: WSGIApplication
    token: str
    port: int = 0

    def _is_allowed(self, environ: WSGIEnvironment, token: str) -> bool:
        host = environ.get("HTTP_HOST", "")
        is_here = host in [f"{name}:{self.port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]
        is_own_page = environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
        return is_here and is_own_page and secrets.compare_digest(token.encode(), self.token.encode())

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        token, _, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if not self._is_allowed(environ, token):
            text = "\n\n".join(Phrases(language)("app_refused") for language in get_args(Language))
            return Response(text, 403, _HEADERS, "text/plain")(environ, start_response)
        environ |= {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{rest}"}
        return self.app(environ, lambda status, headers, *more: start_response(status, [*headers, *_HEADERS], *more))
