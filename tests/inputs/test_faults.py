"""A full disk, two runs at once, names that are not plain, and a download that breaks."""

import http.server
import shutil
import subprocess
import threading
from multiprocessing import get_context

import pandas as pd
import pytest

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.datasets import catalogue
from mitoflow.errors import MitoflowError
from tests.drawing import draw_field, save
from tests.running import SCRIPTS, environment, run, start
from tests.workspaces import same_results

NAMES = ["<script>alert(1)<", "=1+1", "../x"]


@pytest.fixture
def images(tmp_path):
    for seed in range(12):
        save(tmp_path / f"images/{seed}.tif", draw_field(seed).image)


def test_a_full_disk_keeps_the_finished_fields(images, tmp_path):
    apart = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"]).returncode:
        pytest.skip("needs `unshare`, to mount a small disk")
    script = (
        "mkdir small && mount -t tmpfs -o size=300k none small &&"
        f"'{SCRIPTS}/mitoflow' count images --out small/out; status=$?;"
        "cp -a small/out kept; exit $status"
    )
    ended = subprocess.run([*apart, "sh", "-c", script], env=environment(), capture_output=True)
    assert ended.returncode == 2 and b"error: the disk is full at small/out/" in ended.stderr
    records = {path: path.stat().st_mtime_ns for path in tmp_path.glob("kept/records/*.json")}
    assert 0 < len(records) < 12
    for out in ("kept", "whole"):
        mitoflow.count("images", out)
    assert {path: path.stat().st_mtime_ns for path in records} == records
    same_results(tmp_path / "kept", tmp_path / "whole")


def test_two_counts_into_one_folder_leave_one_whole_result(images, tmp_path):
    criteria = [{"least_diameter": value} for value in (15, 100)]
    both = [
        start("mitoflow", "count", "images", "--out", "out", "--set", f"least_diameter={value}")
        for value in (15, 100)
    ]
    for process in both:
        printed, _ = process.communicate()
        assert not process.returncode or "another mitoflow is writing" in printed
    used = pd.read_json("out/run.json", typ="series")["parameters"]["scoring"]
    mitoflow.count(
        "images", "alone", scoring=next(c for c in criteria if c.items() <= used.items())
    )
    same_results(tmp_path / "out", tmp_path / "alone")


@pytest.mark.parametrize("assay", ["micronuclei", "divisions"])
def test_names_stay_text_and_nothing_is_written_outside(tmp_path, assay):
    rows = []
    for seed, name in enumerate(NAMES):
        image, file = draw_field(seed).image, f"{name.replace('../', '..')}.tif".lstrip(".")
        save(tmp_path / "in" / file, image if assay == "micronuclei" else image[None].repeat(9, 0))
        rows += [[file, name, name, name]]
    pd.DataFrame(rows, columns=["image", "field", "condition", "replicate"]).to_csv("in/s.csv")
    before = set(tmp_path.rglob("*"))
    options = ["--interval", "5", "--diameter", "24"] * (assay == "divisions")
    run("mitoflow", "predict", assay, "in/s.csv", "--out", "out", "--control", "=1+1", *options)
    assert all(tmp_path / "out" in (p, *p.parents) for p in set(tmp_path.rglob("*")) - before)
    for path in (tmp_path / "out").rglob("*"):
        if path.suffix in (".html", ".svg"):
            assert "<script>alert" not in path.read_text()
        elif path.suffix == ".csv":
            cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
            assert not cells.str.startswith("=").any()
    assert set(pd.read_csv("out/fields.csv")["condition"]) == {NAMES[0], "'=1+1", NAMES[2]}


@pytest.mark.parametrize("promised", [5, 500])
def test_a_download_that_is_wrong_or_cut_short_is_refused(tmp_path, monkeypatch, promised):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(promised))
            self.end_headers()
            self.wfile.write(b"12345")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        monkeypatch.delenv(catalogue.MIRROR, raising=False)
        monkeypatch.setattr(catalogue, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(MitoflowError, match=next(iter(catalogue.listing("ht29")))):
            catalogue.fetch(catalogue.CATALOGUE["ht29"], tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "content"), [("graph.onnx", b"\0"), ("model.json", b"{"), ("model.json", b"[]")]
)
def test_a_damaged_model_file_is_refused_by_name(tmp_path, name, content):
    shutil.copytree(Method.named("micronuclei").shipped, tmp_path / "model")
    (tmp_path / "model" / name).write_bytes(content)
    with pytest.raises(MitoflowError, match=f"{name} is .*damaged"):
        mitoflow.count(draw_field().image, model=tmp_path / "model")


def test_counting_works_in_a_spawned_process(images, tmp_path):
    """As processes start on Windows and macOS."""
    child = get_context("spawn").Process(target=mitoflow.count, args=("images", "spawned"))
    child.start()
    mitoflow.count("images", "here")
    child.join()
    same_results(tmp_path / "spawned", tmp_path / "here")
