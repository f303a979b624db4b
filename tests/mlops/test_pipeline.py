"""Real DVC, Ray and MLflow, from raw files to a promoted model, a count, and a correction."""

import json
import re

import mlflow
import pytest
import tifffile

from tests.drawing import draw_field, save, save_labelled
from tests.running import edit_params, git, run
from tests.workspaces import TINY, drawn_lab, stages_run

FORCED = "--force", "--reason", "drawn fields"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = drawn_lab(tmp_path_factory.mktemp("my lab"), ["segment", "clsa"])
    # An inherited run id must not send everything into one run.
    assert len(stages_run(lab, MLFLOW_RUN_ID="0" * 32)) == 14
    git(lab, "add", "-A")
    git(lab, "commit", "-m", "Train")
    return lab


@pytest.fixture
def client(lab):
    mlflow.set_tracking_uri(f"sqlite:///{lab / 'mlflow.db'}")
    yield mlflow.MlflowClient()
    mlflow.set_tracking_uri(None)


def aliases(client):
    return {name: int(n) for name, n in client.get_registered_model("micronuclei").aliases.items()}


def test_the_pipeline_learns_counts_and_reports(lab):
    metrics = json.loads(run("dvc", "metrics", "show", "--json", cwd=lab))[""]["data"]
    assert (
        metrics["artifacts/micronuclei/segment/metrics.json"]["data"]["drawn"]["nuclei"]["f1"] > 0.9
    )
    assert set(metrics["artifacts/micronuclei/clsa/metrics.json"]["data"]["drawn"]) == {
        "all_abnormal",
        "yolo",
        "yolo_clsa",
    }
    assert len(json.loads(run("dvc", "plots", "show", "--json", cwd=lab))["data"]) == 4
    for method in ("segment", "clsa"):
        assert (
            len(
                (lab / f"artifacts/micronuclei/{method}/results/nuclei.csv")
                .read_text()
                .splitlines()
            )
            > 10
        )
    assert stages_run(lab) == set()


def test_runs_nest_and_lead_back_to_code_and_data(lab, client):
    runs = client.search_runs([client.get_experiment_by_name("micronuclei").experiment_id])
    assert {one.info.status for one in runs} == {"FINISHED"}
    by_name = {one.info.run_name: one for one in runs}
    search, fit = by_name["segment search"], by_name["segment train"]
    trials = [one for one in runs if one.data.tags.get("mlflow.parentRunId") == search.info.run_id]
    assert {one.info.run_name for one in trials} == {f"trial {n} of segment search" for n in (1, 2)}
    (best,) = [one for one in trials if "best" in one.data.tags]
    assert search.data.tags["best_trial"] == best.info.run_name
    assert best.data.metrics["score"] == max(one.data.metrics["score"] for one in trials)
    assert by_name["clsa search"].data.params["trials"] == "2"  # of a grid
    (dataset,) = (given.dataset for given in fit.inputs.dataset_inputs)
    assert dataset.name == "drawn" and fit.data.tags["dvc.data.md5"].startswith(dataset.digest)
    assert fit.data.tags["mlflow.source.name"] == lab.name
    assert fit.data.params["learning_rate"] in {one.data.params["learning_rate"] for one in trials}
    assert fit.data.tags["mlflow.source.git.commit"] == git(
        lab, "rev-list", "--max-parents=0", "HEAD"
    )
    assert fit.data.tags["dvc.data.md5"] in git(lab, "show", "HEAD:data.dvc")
    assert len(client.get_metric_history(fit.info.run_id, "loss")) == 2
    (scored,) = client.get_metric_history(fit.info.run_id, "test.drawn.nuclei.f1")
    assert fit.info.end_time < scored.timestamp
    assert "evaluation/counts.png" in [
        one.path for one in client.list_artifacts(fit.info.run_id, "evaluation")
    ]


def test_another_clone_pulls_data_patches_and_models(lab, tmp_path):
    remote = ["remote", "add", "--local", "-d", "store", tmp_path / "remote"]
    git(tmp_path, "clone", str(lab), "clone")
    for folder, command in ((lab, "push"), (tmp_path / "clone", "pull")):
        run("dvc", *remote, cwd=folder)
        run("dvc", command, cwd=folder)
    assert stages_run(tmp_path / "clone") == {
        "register@segment",
        "register@clsa",
    }  # its store is new


def test_a_change_reruns_only_what_it_affects(lab):
    save(lab / "data/micronuclei/drawn/test/images/f4.tif", draw_field(4).image + 1)
    target = "evaluate@micronuclei-segment"
    assert stages_run(lab, target) == {"validate@micronuclei", "evaluate@segment"}

    save_labelled(lab / "data/micronuclei/drawn/test", "twin", draw_field(0))
    printed = run("dvc", "repro", cwd=lab, status=255)
    assert "test/images/twin.tif (test) = drawn/train/images/f0.tif (train)" in printed
    edit_params(
        lab,
        lambda params: params["micronuclei"]["data"].update(exclude=["drawn/test/images/twin.tif"]),
    )
    assert "micronuclei.data.exclude" in run("dvc", "params", "diff", cwd=lab)
    assert stages_run(lab, target) == {"validate@micronuclei"}


def test_promotion_correction_and_rollback(lab, client):
    assert "unchanged" in run("mitoflow", "register", "micronuclei", cwd=lab)
    assert aliases(client) == {"candidate": 1}
    run("mitoflow", "promote", "micronuclei", *FORCED, cwd=lab)
    image = draw_field(20).image
    assert len(mlflow.pyfunc.load_model("models:/micronuclei@production").predict(image)) == 16
    save(lab / "plate/a.tif", image)
    assert "version 1 (production)" in run("mitoflow", "count", "plate", "--out", "fixed", cwd=lab)

    mask = tifffile.imread(lab / "fixed/masks/a_micronuclei.tif")
    save(lab / "fixed/masks/a_micronuclei.tif", draw_field(20).micronuclei.astype(mask.dtype))
    edit_params(
        lab,
        lambda params: params["micronuclei"]["segment"].update(
            tune={"search": "none"}, train=TINY | {"steps": 4}
        ),
    )
    run("mitoflow", "data", "import", "micronuclei", "fixed", cwd=lab)
    assert "train@segment" in stages_run(
        lab, "register@micronuclei-segment", "count@micronuclei-segment"
    )
    model = json.loads((lab / "artifacts/micronuclei/segment/model/model.json").read_text())
    assert model["settings"]["start_from"].startswith("data/models/micronuclei-")
    assert model["data"]["datasets"] == ["drawn", "fixed"]
    assert model["validation"]["nuclei_f1"] > 0.9  # four steps could not learn this from scratch
    assert aliases(client) == {"candidate": 2, "production": 1}
    assert "version 1" in (lab / "artifacts/micronuclei/segment/results/run.json").read_text()

    run("mitoflow", "promote", "micronuclei", "2", *FORCED, cwd=lab)
    assert stages_run(lab, "count@micronuclei-segment") == {"count@segment"}
    run("mitoflow", "rollback", "micronuclei", cwd=lab)
    assert re.search(r"micronuclei +1 +production", run("mitoflow", "models", cwd=lab))
