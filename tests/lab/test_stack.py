"""The pipeline on the servers of `infra/loopback.py`. Its Ray nodes see none of these files."""

import json
import os
import tempfile
import urllib.error
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

import boto3
import mlflow
import psutil
import pytest
import tifffile

from mitoflow.assays.divisions.settings import SimulationSettings
from mitoflow.assays.divisions.simulation import simulate
from tests.drawing import draw_field, save
from tests.running import ROOT, finish, git, run
from tests.sixth.lab import Lab, steps_in, wait_for
from tests.workspaces import drawn_lab, same_results, stages_run


@pytest.fixture(scope="module", autouse=True)
def servers(loopback):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in loopback.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    lab = drawn_lab(tmp_path_factory.mktemp("first"), ["segment"])
    run("dvc", "remote", "add", "-d", "lab", "s3://dvc", cwd=lab)
    run("dvc", "repro", cwd=lab)
    run("mitoflow", "promote", "micronuclei", "--force", "--reason", "a trial", cwd=lab)
    run("dvc", "repro", cwd=lab)
    run("dvc", "push", cwd=lab)
    git(lab, "add", "-A")
    git(lab, "commit", "-m", "Train")
    return lab


def test_the_workers_see_neither_the_workspace_nor_the_code(first):
    script = (
        "import os, sys, ray; ray.init(log_to_driver=False);"
        "print(ray.get(ray.remote(lambda p: list(map(os.path.exists, p))).remote(sys.argv[1:])))"
    )
    places = first / "params.yaml", ROOT / "mitoflow/__init__.py", ROOT / "README.md"
    printed = run("python", "-c", script, *places, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    assert "[False, False, True]" in printed


def test_a_second_clone_retrains_nothing_and_counts_with_production(first, tmp_path):
    git(tmp_path, "clone", str(first), "second")
    second = tmp_path / "second"
    run("dvc", "pull", cwd=second)
    assert stages_run(second) == set()
    printed = run("mitoflow", "count", "data/batches", "--out", "out", cwd=second)
    assert "micronuclei version 1 (production)" in printed
    model = json.loads((second / "out/run.json").read_text())["model"]
    assert mlflow.MlflowClient().get_run(model["run"]).info.run_name == "segment train"
    assert not (first / "mlflow.db").exists() and not (second / "mlflow.db").exists()
    stored = boto3.client("s3").list_objects_v2(Bucket="mlflow")["Contents"]
    assert any(one["Key"].endswith("graph.onnx") for one in stored)


def test_the_servers_want_their_passwords_and_listen_on_loopback(first):
    for address in (f"{os.environ['AWS_ENDPOINT_URL']}/dvc/", os.environ["MLFLOW_TRACKING_URI"]):
        with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
            urllib.request.urlopen(address)
    printed = run("mitoflow", "models", cwd=first, status=2, MLFLOW_TRACKING_PASSWORD="wrong")
    assert "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD" in printed
    count = "count", "data/batches", "--out", "refused", "--ray-address", os.environ["RAY_ADDRESS"]
    assert "RAY_AUTH_TOKEN" in run("mitoflow", *count, cwd=first, status=2, RAY_AUTH_TOKEN="wrong")

    pids = {one.pid for one in servers_of_the_stack()}
    hosts = {c.laddr.ip for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"}
    assert hosts and all(host in ("127.0.0.1", "::ffff:127.0.0.1", "::1") for host in hosts), hosts


def servers_of_the_stack():
    script = next(one for one in psutil.Process().parents() if "infra.loopback" in one.cmdline())
    return script.children(recursive=True)


def on_both(folder, *command):
    run("mitoflow", *command, "--out", folder / "here", status=1)
    address = os.environ["RAY_ADDRESS"]
    run("mitoflow", *command, "--out", folder / "there", "--ray-address", address, status=1)
    same_results(folder / "here", folder / "there")


def test_counting_on_the_cluster_gives_the_same_files(tmp_path):
    for seed in range(6):
        save(tmp_path / f"images/{'ab'[seed % 2]}/{seed}.tif", draw_field(seed).image)
        save(tmp_path / f"masks/{seed}.tif", draw_field(seed).nuclei)
    tifffile.imwrite(tmp_path / "masks/5.tif", draw_field().nuclei[1:])  # it fails on a worker
    truncated = save(tmp_path / "images/a/truncated.png", draw_field(6).image)
    truncated.write_bytes(truncated.read_bytes()[:3000])  # and this one in its decoder
    save(tmp_path / "masks/truncated.tif", draw_field(6).nuclei)
    on_both(tmp_path, "count", "images", "--masks", "masks", "--control", "a")


def test_predicting_on_the_cluster_gives_the_same_files(tmp_path):
    simulate(SimulationSettings(), tmp_path / "labelled", tmp_path / "movies")
    (tmp_path / "movies/broken.tif").write_text("no image")
    on_both(tmp_path, "predict", "divisions", "movies", "--diameter", "20")


@pytest.fixture
def log():
    """Outside what is hidden from the nodes."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "steps")


def test_training_resumes_on_another_node(tmp_path, log):
    """Last, since it leaves the cluster one node short."""
    lab = Lab.made_in(tmp_path)
    lab.set("tune", workers=2, space={"learning_rate": [0.1, 0.3]})
    lab.set("train", log=str(log), hang_after=7)
    dvc = lab.start("dvc repro")
    wait_for(lambda: sum(length == "20" for _, length, _ in steps_in(log)) == 7, dvc, 400)
    worker = psutil.Process(int(steps_in(log)[-1][0]))
    assert worker.parent().name() == "raylet" and worker in servers_of_the_stack()
    worker.parent().kill()
    with suppress(psutil.NoSuchProcess):  # it may have ended with its node
        worker.kill()
    finish(dvc)
    steps = steps_in(log)
    assert len({process for process, *one in steps if one == ["4", "0.1"]}) == 2
    before, after = Counter(process for process, length, _ in steps if length == "20").values()
    assert (before, after) == (7, 15)  # from the checkpoint of step 5
    assert json.loads(lab.artifact("line/metrics.json").read_text())["simulated"]["accuracy"] == 1
