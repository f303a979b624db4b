"""Sample sheets as labs write them, through to what is compared with what."""

import numpy as np
import pandas as pd
import pytest
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.sample_sheet import read_sample_sheet
from mitoflow.inputs.selection import Selection
from mitoflow.statistics.design import settle
from mitoflow.statistics.experiment import Experiment
from mitoflow.statistics.groups import group_name, keys_of
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise


@pytest.fixture
def analyse(tmp_path):
    """Rows are parted by `|`, and one with `@` stands for three replicates."""

    def analysed(header, rows, control=None):
        rows = [
            row.replace("@", n) for row in rows.split("|") for n in ("123" if "@" in row else "1")
        ]
        lines = [f"File name;{header}", *(f"{n}.tif;{row}" for n, row in enumerate(rows))]
        (tmp_path / "sheet.csv").write_text("\n".join(lines), "utf-8")
        designs = {str(s.line): s.design for s in read_sample_sheet(tmp_path / "sheet.csv")}
        experiment = Experiment(designs, settle(designs, control))
        fields = pd.DataFrame(experiment.rows.values()).assign(events=20, total=2000, left_out="")
        return summarise(fields, [Measure("m", "events", "total")], control), experiment.notes

    return analysed


def compared(summary):
    tested = summary.conditions.dropna(subset="p_value")
    return [f"{group_name(key)} / {group_name(summary.controls[key])}" for key in keys_of(tested)]


@pytest.mark.parametrize(
    ("header", "rows", "control", "expected"),
    [
        (
            "Treatment;Dose (µM);Time (h);Rep",
            "DMSO;0;24;@|noc;0,1;24h;@|noc;1;1 d;@",
            "dmso",
            [f"noc {dose} µM (time 24 h) / DMSO (time 24 h)" for dose in ("0,1", "1")],
        ),
        ("compound;Bio rep", "DMSO;day @|007;Day_0@|7;day@", "DMSO", ["007 / DMSO", "7 / DMSO"]),
        (
            "condition;S9;replicate",
            "DMSO;yes;@|CPA;+;@|DMSO;no;@|CPA;-;@",
            "DMSO",
            [f"CPA ({arm} S9) / DMSO ({arm} S9)" for arm in ("with", "without")],
        ),
        (
            "Drug;Solvent;Rep",
            "DMSO;;@|water;;@|noc;DMSO;@|MMC;Water;@",
            ["DMSO", "water"],
            ["MMC / water", "noc / DMSO"],
        ),
        ("drug;control;rep", "DMSO;;@|PBS;;@|a;pbs;@|b;DMSO;@", None, ["a / PBS", "b / DMSO"]),
        ("drug;control;rep", "DMSO;yes;@|a;no;@", None, ["a / DMSO"]),
        (
            "condition;rep",
            "WT DMSO;@|KO DMSO;@|WT noc;@|KO noc;@",
            ["WT DMSO", "KO DMSO"],
            ["KO noc / KO DMSO", "WT noc / WT DMSO"],
        ),
        (
            "Drug;dose_nM;Rep",
            "a;0;@|a;1;@|b;0;@|b;1;@",
            None,
            ["a 1 nM / a 0 nM", "b 1 nM / b 0 nM"],
        ),
        ("condition;rep", "EtOH 0.1%;@|EtOH 2%;@", "EtOH 0.1 %", ["EtOH 2% / EtOH 0.1%"]),
        ("drug;arm;rep", "c;X;@|a;X;@|c;Y;@|a;Y;@", "c", ["a (X) / c (X)", "a (Y) / c (Y)"]),
        ("drug;clone;rep", "c;1;@|a;1;@|c;2;@", "c", ["a (clone 1) / c (clone 1)"]),
        ("Genotype;Rep", "WT;@|KO;@", "WT", ["KO / WT"]),
        ("Sample;Rep", "WT;@|KO;@", "WT", ["KO / WT"]),
        ("condition;genotype;rep", "WT;WT;@|clone 1;KO;@", "WT", ["clone 1 / WT"]),
        (
            "Genotype;drug;Rep",
            "WT;DMSO;@|KO;DMSO;@|WT;noc;@|KO;noc;@",
            "WT",
            ["KO (DMSO) / WT (DMSO)", "KO (noc) / WT (noc)"],
        ),
        ("Treatment;Compound;Rep", "none;DMSO;@|yes;a;@|yes;b;@", "DMSO", ["a / DMSO", "b / DMSO"]),
        (
            "Drug 1;Dose 1 (nM);Drug 2;Dose 2 (nM);rep",
            "DMSO;;;;@|a;1;b;1;@|;;b;1;@",
            "DMSO",
            ["a + b 1 nM 1 nM / DMSO", "b 1 nM / DMSO"],
        ),
        ("Treatment;Compound;Rep", "no;DMSO;@|yes;a;@|yes;b;@", "no", ["yes a / no", "yes b / no"]),
        ("role;rep", "vehicle;@|;@", None, ["treated / vehicle"]),
        ("drug;dose;rep", "DMSO;vehicle;@|a;low;@", "DMSO", ["a low / DMSO"]),
        (
            "condition;rep",
            "DMSO;@|noc 1 µM;@|noc 2 500 nM;@|MK 801 100 nM;@",
            "DMSO",
            ["MK 801 100 nM / DMSO", "noc 1 µM / DMSO", "noc 2 500 nM / DMSO"],
        ),
    ],
)
def test_what_is_compared(analyse, header, rows, control, expected):
    summary, notes = analyse(header, rows, control)
    assert (compared(summary), notes) == (expected, [])


