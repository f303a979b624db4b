import shutil

import pytest

from mitoflow.datasets.catalogue import CATALOGUE, MIRROR, fetch, listing
from mitoflow.errors import MitoflowError
from mitoflow.storage import file_hash


def test_a_dataset_is_fetched_from_a_mirror(public, tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, str(public("ht29").parent))
    fetch(CATALOGUE["ht29"], tmp_path)
    assert {name: file_hash(tmp_path / name) for name in listing("ht29")} == listing("ht29")


def test_a_wrong_or_missing_file_is_refused_by_name_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, str(tmp_path / "mirror"))
    first = tmp_path / "mirror/ht29" / next(iter(listing("ht29")))
    first.parent.mkdir(parents=True)
    first.write_text("cut short")
    with pytest.raises(MitoflowError, match=f"{first.name} is truncated or changed"):
        fetch(CATALOGUE["ht29"], tmp_path / "out")
    shutil.rmtree(tmp_path / "mirror")
    with pytest.raises(MitoflowError, match=f"cannot fetch .*{first.name}"):
        fetch(CATALOGUE["ht29"], tmp_path / "out")
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
