"""A copy of mitoflow that has a sixth assay, and workspaces that run it."""

import os
import shutil
import signal
import socket
import threading
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.running import ROOT, edit_params, run, start


@dataclass
class Lab:
    folder: Path
    variables: dict

    @classmethod
    def made_in(cls, parent, **variables):
        """All that the assay adds is its folder and its section."""
        site, here = parent / "site", Path(__file__).parent
        shutil.copytree(ROOT / "mitoflow", site / "mitoflow")
        shutil.copytree(here / "spots", site / "mitoflow/assays/spots")
        shutil.copy(ROOT / "dvc.yaml", site)
        sections = (ROOT / "params.yaml").read_bytes() + (here / "section.yaml").read_bytes()
        (site / "params.yaml").write_bytes(sections)
        lab = cls(parent / "lab", {"PYTHONPATH": str(site)} | variables)
        run("mitoflow", "init", lab.folder, "--assay", "spots", **lab.variables)
        return lab

    def run(self, command, status=0, **more):
        return run(*command.split(), cwd=self.folder, status=status, **self.variables | more)

    def start(self, command, **more):
        return start(*command.split(), cwd=self.folder, **self.variables | more)

    def paused_in(self, stage, command="dvc repro", **more):
        """The command's process, once the assay's code has come to that place."""
        self.signal.unlink(missing_ok=True)
        process = self.start(command, SPOTS_PAUSE=stage, SPOTS_PAUSED=str(self.signal), **more)
        wait_for(self.signal.exists, process)
        return process

    @property
    def signal(self):
        """This file appears when the code has paused."""
        return self.folder.parent / "paused"

    def resume(self):
        """Nothing pauses from now on."""
        self.signal.with_name("resumed").touch()

    def set(self, part, **values):
        edit_params(self.folder, lambda params: params["spots"]["line"][part].update(values))

    def artifact(self, name):
        return self.folder / "artifacts/spots" / name


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, process=None, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert not process or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.05)


def print_all(server):
    """Once its pipe is full, a server that logs each request would stop answering."""
    for line in server.stdout:
        print(line, end="")


@contextmanager
def serving(folder, *command, **variables):
    """The address of an MLflow server, once it answers. Afterwards it is killed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = start(*command, "--port", port, cwd=folder, **variables)
    threading.Thread(target=print_all, args=[server], daemon=True).start()

    def answers():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    try:
        wait_for(answers, server)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def steps_in(log):
    """(process, steps of its run, learning rate) for each step that was taken."""
    return [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []
