"""The recipes' own code, on a screen with an excluded field. tests/plugin runs napari's."""

import io
import re
import shutil
import subprocess

import pandas as pd
import pytest

import mitoflow
from mitoflow.review.results import Results
from tests.drawing import draw_field, save
from tests.manual import code_in, text_of

PAGE = "docs/recipes.md"
GROUPS = [("DMSO", "", 0.2), ("noc", "500 nM", 0.5), ("noc", "2 µM", 0.9)]


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("screen"), []
    for well, (condition, dose, frequency) in enumerate(GROUPS, 1):
        for replicate in (1, 2, 2):
            drawn = draw_field(len(rows), (192, 192), micronucleated=frequency)
            image = save(folder / f"f{len(rows)}.tif", drawn.image)
            rows.append([image, condition, dose, replicate, f"A{well}"])
    sheet = pd.DataFrame(rows, columns=["image", "condition", "dose", "replicate", "well"])
    mitoflow.count(sheet, folder / "results", control="DMSO", diameter=30)
    results = Results(folder / "results")
    results.decide([{"field": "f8", "decision": "reject"}])
    results.rebuild()
    return folder


def same_rates(table, keys, screen):
    """Its `micronuclei` are mitoflow's own rates, so the recipe filters nuclei as mitoflow does."""
    replicates = pd.read_csv(screen / "results/replicates.csv")
    both = replicates.drop(columns="micronuclei").merge(table, on=keys)
    assert len(both) == len(table) == 6
    assert both["micronuclei"].tolist() == pytest.approx(list(both["micronuclei_per_nucleus_rate"]))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r(screen):
    script = "".join(code_in(PAGE, "r")) + 'cat("END\\n"); write.csv(per_nucleus)'
    (screen / "recipes.R").write_text(script, "utf-8")
    printed = subprocess.check_output(["Rscript", "recipes.R"], cwd=screen, text=True)
    listing, table = printed.split("END\n")
    assert listing.count(" noc ") == 2 and "fold_change" in listing
    assert (screen / "replicates.pdf").stat().st_size > 1000
    same_rates(pd.read_csv(io.StringIO(table)), ["dose_value", "replicate"], screen)


def test_the_files_named_for_prism_are_laid_out_as_described(screen):
    names = re.findall(r"prism_\w+\.csv", text_of(PAGE, "Prism"))
    columns, xy = (pd.read_csv(screen / "results" / name, index_col=0) for name in names)
    assert columns.index.tolist() == [1, 2] and columns.shape[1] == len(GROUPS)
    assert xy.index.tolist() == [0, 500, 2000] and xy.index.name == "Dose (nM)"
    assert xy.to_numpy().tolist() == columns.T.to_numpy().tolist()


def test_pycytominer(screen, monkeypatch):
    monkeypatch.chdir(screen)
    (code,), made = code_in(PAGE, "python", "pycytominer"), {}
    exec(code, made)
    same_rates(made["profiles"], ["dose", "replicate"], screen)
    controls = made["standardised"].query("condition == 'DMSO'")["area"]
    assert sorted(controls) == pytest.approx([-1, 1])
