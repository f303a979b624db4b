"""Processes killed, and stores lost, under the pipeline of a tiny assay."""

import json
import os
import signal
import socket
from collections import Counter

import mlflow
import psutil
import pytest

from tests.running import finish
from tests.sixth.lab import Lab, alive, serving, steps_in, wait_for

IN_THE_LAST_TRIAL, IN_TRAINING = "4 steps at 0.3", "20 steps at 0.3"


@pytest.fixture
def lab(tmp_path):
    return Lab.made_in(tmp_path)


def runs(lab, uri=None):
    client = mlflow.MlflowClient(uri or f"sqlite:///{lab.folder / 'mlflow.db'}")
    return client.search_runs([client.get_experiment_by_name("spots").experiment_id])


def stop(dvc, how):
    """And wait until all that it started has gone."""
    family = psutil.Process(dvc.pid).children(recursive=True)
    if how == "the stage":
        family[0].kill()
    elif how == "dvc alone":
        dvc.kill()
    else:
        os.killpg(dvc.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    wait_for(lambda: not any(map(alive, family)), seconds=60)
    assert dvc.wait() != 0


def test_a_pipeline_that_is_stopped_in_every_stage_still_ends_whole(lab, tmp_path):
    lab.set("train", log=str(log := tmp_path / "steps"))
    stop(lab.paused_in("database"), "everything")
    assert not (lab.folder / "mlflow.db").exists()
    for place, how, output in [
        ("simulate", "Ctrl-C", "simulation"),
        ("validate", "dvc alone", "manifest"),
        ("prepare", "everything", "line/patches"),
        (IN_THE_LAST_TRIAL, "the stage", "line/tuned.json"),
        (IN_THE_LAST_TRIAL, "Ctrl-C", "line/tuned.json"),
        (IN_TRAINING, "Ctrl-C", "line/model"),
        (IN_TRAINING, "dvc alone", "line/model"),
        (IN_TRAINING, "everything", "line/model"),
        ("evaluate", "the stage", "line/evaluation"),
        ("register", "everything", "line/registered.json"),
        ("count", "everything", "line/results/fields.csv"),
    ]:
        stop(lab.paused_in(place), how)
        assert not lab.artifact(output).exists(), (place, how)
        assert "RUNNING" not in {one.info.status for one in runs(lab)}, (place, how)
    lab.run("dvc repro")

    # Only the trial that was cut short ran again, and no step of the training.
    steps = Counter(f"{length} at {rate}" for _, length, rate in steps_in(log))
    assert steps == {"4 at 0.01": 4, "4 at 0.1": 4, "4 at 0.3": 2 + 2 + 4, "20 at 0.3": 20}
    ended = Counter((one.info.run_name.split()[0], one.info.status) for one in runs(lab))
    assert (ended["trial", "FINISHED"], ended["trial", "KILLED"]) == (3, 2)
    assert len(json.loads(lab.artifact("line/search/trials.json").read_text())) == 3
    assert (
        "spots" in lab.run("mitoflow models") and lab.artifact("line/results/fields.csv").exists()
    )


def test_training_outlives_its_worker_and_its_store(lab, tmp_path):
    lab.set("tune", search="none")
    lab.set("train", log=str(log := tmp_path / "steps"), learning_rate=0.3)
    options = f"--backend-store-uri sqlite:///{tmp_path}/served.db --workers 1".split()
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving(tmp_path, "mlflow", "server", *options, **variables) as uri:
        dvc = lab.paused_in(IN_TRAINING, MLFLOW_TRACKING_URI=uri)
    worker = psutil.Process(int(steps_in(log)[0][0]))
    worker.kill()
    wait_for(lambda: not alive(worker))
    lab.resume()
    printed = finish(dvc, 255)
    assert f"error: MLflow at {uri} does not answer" in printed and "Training goes on" in printed
    assert sorted(Counter(process for process, *_ in steps_in(log)).values()) == [5, 15]

    # With another store, and then with that one deleted.
    assert "spots version 1 is the candidate" in lab.run("dvc repro")
    (lab.folder / "mlflow.db").unlink()
    for command in ("models", "predict spots artifacts/spots/simulation/batch --out out"):
        assert "mlflow.db is gone" in lab.run(f"mitoflow {command}", 2)
    assert "spots version 1 is the candidate" in lab.run("dvc repro")
    assert len(steps_in(log)) == 20
    (fit,) = runs(lab)
    assert fit.data.metrics["test.simulated.accuracy"] == 1 and "loss" in fit.data.metrics


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_store_that_stays_silent_is_given_up_without_showing_the_password(lab, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        place = f"127.0.0.1:{silent.getsockname()[1]}"
        uri = f"{scheme}://someone:hidden@{place}/db"
        printed = lab.run("mitoflow models", 2, MLFLOW_TRACKING_URI=uri)
    assert f"MLflow at {scheme}://{place}/db does not answer" in printed and "hidden" not in printed
