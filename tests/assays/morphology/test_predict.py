from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier

import mitoflow
from mitoflow.assays.morphology.importer import import_labels
from mitoflow.assays.morphology.simulation import draw_image, write_image
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inference.estimators import ESTIMATOR, load_estimator, save_estimator
from mitoflow.mlops.pyfunc import ImageModel
from mitoflow.review.auditing import Auditing
from mitoflow.review.results import Results
from tests.drawing import save
from tests.revising import revise
from tests.stages import trained, workspace_with

QUICK = {"trees": 10, "repeats": 1}


@pytest.fixture(scope="module")
def voting(tmp_path_factory):
    workspace = workspace_with(
        tmp_path_factory.mktemp("morphology"), "morphology", simulation={"images": 12}
    )
    return trained(workspace, "morphology", **QUICK)


@pytest.fixture(scope="module")
def drawn():
    return draw_image(np.random.default_rng(99))


@pytest.fixture
def measured(voting, drawn):
    """As CellProfiler would export these cells."""
    cells = mitoflow.predict("morphology", drawn.image, model=voting[0].folder)["cells"]
    table = cells.filter(regex="^(AreaShape|Intensity)_").rename(
        columns=lambda c: c + "_Phase" * ("Intensity_" in c)
    )
    return cells, table.assign(ImageNumber=1, ObjectNumber=cells["cell"], Metadata_Condition="DMSO")


def test_it_learns(voting):
    assert voting[1]["simulated"]["auc"] > 0.9
    assert voting[1]["simulated"]["delong_p"]["spread"] < 0.001


def test_a_call_is_explained_by_each_classs_usual_range(voting, drawn):
    mitoflow.predict("morphology", drawn.image, "out", model=voting[0].folder)
    feature, ranges = next(iter(voting[0].description["ranges"].items()))
    assert all(low < median < high for low, median, high in ranges.values())
    assert set(ranges) == {"compact", "spread"} and feature in Path("out/report.html").read_text()


def test_frequencies_are_corrected_and_a_persons_call_is_not(voting, drawn):
    tables = mitoflow.predict("morphology", drawn.image, "out", model=voting[0].folder)
    field = tables["fields"].loc[0]
    assert field["estimated_compact"] + field["estimated_spread"] == pytest.approx(16, abs=0.01)
    assert tables["conditions"]["fraction"][0] == pytest.approx(field["estimated_compact"] / 16)
    decisions = [f"array_1,{n},{'compact' if n <= 4 else 'spread'}" for n in range(1, 17)]
    after = revise("out", "\n".join(["field,cell,decision", *decisions])).tables["conditions"]
    assert after["fraction"].tolist() == pytest.approx([0.25, 0.75])


def test_an_edited_mask_reaches_the_numbers(voting, drawn):
    image = save(Path("a.tif"), drawn.image)
    before = mitoflow.predict("morphology", image, "out", model=voting[0].folder)["cells"]
    mask = Results("out").mask("a", "cells")
    rows = np.indices(mask.shape)[0]
    mask[mask == 1] = 0
    mask[(mask == 2) & (rows < before["y"][1])] = 99  # split in two
    mask[(mask == 3) & (rows == rows[mask == 3].min())] = 0  # trimmed
    Results("out").save_mask("a", "cells", mask)
    outcome = revise("out")
    calls = pd.read_csv("out/cells.csv")["class"].tolist()
    assert calls == ["rejected"] * 2 + before["class"][2:].tolist() + ["drawn"] * 2
    assert outcome.tables["fields"]["cells"][0] == 14
    assert "2 cell(s) were drawn" in Path("out/report.html").read_text()
    outcome = revise("out", "field,cell,decision\na,17,spread\na,4,spread")
    assert outcome.tables["fields"]["cells"][0] == 15
    import_labels(Path("out"), Path("set"), ImportOptions())
    assert pd.read_csv("set/cells.csv")["cell"].tolist() == [4]


