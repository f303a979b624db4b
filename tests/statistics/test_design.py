import openpyxl
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.statistics.design import settle, well_name
from mitoflow.statistics.doses import hours, parse_dose, split_dose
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


@pytest.mark.parametrize(
    "texts",
    [
        ("5 mg/L", "5000 µg/L", "5 ug/mL", "5 mcg/ml", "5 µg mL-1", "0.5 mg/dL"),
        ("2 Gy", "200 cGy", "2000mGy"),
        ("0.1%", "0,1 % (v/v)"),
        ("3 µmol/L", "3 µM"),
    ],
)
def test_units_of_one_kind_convert(texts):
    assert len({parse_dose(text) for text in texts}) == 1


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("EtOH 0.1%", ("EtOH", "0.1%")),
        ("MMC 5 mg/L", ("MMC", "5 mg/L")),
        ("10 µM noc", ("noc", "10 µM")),
        ("noc 1 000 nM", ("noc", "1 000 nM")),
        ("2 500 nM noc", ("noc", "2 500 nM")),
        ("BI 2536 (0,5uM)", ("BI 2536", "0,5uM")),
        ("5-FU_1e-6 M", ("5-FU", "1e-6 M")),
        ("a 1 µM + b 2 µM", None),
        ("T790M", None),
        ("10 µM", None),
    ],
)
def test_a_name_may_hold_a_dose(name, parts):
    assert split_dose(name) == parts


def test_times_have_one_scale():
    assert {hours(text) for text in ("24 h", "24h", "24 hrs.", "1 d", "Day 1", "1440 min")} == {24}
    assert hours("late") is None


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
        ([{"condition": "a"}, {"condition": "b"}], "'DMSO' is not one of the conditions: a, b"),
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
        "well_position;Compound name;Conc. [µM]\nA1;DMSO;\nA2;drug;10\nB2;other;\n",
        "Row,Column,Treatment,Dose,Unit\nA,1,DMSO,,\nA,2,drug,10,µM\nB,2,other,,\n",
        "Compound,1,2\nA,DMSO,drug\nB,,other\n\nConcentration in µM\n,1,2\nA,,10\n",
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
    with pytest.raises(MitoflowError, match="no entry for well B01"):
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
    assert design == {"condition": "drug", "dose": "2.5 µM", "replicate": "1"}


def test_two_untitled_grids_are_not_guessed_at(tmp_path):
    (tmp_path / "map.csv").write_text(",1\nA,DMSO\n\n,1\nA,drug\n")
    with pytest.raises(MitoflowError, match="line 4: a second grid"):
        read_plate_map(tmp_path / "map.csv")


def test_each_plate_may_have_its_grid_beside_those_of_all(tmp_path):
    (tmp_path / "map.csv").write_text(
        "Cell line,1\nA,HeLa\n\nPlate 1\n,1\nA,DMSO\n\nTime (h),1\nA,24\n\nPlate 2\n,1\nA,drug\n"
    )
    wells = read_plate_map(tmp_path / "map.csv")
    first, second = (wells.design_of("f", {"well": "A01", "plate": p}) for p in ("plate_01", "2"))
    assert first == {"Cell line": "HeLa", "condition": "DMSO", "time": "24 h"}
    assert second == {"Cell line": "HeLa", "condition": "drug"}
