"""What a release stored, made by that release's own code from this clone's history."""

import io
import shutil
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.running import ROOT, run


def stored_by(commit, script, tmp_path_factory):
    wanted = ["mitoflow", "tests", "dvc.yaml", "params.yaml"]
    command = ["git", "archive", "--format=zip", commit, *wanted]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {commit} in this clone")
    code, folder = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("stored")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(code)
    run("python", shutil.copy(Path(__file__).with_name(script), code / "script.py"), cwd=folder)
    return folder


def copied(stored, name):
    return shutil.copytree(stored / name, Path(name))


def assert_same_tables(stored, revised, *names):
    """Later releases may have added columns."""
    for name in names:
        before, after = (pd.read_csv(folder / f"{name}.csv") for folder in (stored, revised))
        pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-5, obj=name)
