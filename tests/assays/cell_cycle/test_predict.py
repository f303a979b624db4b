import shutil
from pathlib import Path

import numpy as np
import pytest

import mitoflow
from mitoflow.assays.cell_cycle import train
from mitoflow.assays.cell_cycle.crops import crops_at
from mitoflow.assays.cell_cycle.importer import import_labels
from mitoflow.assays.cell_cycle.layouts import items
from mitoflow.assays.cell_cycle.settings import CnnSettings
from mitoflow.assays.cell_cycle.simulation import draw_field, write_field
from mitoflow.assays.contract import Method
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import seal
from mitoflow.mlops.pyfunc import ImageModel
from mitoflow.reports.packing import unpack
from mitoflow.results.records import RecordFiles
from tests.revising import revise
from tests.stages import trained, workspace_with


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    small = {"prepare": {"side": 48}, "tune": {}, "train": {}}
    data = {"datasets": ["simulated"], "marker": "CENP-F"}
    folder = tmp_path_factory.mktemp("cell_cycle")
    return workspace_with(
        folder, "cell_cycle", data=data, simulation={"fields": 10}, slim=small, cnn=small
    )


@pytest.fixture(scope="module")
def slim(workspace):
    return trained(workspace, "cell_cycle", steps=200, reports=1)


@pytest.fixture(scope="module")
def drawn():
    return draw_field(np.random.default_rng(50))


def truth(drawn, cells):
    apart = np.linalg.norm(cells[["x", "y"]].to_numpy()[:, None] - drawn.centres, axis=2)
    return np.array(drawn.phases)[apart.argmin(1)]


def test_it_learns_from_a_marker_that_it_never_sees(workspace, slim):
    model, scores = slim
    assert model.description["channels"] == ["Hoechst", "Golgi", "EB1"]
    assert scores["simulated"]["balanced_accuracy"] > 0.85
    assert scores["simulated"]["two_features"] > 0.75
    page = workspace.artifact(Method.named("cell_cycle"), "evaluation/report.html").read_text()
    assert "the marker's threshold" in page and "the best pair" in page


def test_the_papers_network_learns_from_filled_nuclei_and_not_from_eb1(workspace):
    def accuracy(**changes):
        _, scores = trained(
            workspace, "cell_cycle", "cnn", steps=150, reports=1, kernels=4, **changes
        )
        return scores["simulated"]["balanced_accuracy"]

    assert accuracy(channels=["Hoechst"], filled=True) > 0.75
    assert accuracy(channels=["EB1"]) < 0.65
    patches = workspace.artifact(Method.named("cell_cycle", "cnn"), "patches")
    assert train.too_large(patches, CnnSettings(depth=6, kernels=50, most_megabytes=500))
    assert not train.too_large(patches, CnnSettings(most_megabytes=500))


def test_a_field_and_its_corrections(slim, drawn):
    write_field(Path("a.tif"), drawn)
    tables = mitoflow.predict("cell_cycle", "a.tif", "out", model=slim[0].folder)
    cells = tables["cells"]
    expected = np.where(truth(drawn, cells) == "mitotic", "condensed", truth(drawn, cells))
    assert len(cells) == 49 and np.mean(cells["class"] == expected) > 0.8
    assert ((cells["class"] == "condensed") == (expected == "condensed")).all()
    assert tables["conditions"]["fraction"].sum() == pytest.approx(1)
    heat = unpack(RecordFiles(Path("out"), "a").load()["heat"])
    assert heat.shape[:2] == (49, 2)
    assert (heat.any((1, 2, 3)) == (cells["class"] != "condensed")).all()
    assert (
        ImageModel(slim[0].folder).predict(drawn.stack.max(0)[:3])["class"].tolist()
        == cells["class"].tolist()
    )

    import_labels(Path("out"), Path("set"), ImportOptions(everything=True))
    (field,) = items(Path("set"))
    assert [point[2] for point in field.points] == [c for c in cells["class"] if c != "condensed"]


