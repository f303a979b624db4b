import csv
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.errors import MitoflowError
from mitoflow.storage import replacing, safe_name
from mitoflow.tables import read_grids, read_table, write_table

ROWS = [{"image": "a.tif", "condition": "Témoin"}, {"image": "b.tif", "condition": "1 µM"}]


def cells(path):
    return [row.cells for row in read_table(path, ["image"], ["condition"])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "image,condition\na.tif,Témoin\nb.tif,1 µM\n",
        "Image;CONDITION\r\na.tif;Témoin\r\n;\r\nb.tif;1 µM\r\n",
        "My screen, day 2\n\nimage\tcondition\t\n a.tif \tTémoin\t\nb.tif\t1 µM\t",
        "```csv\nimage,condition\na.tif,Témoin\nb.tif,1 µM\n```\n",
        'sep=;\n"image";"condition"\n"a.tif";"Témoin"\n"b.tif";"1 µM"\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "s.csv").write_bytes(text.encode(encoding))
    assert cells(tmp_path / "s.csv") == ROWS


def test_a_workbook_is_searched_for_its_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("samples")
    for row in [["Title"], [], [None, "Image", "Condition"], [None, "a.tif", 1.0]]:
        sheet.append(row)
    sheet.append([None, "b.tif"])
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "s.xlsx")
    assert cells(tmp_path / "s.xlsx") == [{"image": f"{n}.tif", "condition": "1"} for n in "ab"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.csv", "file,condition\na,b\n", "no header row has a column `image`"),
        ("s.csv", "image,condition,Condition\na,b,c\n", "`condition` appears twice"),
        ("s.csv", "image,dose\na.tif,0,5\n", "line 2: more cells"),
        ("s.xlsx", "not a workbook", "cannot be read"),
    ],
)
def test_a_bad_table_is_refused_with_its_name_and_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(MitoflowError, match=f"{name}.*{cause}"):
        cells(tmp_path / name)


@pytest.mark.parametrize("text", ["=1+1", "+FBS", "-S9", "@x", "'=quoted"])
def test_text_is_never_written_as_a_formula_and_reads_back(tmp_path, text):
    write_table(tmp_path / "t.csv", ["image", "n"], [{"image": text, "n": -1}])
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1] == [f"'{text}", "-1"]
    assert cells(tmp_path / "t.csv")[0]["image"] == text


WORDS = st.text('ab µ,"\n', max_size=4)
CELLS = {
    "whole": st.integers().map(lambda value: (value, str(value))),
    "real": st.floats(allow_nan=False).map(lambda value: (value, f"{value:.7g}")),
    "text": WORDS.map(lambda text: (text, text)),
    "flag": st.sampled_from([(True, "TRUE"), (np.False_, "FALSE")]),
    "empty": st.sampled_from([(None, ""), (np.nan, "")]),
}


@given(st.lists(st.sets(st.sampled_from(list(CELLS)), min_size=1), min_size=1), st.data())
def test_columns_of_any_mix_of_types_are_written_as_csv_would(tmp_path_factory, kinds, data):
    row = st.tuples(*(st.one_of([CELLS[kind] for kind in sorted(mix)]) for mix in kinds))
    rows, names = data.draw(st.lists(row, max_size=5)), [f"c,{n}" for n in range(len(kinds))]
    values = [{name: cell[0] for name, cell in zip(names, row, strict=True)} for row in rows]
    write_table(path := tmp_path_factory.getbasetemp() / "mixed.csv", names, values)
    texts = [names, *([text for _, text in row] for row in rows)]
    csv.writer(expected := io.StringIO(), lineterminator="\n").writerows(texts)
    assert path.read_bytes() == expected.getvalue().encode()


@given(st.text())
def test_a_safe_name_is_one_visible_file_name(text):
    name = safe_name(text)
    assert name and not name.startswith(".") and not set(name) & set('/\\:\0"')
    assert len(name.encode()) < 200


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "f") as scratch:
        scratch.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def workbook(path, change):
    book = openpyxl.Workbook()
    for row in (ROWS[0], *(row.values() for row in ROWS)):
        book.active.append(list(row))
    change(book)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda book: book.active.cell(1_048_576, 26, " "),
        lambda book: book.create_sheet().cell(1_048_576, 16_384, " "),
        lambda book: book.active.merged_cells.add("D1:XFD1048576"),
        lambda book: book.active.merged_cells.add("B3:B1048576"),
    ],
)
def test_what_is_blank_does_not_stretch_a_worksheet(tmp_path, change):
    path = workbook(tmp_path / "s.xlsx", change)
    assert cells(path) == ROWS
    assert len(read_grids(path)["Sheet"]) == 3


def test_a_cell_far_from_all_others_is_refused(tmp_path):
    path = workbook(
        tmp_path / "s.xlsx", lambda book: book.create_sheet().cell(1_048_576, 16_384, 1)
    )
    with pytest.raises(MitoflowError, match=r"s\.xlsx.*row 1,048,576 and column 16,384"):
        cells(path)


def test_an_open_document_of_repeated_cells_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "s.ods", "w") as book:
        book.writestr(
            "content.xml",
            '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
            '<t:table-row t:number-rows-repeated="90000"><t:table-cell '
            't:number-columns-repeated="1000"><p>x</p></t:table-cell></t:table-row></t:table>',
        )
    with pytest.raises(MitoflowError, match=r"s\.ods.*row 90,000"):
        cells(tmp_path / "s.ods")
