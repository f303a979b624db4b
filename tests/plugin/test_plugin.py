import shutil
import sys
from pathlib import Path

import pytest

from tests.running import ROOT, run


def test_the_plugin_in_napari(tmp_path):
    """In its own process, which Qt ends with the screen. Qt's offscreen mode has no OpenGL."""
    xvfb = shutil.which("xvfb-run") or pytest.skip("needs xvfb-run on the PATH")
    journey = [sys.executable, "-m", "pytest", Path(__file__).with_name("journey.py")]
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(tmp_path))
    assert "passed" in run(xvfb, "--auto-servernum", *journey, cwd=ROOT, **homes)
