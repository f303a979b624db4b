import numpy as np
import pandas as pd
import pytest

from benchmarks.morphology import plain_search
from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.compare import one_split, parted
from mitoflow.assays.morphology.folds import as_the_paper, five_folds
from mitoflow.assays.morphology.layouts import groups
from mitoflow.assays.morphology.models import Scaling
from mitoflow.assays.morphology.settings import ModelSettings, Outlining
from mitoflow.errors import MitoflowError
from pipelines.morphology.collect import TABLE_1

PAPER = ModelSettings(protocol="paper", features="all", trees=5)


def table(rows=60, features=4, signal=1.0, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    values = random.normal(signal * labels[:, None], 1, (rows, features))
    frame = pd.DataFrame(values, columns=[f"f{n}" for n in range(features)])
    return frame.assign(item=np.arange(rows) // 3, **{"class": np.array(["a", "b"])[labels]})


@pytest.mark.parametrize("kind", ["l1", "svm", "knn", "voting"])
def test_the_choices_are_those_of_grid_search(kind):
    cells = Cells.of(table())
    (found,) = one_split(cells, np.ones(4, bool), PAPER, [kind], 3)
    inside, _ = parted(cells, PAPER, 3)
    standard = Scaling.of(cells.values[inside])(cells.values[inside])
    assert found["setting"] == plain_search(kind, standard, cells.labels[inside], PAPER.trees, 1)


def test_selecting_on_all_rows_finds_signal_in_noise_and_the_default_does_not():
    cells = Cells.of(table(80, 600, signal=0))

    def median(protocol):
        settings = ModelSettings(protocol=protocol)
        active = as_the_paper(cells, PAPER)[0] != 0
        return np.median(
            [one_split(cells, active, settings, ["l2"], n)[0]["auc"] for n in range(6)]
        )

    assert median("paper") > median("default") + 0.15


def test_by_default_an_image_stays_on_one_side_and_metadata_are_no_features():
    cells = Cells.of(table().assign(Metadata_Day=np.arange(60)))
    inside, outside = parted(cells, ModelSettings(), 0)
    assert not set(cells.groups[inside]) & set(cells.groups[outside])
    assert "Metadata_Day" in cells.under("paper").names
    assert "Metadata_Day" not in cells.under("default").names
    by_image = np.column_stack([cells.groups, cells.groups])
    for fold in five_folds(
        cells, by_image.astype(float), np.arange(60), ModelSettings(features="all")
    ):
        assert not set(fold.training[:, 0]) & set(fold.held[:, 0])


def test_a_constant_column_is_dropped_and_a_small_class_is_named():
    assert "flat" not in Cells.of(table().assign(flat=3.0)).names
    with pytest.raises(MitoflowError, match=r"`class` has 4 cell.*of a .*5 folds"):
        Cells.of(table(8))


def test_table_1(public):
    parts = [
        one.cells.assign(item=one.name)
        for one in groups(public("kothapalli"), Outlining(), "class")
        if "active" not in one.name
    ]
    cells = Cells.of(pd.concat(parts).sort_index())
    weights, c = as_the_paper(cells, PAPER)
    assert c == 0.1
    found, published = {n: w for n, w in zip(cells.names, weights, strict=True) if w}, dict(TABLE_1)
    assert found.keys() == published.keys()
    for own in (found, published):  # these two are so alike that only their sum is settled
        own["AreaShape_MinorAxisLength"] += own.pop("AreaShape_MinFeretDiameter")
    assert found == pytest.approx(published, abs=0.006)
