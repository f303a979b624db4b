"""From a review to a verdict: the import, the fine-tuning, and what `promote` makes of it."""

import shutil
from collections import Counter
from pathlib import Path

import mlflow
import pytest
import yaml

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import open_model, seal
from mitoflow.mlops.label_import import import_data
from mitoflow.mlops.promotion import promote
from mitoflow.mlops.stages.evaluate import evaluate
from mitoflow.mlops.stages.prepare import prepare
from mitoflow.mlops.stages.register import register
from mitoflow.mlops.stages.validate import validate
from mitoflow.mlops.verdict import Scores, objections
from mitoflow.mlops.workspace import Workspace
from mitoflow.review.results import Results
from mitoflow.storage import fresh_folder, read_json, write_json
from mitoflow.training.comparison import difference
from mitoflow.training.loop import fit
from tests.drawing import draw_field, save, save_labelled
from tests.running import ROOT, edit_params

PHENOTYPE = Method.named("micronuclei", "phenotype")


def scores(new_misses, old_misses, groups=10, false_alarms=(0, 0)):
    """Each group has 100 objects."""
    new, old = (
        {
            str(group): Counter({("a", "a"): 100 - missed, ("a", ""): missed, ("", "b"): false})
            for group in range(groups)
        }
        for missed, false in zip((new_misses, old_misses), false_alarms, strict=True)
    )
    return Scores(difference(new, old), ["data"], groups)


@pytest.mark.parametrize(
    ("lab", "rest", "objection"),
    [
        (scores(5, 10), scores(6, 5), None),
        (scores(5, 10), scores(9, 5), "clearly worse"),
        (scores(5, 5), scores(6, 5), "shows no gain"),
        (None, scores(6, 5), "shows no gain"),
        (None, scores(5, 5), None),
        (scores(6, 5), scores(0, 9), "on your own data"),
        (scores(5, 5, false_alarms=(1, 9)), scores(6, 5), None),
        (scores(4, 5, false_alarms=(9, 1)), None, "on your own data"),
    ],
)
def test_only_a_gain_on_the_labs_data_pays_for_a_small_loss_elsewhere(lab, rest, objection):
    found = objections(lab, rest, "the old")
    assert [objection in line for line in found] == ([True] if objection else [])


def imported(root):
    notes = import_data(Workspace(root), "micronuclei", root / "reviewed", None, ImportOptions())
    return " ".join(notes), yaml.safe_load((root / "params.yaml").read_text())["micronuclei"]


def fine_tune(workspace):
    """The stages of the pipeline, without Ray."""
    validate(workspace, "micronuclei")
    prepare(workspace, PHENOTYPE)
    patches, folder = (workspace.artifact(PHENOTYPE, name) for name in ("patches", "model"))
    settings = workspace.method_params(PHENOTYPE).train
    task = PHENOTYPE.task(patches, settings, PHENOTYPE.shipped_model())
    *_, last = fit(task, settings)
    described = task.export(last.network.eval(), fresh_folder(folder))
    described |= {"settings": settings.model_dump(), "data": read_json(patches / "data.json")}
    seal(folder, {"assay": "micronuclei", "method": "phenotype"} | described)
    record = {"model_hash": open_model(folder).hash, "params": {}, "tags": {}, "history": []}
    write_json(workspace.artifact(PHENOTYPE, "training.json"), record)
    evaluate(workspace, PHENOTYPE, track=False)
    register(workspace, PHENOTYPE)
    mlflow.set_tracking_uri(None)


def test_a_few_calls_are_learnt_cross_validated_and_promoted(tmp_path):
    """In this lab a nucleus with a hole is dying, which the shipped model has never been told."""
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    for seed, split in enumerate(["train", "validation", "test"]):
        save_labelled(tmp_path / "data/micronuclei/drawn" / split, f"f{seed}", draw_field(seed))
    edit_params(tmp_path, lambda params: params["micronuclei"].update(data={"datasets": ["drawn"]}))
    for seed in (5, 6):
        field = draw_field(seed, micronucleated=0)
        for number in range(1, 9):
            y, x = (int(axis.mean()) for axis in (field.nuclei == number).nonzero())
            field.image[y - 4 : y + 4, x - 4 : x + 4] //= 2
        save(tmp_path / f"images/DMSO/{seed}.tif", field.image)
    save(tmp_path / "images/drug/7.tif", draw_field(7).image)
    nuclei = mitoflow.count("images", "reviewed", control="DMSO", workers=1).nuclei
    holed = nuclei.query("y < 126 and condition == 'DMSO'")[["field", "nucleus"]].to_dict("records")
    Results(Path("reviewed")).decide([row | {"decision": "apoptotic"} for row in holed[1:]])
    assert "15 apoptotic" in imported(tmp_path)[0]

    Results(Path("reviewed")).decide([holed[0] | {"decision": "apoptotic"}])
    notes, section = imported(tmp_path)
    assert "16 apoptotic" in notes and "replaces" in notes
    for method in ("segment", "phenotype"):
        assert section[method]["train"]["start_from"] == "shipped"
        assert section[method]["tune"]["search"] == "none"
    brief = {"steps": 40, "batch": 16, "int8": False}
    edit_params(tmp_path, lambda params: params["micronuclei"]["phenotype"]["train"].update(brief))
    fine_tune(workspace := Workspace(tmp_path))

    verdicts = []
    assert "in production" in promote(workspace, PHENOTYPE, "candidate", None, verdicts.append)
    (verdict,) = verdicts
    now, before = verdict.lab.difference.errors
    assert verdict.lab.cross_validated_items and before == 16 and now <= 4
    (moved,) = (shift for shift in verdict.baseline.shifts if shift.measure.name == "apoptotic")
    assert verdict.baseline.control == "DMSO" and moved.old == 0 and 0.35 < moved.new < 0.6

    start = imported(tmp_path)[1]["phenotype"]["train"]["start_from"]
    assert open_model(tmp_path / start).hash == verdict.candidate.hash
    save(tmp_path / "data/micronuclei/reviewed/train/mitotic/by hand.tif", field.image[:60, :60])
    with pytest.raises(MitoflowError, match="exists already"):
        imported(tmp_path)
