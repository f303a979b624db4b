"""What Ray starts in place of a worker. It has `fork_server.py` make one, and lives as long."""

import json
import os
import socket
import sys

SOCKET = "MITOFLOW_FORK_SERVER"
RAY_LAUNCHER = "ray._private.workers.setup_worker"


def _launch(arguments: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as worker:
        if worker.connect_ex(os.environ[SOCKET]):  # the server was killed, perhaps for memory
            os.execv(sys.executable, [sys.executable, "-P", "-m", RAY_LAUNCHER, *arguments])
        socket.send_fds(worker, [b"\0"], [0, 1, 2])
        worker.sendall(f"{json.dumps([arguments, dict(os.environ)])}\n".encode())
        worker.recv(1)


if __name__ == "__main__":
    _launch(sys.argv[1:])
