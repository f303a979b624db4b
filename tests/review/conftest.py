import re
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import mitoflow
from tests.drawing import draw_field, save
from tests.running import finish, start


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


class Served:
    """`mitoflow review`, as from a terminal."""

    def __init__(self, folder):
        self.process = start("mitoflow", "review", folder, "--no-browser")
        self.link = self.next_link()
        self.address = self.link.partition("/?")[0]

    def next_link(self):
        printed = ""
        while not (link := re.search(r"http://\S+", printed)):
            printed += (line := self.process.stdout.readline())
            assert line, printed
        return link[0]

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return finish(self.process)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve():
    started = []
    yield lambda folder: started.append(Served(folder)) or started[-1]
    for server in started:
        if server.process.poll() is None:
            server.kill()
