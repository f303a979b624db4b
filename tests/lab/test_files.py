"""The files of `infra/`, by their own validators. No container is built or started."""

import json
import os
import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from mitoflow import __version__
from tests.running import ROOT, run

INFRA = ROOT / "infra"
SECRETS = "POSTGRES_PASSWORD", "S3_PASSWORD", "MLFLOW_PASSWORD", "MLFLOW_SECRET", "RAY_AUTH_TOKEN"


def compose(*missing):
    program = shutil.which("docker-compose") or pytest.skip("needs docker-compose on the PATH")
    variables = {name: "given" for name in SECRETS if name not in missing} | {"WORKSPACE": "/lab"}
    options = "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"
    return subprocess.run([program, *options], cwd=INFRA, env=variables, capture_output=True)


def test_compose_pins_images_and_publishes_on_loopback():
    services = json.loads(compose().stdout)["services"]
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all(one["image"].partition(":")[2][:1].isdigit() for one in services.values())
    assert services["ray-gpu-worker"]["image"] == f"mitoflow:{__version__}"
    assert [name for name, service in services.items() if "build" in service] == ["mlflow"]


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_password(secret):
    refused = compose(secret)
    assert refused.returncode and secret.encode() in refused.stderr


def test_the_dockerfile_passes_hadolint():
    assert run("hadolint", INFRA / "Dockerfile") == ""


def test_the_pods_of_the_ray_cluster_are_valid():
    cluster, claim = yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())
    spec, newest = cluster["spec"], kubernetes_validate.latest_version()
    kubernetes_validate.validate(claim, newest, strict=True)
    for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}} | group["template"]
        kubernetes_validate.validate(pod, newest, strict=True)
        assert pod["spec"]["containers"][0]["image"] == f"mitoflow:{__version__}"
    assert f"\nray=={spec['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
