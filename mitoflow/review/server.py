"""`mitoflow review`: the report, served on loopback, with each decision stored as it is made."""

import logging
import socket
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flask import Flask, Response, request, send_from_directory
from waitress.server import create_server

from mitoflow.errors import MitoflowError
from mitoflow.results.decision_checks import user_name
from mitoflow.results.review_page import history_for_page
from mitoflow.review.access import HOST, Access
from mitoflow.review.auditing import Auditing
from mitoflow.review.pictures import window_picture
from mitoflow.review.rebuilding import Rebuilder
from mitoflow.review.results import Results

FIRST_PORT, PORTS = 20_000, 10_000
LARGEST_REQUEST = 20_000_000  # bytes
OFFERED = 300  # of the most instructive objects, at a time
Json = dict[str, Any]


class Server:
    def __init__(self, results: Results, port: int | None, announce: Callable[[str], None]) -> None:
        self.rebuilder, self.announce = Rebuilder(results), announce
        if self.rebuilder.stale:
            announce("Updating the report.")
            self.rebuilder.rebuild()
        listener, app = _listen(results, port), _application(self.rebuilder)
        self.access = Access(app, listener.getsockname()[1], announce)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # pictures do queue
        self._server = create_server(app, sockets=[listener], max_request_body_size=LARGEST_REQUEST)

    def run(self) -> None:
        """Until it is interrupted. The tables and the report then hold every decision."""
        threading.Thread(target=self.rebuilder.follow, daemon=True).start()
        try:
            self._server.run()
        finally:
            self._server.close()
            self.rebuilder.stop()
        if self.rebuilder.stale:
            self.announce("Updating the tables with the last decisions.")
            self.rebuilder.rebuild()


def _listen(results: Results, port: int | None) -> socket.socket:
    """A folder keeps its port, so that a page which outlived its server can still hand in."""
    if port is not None:
        try:
            return socket.create_server((HOST, port))
        except OSError as error:
            raise MitoflowError(f"port {port} cannot be used: {error.strerror}") from None
    with suppress(OSError):
        usual = FIRST_PORT + zlib.crc32(bytes(results.folder.resolve())) % PORTS
        return socket.create_server((HOST, usual))
    return socket.create_server((HOST, 0))


def _application(rebuilder: Rebuilder) -> Flask:
    app = Flask(__name__, static_folder=None)

    @app.errorhandler(MitoflowError)
    def explain(error: MitoflowError) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.get("/<path:name>")
    def file(name: str) -> Response:
        return send_from_directory(rebuilder.results.folder, name, max_age=0)

    @app.get("/api/state")
    def state() -> Json:
        results = rebuilder.results
        if request.args.get("watching") == "true":
            rebuilder.watched = time.monotonic()
        answer = rebuilder.state() | {"logged": results.log.size(), "user": user_name()}
        if request.args.get("logged", type=int) != answer["logged"]:
            answer["history"] = history_for_page(results.log.history(), results.fields)
        return answer

    @app.post("/api/decisions")
    def decide() -> Json:
        rebuilder.results.decide([_sent()])
        return {}

    @app.get("/api/instructive")
    def instructive() -> list[Json]:
        results = rebuilder.results
        rows = results.most_instructive(OFFERED)
        return [{"field": row["field"], "number": row[results.noun]} for row in rows]

    @app.get("/api/image")
    def image() -> Response:
        x, y, width, height = map(_number, ("x", "y", "width", "height"))
        field, frame = request.args["field"], request.args.get("frame", type=int)
        window = x, y, width, height
        return _png(window_picture(rebuilder.results, field, _number("plane"), frame, window))

    @app.route("/api/audit", methods=["GET", "POST"])
    def audit() -> Json:
        auditing = Auditing(rebuilder.results)
        if request.method == "POST":
            auditing.start(_sent().get("groups", ()))
        return auditing.state()

    @app.get("/api/audit/<int:number>/<int:draw>")
    def audit_picture(number: int, draw: int) -> Response:
        return _png(Auditing(rebuilder.results).picture(number, draw))

    @app.post("/api/audit/<int:number>/<int:draw>")
    def audit_answer(number: int, draw: int) -> Json:
        answer, by, at = (str(_sent().get(name, "")) for name in ("answer", "by", "at"))
        Auditing(rebuilder.results).answer(number, draw, answer, by, at)
        return {}

    return app


def _sent() -> Json:
    if not isinstance(sent := request.get_json(), dict):
        raise MitoflowError("expected a JSON object")
    return sent


def _number(name: str) -> int:
    if (number := request.args.get(name, type=int)) is None:
        raise MitoflowError(f"{name} must be a whole number")
    return number


def _png(content: bytes) -> Response:
    return Response(content, mimetype="image/png", headers={"Cache-Control": "private, max-age=60"})
