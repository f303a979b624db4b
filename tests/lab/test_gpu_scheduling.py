"""What Ray does with GPUs, on a real cluster whose node claims two that it need not have."""

import os
import sys
import tempfile
from pathlib import Path

import onnxruntime
import pytest
import tifffile

from infra.loopback import Stack, ray
from tests.drawing import draw_field
from tests.running import run

pytestmark = pytest.mark.xdist_group("gpus")

SHARING = """
import os, sys, tempfile, time
from pathlib import Path
from mitoflow.mlops.cluster import ray_session

def work():
    Path(out, str(os.getpid())).write_text(os.environ["CUDA_VISIBLE_DEVICES"])

out = sys.argv[1]
with ray_session() as session, tempfile.TemporaryDirectory() as storage:
    import ray.train
    from mitoflow.mlops.ray_node import trainer_class

    while not ray.cluster_resources().get("CPU"):  # the node listens before it has joined
        time.sleep(0.1)
    share = session.share(2, None)
    scaling = ray.train.ScalingConfig(
        num_workers=2, use_gpu=bool(share.gpus), resources_per_worker=share.resources
    )
    stored = ray.train.RunConfig(storage_path=storage)
    trainer_class()(work, scaling_config=scaling, run_config=stored).fit()
"""
SCALING_FROM_NOTHING = """
from mitoflow.mlops.cluster import ray_session

with ray_session() as session:
    import ray
    from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig

    before = session.share(1, None).gpus
    group = NodeGroupConfig(name="gpu", resources={"CPU": 8, "GPU": 1}, min_count=0, max_count=4)
    told = ClusterConfig(node_group_configs=[group]).SerializeToString()  # as an autoscaler does
    ray._private.worker.global_worker.gcs_client.report_cluster_config(told)
    print(before, session.share(1, None).gpus, session.share(1, False).gpus)
"""


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Stack(Path(folder)) as stack:

        def start(*nodes):
            ray(stack, [], nodes)
            for name, value in stack.variables.items():
                monkeypatch.setenv(name, value)

        yield start


def test_training_and_counting_ask_a_cluster_for_its_gpus(cluster, tmp_path):
    cluster(["--num-cpus=2", "--num-gpus=2"])
    (seen := tmp_path / "seen").mkdir()
    run(sys.executable, "-c", SHARING, seen)
    assert [sorted(path.read_text().split(",")) for path in seen.iterdir()] == [["0", "1"]] * 2

    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        tifffile.imwrite(field := tmp_path / "field.tif", draw_field(0).image)
        options = "--device", "cuda", "--ray-address", os.environ["RAY_ADDRESS"]
        refusal = run("mitoflow", "count", field, "--out", tmp_path / "out", *options, status=2)
        assert "needs a CUDA GPU" in refusal


def test_gpus_that_an_autoscaler_would_add_are_used(cluster):
    cluster()
    assert run(sys.executable, "-c", SCALING_FROM_NOTHING).split()[-3:] == ["0", "1", "0"]
