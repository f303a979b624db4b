import sys

import pytest

from mitoflow.startup import importing


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("VALUE = 3")
    (tmp_path / "library.py").write_text("import heavy")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("heavy", "library"):
        sys.modules.pop(name, None)


def test_a_deferred_module_is_imported_when_it_is_used(library):
    with importing(deferring="heavy"):
        import library
    assert "heavy" not in sys.modules
    assert library.heavy.VALUE == sys.modules["heavy"].VALUE == 3


def test_a_module_is_missing_only_meanwhile(library):
    with importing(without="heavy"), pytest.raises(ImportError):
        import library
    import library

    assert library.heavy.VALUE == 3
