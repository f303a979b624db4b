"""Versions made from the shipped weights, in a real registry, scored on drawn fields."""

import json
import re
import shutil

import mlflow
import pytest

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import open_model, seal
from mitoflow.mlops.promotion import promote
from mitoflow.mlops.references import find_model
from mitoflow.mlops.registry import Registry
from mitoflow.mlops.stages.evaluate import evaluate
from mitoflow.mlops.stages.register import register
from mitoflow.mlops.stages.validate import validate
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, write_json
from tests.running import finish, run, start
from tests.workspaces import drawn_lab

METHOD = Method.named("micronuclei")
GOOD, ALSO_GOOD, WORSE, LEAKY = "1234"


def add_version(workspace, **changes):
    folder = fresh_folder(workspace.artifact(METHOD, "model"))
    shutil.copytree(METHOD.shipped, folder, dirs_exist_ok=True)
    described = json.loads((folder / "model.json").read_text())
    (folder / "model.json").unlink()
    seal(folder, described | changes)
    tags = {"mlflow.source.git.commit": "c0ffee", "dvc.data.md5": "feed.dir"}
    record = {"model_hash": open_model(folder).hash, "params": {}, "tags": tags, "history": []}
    write_json(workspace.artifact(METHOD, "training.json"), record)
    evaluate(workspace, METHOD)
    register(workspace, METHOD)
    mlflow.set_tracking_uri(None)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    workspace = Workspace(drawn_lab(tmp_path_factory.mktemp("lab"), ["segment"]))
    validate(workspace, "micronuclei")
    seen = workspace.manifest("micronuclei", "test")["content_hash"][0][:16]
    add_version(workspace, note="first")
    add_version(workspace, note="second")
    add_version(workspace, thresholds={"peak": 0.9999999})
    add_version(workspace, data={"datasets": ["drawn"], "items": [seen]})
    shutil.copy(workspace.database, workspace.root / "fresh.db")
    return workspace


@pytest.fixture
def workspace(lab, monkeypatch):
    shutil.copy(lab.root / "fresh.db", lab.database)
    shutil.rmtree(lab.state / "models", ignore_errors=True)
    monkeypatch.chdir(lab.root)
    return lab


def promoted(workspace, version, reason=None):
    return promote(workspace, METHOD, version, reason, lambda verdict: None)


def production(workspace):
    return Registry(workspace).aliases(METHOD).get("production")


def test_the_shipped_weights_are_the_first_to_beat(workspace):
    printed = run("mitoflow", "promote", "micronuclei", WORSE, status=2)
    assert "worse than the shipped weights" in printed
    assert re.search(r"micronuclei +0\.000 +1\.000", printed) and "Difference: -0.667" in printed
    assert production(workspace) is None
    assert "version 1 is in production" in promoted(workspace, GOOD)
    with pytest.raises(MitoflowError, match=r"worse than micronuclei version 1 \(production\)"):
        promoted(workspace, WORSE)


def test_a_model_that_saw_a_test_item_is_refused_under_any_name(workspace):
    test = workspace.data("micronuclei") / "drawn/test"
    for path in list(test.rglob("f4*")):
        path.rename(path.with_name(path.name.replace("f4", "renamed")))
    with pytest.raises(MitoflowError, match=r"trained on 1 of the test items, such as .*renamed"):
        promoted(workspace, LEAKY)


def test_a_logged_model_names_its_version_even_if_an_earlier_release_registered_it(workspace):
    registry = Registry(workspace)
    store, version = registry.store, registry.version(METHOD, ALSO_GOOD)
    described = store.get_model_version(version.name, ALSO_GOOD).description
    assert described == "1.000 drawn.nuclei.f1, 1.000 drawn.micronuclei.f1"
    store.delete_logged_model_tag(version.logged_model, "mlflow.modelVersions")
    promoted(workspace, GOOD)
    linked = store.get_logged_model(version.logged_model).tags["mlflow.modelVersions"]
    assert json.loads(linked) == [{"name": "micronuclei", "version": ALSO_GOOD}]


