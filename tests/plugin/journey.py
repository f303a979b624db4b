"""The plugin in a real napari. `test_plugin.py` runs this on a virtual screen."""

import napari
import numpy as np
import pandas as pd
import pytest
import tifffile

import mitoflow
from mitoflow.napari_plugin.layers import reader_for
from mitoflow.review.results import Results
from tests.drawing import draw_field
from tests.manual import code_in


@pytest.fixture
def viewer():
    shown = napari.Viewer()
    yield shown
    shown.close()


def opened(viewer, folder):
    viewer.open(folder, plugin="mitoflow")
    return viewer.window.add_plugin_dock_widget("mitoflow", "Correct results")[1]


def test_corrections_in_napari_reach_the_tables(viewer, tmp_path):
    for seed, name in enumerate("ab"):
        tifffile.imwrite(tmp_path / f"{name}.tif", draw_field(seed).image)
    out = tmp_path / "results"
    nuclei = mitoflow.count(sorted(tmp_path.glob("*.tif")), out=out).nuclei
    nuclei = nuclei[nuclei["field"] == "a"].set_index("nucleus")
    changed, deleted, parent, erased, elsewhere = nuclei.index[nuclei["class"] == "normal"][:5]
    assert reader_for(str(tmp_path)) is None

    panel, layers = opened(viewer, out), viewer.layers
    assert np.array_equal(layers["a"].data, draw_field(0).image)
    points = layers["calls"]
    assert np.allclose(points.data, nuclei[["y", "x"]], atol=0.1)
    Results(out).decide([{"field": "a", "nucleus": elsewhere, "decision": "irregular"}])

    points.selected_data = {nuclei.index.get_loc(changed)}
    panel.call.value = "mitotic"
    panel.give.clicked()
    points.selected_data = {nuclei.index.get_loc(deleted)}
    points.remove_selected()
    layers["missed micronucleus"].add(nuclei.loc[parent, ["y", "x"]].to_numpy(float) + 4)
    layers["nuclei"].data[layers["nuclei"].data == erased] = 0
    panel.field.value = "b"
    assert "a" not in layers and "4 stored" in panel.outcome.value

    layers["calls"].add([5, 5])
    panel.field.value = "a"
    assert "b" in layers and panel.field.value == "b" and "delete it" in panel.outcome.value
    layers["calls"].remove_selected()
    panel.save.clicked()

    table = pd.read_csv(out / "nuclei.csv")
    calls = table[table["field"] == "a"].set_index("nucleus")["class"]
    expected = ["condensed", "rejected", "micronucleated", "irregular"]
    assert list(calls[[changed, deleted, parent, elsewhere]]) == expected
    assert calls.get(erased, "rejected") == "rejected"
    assert list(table[table["field"] == "b"]["class"]).count("rejected") == 0

    panel.field.value = "a"
    layers["missed micronucleus"].data = np.empty((0, 2))
    panel.save.clicked()
    table = pd.read_csv(out / "nuclei.csv").set_index(["field", "nucleus"])
    assert table.loc[("a", parent), "class"] == "normal"


def test_the_recipes():
    drawn = draw_field(0)
    tifffile.imwrite("field.tif", drawn.image)
    mitoflow.count("field.tif", out="results")
    for code in code_in("docs/recipes.md", "python", "napari"):
        exec(code, made := {})
        layers = made["viewer"].layers
        assert np.array_equal(layers[0].data, drawn.image)
        assert layers["nuclei"].data.max() == 16 and layers["micronuclei"].data.any()
        made["viewer"].close()
