"""A reviewer's ways through the page, in real browsers."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import mitoflow
from mitoflow.assays.divisions.simulation import culture
from mitoflow.imaging.stacks import write_stack
from mitoflow.review.results import Results
from tests.revising import revise

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs signals")
PATIENCE = 90_000  # ms
NORMAL = "#view=explore&call=normal"
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def tab(browser):
    """Opens an address in a new tab of one browser. A script's error fails the test."""
    errors = []

    def opened(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.wait_for_selector("body.ready")
        return page

    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(PATIENCE)
        yield opened
    assert not errors


def show(page, address, ready=".card.focused"):
    page.evaluate("address => { location.hash = address; }", address)
    page.wait_for_selector(ready)


def press(page, *keys):
    """Returns the field and the number of the nucleus that had the focus at each."""
    pressed_on = []
    for key in keys:
        card = page.locator(".card.focused")
        pressed_on.append((card.get_attribute("data-field"), card.get_attribute("data-number")))
        page.keyboard.press(key)
    return pressed_on


def in_force(out):
    return {(row["field"], row["number"]): row["decision"] for row in Results(out).in_force()}


def saved(page):
    expect(page.locator("#safety")).to_have_text("saved")


def test_keys_decide_in_two_tabs_the_figures_follow_and_a_kill_loses_nothing(out, serve, tab):
    server = serve(out)
    page = tab(server.link)
    findings = page.inner_text("#findings")
    show(page, NORMAL)
    first, second, third, _, again, _ = press(page, "2", "x", "3", "z", "Space", "ArrowRight")
    page.mouse.wheel(0, 400)
    saved(page)
    assert again == third
    expected = {first: "micronucleated", second: "reject", third: "normal"}
    assert in_force(out) == expected

    other = tab(f"{server.address}/report.html#well=A02&plate=&replicate=1")
    other.click("text=Reject this well")
    expect(page.locator("#review-bar a")).to_have_text("4 decisions")
    show(other, "#view=decisions", "#decisions")
    other.locator("text=Revert").first.click()
    expect(page.locator("#review-bar a")).to_have_text("3 decisions")
    other.close()
    show(page, "#top", "#findings")
    expect(page.locator("#findings")).not_to_have_text(findings, use_inner_text=True)
    expect(page.locator("#methods")).to_contain_text("1 confirmed, 1 changed and 1 rejected")

    show(page, "#view=check")
    server.kill()
    (unsent,) = press(page, "4")
    expect(page.locator("#safety")).to_have_text("server stopped")
    page.close()
    page = tab(serve(out).link)
    expect(page.locator("#review-bar a")).to_contain_text("decisions")
    saved(page)
    assert in_force(out) == expected | {unsent: "mitotic"}


def test_a_blinded_audit_is_stopped_and_taken_up_again(out, serve, tab):
    page = tab(serve(out).link)

    def answer(count):
        for _ in range(count):
            page.wait_for_selector(".audit-stage img")
            page.keyboard.press("1")

    page.click("#review-nav >> text=Audit")
    page.click("button:text('Start')")
    answer(6)
    page.keyboard.press("z")
    expect(page.locator("#audit-progress")).to_have_text("5 answers")
    seen = page.inner_text("body") + page.inner_html("#view")
    assert not any(word in seen for word in ("DMSO", "drug", "f0", "f1"))
    page.reload()
    page.click("text=Continue from 5 answers")
    answer(3)
    page.click("text=Stop, and see the results")
    expect(page.locator("#audited")).to_contain_text("8 of 64 nuclei were scored by eye")
    assert not in_force(out)


def test_a_missed_division_is_added_and_a_wrong_one_leaves_the_rate(serve, tab):
    frames = culture(np.random.default_rng(3), 12, chance=0.01).frames
    write_stack(Path("movie.tif"), frames, len(frames), 10)
    found = mitoflow.predict("divisions", "movie.tif", "out", scoring={"least_score": 0.4})
    page = tab((server := serve("out")).link)
    show(page, "#view=explore", ".event.focused")
    page.keyboard.press("x")
    show(page, "#field=movie", "#viewer.drawn")
    for key in "]]]]]a":
        page.keyboard.press(key)
    page.locator("#viewer").click()
    expect(page.locator("#inspector")).to_contain_text("missed")
    saved(page)
    server.interrupt()
    assert [row["decision"] for row in Results("out").in_force()] == ["reject", "add"]
    assert pd.read_csv("out/fields.csv")["found"][0] == found["fields"]["found"][0]
    assert pd.read_csv("out/divisions.csv")["frame"].iloc[-1] == 5


def test_the_offline_page_keeps_its_decisions_and_its_file_merges(out, tab):
    revise(out, "field,decision\nf3,reject")
    page = tab((out / "report.html").absolute().as_uri())
    show(page, NORMAL)
    first, second = press(page, "2", "x")
    page.reload()
    page.wait_for_selector("body.ready")
    expect(page.locator("#review-bar a")).to_have_text("3 decisions")
    show(page, "#field=f3", "#viewer.drawn")
    page.click("text=Restore this field")
    page.keyboard.press("a")
    page.locator("#viewer").click(position=beside_a_nucleus(page, out))
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("saved.csv")

    outcome = revise(out, Path("saved.csv"))
    assert {first: "micronucleated", second: "reject"}.items() < in_force(out).items()
    assert set(outcome.tables["fields"]["left_out"]) == {""}
    assert pd.read_csv(out / "micronuclei.csv")["area"].isna().sum() == 1
    page.reload()
    expect(page.locator("#review-bar a")).to_have_text("3 decisions")
    expect(page.locator("#save")).to_have_count(0)


def beside_a_nucleus(page, out):
    """In the viewer, which shows the whole of a square field in its middle."""
    nucleus = next(row for row in Results(out).objects("f3") if row["class"] == "normal")
    box = page.locator("#viewer").bounding_box()
    zoom = min(box["width"], box["height"]) / 256
    return {
        "x": box["width"] / 2 + zoom * (nucleus["x"] + 14 - 128),
        "y": box["height"] / 2 + zoom * (nucleus["y"] - 128),
    }
