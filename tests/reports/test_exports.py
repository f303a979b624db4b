"""The tables of a two-arm dose series, as R, pycytominer, Prism and Excel read them."""

import shutil
import subprocess

import openpyxl
import pandas as pd
import pytest

from tests.drawing import draw_field, save
from tests.running import run

FORMULA = "{=1+1}"
GROUPS = [("DMSO", "", 0.1), ("noc", "500 nM", 0.4), ("noc", "2 µM", 0.7), ("noc", "4 µM", 0.9)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("series"), []
    for line, vehicle in (("HeLa", "DMSO"), (FORMULA, "water")):
        for condition, dose, frequency in GROUPS:
            for day in ("1", "2"):
                drawn = draw_field(len(rows), (192, 192), micronucleated=frequency)
                image = save(folder / f"{len(rows)}.tif", drawn.image)
                name = condition if dose else vehicle
                rows.append([image.name, name, dose, line, day, f"A{len(rows) + 1}"])
    header = ["File name", "Compound", "Concentration", "Cell line", "Rep", "well_position"]
    pd.DataFrame(rows, columns=header).to_csv(folder / "sheet.csv", index=False)
    controls = "--control", "DMSO", "--control", "water"
    run("mitoflow", "count", "sheet.csv", "--out", "out", *controls, cwd=folder)
    return folder / "out"


def test_each_arm_has_its_own_control_also_in_a_second_report(results):
    before = (results / "conditions.csv").read_bytes()
    run("mitoflow", "report", results)
    assert (results / "conditions.csv").read_bytes() == before
    table = pd.read_csv(results / "conditions.csv").query("measure == 'micronucleated'")
    tested = table.dropna(subset="p_value").groupby(["arm", "control"]).size().to_dict()
    assert tested == {("HeLa", "DMSO"): 3, (FORMULA, "water"): 3}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_the_truth_values_and_doses(results):
    script = """
    for (file in list.files(pattern = "[.]csv$")) read.csv(file)
    found <- read.csv("micronuclei.csv"); nuclei <- read.csv("nuclei.csv")
    groups <- read.csv("conditions.csv"); groups <- groups[groups$measure == "micronucleated", ]
    cat(sum(found$scored == TRUE), sum(groups$is_control), sum(groups$dose_value))
    cat("", sum(nuclei$class == "micronucleated" & nuclei$dose_value > 1 & nuclei$arm == "HeLa"))
    """
    printed = subprocess.check_output(["Rscript", "-e", script], cwd=results, text=True)
    scored = pd.read_csv(results / "micronuclei.csv")["scored"]
    high = pd.read_csv(results / "wells.csv").query("dose_value > 1 and arm == 'HeLa'")
    assert scored.dtype == bool and scored.any()
    assert printed.split() == [str(scored.sum()), "2", "13", str(high["micronucleated"].sum())]


def test_pycytominer_aggregates_the_nuclei_by_well(results):
    from pycytominer import aggregate

    nuclei, wells = (pd.read_csv(results / f"{name}.csv") for name in ("nuclei", "wells"))
    strata = ["arm", "condition", "dose_value", "well"]
    profiles = aggregate(
        nuclei, strata, ["area", "micronuclei"], compute_object_count=True, object_feature="nucleus"
    )
    both = profiles.merge(wells, on=strata)
    assert len(both) == len(wells) == 16
    assert both["Metadata_Object_Count"].tolist() == both["nuclei"].tolist()
    assert profiles["area"].between(600, 850).all()


def test_prism_gets_a_row_for_each_dose(results):
    table = pd.read_csv(results / "prism_xy_micronucleated.csv", index_col="Dose (µM)")
    assert table.index.tolist() == [0, 0.5, 2, 4] and table.shape[1] == 4
    second = pd.read_csv(results / "replicates.csv").query("arm == 'HeLa' and replicate == 2")
    expected = 100 * second["micronucleated_fraction"]
    assert table["noc (HeLa): Y2"].tolist() == pytest.approx(expected.tolist())


def test_the_workbook_keeps_text_as_text_and_numbers_as_numbers(results):
    book = openpyxl.load_workbook(results / "summary.xlsx")
    assert book.sheetnames[:4] == ["conditions", "trends", "replicates", "wells"]
    assert {cell.data_type for cell in book["conditions"]["A"]} == {"s"}
    sheet = pd.read_excel(results / "summary.xlsx", "conditions", engine="openpyxl")
    table = pd.read_csv(results / "conditions.csv")
    assert "2 µM" in set(sheet["dose"]) and FORMULA in set(sheet["arm"])
    pd.testing.assert_frame_equal(sheet, table, check_dtype=False)
