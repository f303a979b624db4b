"""The README as written, in a clean environment; and other ways and places to install."""

import json
import os
import re
import shutil
import subprocess
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mitoflow.assays.divisions.simulation import culture
from tests.drawing import draw_field, save
from tests.manual import code_in
from tests.running import ROOT, git, run

PROJECT = "pyproject.toml", "README.md", "LICENSE", "dvc.yaml", "params.yaml", "Makefile"


@dataclass
class User:
    """Has a clone, some images, and an environment with nothing in it."""

    home: Path

    def __post_init__(self):
        self.clone, self.environment = self.home / "clone", self.home / "environment"
        venv.create(self.environment, with_pip=True)
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "mitoflow", self.clone / "mitoflow", ignore=junk)
        for name in (*PROJECT, "constraints.txt", ".gitignore"):
            shutil.copy(ROOT / name, self.clone)
        for command in ("init", "add -A", "commit -m Start"):
            git(self.clone, *command.split())
        rows = []
        for seed, condition in enumerate(["DMSO", "drug"] * 2):
            drawn = draw_field(seed, micronucleated=0.8 if condition == "drug" else 0.2)
            save(self.clone / (name := f"images/{seed}.tif"), drawn.image)
            rows.append({"image": name, "condition": condition, "replicate": seed // 2})
        pd.DataFrame(rows).to_csv(self.clone / "samples.csv", index=False)
        for number, frame in enumerate(culture(np.random.default_rng(0), 30).frames):
            save(self.clone / f"frames/t{number:02}.png", frame)

    def types(self, text, language="sh", status=0):
        path = os.pathsep.join([str(self.environment / "bin"), os.defpath])
        ended = subprocess.run(
            ["sh", "-e", "-c", text] if language == "sh" else ["python", "-P", "-c", text],
            cwd=self.clone,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert ended.returncode == status and "Traceback" not in ended.stdout, ended.stdout[-5000:]
        return ended.stdout


def test_the_readme_as_written(tmp_path):
    user = User(tmp_path)
    first, tests, screens, training, developing = code_in("README.md", "sh")
    (python,) = code_in("README.md", "python")

    assert "the shipped weights" in user.types(first)
    assert len(pd.read_csv(user.clone / "results/fields.csv").query("scored > 0")) == 10
    files = (path for path in user.environment.rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_blocks * 512 for path in files) < 1200e6
    for assay in ("micronuclei", "divisions", "mitosis", "cell_cycle", "morphology"):
        user.types(f"import mitoflow.assays.{assay}.predict", "python")
    user.types("import flask, geff, highspy, skimage, skops.io, waitress, xlsxwriter", "python")
    assert 'pip install ".[train]"' in user.types("mitoflow init lab", status=2)
    assert re.search(r"\[train\] +not installed", user.types("mitoflow doctor"))

    user.types(screens)
    assert len(pd.read_csv(user.clone / "counts/nuclei.csv")) == 4 * 16
    assert pd.read_csv(user.clone / "screen/conditions.csv")["fold_change"].max() > 2
    assert pd.read_csv(user.clone / "divisions/frames.csv")["covered_fraction"].gt(0.2).sum() == 30
    assert "drug" in user.types(python, "python")

    assert re.search(r"micronuclei-clsa +1 +candidate", user.types(training))
    lab = user.clone / "lab"
    assert (lab / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    scores = json.loads((lab / "artifacts/micronuclei/segment/metrics.json").read_text())
    assert scores["mnfinder"]["nuclei"]["f1"] > 0.9
    assert scores["mnfinder"]["micronuclei"]["f1"] > 0.75

    # In earnest, these would run this test.
    assert "pytest" in user.types((tests + developing).replace("make ", "make --dry-run "))
    shutil.rmtree(user.environment)  # several GB


def test_from_a_git_url_and_from_a_wheel(tmp_path):
    user = User(tmp_path)
    user.types("pip wheel --no-deps --wheel-dir ../dist . && mv images ..")
    for source in (f"git+{user.clone.as_uri()}", '"$(ls dist/*.whl)[predict]"'):
        printed = user.types(
            f"cd .. && pip install {source} && mitoflow count images --out out"
            " && pip uninstall --yes mitoflow && rm -r out"
        )
        assert "4 field(s), 64 nuclei" in printed and "provide the extra" not in printed


@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"])
def test_wheels_resolve_for_windows_and_macos(platform):
    options = "--python-platform", platform, "--python-version", "3.11", "--only-binary", ":all:"
    command = "uv", "pip", "compile", ROOT / "pyproject.toml", *options
    plain = run(*command, MACOSX_DEPLOYMENT_TARGET="14.0")
    assert "\nonnxruntime==" in plain and "\ntorch==" not in plain
    # DVC's one dependency without a wheel is plain Python.
    extra = "--extra", "train", "--no-binary", "antlr4-python3-runtime"
    assert "\nray==" in run(*command, *extra, MACOSX_DEPLOYMENT_TARGET="14.0")
