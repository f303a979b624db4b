"""Each assay from a folder of new files to a promoted, served model; and the MLflow UI on it."""

import json
import urllib.request

import mlflow
import numpy as np
import pandas as pd
import pytest
import tifffile
from playwright.sync_api import expect

import mitoflow
from mitoflow.assays.cell_cycle import simulation as cell_cycle
from mitoflow.assays.divisions import simulation as divisions
from mitoflow.assays.mitosis import simulation as mitosis
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.assays.morphology import simulation as morphology
from mitoflow.imaging.resample import squares
from mitoflow.imaging.stacks import write_stack
from tests.drawing import draw_field, save
from tests.running import edit_params, run, start
from tests.sixth.lab import serving
from tests.workspaces import same_results, stages_run

SPLITS = "train", "train", "train", "validation", "test", "test"


def micronuclei_files(labelled, new, random):
    for seed, split in enumerate(SPLITS):
        drawn = draw_field(seed)
        for ending, pixels in vars(drawn).items():
            name = f"{seed}.tif" if ending == "image" else f"{seed}_{ending}.tif"
            save(labelled / split / name, pixels.astype(np.uint16))
    return tifffile.imread(save(new / "a.tif", draw_field(9).image))


def divisions_files(labelled, new, random):
    drawn, other = divisions.culture(random, 70), divisions.culture(random, 16, (192, 256), 0.05)
    write_stack(labelled / "movie.tif", drawn.frames, 70, divisions.INTERVAL)
    points = pd.DataFrame(drawn.points, columns=["frame", "x", "y", "divides"])
    points[points.pop("divides") == 1].to_csv(labelled / "movie.csv", index=False)
    write_stack(new / "a.tif", other.frames, 16, divisions.INTERVAL)
    return other.frames


def mitosis_files(labelled, new, random):
    for number, split in enumerate(SPLITS[1:5]):
        drawn = mitosis.culture(random)
        for index, cell in enumerate(drawn.cells):
            for frame in range(0, len(drawn.frames), 2):
                (crop,) = squares(drawn.frames[frame], cell.places[frame, :1], 48, 200)
                save(
                    labelled / split / SIX[cell.stages[frame]] / f"{number}_{index}_{frame}.png",
                    crop,
                )
    write_stack(new / "a.tif", frames := mitosis.culture(random).frames, len(frames), 5)
    return frames


def cell_cycle_files(labelled, new, random):
    for number, split in enumerate(SPLITS):
        cell_cycle.write_field(
            labelled / split / f"{number}.ome.tif", cell_cycle.draw_field(random)
        )
    cell_cycle.write_field(new / "a.ome.tif", drawn := cell_cycle.draw_field(random))
    return drawn.stack.max(0)


def morphology_files(labelled, new, random):
    points = []
    for number, split in enumerate(SPLITS + SPLITS[:3]):
        drawn = morphology.draw_image(random)
        morphology.write_image(labelled / (name := f"{split}/{number}.png"), drawn)
        points += [{"image": name} | cell for cell in drawn.cells]
    pd.DataFrame(points).to_csv(labelled / "labels.csv", index=False)
    morphology.write_image(new / "a.png", drawn := morphology.draw_image(random))
    return drawn.image


ASSAYS = {  # the files, the default method, its training, and the table that is served
    "micronuclei": (micronuclei_files, "segment", {"steps": 4, "reports": 2}, "nuclei"),
    "divisions": (divisions_files, "sequence", {"steps": 150, "reports": 2}, "divisions"),
    "mitosis": (mitosis_files, "graph", {"steps": 80, "reports": 2, "width": 8}, "stages"),
    "cell_cycle": (cell_cycle_files, "slim", {"steps": 60, "reports": 2}, "cells"),
    "morphology": (morphology_files, "voting", {"trees": 5, "repeats": 1}, "cells"),
}


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    made = {}

    def lab_of(assay):
        if assay not in made:
            made[assay] = trained_lab(tmp_path_factory.mktemp(assay), assay)
        return made[assay]

    return lab_of


