"""The server answers only the browser that it opened.

A link that works once gives that browser a cookie. Other sites' pages are turned away by `Host`
and `Origin`, which they cannot forge.
"""

import secrets
from collections.abc import Callable

from flask import Flask, abort, redirect, request
from werkzeug import Response

HOST = "127.0.0.1"
POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'"
)
REFUSAL = "This link has been used already. The terminal of `mitoflow review` shows a new one."


class Access:
    def __init__(self, app: Flask, port: int, announce: Callable[[str], None]) -> None:
        self.address, self.announce = f"{HOST}:{port}", announce
        self._cookie = f"mitoflow_{port}"  # cookies do not tell ports apart
        self._session, self._tokens = secrets.token_urlsafe(), set[str]()
        app.before_request(self._check)
        app.after_request(_confine)

    def link(self) -> str:
        self._tokens.add(token := secrets.token_urlsafe())
        return f"http://{self.address}/?token={token}"

    def _check(self) -> Response | None:
        origin = request.headers.get("Origin")
        if request.headers.get("Host") != self.address:
            abort(403, "This server answers only by its own address.")
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if origin != f"http://{self.address}" and (origin or request.method != "GET"):
            abort(403, "This server answers only its own page.")
        cookie = request.cookies.get(self._cookie, "")
        known = secrets.compare_digest(cookie.encode(), self._session.encode())
        if request.path == "/":
            return self._enter(known)
        if not known or (from_elsewhere and request.path != "/report.html"):
            abort(403, "Open the link that `mitoflow review` printed in its terminal.")
        return None

    def _enter(self, known: bool) -> Response:
        try:
            self._tokens.remove(request.args.get("token", ""))
        except KeyError:
            if not known:
                if not self._tokens:
                    self.announce(f"To review in another browser, open {self.link()}")
                abort(403, REFUSAL)
        response = redirect("/report.html")
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="Lax")
        return response


def _confine(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response
