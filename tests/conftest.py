import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# No test may reach a developer's own servers.
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)
os.environ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION"] = "false"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
MIRROR = Path(os.environ.get("MITOFLOW_DATA_MIRROR") or Path(__file__).parents[2] / "shared/data")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("ray" if item.path.parent.name == "mlops" else "rest")
        )


@pytest.fixture(autouse=True)
def outside_the_repository(tmp_path, monkeypatch):
    """Within it, its own production model would be used."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public():
    """The one file or folder of the public data that fits a pattern."""

    def find(pattern):
        found = sorted(MIRROR.glob(pattern))
        if not found:
            pytest.skip(f"needs {pattern} from the public data; set MITOFLOW_DATA_MIRROR")
        return found[0]

    return find
