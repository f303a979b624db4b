"""Workers of the embedded Ray, forked from one process that has imported their libraries.

That process imports while the command opens MLflow and starts Ray. Left to itself, Ray would
start a controller and then each worker afresh, one waiting for the imports of the other.
`worker_launcher.py` is the other end.
"""

import json
import os
import runpy
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from mitoflow import startup
from mitoflow.mlops.worker_launcher import SOCKET


@contextmanager
def fork_server(modules: Sequence[str]) -> Iterator[None]:
    """Meanwhile, the variable `SOCKET` names where it listens: in a folder of this user alone."""
    # Ray sets the number of threads only for each task, and by then the libraries have read it.
    variables = {"OMP_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "socket"))
        with socket.create_server(path, family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules],
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                process_group=0,  # Ctrl-C is for the command to handle
            )
        with server:
            os.environ[SOCKET] = path
            try:
                yield
            finally:
                os.environ.pop(SOCKET, None)
                server.kill()


def _end_with(descriptor: int) -> None:
    """End this process when the one at the other end does."""

    def wait() -> None:
        with suppress(OSError):
            os.read(descriptor, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _serve(listener: socket.socket, modules: Sequence[str]) -> socket.socket:
    """Returns only in a forked process, with the connection to its launcher."""
    _end_with(command := os.dup(sys.stdin.fileno()))
    startup.own_process = True
    with startup.importing(), suppress(Exception):  # the worker meets it again, and reports it
        for module in modules:
            import_module(module)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no worker lingers as a zombie
    with listener:
        while True:
            launcher, _ = listener.accept()
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _end_with(command)
                return launcher
            launcher.close()


def _become_worker(launcher: socket.socket) -> None:
    """Take on the output, variables and arguments that Ray gave the launcher."""
    from mitoflow.mlops.ray_node import enter_runtime_environment

    os.setpgid(0, 0)  # Ray ends a worker's whole group
    _, streams, _, _ = socket.recv_fds(launcher, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    with launcher.makefile() as lines:
        arguments, variables = json.loads(lines.readline())
    _end_with(launcher.detach())
    os.environ.update(variables)
    # What a site starts in every Python process, such as a profiler's thread, ends with a fork.
    if sys.modules.pop("sitecustomize", None):
        site.execsitecustomize()
    sys.argv = enter_runtime_environment(arguments)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _become_worker(_serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:]))