def test_a_reason_overrules_and_is_recorded(workspace):
    promoted(workspace, WORSE, "<b>we know</b>")
    registry = Registry(workspace)
    tags = registry.version(METHOD, "production").tags
    assert tags["promotion.reason"] == "<b>we know</b>" and "worse" in tags["promotion.overruled"]
    assert registry.store.get_run(tags["promotion.run"]).data.metrics["incumbent"] == 1


def test_an_alias_set_by_hand_counts_at_once_and_can_be_rolled_back(workspace):
    promoted(workspace, GOOD)
    for _ in range(2):  # the second answer is a remembered one
        assert "version 1" in find_model("micronuclei", None, None).origin
    registry = Registry(workspace)
    registry.store.set_registered_model_alias("micronuclei", "production", WORSE)
    assert "version 3" in find_model("micronuclei", None, None).origin
    promoted(workspace, ALSO_GOOD)
    assert [registry.rollback(METHOD) for _ in range(3)] == [WORSE, GOOD, None]
    with pytest.raises(MitoflowError, match="no earlier version"):
        registry.rollback(METHOD)


def test_a_first_promotion_is_rolled_back_to_the_shipped_weights(workspace):
    promoted(workspace, WORSE, "a mistake")
    assert "version 3" in find_model("micronuclei", None, None).origin
    assert "shipped weights" in run("mitoflow", "rollback", "micronuclei")
    assert find_model("micronuclei", None, None).folder == METHOD.shipped
    promoted(workspace, GOOD)
    assert Registry(workspace).rollback(METHOD) is None  # never back to the mistake


def test_two_promotions_at_once_end_in_one_order(workspace):
    both = [start("mitoflow", "promote", "micronuclei", one) for one in (GOOD, ALSO_GOOD)]
    winners = {
        one for one, process in zip((GOOD, ALSO_GOOD), both, strict=True) if not process.wait()
    }
    for process in (process for process in both if process.returncode):
        assert "changed meanwhile" in finish(process, 2)
    registry, last = Registry(workspace), production(workspace)
    assert last in winners and registry.registered("micronuclei.lock") is None
    assert registry._history(METHOD) == list(winners - {last})
    with pytest.raises(MitoflowError, match="changed meanwhile"):
        registry.promote(METHOD, WORSE, instead_of=None)


def test_results_lead_back_to_the_version_and_its_origin(workspace, tmp_path):
    promoted(workspace, GOOD)
    version = Registry(workspace).version(METHOD, GOOD)
    folder = version.model(workspace).folder
    for name, options in (("a", []), ("b", ["--model", folder])):
        run("mitoflow", "count", "data/batches", "--out", tmp_path / name, *options)
        printed = run("mitoflow", "trace", tmp_path / name)
        facts = dict(re.split(r"  +", line) for line in printed.splitlines())
        expected = {"version": "1", "run": version.run, "commit": "c0ffee", "data": "feed.dir"}
        assert facts.items() >= expected.items()


def test_a_damaged_model_is_refused_by_name_and_not_kept(workspace):
    graph = find_model("micronuclei", None, GOOD).folder / "graph.onnx"
    whole = graph.read_bytes()
    graph.write_bytes(whole[:1000])
    with pytest.raises(MitoflowError, match=r"graph\.onnx is missing or damaged; delete"):
        find_model("micronuclei", None, GOOD)

    stored = list(workspace.state.glob("mlflow/**/graph.onnx"))
    for path in stored:
        path.write_bytes(whole[:1000])
    try:
        with pytest.raises(MitoflowError, match=r"models:/micronuclei/2/data/model/graph\.onnx"):
            find_model("micronuclei", None, ALSO_GOOD)
    finally:
        for path in stored:
            path.write_bytes(whole)
    assert find_model("micronuclei", None, ALSO_GOOD).description["note"] == "second"
