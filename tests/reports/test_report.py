"""A biologist's journeys through the report, in Chromium with the network off."""

import io
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import mitoflow
from benchmarks.cloning import clone_screen
from mitoflow.assays.divisions.simulation import culture
from mitoflow.assays.micronuclei.counting.classes import COLOURS, MICRONUCLEUS_COLOURS
from mitoflow.assays.micronuclei.counting.tables import CountTabulator
from mitoflow.reports import attachments, links, views
from mitoflow.reports.evidence import Evidence, HeatMaps, Strip, pack
from tests.drawing import draw_field, save
from tests.reports.screens import LONG, SHOWN, near, open_report, photographed, pixels
from tests.revising import revise

A4_WIDTH = round((210 - 2 * 14) / 25.4 * 96)
expect.set_options(timeout=30_000)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_bytes()


def on_screen(page, x, y, shape):
    """Where a point of a field lies while the viewer shows all of it."""
    box = page.locator("#viewer").bounding_box()
    zoom = min(box["width"] / shape[1], box["height"] / shape[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - shape[1] / 2) * zoom,
        box["y"] + box["height"] / 2 + (y + 0.5 - shape[0] / 2) * zoom,
    )


def test_the_page_alone_states_the_result_and_users_text_stays_text(page, counted, tmp_path):
    shutil.copy(counted / "report.html", tmp_path)
    open_report(page, tmp_path)
    assert page.title().startswith("Micronuclei") and not page.locator("img[src=x]").count()
    hit = page.locator("#findings li.hit").first
    row = pd.read_csv(counted / "conditions.csv").query("dose == '10 µM'").iloc[0]
    expect(hit).to_be_in_viewport(ratio=1)
    expect(hit).to_contain_text(f"{SHOWN} 10 µM compared with DMSO")
    expect(hit).to_contain_text(f"More micronucleated nuclei: {row.fraction:.2%} vs")
    expect(hit).to_contain_text(f"{row.fold_change:.2f} times the control (95% CI")
    expect(page.locator("#findings li:not(.hit)", has_text=LONG)).to_contain_text(
        "No significant change"
    )
    for words in ("3 independent replicates", "to reach 0.9", "No individual call was reviewed"):
        expect(page.locator("#methods")).to_contain_text(words)
    for path in (counted / "figures").glob("*.svg"):
        ElementTree.parse(path)

    page.click("nav >> text=Nuclei")
    cards = page.locator(".card")
    expect(page.locator(".card canvas.drawn")).to_have_count(cards.count() or 40)
    assert len(set(cards.locator(".group").all_inner_texts()[:4])) == 4
    assert near(pixels(cards.first.locator("canvas")), MICRONUCLEUS_COLOURS[True]).sum() > 20


def test_a_figure_leads_to_a_condition_a_well_a_field_and_any_nucleus(page, counted):
    open_report(page, counted)
    page.locator("[data-name='micronucleated.svg'] a path").nth(2).click()
    expect(page.locator("#view h1")).to_have_text(f"{SHOWN} 10 µM")
    page.click(".chips >> text=B03, replicate 1")
    page.click(".field-card")
    expect(page.locator("#view h1")).to_have_text("f6")
    page.wait_for_selector("#viewer.drawn")
    for nucleus in (
        pd.read_csv(counted / "nuclei.csv").query("field == 'f6'")[::5].to_dict("records")
    ):
        page.mouse.click(*on_screen(page, nucleus["x"], nucleus["y"], (256, 256)))
        heading = f"Nucleus {nucleus['nucleus']}{nucleus['class']}"
        expect(page.locator("#inspector h2")).to_have_text(heading)
    page.reload()
    expect(page.locator("#inspector h2")).to_have_text(heading)
    page.go_back()
    expect(page.locator("#view h1")).to_have_text("Well B03, replicate 1")

    page.click("nav >> text=Results")
    page.locator("a.well").nth(1).click()
    expect(page.locator(".field-card b")).to_have_text(["../x #%&"])
    expect(page.locator("#review-bar")).to_be_empty()
    page.click(".field-card")
    assert pixels(page.locator("#viewer.drawn")).mean() > 10


