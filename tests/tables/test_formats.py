"""The same table in every container, format and encoding."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from score_files import COLUMNS, HEADINGS, ROWS, assert_right, read, said, save, text

from urace.tables import FileError, Request, load_scores

RECORDS = [dict(zip(HEADINGS, row, strict=True)) for row in ROWS]
JSON_LINES = "\n".join(map(json.dumps, RECORDS))


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, contents in members.items():
            file.writestr(name, contents)
    return archive.getvalue()


def parquet(frame):
    contents = io.BytesIO()
    frame.write_parquet(contents)
    return contents.getvalue()


def workbook(sheets, top=0, left=0):
    contents = io.BytesIO()
    with xlsxwriter.Workbook(contents) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(top + index, left, row)
    return contents.getvalue()


FILES = {
    "gzip": lambda: gzip.compress(text().encode()),
    "bzip2": lambda: bz2.compress(text().encode()),
    "xz": lambda: lzma.compress(text().encode()),
    "zip from a Mac": lambda: zipped({"a.csv": text(), "__MACOSX/._a.csv": "\0\5"}),
    "byte-order mark": lambda: text().encode("utf-8-sig"),
    "Excel's Unicode text": lambda: text("\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda: text().encode("utf-16-le"),
    "big-endian UTF-16": lambda: text().encode("utf-16-be"),
    "UTF-32": lambda: text().encode("utf-32"),
    "Windows": lambda: text().replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": lambda: text().replace("\n", "\r"),
    "mixed line ends": lambda: text().replace("\n0", "\r0", 2).replace("\n1", "\r\n1"),
    "DOS end mark": lambda: text() + "\x1a",
    "decomposed accents": lambda: text().replace("ï", "i\u0308"),
    "Parquet": lambda: parquet(pl.DataFrame(COLUMNS)),
    "packed Parquet": lambda: gzip.compress(parquet(pl.DataFrame(COLUMNS))),
    "Parquet with pandas' index": lambda: pd.DataFrame(
        COLUMNS, list(range(30, 6, -2))
    ).to_parquet(),
    "xlsx": lambda: workbook({"data": [HEADINGS, *ROWS]}),
    "xlsx away from the corner": lambda: workbook({"data": [HEADINGS, *ROWS]}, 4, 2),
    "xlsx with numbers as text": lambda: workbook(
        {"data": [HEADINGS, *([str(cell) for cell in row] for row in ROWS)]}
    ),
    "xlsx behind a cover sheet": lambda: workbook(
        {"about": [["Scores of the spring trial"], ["Do not share"]], "data": [HEADINGS, *ROWS]}
    ),
    "JSON Lines": lambda: JSON_LINES,
    "JSON Lines with blank lines": lambda: JSON_LINES.replace("\n", "\r\n\r\n"),
    "JSON array": lambda: json.dumps(RECORDS, indent=2),
    "JSON on one line": lambda: json.dumps(RECORDS),
    "JSON under a key": lambda: json.dumps({"run": 3, "rows": RECORDS}, indent=2),
    "JSON in a Markdown fence": lambda: f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "JSON under a comment": lambda: f"// exported\n{json.dumps(RECORDS, indent=2)}",
    "pandas' JSON": lambda: pd.DataFrame(COLUMNS).to_json(),
    "pandas' split JSON": lambda: pd.DataFrame(COLUMNS).to_json(orient="split"),
    "pandas' JSON by row": lambda: pd.DataFrame(COLUMNS).to_json(orient="index"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_known_by_its_contents(tmp_path, kind):
    assert_right(read(tmp_path, FILES[kind]()))


@pytest.mark.parametrize("kind", ["gzip", "Parquet", "xlsx", "Windows"])
def test_standard_input(kind, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FILES[kind]())))
    assert_right(load_scores(Request("-")))


def test_a_file_name_is_no_pattern(tmp_path):
    save(tmp_path, b"junk", "run 1.parquet")
    assert_right(load_scores(Request(save(tmp_path, FILES["Parquet"](), "run [1].parquet"))))


def test_a_guessed_encoding_is_stated_and_can_be_overruled(tmp_path):
    contents = text(headings=["label", "лес", "байес"]).encode("cp1251")
    assert "read as cp1252" in said(read(tmp_path, contents))
    assert list(read(tmp_path, contents, encoding="cp1251").candidates) == ["лес", "байес"]
    with pytest.raises(FileError, match="not valid utf-8"):
        read(tmp_path, contents, encoding="utf-8")


def test_a_workbook_keeps_every_digit(tmp_path):
    close = [0.1234567890123, 0.1234567890124, 1e-14, 2e-14]
    rows = [["label", "score"], *zip([0, 1, 0, 1], close, strict=True)]
    assert read(tmp_path, workbook({"data": rows})).candidates["score"].tolist() == close


def test_a_workbook_points_at_the_row_that_the_user_sees(tmp_path):
    rows = [HEADINGS, *ROWS[:3], [1, "oops", 0.5], *ROWS[3:]]
    with pytest.raises(FileError, match="row 9, column 'forest': 'oops'"):
        read(tmp_path, workbook({"data": rows}, top=4))


def test_two_sheets_of_data_need_a_choice(tmp_path):
    contents = workbook({"train": [HEADINGS, *ROWS[:6]], "test": [HEADINGS, *ROWS]})
    with pytest.raises(FileError, match=r"'train' and 'test'.*--sheet"):
        read(tmp_path, contents)
    assert_right(read(tmp_path, contents, sheet="Test"))
    with pytest.raises(FileError, match="not a workbook"):
        read(tmp_path, text(), sheet="test")


def test_parquet_columns_of_every_type(tmp_path):
    frame = pl.DataFrame(
        {
            "label": pl.Series(["no", "yes", "no", "yes"], dtype=pl.Categorical),
            "huge": pl.Series([2**63, 2**63 + 1, 0, 1], dtype=pl.UInt64),
            "single": pl.Series([0.25, 0.5, 0.125, 1], dtype=pl.Float32),
            "money": [Decimal("1.50"), Decimal("2.25"), Decimal("0.10"), Decimal(3)],
            "day": [date(2024, 1, day) for day in range(1, 5)],
            "vector": [[0.1, 0.2]] * 4,
            "^a.*$": [1.5, 2.5, 3.5, 0.5],
        }
    )
    scores = read(tmp_path, parquet(frame))
    assert scores.y.tolist() == [False, True, False, True]
    assert {name: column.tolist() for name, column in scores.candidates.items()} == {
        "huge": [2**63, 2**63 + 1, 0, 1],
        "single": [0.25, 0.5, 0.125, 1],
        "money": [1.5, 2.25, 0.1, 3],
        "^a.*$": [1.5, 2.5, 3.5, 0.5],
    }
    assert "'day' (dates); 'vector' (lists)" in said(scores)


def test_nested_json_keys_are_joined(tmp_path):
    records = [json.dumps({"label": y, "p": {"a": a, "b": b}}) for y, a, b in ROWS]
    assert list(read(tmp_path, records).candidates) == ["p.a", "p.b"]


def test_json_whose_types_change_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("urace.tables._json.BATCH_RECORDS", 2)
    cells = [(True, 0), (False, 1), (True, 0.25), (False, 0.5), (1, "0.75"), (0, 1e-9)]
    scores = read(tmp_path, [json.dumps({"label": y, "p": p}) for y, p in cells])
    assert scores.candidates["p"].tolist() == [0, 1, 0.25, 0.5, 0.75, 1e-9]
    assert scores.y.tolist() == [True, False] * 3


BROKEN = {
    "it is empty": lambda: "\n\n",
    "no rows of data": lambda: "label,a,b\n",
    "damaged or cut short": lambda: FILES["gzip"]()[:-20],
    "Parquet file is damaged": lambda: FILES["Parquet"]()[:-20],
    "it is damaged": lambda: FILES["xlsx"]()[:-200],
    "workbook is damaged": lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
    "not a table that urace reads": lambda: bytes(range(256)) * 8,
    "'a.csv' and 'b.csv', not one file": lambda: zipped({"a.csv": text(), "b.csv": text()}),
    "line 12, character .* not valid JSON": lambda: JSON_LINES[:-5],
    "row 1 is not an object": lambda: "[[0, 0.5], [1, 0.7]]",
    "row 2 is not an object": lambda: '{"columns": [null, [1]], "data": [[0, 1], 5]}',
    "a web page": lambda: pd.DataFrame(COLUMNS).to_html(),
    "nested too deeply": lambda: "[" * 100_000,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, BROKEN[message]())


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(FileError, match="cannot be read"):
        load_scores(Request(str(tmp_path / name)))


@pytest.mark.parametrize("cell", ["IV1048576", "A1048576", "XFD1"])
def test_a_stray_cell_far_from_the_table_is_named(tmp_path, cell):
    contents = io.BytesIO()
    with xlsxwriter.Workbook(contents) as book:
        for name in ("tidy", "untidy"):
            sheet = book.add_worksheet(name)
            for index, row in enumerate([HEADINGS, *ROWS]):
                sheet.write_row(index, 0, row)
            sheet.write_blank("ZZ900000", None, book.add_format({"bold": True}))
        sheet.write(cell, " ")
    with pytest.raises(FileError, match=f"cell {cell} of sheet 'untidy'"):
        read(tmp_path, contents.getvalue(), sheet="untidy")
    assert_right(read(tmp_path, contents.getvalue(), sheet="tidy"))


@pytest.mark.parametrize("orient", ["index", "columns"])
@pytest.mark.parametrize(("index", "models"), [(None, 2), (None, 6), (list("wxyz"), 2)])
def test_json_of_items_either_way_round(tmp_path, orient, index, models):
    frame = pd.DataFrame({f"m{n}": [1, 0, 0, n % 2] for n in range(models)}, index)
    scores = read(tmp_path, frame.to_json(orient=orient), metric=None)
    assert {name: list(cells) for name, cells in scores.candidates.items()} == frame.to_dict("list")
