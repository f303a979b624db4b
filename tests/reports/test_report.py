"""The report, in a real browser with the network off."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import mitoflow
from mitoflow.assays.divisions.simulation import culture
from tests.drawing import draw_field, save
from tests.revising import revise

HOSTILE = "</script><img src=x onerror=document.title=1>$\\x$"


@pytest.fixture
def page(browser):
    page = browser.new_context(offline=True).new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("requestfailed", faults.append)
    yield page
    assert not faults


@pytest.fixture
def results(tmp_path):
    rows = []
    for replicate in range(3):
        for column, (condition, dose) in enumerate(
            [("DMSO", ""), (HOSTILE, "1 µM"), (HOSTILE, "10 µM")], 1
        ):
            seed = len(rows)
            save(tmp_path / f"{seed}.tif", draw_field(seed, micronucleated=0.25 * column).image)
            name = {0: "=1+1", 1: "../x"}.get(seed, f"f{seed}")
            rows.append([f"{seed}.tif", name, condition, dose, replicate, f"B{column}"])
    columns = ["image", "field", "condition", "dose", "replicate", "well"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "s.csv", index=False)
    mitoflow.count(tmp_path / "s.csv", tmp_path / "out", control="DMSO")
    return tmp_path / "out"


def test_the_page_stands_alone_and_users_text_stays_text(page, results, tmp_path):
    page.goto(shutil.copy(results / "report.html", tmp_path / "sent.html").as_uri())
    assert page.title().startswith("Micronuclei")
    assert f"{HOSTILE} 10 µM" in page.inner_text("#micronucleated")
    assert "without a cytokinesis block" in page.inner_text("#methods")
    assert page.locator("img.figure").count() == 5 and page.locator("table.plate").count() == 3
    assert page.locator("#trends tr").count() == 1 + len(pd.read_csv(results / "trends.csv")) > 2
    assert page.locator("#fields img").count() == 6
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert not list(tmp_path.glob("x*")) and "\n'=1+1," in (results / "fields.csv").read_text()


def test_decisions_made_in_the_page_change_the_tables(page, results, tmp_path):
    page.goto((results / "report.html").as_uri())
    page.locator("#nuclei select").first.select_option("normal")
    page.locator("#fields input").nth(1).check()
    page.locator("td[data-well=B03][data-replicate='2']").click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "review.csv")
    assert revise(results, tmp_path / "review.csv").changes == [
        "1 nucleus from micronucleated to normal",
        "field ../x: rejected in review",
        "field f8: well rejected in review",
    ]
    page.reload()
    assert page.inner_text("#decided") == "3" and page.locator("#fields input").nth(1).is_checked()


def test_without_replicates_the_page_says_why_there_is_no_p_value(page, tmp_path):
    for seed, condition in enumerate(["DMSO", "drug"]):
        save(tmp_path / "images" / condition / "a.tif", draw_field(seed).image)
    mitoflow.count("images", "out", control="DMSO")
    page.goto((tmp_path / "out/report.html").as_uri())
    assert "the design has no replicates" in page.inner_text("body")


def test_a_saved_decision_stays_with_its_nucleus_through_a_recount(page, tmp_path):
    save(tmp_path / "a.tif", draw_field(3).image)
    before = mitoflow.count("a.tif", "out").nuclei.set_index("nucleus")
    page.goto((tmp_path / "out/report.html").as_uri())
    for select in page.locator("#nuclei select").all():
        select.select_option("irregular")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("review.csv")
    mitoflow.count("a.tif", "out", diameter=22)
    revise("out", tmp_path / "review.csv")
    after = pd.read_csv("out/nuclei.csv").query("`class` == 'irregular'")
    meant = before.query("`class` == 'micronucleated'")
    assert len(after) == len(meant) > 2
    assert cdist(meant[["x", "y"]], after[["x", "y"]]).min(1).max() < 1.5


def test_a_division_is_rejected_in_the_page(page, tmp_path):
    frames = culture(np.random.default_rng(3), 12, chance=0.01).frames
    mitoflow.predict("divisions", frames, "out", interval=10, scoring={"least_score": 0.4})
    page.goto((tmp_path / "out/report.html").as_uri())
    page.locator(".strips select").nth(1).select_option("reject")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("review.csv")
    assert revise("out", tmp_path / "review.csv").changes == [
        "1 division from division to rejected"
    ]
    page.reload()
    assert page.locator(".strips select").nth(1).input_value() == "reject"
