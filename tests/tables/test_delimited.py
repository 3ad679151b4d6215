"""A large file is read in blocks, by a quick splitter: neither may change what is read."""

import csv
import io

import pytest
from hypothesis import given, strategies as st
from score_files import read, save

from urace.tables import FileError, read_table

BLOCK = "urace.tables._file.CHUNK_CHARACTERS"


def rows(last, usual=lambda n: f"{n}.5"):
    return ["label,score", *(f"{n % 2},{usual(n)}" for n in range(500)), f"1,{last}"]


@given(
    remarks=st.lists(st.text('ab ,;"\né', max_size=6).map("x{}x".format), min_size=40, max_size=60),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([150, 400, 10**6]),
)
def test_cells_are_those_that_the_csv_module_wrote(
    tmp_path_factory, remarks, separator, quoting, block
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["label", "score", "remark", "last"])
    writer.writerows([n % 2, n / 8, remark, n] for n, remark in enumerate(remarks))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BLOCK, block)
        table = read_table(save(tmp_path_factory.mktemp("csv"), text.getvalue()))
    assert table.columns["remark"].to_list() == remarks
    assert list(map(float, table.columns["score"])) == [n / 8 for n in range(len(remarks))]
    assert list(table.rows) == list(range(2, len(remarks) + 2))


@pytest.mark.parametrize("block", [300, 10**6])
class TestWhateverTheBlock:
    @pytest.fixture(autouse=True)
    def _block(self, monkeypatch, block):
        monkeypatch.setattr(BLOCK, block)

    @pytest.mark.parametrize(("cell", "number"), [("2.5", 2.5), ('"2,5"', 2.5), (" 3 ", 3)])
    def test_a_late_cell_in_another_spelling(self, tmp_path, cell, number):
        scores = read(tmp_path, rows(cell, usual=str))
        assert scores.candidates["score"].tolist() == [*range(500), number]

    @pytest.mark.parametrize(
        ("cell", "message"),
        [("oops", "not a number"), ("", "missing"), ("NaN", "missing"), ("1,2", "has 3 cells")],
    )
    def test_a_late_fault(self, tmp_path, cell, message):
        with pytest.raises(FileError, match=f"row 502.*{message}"):
            read(tmp_path, rows(cell))

    def test_late_empty_rows_headings_and_totals(self, tmp_path):
        lines = rows("0.25")
        scores = read(tmp_path, [*lines, "", ",", *lines, "Total,99"])
        assert scores.candidates["score"].tolist() == [*(n + 0.5 for n in range(500)), 0.25] * 2

    def test_a_late_byte_from_windows(self, tmp_path):
        lines = [f"{line},x" for line in rows("0.25")]
        scores = read(tmp_path, ("\n".join(lines) + "é").encode("cp1252"))
        assert len(scores.y) == 501

    def test_whole_numbers_stay_exact(self, tmp_path):
        scores = read(tmp_path, rows(2**62 + 1, usual=lambda n: 2**62))
        assert scores.candidates["score"][-2:].tolist() == [2**62, 2**62 + 1]

    def test_thousands_that_begin_late(self, tmp_path):
        with pytest.raises(FileError, match=r"row 502.*--decimal"):
            read(tmp_path, rows("1.250", usual=str))