def test_an_audit_stands_beside_the_frequency_that_was_reported(voting, drawn):
    tables = mitoflow.predict("morphology", drawn.image, "out", model=voting[0].folder)
    reported = tables["conditions"]["fraction"].tolist()
    assert abs(reported[0] - tables["fields"]["n_compact"][0] / 16) > 1e-4
    auditing = Auditing(results := Results("out"))
    auditing.start(seed=0)
    auditing.answer(1, 0, "spread")
    results.decide({"field": "array_1", "cell": n, "decision": "spread"} for n in range(1, 9))
    audited = results.rebuild().audit.conditions
    assert audited["automatic_fraction"].tolist() == pytest.approx(reported)


def test_a_comparison_waits_for_drawn_cells_but_an_outliner_s_count_does_not(voting, drawn):
    def draw_a_cell(out):
        mask = Results(out).mask("a", "cells")
        area = np.sum(mask == 2)
        mask[(mask == 2) & (np.cumsum(mask == 2).reshape(mask.shape) <= area // 2)] = 99
        Results(out).save_mask("a", "cells", mask)
        return revise(out).tables, area

    for condition in "ab":
        save(Path(f"in/{condition}/{condition}.tif"), drawn.image)
    mitoflow.predict("morphology", "in", "out", model=voting[0].folder, control="a")
    treated = draw_a_cell("out")[0]["conditions"].query("condition == 'b'")
    assert treated["fold_change"].isna().all()
    assert treated["flags"].str.contains("in the control, 2 drawn").all()

    mitoflow.predict("morphology", "in/a", "outlined", method="outliner")
    tables, area = draw_a_cell("outlined")
    assert tables["fields"]["cells"][0] == 17
    assert pd.read_csv("outlined/cells.csv")["AreaShape_Area"][16:].sum() == area


def test_only_decided_cells_become_labels(voting, drawn):
    mitoflow.predict("morphology", drawn.image, "out", model=voting[0].folder)
    revise("out", "field,cell,decision\narray_1,1,spread\narray_1,2,spread\narray_1,3,reject")
    assert import_labels(Path("out"), Path("set"), ImportOptions()) == [
        "Imported 2 cell(s) of the class spread."
    ]


def test_images_with_and_without_masks_and_their_corrections(voting, drawn):
    write_image(Path("in/a.png"), drawn)
    save(Path("masks/a_cp_masks.tif"), drawn.labels)
    for options in ({"masks": "masks"}, {}):
        cells = mitoflow.predict("morphology", "in", "out", model=voting[0].folder, **options)[
            "cells"
        ]
        true = [
            drawn.cells[drawn.labels[round(y), round(x)] - 1]["class"]
            for x, y in zip(cells["x"], cells["y"], strict=True)
        ]
        assert len(cells) == 16 and np.mean(cells["class"] == true) >= 0.7
    assert (
        ImageModel(voting[0].folder).predict(drawn.image)["class"].tolist()
        == cells["class"].tolist()
    )
    assert Path("out/overlays/a.jpg").is_file()
    assert Path("out/masks/a_cells.tif").is_file()
    Path("out/labels.csv").write_text("field,cell,class\na,1,odd\na,2,odd\n")
    assert import_labels(Path("out"), Path("set"), ImportOptions()) == [
        "Imported 2 cell(s) of the class odd."
    ]


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.to_csv("t.csv", index=False),
        lambda table: table.to_csv(
            "t.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig"
        ),
        lambda table: Path("t.csv").write_text(
            "Image,Cells\n" + table.iloc[:, ::-1].to_csv(index=False).upper()
        ),
        lambda table: table.to_excel("t.xlsx", index=False, startrow=2),
    ],
)
def test_a_table_as_people_save_it(voting, measured, write):
    write(measured[1])
    tables = mitoflow.predict("morphology", next(Path().glob("t.*")), model=voting[0].folder)
    assert tables["cells"]["probability"].tolist() == pytest.approx(
        measured[0]["probability"], abs=0.002
    )
    assert set(tables["conditions"]["condition"]) == {"DMSO"}


