"""The server answers only its own browser, and loses nothing when it is killed."""

import json
import os
import threading
from http.client import HTTPException
from itertools import count

import cv2
import numpy as np
import pandas as pd
import psutil
import pytest

from mitoflow.review.results import Results
from tests.reviewing import Client
from tests.revising import revise

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs signals")


def test_it_answers_one_browser_on_loopback_and_ends_with_the_tables_up_to_date(out, serve):
    server, rejection = serve(out), {"field": "f0", "decision": "reject"}
    listening = psutil.Process(server.process.pid).net_connections()
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
    ours, stranger = Client(server), Client(server)
    assert ours.ask(server.link)[0] == 200
    for path in ("report.html", "nuclei.csv", "api/state", "?token=guess", server.link):
        assert stranger.ask(path)[0] == 403
    assert stranger.ask("api/decisions", rejection)[0] == 403
    assert ours.ask("api/state", Host="lab.example")[0] == 403
    for origin in ("http://lab.example", "null", ""):
        assert ours.ask("api/decisions", rejection, Origin=origin)[0] == 403
    assert ours.ask("nuclei.csv", **{"Sec-Fetch-Site": "same-site"})[0] == 403
    (out.parent / "beside.txt").write_text("not in the results")
    assert ours.ask("..%2Fbeside.txt")[0] == 404
    assert not Results(out).log.history()
    assert stranger.ask(server.next_link())[0] == 200

    window = "api/image?field=f0&plane=0&x=10&y=20&width={}&height=50"
    picture = cv2.imdecode(np.frombuffer(ours.ask(window.format(100))[1], np.uint8), -1)
    original = Results(out).image("f0")[0, 20:70, 10:110]
    assert (np.diff(picture.ravel()[original.ravel().argsort()].astype(int)) >= 0).all()
    assert picture.std() > 20 and ours.ask(window.format(10**6))[0] == 400
    status, content = ours.ask("api/decisions", {"field": "f0", "number": 99, "decision": "normal"})
    assert status == 400 and "f0 has no nucleus 99" in json.loads(content)["error"]

    assert ours.ask("api/decisions", rejection)[0] == 200
    server.interrupt()
    assert pd.read_csv(out / "fields.csv")["left_out"][0] == "rejected in review"


def test_every_decision_that_was_acknowledged_outlasts_a_kill(out, serve):
    server, acknowledged, enough = serve(out), [], threading.Event()
    (client := Client(server)).ask(server.link)

    def decide(field):
        for step in count():
            decision = {"field": field, "number": step % 16 + 1, "by": f"{field} {step}"}
            call = ("irregular", "reject")[step // 16 % 2]
            try:
                assert client.ask("api/decisions", decision | {"decision": call})[0] == 200
            except (OSError, HTTPException):
                return
            acknowledged.append(decision["by"])
            if len(acknowledged) > 40:
                enough.set()

    tabs = [threading.Thread(target=decide, args=[field]) for field in ("f0", "f1")]
    for tab in tabs:
        tab.start()
    assert enough.wait(120)
    server.kill()
    for tab in tabs:
        tab.join()
    assert set(acknowledged) <= set(revise(out).tables["review_log"]["by"])