def test_a_field_is_zoomed_to_its_pixels_and_its_outlines_are_hidden(page, counted):
    open_report(page, counted, links.field("f3"))
    viewer = page.locator("#viewer.drawn")
    plain = pixels(viewer)
    assert near(plain, COLOURS["normal"]).sum() > 500
    page.check("text=Numbers")
    assert (pixels(viewer) != plain).any()
    page.keyboard.press("l")
    page.keyboard.press("o")
    page.click("text=1:1")
    shown = pixels(viewer)
    assert np.ptp(shown, axis=-1).max() == 0
    kept = cv2.imread(str(counted / "pictures/f3/plane1.jpg"), cv2.IMREAD_GRAYSCALE)
    likeness = cv2.matchTemplate(shown[..., 0].astype("u1"), kept, cv2.TM_CCOEFF_NORMED)
    assert likeness.max() > 0.99
    viewer.hover()
    page.mouse.wheel(0, -120)
    expect(page.locator(".zoom")).to_have_text("141%")


@pytest.mark.parametrize(
    ("typed", "fields"),
    [("zoe", 4), ("1 uM", 3), ("b04", 3), ("sam dmso", 2), ("methoxy", 3), ("absent", 0)],
)
def test_search_finds_any_word_of_the_design(page, counted, typed, fields):
    open_report(page, counted)
    page.fill("#search", typed)
    expect(page.locator("#view h1")).to_have_text(f"“{typed}”")
    expect(page.locator(".field-card")).to_have_count(fields)


