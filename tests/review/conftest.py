import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import mitoflow
from tests.drawing import draw_field, save
from tests.reviewing import Served


@pytest.fixture(scope="session")
def counted(tmp_path_factory):
    """Two conditions in two replicates, a field of 16 nuclei in each well, and their truth."""
    folder, rows, drawn = tmp_path_factory.mktemp("counted"), [], {}
    for seed in range(4):
        drawn[f"f{seed}"] = draw_field(seed)
        image = save(folder / f"f{seed}.tif", drawn[f"f{seed}"].image)
        condition, well = (("DMSO", "A01"), ("drug", "A02"))[seed % 2]
        rows.append({"image": image, "condition": condition, "well": well, "replicate": seed // 2})
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
    mitoflow.count(folder / "samples.csv", folder / "out", control="DMSO", diameter=30)
    return folder, drawn


@pytest.fixture
def out(counted):
    return shutil.copytree(counted[0] / "out", Path("out"))


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda folder: servers.enter_context(Served(folder))
