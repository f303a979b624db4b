from pathlib import Path

import numpy as np
import pytest

import mitoflow
from mitoflow.assays.mitosis.importer import import_labels
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.simulation import ANAPHASE, culture
from mitoflow.assays.mitosis.stages import SIX, THREE
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.stacks import write_stack
from mitoflow.mlops.pyfunc import ImageModel
from tests.revising import revise
from tests.stages import trained, workspace_with


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    three = {"prepare": {"classes": 3, "recovery": 4}, "tune": {}, "train": {}}
    folder = tmp_path_factory.mktemp("mitosis")
    return workspace_with(folder, "mitosis", simulation={"movies": 4}, time_encoded=three)


@pytest.fixture(scope="module")
def graph(workspace):
    return trained(workspace, "mitosis", steps=250, reports=1, width=8)


@pytest.fixture(scope="module")
def drawn():
    return culture(np.random.default_rng(77))


def test_decoding_lowers_the_errors(graph):
    scores = graph[1]["simulated"]["sequences"]
    assert scores["decoded"]["macro_f"] > 0.85
    assert scores["decoded"]["errors"] < scores["undecoded"]["errors"]


def test_a_movie_gives_each_mitosis_once_with_its_daughters(graph, drawn):
    write_stack(Path("m.tif"), drawn.frames, len(drawn.frames), 5)
    tables = mitoflow.predict("mitosis", "m.tif", "out", model=graph[0].folder)
    found, dividing = tables["mitoses"], [c for c in drawn.cells if ANAPHASE in c.stages]
    assert found["fate"].tolist() == ["divided"] * len(dividing)
    assert (found["daughters"] == 2).all()
    assert len(tables["lineages"]) == len(drawn.cells) + 2 * len(dividing)
    for cell in dividing:
        start, end = (int(np.argmax(cell.stages == stage)) for stage in (2, ANAPHASE))
        x, y = cell.places[start, 0]
        row = found.loc[np.hypot(found["x"] - x, found["y"] - y).idxmin()]
        assert abs(row["start"] - start) <= 1 and abs(row["end"] - end) <= 1
        assert row["minutes"] == 5 * (row["end"] - row["start"])
    assert "trained on simulated data" in Path("out/report.html").read_text()

    import_labels(Path("out"), Path("set"), ImportOptions(everything=True))
    imported = sequences(Path("set"))
    assert len(imported) == len(drawn.cells) + len(dividing)
    assert len({one.group for one in imported}) == len(drawn.cells)
    assert {len(one.load().stages) for one in imported} == {len(drawn.frames)}


def test_an_arrest_is_censored_and_lowers_the_exit_rate(graph):
    rows, random = ["image,condition,replicate"], np.random.default_rng(5)
    for name, arrest, replicate in [
        ("dmso", 1, 1),
        ("taxol", 20, 1),
        ("dmso", 1, 2),
        ("taxol", 20, 2),
    ]:
        write_stack(
            Path(f"{name}{replicate}.tif"), culture(random, 28, arrest=arrest).frames, 28, 5
        )
        rows.append(f"{name}{replicate}.tif,{name},{replicate}")
    Path("sheet.csv").write_text("\n".join(rows))
    tables = mitoflow.predict("mitosis", "sheet.csv", model=graph[0].folder, control="dmso")
    control, arrested = tables["durations"].to_dict("records")
    assert 25 <= control["median_minutes"] <= 50
    assert np.isnan(arrested["median_minutes"])
    assert arrested["unfinished"] >= 12
    assert tables["conditions"]["fold_change"][1] < 0.2


def test_a_stack_of_one_cell(workspace, graph):
    one = next(
        s for s in sequences(workspace.dataset("mitosis", "simulated")) if s.split == "test"
    ).load()
    stages = mitoflow.predict("mitosis", one.frames, model=graph[0].folder, crops=True)["stages"]
    assert np.mean(stages["stage"] == one.stages) > 0.8
    assert (
        ImageModel(graph[0].folder).predict(one.frames)["stage"].tolist()
        == stages["stage"].tolist()
    )
    assert set(stages["stage"]) <= set(SIX)


def test_an_empty_movie_gives_empty_tables(graph):
    noise = np.random.default_rng(0).normal(100, 3, (3, 200, 200))
    tables = mitoflow.predict("mitosis", noise, model=graph[0].folder)
    assert tables["stages"].empty and tables["mitoses"].empty


def test_a_recurrent_network_of_three_classes(workspace, drawn):
    model, scores = trained(workspace, "mitosis", "time_encoded", steps=150, reports=1, width=6)
    assert scores["simulated"]["sequences"]["decoded"]["accuracy"] > 0.8
    assert set(ImageModel(model.folder).predict(drawn.frames)["stage"]) == set(THREE)


def test_no_weights_ship(drawn):
    with pytest.raises(MitoflowError, match="no weights ship for mitosis"):
        mitoflow.predict("mitosis", drawn.frames)


def test_a_fate_can_be_changed_and_a_mitosis_rejected(graph, drawn):
    before = mitoflow.predict("mitosis", drawn.frames, "out", model=graph[0].folder)["durations"]
    after = revise("out", "field,mitosis,decision\narray_1,1,reject\narray_1,2,lost").tables
    changed = (after["durations"].set_index("condition") - before.set_index("condition")).loc["all"]
    assert changed[["mitoses", "divided", "lost", "censored"]].tolist() == [-1, -2, 1, 1]
    assert after["fields"]["exits"][0] == before["divided"][0] - 2