def test_figures_tables_and_methods_are_saved_and_copied(page, counted):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_report(page, counted)
    section = page.locator("section.measure").first
    assert b"DMSO" in ElementTree.tostring(
        ElementTree.fromstring(downloaded(page, section.get_by_text("SVG", exact=True)))
    )
    png = downloaded(page, section.get_by_text("PNG", exact=True))
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture.shape[1] > 2000 and picture.std() > 10
    for _ in range(2):
        section.get_by_role("columnheader", name="Frequency").click()
    table = pd.read_csv(io.BytesIO(downloaded(page, section.get_by_text("CSV", exact=True))))
    assert table["Frequency"].str.rstrip("%").astype(float).is_monotonic_decreasing
    assert table["Condition"][0] == f"{SHOWN} 10 µM"
    whole = downloaded(page, page.locator("#files >> text=conditions.csv"))
    assert whole == (counted / "conditions.csv").read_bytes()
    page.click("#methods + .saving >> text=Copy")
    expect(page.locator("#methods + .saving")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").strip() == page.inner_text("#methods")


@pytest.mark.parametrize(("media", "width"), [("screen", 1366), ("print", A4_WIDTH)])
def test_nothing_is_cut_off(page, counted, media, width):
    page.set_viewport_size({"width": width, "height": 768})
    page.emulate_media(media=media)
    open_report(page, counted)
    outside = """[...document.querySelectorAll("#results :is(td, th, p, .plate, svg text)")]
      .filter((node) => {
        const box = node.getBoundingClientRect();
        const frame = node.closest("svg, .scroll, #results").getBoundingClientRect();
        return box.width && (box.left < frame.left - 1 || box.right > frame.right + 1);
      }).map((node) => node.textContent)"""
    assert page.evaluate(outside) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_and_the_overlay_follow_a_review_and_its_undoing(page, counted, tmp_path):
    results = shutil.copytree(counted, tmp_path / "out")
    nuclei = pd.read_csv(results / "nuclei.csv").query("field == 'f3'")
    number = nuclei.query("`class` == 'normal'")["nucleus"].iloc[0]

    def irregular():
        overlay = cv2.imread(str(results / "overlays/f3.jpg"))[..., ::-1].astype(int)
        return np.sum(overlay[..., 0] - overlay[..., 2] > 40) - np.sum(
            overlay[..., 0] > overlay[..., 1] + 40
        )

    before = irregular()
    revise(
        results, f"field,nucleus,well,replicate,decision\nf3,{number},,,irregular\n,,B02,1,reject"
    )
    assert irregular() > before + 40
    open_report(page, results, links.object("f3", number))
    expect(page.locator("#inspector h2")).to_contain_text("irregular")
    expect(page.locator("#inspector dl")).to_contain_text("s callnormal")
    expect(page.locator("a.well.left-out")).to_have_count(1)
    revise(results, f"field,nucleus,decision\nf3,{number},undo")
    assert irregular() < before + 10


def test_a_large_screen_has_a_volcano_and_pictures_of_every_condition(
    page, counted, tmp_path, monkeypatch
):
    monkeypatch.setattr(attachments, "PAGE_BYTES", 0)
    monkeypatch.setattr(attachments, "FEWEST_BYTES", 400_000)
    clone_screen(counted, tmp_path / "large", 6 * 36)
    open_report(page, "large")
    expect(page.locator("#findings")).to_contain_text("Micronucleated nuclei:")
    page.locator("[data-name='micronucleated.svg'] a").filter(has=page.locator("path")).last.click()
    expect(page.locator("#view h1")).to_contain_text("compound")
    open_report(page, "large", links.object("plate3_B12_s2", 1))
    assert (photographed(page.locator("#viewer.drawn")) > 100).mean() > 0.05
    expect(page.locator("#inspector dl")).to_contain_text("Area")

    shutil.copy("large/report.html", tmp_path)
    conditions = set()
    for call in ("micronucleated", "normal"):
        open_report(page, tmp_path, f"#view=explore&call={call}")
        expect(page.locator(".tabs [aria-pressed=true]")).to_contain_text(call)
        conditions |= set(page.locator(".card .group").all_inner_texts())
    assert conditions == set(pd.read_csv("large/conditions.csv")["condition"])
    expect(page.locator("#gallery .notice")).to_contain_text("without its results folder")
    expect(page.locator(".card canvas.drawn")).to_have_count(40)
    assert all(pixels(card).max() > 100 for card in page.locator(".card canvas").all()[::8])


def test_a_call_is_explained_by_heat_maps_features_and_a_strip(
    page, counted, tmp_path, monkeypatch
):
    def evidence(self, entry, record, objects):
        heat = np.zeros((len(objects), 2, 4, 4), np.uint8)
        heat[1, 1, :, 2:] = 255
        return Evidence(
            heat=HeatMaps(40, ["G1", "G2"], pack(heat)),
            features={"width": list(range(len(objects)))},
            strips=[Strip("plane1", [4, 5, 9, 10], [5])] * len(objects),
        )

    monkeypatch.setattr(CountTabulator, "evidence", evidence)
    monkeypatch.setattr(CountTabulator, "ranges", {"width": {"normal": (0, 2, 4)}})
    results = shutil.copytree(counted, tmp_path / "out")
    revise(results)
    open_report(page, results, links.object("f3", 2))
    cold, hot = (pixels(page.get_by_label(f"Grad-CAM for {name}")) for name in ("G1", "G2"))
    assert (hot - cold)[:, :20].max() == 0 and (hot - cold)[:, -20:, 0].min() > 100
    assert page.locator(".feature .value").evaluate("node => node.style.left") == "25%"
    expect(page.locator("#inspector .strip > *")).to_have_text(["4", "5", "⋯+3", "9", "10"])


def test_a_scan_is_shown_from_tiles(page, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "LARGEST_WHOLE", 200)
    monkeypatch.setattr(views, "TILE", 100)
    monkeypatch.setattr(views, "OVERLAY_SIDE", 32)
    drawn = draw_field(1)
    mitoflow.count(save(tmp_path / "a.tif", drawn.image), "out", diameter=30)
    open_report(page, "out", links.field("a"))
    expect(page.locator("#findings h2")).to_contain_text("Micronucleated nuclei: ")
    page.click("text=1:1")
    page.keyboard.press("o")
    shown = pixels(page.locator("#viewer.drawn"))[..., 0].astype("f4")
    assert cv2.matchTemplate(shown, drawn.image.astype("f4"), cv2.TM_CCOEFF_NORMED).max() > 0.97


def test_without_replicates_the_page_says_why_there_is_no_p_value(page, tmp_path):
    for seed, condition in enumerate(["DMSO", "drug"]):
        save(tmp_path / "images" / condition / "a.tif", draw_field(seed).image)
    mitoflow.count("images", "out", control="DMSO", diameter=30)
    open_report(page, "out")
    expect(page.locator("#findings h2")).to_have_text("No difference from DMSO could be tested.")
    expect(page.locator("#results")).to_contain_text("the design has no replicates")


def test_film_strips_carry_ids_frames_and_minutes_and_sort_by_score(page):
    frames = culture(np.random.default_rng(3), 12, chance=0.01).frames
    mitoflow.predict("divisions", frames, "out", interval=10, scoring={"least_score": 0.4})
    events = pd.read_csv("out/divisions.csv").sort_values("score", kind="stable")
    open_report(page, "out", "#view=explore")
    page.select_option("#gallery select", "lowest")
    strips, first = page.locator(".event"), events.iloc[0]
    expect(strips).to_have_count(min(12, len(events)))
    scores = [float(text.split()[-1]) for text in strips.locator(".score").all_inner_texts()]
    assert scores == pytest.approx(events["score"][:12].tolist(), abs=0.006) and len(scores) > 1
    strip = strips.filter(has_text=f"{first.field} #{first.division}").first
    expect(strip.locator(".marked")).to_have_text(f"{first.frame}{first.frame * 10} min")
    strip.dblclick()
    expect(page.locator("#inspector h2")).to_contain_text(f"Division {first.division}")
    page.wait_for_selector("#viewer.drawn")
