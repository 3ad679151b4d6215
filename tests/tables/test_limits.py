"""Each stated limit refuses a file just past it, and lets one at it through."""

import gzip
import io

import polars as pl
import pytest
from score_files import COLUMNS, assert_right, read, text

from urace.tables import FileError, _limits as limits


def written(method):
    contents = io.BytesIO()
    getattr(pl.DataFrame(COLUMNS), method)(contents)
    return contents.getvalue()


@pytest.mark.parametrize("method", ["write_csv", "write_parquet", "write_ndjson", "write_excel"])
@pytest.mark.parametrize(("limit", "enough"), [("COLUMNS", 3), ("ROWS", 13), ("CELLS", 39)])
def test_shape(tmp_path, monkeypatch, method, limit, enough):
    monkeypatch.setattr(limits, limit, enough)
    assert_right(read(tmp_path, written(method)))
    monkeypatch.setattr(limits, limit, enough * 2 // 3)
    with pytest.raises(FileError, match=f"more than .* {limit.lower()}, which is the limit"):
        read(tmp_path, written(method))


def test_models_in_long_form(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 5)
    rows = [f"{case},m{model},{case},0.5" for model in range(6) for case in (0, 1)]
    with pytest.raises(FileError, match="more than 5 columns"):
        read(tmp_path, ["case,model,label,p", *rows], long=["case", "model", "p"])


def test_a_line_with_no_end(tmp_path):
    contents = gzip.compress(text().encode() + b"7" * 2 * limits.LINE_CHARACTERS, 1)
    with pytest.raises(FileError, match="line 14 is longer"):
        read(tmp_path, contents)


def test_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(FileError, match="unpacks to more than"):
        read(tmp_path, gzip.compress(text().encode() + b"0,0.5,0.5\n" * 2**18))


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    contents = written("write_excel")
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", len(contents))
    with pytest.raises(FileError, match="unpacks to more than"):
        read(tmp_path, contents)


def test_a_wide_file_and_a_long_cell_are_ordinary(tmp_path):
    names = ",".join(f"m{index}" for index in range(300))
    rows = [f"{n % 2},{'word ' * 40_000},{','.join(['0.5'] * 300)}" for n in range(4)]
    assert len(read(tmp_path, [f"label,prompt,{names}", *rows]).candidates) == 300
