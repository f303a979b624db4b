from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from mitoflow.assays.contract import ASSAYS, Method, assay_names, declared
from mitoflow.assays.lazy import LazyModule
from mitoflow.errors import MitoflowError
from mitoflow.mlops.fingerprints import PACKAGE, imported_files
from mitoflow.mlops.references import scoring_in_force
from mitoflow.mlops.workspace import Workspace

ROOT = Path(__file__).parents[2]


def test_the_committed_parameters_are_valid():
    assert {method.assay for method in Workspace(ROOT).methods} == set(assay_names())
    for assay in assay_names():
        assert Workspace(ROOT / "pipelines" / assay).methods[0].registry_name == assay


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("micronuclei.segment.train.stepz", 5, "micronuclei.segment.train.stepz is not a known"),
        ("micronuclei.clsa.train.steps", 0, "micronuclei.clsa.train.steps: .*not 0"),
        ("micronuclei.clsa.tune.space.k", [2], "tune.space.k: .*not 2"),
        ("micronuclei.clsa.tune.space.q", [2], "tune.space.q is not a known"),
        ("micronuclei.clsa.train.mu", 4, "mu is set in train and searched"),
        ("compute.workers", "many", "compute.workers"),
        ("mitosys", {}, "mitosys is not a known section"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(tmp_path, name, value, message):
    section = params = yaml.safe_load((ROOT / "params.yaml").read_text())
    *parents, last = name.split(".")
    for key in parents:
        section = section[key]
    section[last] = value
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    with pytest.raises(MitoflowError, match=message):
        Workspace(tmp_path).params("micronuclei")


@pytest.mark.parametrize("inner", ["pipelines/study", ".dvc/tmp/exps/standalone/tmp1"])
def test_studies_and_experiments_use_the_main_store(tmp_path, inner):
    (tmp_path / ".dvc").mkdir()
    (tmp_path / inner / (".dvc" if ".dvc" in inner else "raw")).mkdir(parents=True)
    assert Workspace(tmp_path / inner).tracking_uri == Workspace(tmp_path).tracking_uri


def test_a_stage_depends_on_what_it_imports_and_no_more():
    def files(module):
        found = imported_files([f"mitoflow.assays.micronuclei.{module}"])
        return {path.relative_to(PACKAGE).as_posix() for path in found}

    assert {"nuclei/network.py", "nuclei/augment.py"} <= files("segment.train")
    assert "imaging/formats/zeiss.py" in files("dataset")
    assert "nuclei/network.py" not in files("clsa.train") | files("segment.prepare")
    assert not any("clsa" in name or "reports" in name for name in files("segment.train"))


@pytest.mark.parametrize("assay", ["micronuclei", "cell_cycle"])
def test_a_retired_parameter_is_read_where_it_was_stored_and_refused_where_it_is_typed(
    assay, tmp_path, capsys
):
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    params["micronuclei"]["scoring"]["farthest_micronucleus"] = 0.5
    params[assay]["scoring"]["condensed_brightness"] = 1.7
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    (tmp_path / "dvc.yaml").write_text("mitoflow")
    assert scoring_in_force("micronuclei", {}).farthest_micronucleus == 0.5
    assert f"condensed_brightness of {assay} no longer has an effect" in capsys.readouterr().err
    criteria = declared(assay).params.criteria()
    assert criteria(condensed_brightness=1.7) == criteria()
    with pytest.raises(MitoflowError, match="condensed_brightness is no longer a parameter"):
        scoring_in_force(assay, {"condensed_brightness": 2})
    with pytest.raises(MitoflowError, match="not a known"):
        scoring_in_force(assay, {"condensed_brightnes": 2})


@pytest.mark.parametrize("method", Method.every(), ids=lambda method: method.registry_name)
def test_a_declaration_agrees_with_its_parameters_and_names_modules_that_exist(method):
    assay = declared(method.assay)
    assert method.name in assay.params.model_fields
    parts = [*vars(assay).values(), *vars(method.stages).values()]
    assert all(find_spec(part.module_name) for part in parts if isinstance(part, LazyModule))
    assert bool(method.stages.network) != bool(method.stages.estimator)
    assert all((ASSAYS / model / "weights").is_dir() for model in assay.shipped_models)