def test_roles(analyse):
    rows = "X;0;@;Vehicle control|X;1;@;|X;2;@;test|MMC;1;@;pos|MMC;2;@;pos|X;0;;start"
    summary, _ = analyse("Test item;Conc;Rep;Role", rows)
    assert summary.conditions["role"].tolist() == ["vehicle", "", "", "positive", "positive"]
    assert len(compared(summary)) == 4 and summary.trends["condition"].tolist() == ["X"]
    with pytest.raises(MitoflowError, match="line 2: the role 'strat'"):
        analyse("condition;role", "DMSO;strat")


def test_other_doses_show_that_a_comma_is_decimal(analyse):
    table = analyse("drug;Conc (ug/ml)", "a;3,125|a;6,25")[0].conditions
    assert table["dose_value"].tolist() == [3.125, 6.25] and set(table["dose_unit"]) == {"µg/mL"}
    with pytest.raises(MitoflowError, match="could be 3125 or"):
        analyse("drug;Conc (ug/ml)", "a;3,125|a;50")


def test_doses_are_numbers_in_one_unit(analyse):
    summary, _ = analyse("drug;dose", "DMSO;0.1%|a;50 cGy|a;2 Gy|a;4 Gy|b;", "DMSO")
    table = summary.conditions
    assert table["dose_value"].tolist() == pytest.approx([0, 0.5, 2, 4, np.nan], nan_ok=True)
    assert table["dose_unit"].tolist() == ["Gy"] * 4 + [""]


@pytest.mark.parametrize(
    ("header", "rows", "control", "note"),
    [
        ("drug;rep;Serum", "DMSO;@;low|a;@;low|DMSO;@;high|a;@;high", "DMSO", "“Serum” (high and"),
        ("drug;amount", "DMSO;0|a;1|a;10", "DMSO", "“amount” (0, 1 and 10)"),
        ("drug;rep", "DMSO;@|PBS;@|a;@", ["PBS", "DMSO"], "fit a. The first, PBS"),
        ("drug;time;rep", "none;0;@|a;6 h;@", "none", "compared with none (time 0)"),
        ("drug;Cell line;rep", "DMSO;HeLa;@|a;RPE1;@", "DMSO", "differ in “Cell line”"),
        ("gene;siRNA;rep", "none;c;@|Mad2;a;@|Mad2;b;@", "none", "“siRNA” (a, b and c)"),
        ("drug;Donor", "DMSO;@|a;@", "DMSO", "“Donor” was used as the replicate"),
    ],
)
def test_what_was_pooled_or_assumed_is_said(analyse, header, rows, control, note):
    [said] = analyse(header, rows, control)[1]
    assert note in said


@pytest.mark.parametrize(("column", "where"), [("arm", "in this arm"), ("time", "at this time")])
def test_a_control_is_not_borrowed(analyse, column, where):
    summary, _ = analyse(f"drug;{column};rep", "DMSO;24;@|a;24;@|a;48;@", "DMSO")
    last = summary.conditions.iloc[-1]
    assert last["flags"] == f"withheld: there is no control {where}" and np.isnan(
        last["fold_change"]
    )


@pytest.mark.parametrize(("others", "times"), [(["b", "c"], 1), (["b_t1", "b_t2"], 2)])
def test_times_in_some_file_names_divide_nothing(tmp_path, others, times):
    rows = []
    for name in ("a_t1", "a_t2", *others):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.zeros((16, 16), np.uint16))
        rows.append({"image": tmp_path / f"{name}.tif", "condition": name[0]})
    if times > 1:  # a sheet's row may name a folder, whose files are then numbered together
        rows = [{"image": tmp_path, "condition": "a"}]
    else:
        (tmp_path / "DMSO").mkdir()
        for row in rows[:2]:
            row["image"].rename(tmp_path / "DMSO" / row["image"].name)
        rows[:2] = [{"image": tmp_path / "DMSO", "condition": "DMSO"}]
    sources = discover([pd.DataFrame(rows)], Selection()).sources
    assert len({source.design.get("time") for source in sources}) == times
