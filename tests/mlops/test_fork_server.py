import os
import sys

import psutil
import pytest

from mitoflow.mlops.cluster import preloading, ray_session
from tests.sixth.lab import alive, wait_for


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
def test_workers_start_with_their_imports_done_and_also_without_the_server():
    def describe():
        return os.getpid(), os.getppid(), "wave" in sys.modules, os.environ["ASKED"]

    def on_a_new_worker(asked):
        import ray

        task = ray.remote(runtime_env={"env_vars": {"ASKED": asked}})(describe)
        return ray.get(task.remote())

    with preloading(["wave", "no_such_module"]), ray_session():
        forked, parent, *state = on_a_new_worker("first")
        assert state == [True, "first"]
        (server := psutil.Process(parent)).kill()
        wait_for(lambda: not alive(server) and server.num_threads() == 1)
        fresh, _, *state = on_a_new_worker("second")
        assert state == [False, "second"]
        workers = [process for process in psutil.process_iter() if process.pid in (forked, fresh)]
    wait_for(lambda: not any(map(alive, workers)))
