"""Runs a command beside the lab's servers, as real processes on loopback. Linux only.

    python -m infra.loopback [--hide DIR]... COMMAND...

The command gets their addresses and fresh passwords in its environment. Everything is stopped and
deleted when it ends. It needs PostgreSQL's programs and SeaweedFS's `weed`.
"""

import argparse
import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

HOST = "127.0.0.1"
# Ray listens on every interface unless its address is 127.0.0.1, and a joining node replaces that
# address with the one that the network knows this machine by.
JOINING = (
    "from ray._private import ray_constants, services; from ray.scripts.scripts import main;"
    f"ray_constants.ENABLE_RAY_CLUSTER = True; services.get_node_ip_address = lambda *_: '{HOST}';"
    "main()"
)
TWO_NODES = [["--num-cpus=1"]] * 2
PATIENCE = 180  # seconds for a server to start


class Stack(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.variables = folder, dict[str, str]()
        self.ports: set[int] = set()

    def port(self) -> int:
        while True:
            with socket.create_server((HOST, 0)) as probe:
                if (port := probe.getsockname()[1]) not in self.ports:
                    self.ports.add(port)
                    return port

    def start(
        self,
        name: str,
        command: Sequence[object],
        port: int,
        user: str | None = None,
        **variables: str,
    ) -> None:
        """Returns when the server listens."""
        log = self.folder / f"{name}.log"
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | self.variables | variables,
            stdout=self.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
            start_new_session=True,
            user=user,
        )
        self.callback(_stop, process)
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, port), 1):
                print(f"{name}: {HOST}:{port}", flush=True)
                return
            time.sleep(0.2)
        sys.exit(f"{name} did not start:\n{log.read_text('utf-8', 'replace')[-3000:]}")


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(3)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _program(name: str) -> str:
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian]))
    return found or sys.exit(f"{name} is not installed; .ci/run shows how to get it")


def postgres(stack: Stack) -> str:
    port, password, home = stack.port(), secrets.token_hex(16), stack.folder / "postgres"
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    home.mkdir(0o700)
    (home / "password").write_text(password, "utf-8")
    if user:
        stack.folder.chmod(0o711)
        shutil.chown(home, user)
    options = ["-D", home / "data", "-U", "mlflow", "-A", "scram-sha-256", "--no-sync"]
    subprocess.run(
        [_program("initdb"), *options, "--pwfile", home / "password"],
        check=True,
        stdout=subprocess.DEVNULL,
        cwd=home,
        user=user,
    )
    command = [_program("postgres"), "-D", home / "data", "-h", HOST, "-p", port, "-k", home, "-F"]
    stack.start("PostgreSQL", command, port, user)
    return f"postgresql+psycopg2://mlflow:{password}@{HOST}:{port}/postgres"


def seaweedfs(stack: Stack) -> None:
    port, data = stack.port(), stack.folder / "s3"
    data.mkdir(0o700)
    stack.variables |= {
        "AWS_ACCESS_KEY_ID": "lab",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    inner = [
        f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
    ]
    command = [_program("weed"), "server", f"-dir={data}", f"-ip={HOST}", f"-ip.bind={HOST}"]
    command += [f"-{name}={stack.port()}" for name in (*inner, "s3.port.grpc")]
    command += ["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-volume.max=64", "-master.volumeSizeLimitMB=256"]
    stack.start("SeaweedFS", command, port)


def mlflow(stack: Stack, database: str) -> None:
    port, password = stack.port(), secrets.token_hex(16)
    script = Path(__file__).absolute().with_name("serve_mlflow.py")
    stack.start(
        "MLflow",
        [sys.executable, script, "--host", HOST, "--port", port, "--workers", 1],
        port,
        MLFLOW_BACKEND_STORE_URI=database,
        MLFLOW_AUTH_ADMIN_PASSWORD=password,
        MLFLOW_FLASK_SERVER_SECRET_KEY=secrets.token_hex(16),
    )
    stack.variables |= {
        "MLFLOW_TRACKING_URI": f"http://{HOST}:{port}",
        "MLFLOW_TRACKING_USERNAME": "admin",
        "MLFLOW_TRACKING_PASSWORD": password,
    }


def ray(stack: Stack, hidden: Sequence[Path], nodes: Sequence[Sequence[str]] = TWO_NODES) -> None:
    """A head without cores, which commands run beside, and nodes with these options."""
    port = stack.port()
    stack.variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    local = {"RAY_USAGE_STATS_ENABLED": "0", "GLOO_SOCKET_IFNAME": "lo", "RAY_worker_niceness": "0"}
    local["PYTHONPATH"] = str(Path(__file__).absolute().parents[1])

    def node(name: str, launcher: Sequence[object], *options: object) -> None:
        own = stack.port()
        common = ["--block", "--object-store-memory", 500_000_000, "--node-manager-port", own]
        common += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        command = [*launcher, "start", "--node-ip-address", HOST, *common, *options]
        stack.start(name, command, own, **local, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

    head = [sys.executable, "-m", "mitoflow.mlops.ray_node"]
    node(
        "Ray head",
        head,
        "--head",
        "--port",
        port,
        "--num-cpus=0",
        "--temp-dir",
        stack.folder / "ray",
    )
    # An empty folder is mounted over each hidden one, for these nodes alone.
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(path))} && " for path in hidden)
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mounts}exec "$@"', "sh"]
    launcher = [*(apart if hidden else []), sys.executable, "-c", JOINING]
    for number, options in enumerate(nodes, 1):
        node(f"Ray node {number}", launcher, "--address", f"{HOST}:{port}", *options)
    stack.variables["RAY_ADDRESS"] = f"{HOST}:{port}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--hide", action="append", type=Path, default=[], help="a folder that workers must not see"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("give a command")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        database = postgres(stack)
        seaweedfs(stack)
        mlflow(stack, database)
        ray(stack, [path.absolute() for path in arguments.hide])
        # By this name the tests tell these servers from a developer's own.
        variables = stack.variables | {"MITOFLOW_LOOPBACK": json.dumps(stack.variables)}
        return subprocess.run(arguments.command, env=os.environ | variables).returncode


if __name__ == "__main__":
    sys.exit(main())
