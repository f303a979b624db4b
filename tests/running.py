"""The installed commands, run as a user would run them."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

SCRIPTS = Path(sys.executable).parent


def environment(**more):
    return os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"} | more


def run(program, *arguments, cwd=None, status=0, **more):
    """Everything that the command printed."""
    command = [str(SCRIPTS / program), *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, env=environment(**more), capture_output=True, text=True
    )
    printed = result.stdout + result.stderr
    assert result.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed


def keep_assays(lab, *assays):
    params = yaml.safe_load((lab / "params.yaml").read_text())
    pipeline = params["pipeline"]
    pipeline["assays"] = list(assays)
    pipeline["methods"] = {k: v for k, v in pipeline["methods"].items() if v["assay"] in assays}
    (lab / "params.yaml").write_text(yaml.safe_dump(params))