def test_a_tables_metadata_give_the_design(voting, measured):
    design = {"Metadata_Compound": "taxol", "Dose (µM)": 2, "Metadata_CellLine": "HeLa"}
    measured[1].drop(columns="Metadata_Condition").assign(**design).to_csv("t.csv", index=False)
    field = mitoflow.predict("morphology", "t.csv", model=voting[0].folder)["fields"].loc[0]
    assert field[["condition", "dose"]].tolist() == ["taxol", "2 µM"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table, name: table.drop(columns=name), "no column `{}`"),
        (lambda table, name: table.assign(**{name: "big"}), "line 2, column `{}`: 'big'"),
        (lambda table, name: table.assign(**{name: np.nan}), "`{}` has no value"),
        (lambda table, name: table.assign(**{name: table[name] * 1000}), "`{}` is about"),
    ],
)
def test_a_bad_column_is_named(voting, measured, change, message):
    name = voting[0].description["features"][0]
    change(measured[1], name).to_csv("t.csv", index=False)
    with pytest.raises(MitoflowError, match=message.format(name)):
        mitoflow.predict("morphology", "t.csv", model=voting[0].folder)


def test_three_classes_with_gaps_from_a_table(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(150) % 3
    table = pd.DataFrame(
        {"length": random.normal(4 * labels), "flat": 1, "noise": random.random(150)}
    )
    table.loc[::10, "noise"] = np.nan
    table.assign(Class=np.array(["x", "y", "z"])[labels], image=np.arange(150) // 3).to_csv(
        "mine.csv", index=False
    )
    import_labels(Path("mine.csv"), tmp_path / "data/morphology/mine", ImportOptions())
    workspace = workspace_with(tmp_path, "morphology", data={"datasets": ["mine"]})
    for method in ("voting", "svm", "mlp", "knn"):
        model, scores = trained(workspace, "morphology", method, features="all", **QUICK)
        assert scores["mine"]["accuracy"] > 0.8
    cells = mitoflow.predict("morphology", "mine.csv", model=model.folder)["cells"]
    assert (len(cells), cells["missing"].sum()) == (150, 15)


def test_an_estimator_that_holds_a_function_is_not_loaded(tmp_path):
    skops.io.dump({"call": print}, tmp_path / ESTIMATOR)
    with pytest.raises(MitoflowError, match="not safe to load"):
        load_estimator(tmp_path)


def test_a_tree_that_points_outside_itself_is_not_loaded(tmp_path):
    forest = RandomForestClassifier(2, bootstrap=False).fit([[0], [1]], [0, 1])
    forest.estimators_[1].tree_.children_left[0] = 99
    save_estimator(forest, tmp_path)
    with pytest.raises(MitoflowError, match="points outside itself"):
        load_estimator(tmp_path)


def test_a_cell_of_a_table_is_reviewed_by_its_own_number(voting, measured):
    measured[1].assign(ObjectNumber=lambda table: table["ObjectNumber"] + 100).to_csv(
        "t.csv", index=False
    )
    before = mitoflow.predict("morphology", "t.csv", "out", model=voting[0].folder)["cells"]
    other = next(name for name in voting[0].description["classes"] if name != before["class"][2])
    revise("out", f"field,cell,decision\n1,103,{other}")
    after = pd.read_csv("out/cells.csv")
    assert after["cell"][after["class"] != after["original_class"]].tolist() == [103]


def test_the_device_is_used_or_refused(voting, drawn):
    given = {"model": voting[0].folder, "device": "cuda"}
    with pytest.raises(MitoflowError, match="does not use --device"):
        mitoflow.predict("morphology", drawn.image, masks=drawn.labels, **given)
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        with pytest.raises(MitoflowError, match="needs a CUDA GPU"):
            mitoflow.predict("morphology", drawn.image, **given)