def test_crops(slim, drawn):
    crops = crops_at(drawn.stack.max(0), drawn.centres, 48)
    cells = mitoflow.predict("cell_cycle", list(crops), model=slim[0].folder, crops=True)["cells"]
    assert np.mean(cells["class"] == drawn.phases) > 0.7


@pytest.mark.parametrize(
    ("shape", "message"), [((2, 48, 48), "needs the channel Hoechst"), ((3, 40, 48), "48 x 48 px")]
)
def test_a_missing_channel_or_another_size_is_named(slim, shape, message):
    with pytest.raises(MitoflowError, match=message):
        mitoflow.predict("cell_cycle", np.ones(shape), model=slim[0].folder, crops=True)


def screen(model, conditions, across=7, fields=3):
    """Each condition's true G2 frequency, and its row of the results."""
    true = {}
    for condition, (frequency, exposure) in conditions.items():
        random = np.random.default_rng(8)
        drawn = [draw_field(random, frequency, across, exposure) for _ in range(fields)]
        for number, field in enumerate(drawn):
            write_field(Path(f"in/{condition}/{number}.tif"), field)
        phases = np.concatenate([field.phases for field in drawn])
        true[condition] = np.mean(phases[phases != "mitotic"] == "G2")
    found = mitoflow.predict("cell_cycle", "in", model=model, control="control")["conditions"]
    return true, found[found["measure"] == "G2"].set_index("condition")


@pytest.mark.parametrize(("across", "fields"), [(7, 2), (3, 6)])
def test_a_gain_changes_nothing_and_hides_no_arrest(slim, across, fields):
    conditions = {"control": (0.35, 1), "dim": (0.35, 0.8), "bright": (0.35, 1.25)}
    conditions |= {"arrest": (0.95, 0.8), "overexposed": (0.35, 1.9)}
    true, found = screen(slim[0].folder, conditions, across, fields)
    assert np.ptp(found["fraction"][["control", "dim", "bright"]]) < 0.03
    assert found["fraction"]["arrest"] == pytest.approx(true["arrest"], abs=0.07)
    assert found.index[found["fold_change"].isna()].tolist() == ["overexposed"]
    assert "the DNA stain is 1.9 times as bright" in found["flags"]["overexposed"]


def test_a_model_without_a_calibration_reports_its_calls_and_says_so(slim, drawn):
    shutil.copytree(slim[0].folder, "old", ignore=shutil.ignore_patterns("model.json"))
    new = ("calibration", "brightness", "files")
    seal(Path("old"), {key: value for key, value in slim[0].description.items() if key not in new})
    tables = mitoflow.predict("cell_cycle", drawn.stack.max(0), "out", model="old")
    field = tables["fields"].loc[0]
    assert tables["conditions"]["fraction"][1] == pytest.approx(field["n_G2"] / field["cells"])
    assert "Train it again" in Path("out/report.html").read_text()


def test_a_reviewed_cell_changes_the_frequencies(slim, drawn):
    before = mitoflow.predict("cell_cycle", drawn.stack.max(0), "out", model=slim[0].folder)
    cell = before["cells"].query("`class` == 'G2'")["cell"].iloc[0]
    after = revise("out", f"field,cell,decision\narray_1,{cell},g1/s").tables["fields"]
    assert (after[["n_G1/S", "n_G2"]] - before["fields"][["n_G1/S", "n_G2"]]).loc[0].tolist() == [
        1,
        -1,
    ]
    assert after["estimated_G2"][0] < before["fields"]["estimated_G2"][0] - 0.5


def test_crops_have_no_use_for_a_diameter(slim):
    with pytest.raises(MitoflowError, match="does not use --diameter"):
        mitoflow.predict(
            "cell_cycle", np.ones((3, 48, 48)), model=slim[0].folder, crops=True, diameter=20
        )
