"""A sixth assay runs through every stage; and what a default run does on the network."""

import json
import os
import re
import shutil
import time

import pandas as pd
import psutil
import pytest

from tests.running import ROOT, edit_params, finish
from tests.sixth.lab import Lab, steps_in

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"}
QUIETING = re.compile(r"TELEMETRY|ANALYTICS|USAGE_STATS|DO_NOT_TRACK|^CI$|^PYTEST_CURRENT_TEST$")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    parent = tmp_path_factory.mktemp("sixth")
    lab = Lab.made_in(parent, CONTACTS=str(parent / "contacts"))
    shutil.copy(ROOT / "tests/sixth/contacts.py", parent / "site/sitecustomize.py")
    space = {"learning_rate": {"low": 0.1, "high": 0.5}}
    lab.set("tune", search="bayesian", trials=2, workers=2, space=space)
    lab.set("train", log=str(parent / "steps"))
    edit_params(lab.folder, lambda params: params["compute"].update(workers=2))
    # The product's own defaults are under test, not those of this test run.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if QUIETING.search(name)}
    dvc, lab.listening = lab.start("dvc repro"), set()
    os.environ.update(hidden)
    while dvc.poll() is None:
        try:
            family = {one.pid for one in psutil.Process(dvc.pid).children(recursive=True)}
        except psutil.NoSuchProcess:
            break
        sockets = (one for one in psutil.net_connections() if one.pid in family)
        lab.listening |= {one.laddr.ip for one in sockets if one.status == "LISTEN"}
        time.sleep(0.5)
    finish(dvc)
    return lab


def test_a_folder_and_a_section_make_an_assay(lab):
    assert json.loads(lab.artifact("line/metrics.json").read_text())["simulated"]["accuracy"] == 1
    assert "<h1>Spots</h1>" in lab.artifact("line/results/report.html").read_text()
    assert re.search(r"spots +1 +candidate .* 1.000 simulated.accuracy", lab.run("mitoflow models"))
    assert "micronuclei" not in (lab.folder / "params.yaml").read_text()


def test_each_trial_was_a_run_of_two_workers(lab):
    steps = steps_in(lab.folder.parent / "steps")
    trials = {rate for _, length, rate in steps if length == "4"}
    assert [len({one for one, *run in steps if run == ["4", rate]}) for rate in trials] == [2, 2]


def test_nothing_listens_or_calls_beyond_loopback(lab):
    assert lab.listening and lab.listening <= LOOPBACK
    contacts = [line.split() for line in (lab.folder.parent / "contacts").read_text().splitlines()]
    assert contacts and [one for one in contacts if one[1] not in LOOPBACK] == []


def test_a_simulated_model_is_promoted_only_with_a_reason(lab):
    assert "trained on simulated data" in lab.run("mitoflow promote spots", 2)
    assert "must be given together" in lab.run("mitoflow promote spots --force", 2)
    assert "is in production" in lab.run("mitoflow promote spots --force --reason=demonstration")
    assert re.search("production .* forced: demonstration", lab.run("mitoflow models"))


def test_it_resumes_and_is_reviewed_without_a_line_of_its_own(lab):
    command = "mitoflow predict spots artifacts/spots/simulation/batch --out mine --model candidate"
    lab.run(command)
    records = {path: path.stat().st_mtime_ns for path in lab.folder.glob("mine/records/*")}
    (lab.folder / "review.csv").write_text("field,cell,decision\ndim_0,1,bright\nbright_1,,reject")
    assert "1 cell from dim to bright" in lab.run("mitoflow report mine --review review.csv")
    lab.run(command)
    assert len(records) == 4 and all(path.stat().st_mtime_ns == at for path, at in records.items())
    fields = pd.read_csv(lab.folder / "mine/fields.csv", index_col="field")
    assert (
        fields["n_bright"]["dim_0"] == 1 and fields["left_out"]["bright_1"] == "rejected in review"
    )
