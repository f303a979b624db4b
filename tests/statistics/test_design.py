import openpyxl
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.statistics.design import settle, well_name
from mitoflow.statistics.doses import parse_dose
from mitoflow.statistics.plate_map import read_plate_map


@pytest.mark.parametrize("text", ["0.5 µM", "0,5uM", "500 nM", "5E-1 μM", ".5 um"])
def test_one_dose_in_many_spellings(text):
    assert parse_dose(text) == parse_dose("0.0005 mM")


@pytest.mark.parametrize(
    ("text", "cause"), [("1,000", "could be 1000 or 1.000"), ("high", "not a number")]
)
def test_a_doubtful_dose_is_not_guessed(text, cause):
    with pytest.raises(MitoflowError, match=cause):
        parse_dose(text)


@pytest.mark.parametrize("text", ["1,500.5 nM", "1.500,5 nM", "1\u00a0500,5nM"])
def test_thousands_marks_that_leave_no_doubt(text):
    assert parse_dose(text) == parse_dose("1500.5 nM")


def test_wells_have_one_spelling():
    assert [well_name(text) for text in ("b3", "B03", "r02c03", "r27c01")] == ["B03"] * 3 + ["AA01"]


def test_spellings_are_joined_and_the_control_is_found():
    designs = {
        "a": {"condition": "DMSO", "replicate": "1"},
        "b": {"condition": "dmso.", "replicate": "1.0"},
    }
    assert settle(designs, "Dmso") == designs["b"]["condition"] == "DMSO"
    assert designs["b"]["replicate"] == "1"


@pytest.mark.parametrize(
    ("designs", "cause"),
    [
        ([{"condition": "a"}, {"condition": "b"}], "'DMSO' is none of the conditions: a, b"),
        ([{"condition": "DMSO", "dose": "0"}, {"condition": "DMSO", "dose": "5"}], "both dose 0"),
        (
            [{"condition": "DMSO", "replicate": "1"}, {"condition": "b"}],
            "some fields have a replicate",
        ),
        (
            [{"condition": "DMSO", "dose": "0,5"}, {"condition": "DMSO", "dose": "1.000"}],
            "ambiguous",
        ),
        ([{"condition": "DMSO", "dose": "1 µM"}, {"condition": "DMSO", "dose": "2"}], "unit"),
    ],
)
def test_a_design_that_cannot_be_analysed_is_refused(designs, cause):
    with pytest.raises(MitoflowError, match=cause):
        settle(dict(zip("xy", designs, strict=True)), "DMSO")


@pytest.mark.parametrize(
    "text",
    [
        ",1,2\nA,DMSO,drug 10 µM\nB,,other\n",
        "Screen of May\n\n;;01;02\n;a;DMSO;drug\n;b;;other\n\n;Dose;1;2\n;A;;10 µM\n",
        "condition,1,2,,dose,1,2\nA,DMSO,drug,,A,,10 µM\nB,,other,,B,,\n",
        "Well,Condition,Dose\nA1,DMSO,\nA2,drug,10 µM\nB2,other,\n",
    ],
)
def test_plate_maps_as_people_type_them(tmp_path, text):
    (tmp_path / "map.csv").write_text(text, encoding="utf-8")
    wells = read_plate_map(tmp_path / "map.csv")
    assert (
        wells.design_of("f", {"well": "A02"}).items()
        >= {"condition": "drug", "dose": "10 µM"}.items()
    )
    assert wells.design_of("f", {"well": "B02"})["condition"] == "other"
    with pytest.raises(MitoflowError, match="nothing of well B01"):
        wells.design_of("f", {"well": "B01"})


def test_a_workbook_may_have_a_grid_on_each_sheet(tmp_path):
    book = openpyxl.Workbook()
    for title, values in (
        ("Treatments", ["DMSO", "drug"]),
        ("Dose (µM)", [0, 2.5]),
        ("replicate", [1, 1]),
    ):
        sheet = book.create_sheet(title)
        sheet.append([None, 1, 2])
        sheet.append(["A", *values])
    book.save(tmp_path / "map.xlsx")
    design = read_plate_map(tmp_path / "map.xlsx").design_of("f", {"well": "A02"})
    assert design == {"condition": "drug", "dose": "2.5", "replicate": "1"}


def test_two_untitled_grids_are_not_guessed_at(tmp_path):
    (tmp_path / "map.csv").write_text(",1\nA,DMSO\n\n,1\nA,drug\n")
    with pytest.raises(MitoflowError, match="line 4: a second grid"):
        read_plate_map(tmp_path / "map.csv")
