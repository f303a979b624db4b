import numpy as np
import pandas as pd
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.sample_sheet import read_sample_sheet
from mitoflow.inputs.selection import Selection
from tests.drawing import save


@pytest.fixture
def table(tmp_path):
    """Two wells of two planes. The DNA's pixels are the row's number, and the actin's 10 more."""
    rows = []
    for row, (well, z) in enumerate([(1, 1), (1, 2), (2, 1), (2, 2)], 1):
        cells = {"Metadata_Well": f"A{well}", "Metadata_Treatment": f"drug {well}"}
        for channel, (name, value) in enumerate([("OrigActin", row + 10), ("OrigDNA", row)], 1):
            file = f"r01c0{well}f01p0{z}-ch{channel}sk1fk1fl1.tiff"
            save(tmp_path / "images" / file, np.full((8, 8), value, np.uint8))
            cells |= {f"FileName_{name}": file, f"PathName_{name}": "images"}
        rows.append(cells | {"FileName_IllumDNA": "illum.npy", "Metadata_Line": "HeLa"})
    return pd.DataFrame(rows)


def read(table, path, **options):
    table.to_csv(path, index=False)
    discovery = discover([path], Selection(**options))
    assert not discovery.failures
    return discovery.sources


def test_channels_planes_and_design(table, tmp_path):
    first, second = read(table, tmp_path / "load.csv", cytoskeleton="actin")
    assert [field.read([0, 1])[:, 0, 0].tolist() for field in (first, second)] == [[2, 12], [4, 14]]
    design = {"well": "A02", "site": "1", "condition": "drug 2", "Metadata_Line": "HeLa"}
    assert second.design == design
    every = read(table, tmp_path / "load.csv", stain="all")
    assert every[0].channel_names == ["OrigActin", "OrigDNA"]


def test_prefixes_and_urls(table, tmp_path):
    urls = [(tmp_path / "images" / name).as_uri() for name in table["FileName_OrigDNA"]]
    for columns in (table.add_prefix("Image_"), pd.DataFrame({"URL_Hoechst": urls})):
        assert [field.read_dna()[0, 0] for field in read(columns, tmp_path / "t.csv")] == [2, 4]


@pytest.mark.parametrize("column", ["Metadata_Well", "FileName_OrigActin"])
def test_a_closing_total_is_no_field(table, tmp_path, column):
    total = pd.DataFrame([{column: "Total", "Metadata_Line": "4"}])
    assert len(read(pd.concat([table, total]), tmp_path / "t.csv")) == 2


def test_faults_are_named(table, tmp_path):
    with pytest.raises(MitoflowError, match=r"t\.csv: say which .* 1 OrigActin, 2 OrigER"):
        read(table.rename(columns=lambda name: name.replace("DNA", "ER")), tmp_path / "t.csv")
    with pytest.raises(MitoflowError, match="line 2: OrigDNA is a plane inside a file"):
        read(table.assign(Frame_OrigDNA=1), tmp_path / "t.csv")


def test_a_real_table(public):
    sample = read_sample_sheet(public("formats/pe2loaddata/**/load_data_version5.csv"))[0]
    assert sample.channels["OrigER"].name == "r01c01f01p01-ch4sk1fk1fl1.tiff"
    assert [sample.design[key] for key in ("plate", "well", "site")] == ["BR00122249", "A01", "1"]


def test_padding_in_a_path_is_no_part_of_it(table, tmp_path):
    assert len(read(table.assign(PathName_OrigDNA="images\0"), tmp_path / "t.csv")) == 2
