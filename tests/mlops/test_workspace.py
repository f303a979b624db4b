from pathlib import Path

import pytest
import yaml

from mitoflow.assays.contract import assay_names
from mitoflow.errors import MitoflowError
from mitoflow.mlops.fingerprints import PACKAGE, imported_files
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