def trained_lab(parent, assay):
    draw, method, training, _ = ASSAYS[assay]
    lab, batch = parent / "lab", parent / f"lab/data/batches/{assay}"
    run("mitoflow", "init", lab, "--assay", assay)
    array = draw(parent / "mine", batch, np.random.default_rng(11))

    def shorten(params):
        own = params[assay]
        own["data"] = {"datasets": []} if assay == "micronuclei" else own["data"]
        own[method]["train"] = training
        grid = {"search": "grid", "override": {"steps": 4}, "space": {"weight_decay": [0, 0.1]}}
        own[method]["tune"] = grid if assay == "cell_cycle" else {}
        params["pipeline"]["methods"].pop("micronuclei-clsa", None)

    edit_params(lab, shorten)
    if assay == "micronuclei":  # without the starter data, which would have to be fetched
        edit_params(lab, lambda params: params[assay]["data"].update(datasets=["mine"]))
    run("mitoflow", "data", "import", assay, parent / "mine", cwd=lab)
    run("dvc", "repro", cwd=lab)
    return lab, array


@pytest.mark.parametrize("assay", ASSAYS)
def test_from_new_files_to_a_promoted_and_served_model(labs, assay, tmp_path):
    lab, array = labs(assay)
    promotion = start("mitoflow", "promote", assay, cwd=lab)
    printed, _ = promotion.communicate()
    assert "F1 on" in printed and "of mine:" in printed and "not be compared" not in printed, (
        printed
    )
    if promotion.returncode:  # a few seconds of fine-tuning need not beat what ships
        assert "it is worse than the shipped weights" in printed and "Difference: " in printed
        run("mitoflow", "promote", assay, "--force", "--reason", "a trial", cwd=lab)

    predict = "mitoflow", "predict", assay, f"data/batches/{assay}", "--out"
    assert "version 1 (production)" in run(*predict, tmp_path / "here", cwd=lab)
    assert "trained on simulated" not in (tmp_path / "here/report.html").read_text()
    run(*predict, tmp_path / "on Ray", "--ray-address", "local", cwd=lab)
    same_results(tmp_path / "here", tmp_path / "on Ray")

    model = f"models:/{assay}@production"
    serve = "mlflow", "models", "serve", "-m", model, "--env-manager", "local"
    with serving(lab, *serve, MLFLOW_TRACKING_URI=f"sqlite:///{lab / 'mlflow.db'}") as address:
        body = json.dumps({"inputs": array.tolist()}).encode()
        request = urllib.request.Request(
            f"{address}/invocations", body, {"Content-Type": "application/json"}
        )
        served = pd.DataFrame(json.load(urllib.request.urlopen(request))["predictions"])
    folder = lab / "artifacts" / assay / ASSAYS[assay][1] / "model"
    expected = mitoflow.predict(assay, array, model=folder)[ASSAYS[assay][3]]
    assert len(served) > 0
    # Floats are scaled with other rounding, which can move a centre by its last digit.
    for columns, tolerance in ((["x", "y"], 0.11), (served.columns.drop(["x", "y"]), 0.06)):
        tables = served[columns], expected[columns]
        pd.testing.assert_frame_equal(*tables, check_dtype=False, atol=tolerance)


def test_the_ui_shows_trials_curves_figures_and_the_registry(labs, browser, tmp_path):
    lab, _ = labs("cell_cycle")
    store = mlflow.MlflowClient(uri := f"sqlite:///{lab / 'mlflow.db'}", uri)
    store.delete_registered_model_alias("cell_cycle", "production")  # if the test above set it
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(60_000)
    expect.set_options(60_000)
    with serving(lab, "mitoflow", "ui", "--no-browser") as address:
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(f"{address}/#/experiments/1/runs")
        search = page.locator(".ag-row", has_text="slim search").first
        search.wait_for()
        expect(page.get_by_text("trial 2")).to_be_hidden()
        search.locator("button").first.click()
        expect(page.get_by_text("trial 2")).to_be_visible()

        page.get_by_text("slim train").click()
        page.get_by_role("tab", name="Model metrics").click()
        expect(page.locator(".js-plotly-plot .scatterlayer path.js-line").first).to_be_attached()
        page.goto(f"{page.url.rpartition('/')[0]}/artifacts/evaluation/mine_confusion.png")
        page.wait_for_function("[...document.images].some(one => one.naturalHeight > 400)")

        page.goto(f"{address}/#/models/cell_cycle")
        expect(page.get_by_text("candidate")).to_be_visible()
        page.get_by_role("cell", name="candidate").last.get_by_role("button").click()
        page.get_by_role("combobox").last.fill("production")
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
        page.get_by_role("button", name="Save aliases").click()
        expect(page.get_by_role("dialog")).to_be_hidden()
    assert stages_run(lab) == {"count@cell_cycle-slim"}
    assert "(production)" in (lab / "artifacts/cell_cycle/slim/results/run.json").read_text()
