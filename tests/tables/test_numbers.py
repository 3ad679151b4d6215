"""Numbers as people write them, and those that could be read two ways."""

import math

import numpy as np
import pytest
from score_files import read, said

from urace.tables import FileError


def column(tmp_path, cells, beside=None, **request):
    beside = beside or ["7"] * len(cells)
    rows = [f"{n % 2}\t{cell}\t{beside[n]}" for n, cell in enumerate(cells)]
    scores = read(tmp_path, ["label\tscore\tother", *rows], **request)
    return scores.candidates["score"].tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([".5", "5.", "+1e-3", "2E+2"], [0.5, 5, 0.001, 200]),
        (["0,5", "12,25", "-1,5E-3", "3"], [0.5, 12.25, -0.0015, 3]),
        (["12%", "7.5 %", "100%", "0.1%"], [0.12, 0.075, 1, 0.001]),
        (["12,5%", "0", "1", "50%"], [0.125, 0, 1, 0.5]),
        (["1,234.5", "999.25", "12,345,678", "1,00,000"], [1234.5, 999.25, 12345678, 100000]),
        (["1.234,5", "999,25", "12.345.678", "1.500"], [1234.5, 999.25, 12345678, 1500]),
        (["1 234,5", "1\u202f000", "2'500.5", "3"], [1234.5, 1000, 2500.5, 3]),
        (["−1.5", "(2.5)", "3.5-", "４.５"], [-1.5, -2.5, -3.5, 4.5]),
        (["$1.50", "-$2", "3 €", "'4"], [1.5, -2, 3, 4]),
        (["[0.5]", "tensor(0.25)", "np.float64(-1.5)", "[1e-3]"], [0.5, 0.25, -1.5, 0.001]),
        (["3 kg", "4.5 kg", "10 kg", "1 kg"], [3, 4.5, 10, 1]),
        (["-inf", "0.4", "Infinity", "∞"], [-math.inf, 0.4, math.inf, math.inf]),
        (["TRUE", "false", "WAHR", "Faux"], [1, 0, 1, 0]),
        (["1.234", "2.345", "9.100", "3.000"], [1.234, 2.345, 9.1, 3]),
        ([str(2**62 + n) for n in range(4)], [2**62 + n for n in range(4)]),
    ],
)
def test_spellings(tmp_path, cells, numbers):
    assert column(tmp_path, cells) == numbers


@pytest.mark.parametrize("mark", ".,")
def test_the_short_cuts_for_plain_columns_agree_with_the_full_reading(tmp_path, mark):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=200) * 10.0 ** rng.integers(-8, 8, 200)).tolist()
    cells = [repr(number).replace(".", mark) for number in numbers]
    assert column(tmp_path, cells) == numbers
    assert column(tmp_path, [*cells, "(1)"]) == [*numbers, -1]


def test_a_mark_that_could_be_either_is_not_guessed(tmp_path):
    cells = ["1,234", "2,500", "987", "3,100"]
    with pytest.raises(FileError, match=r"row 2.*could be 1234 or 1\.234.*--decimal"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, decimal=".") == [1234, 2500, 987, 3100]
    assert column(tmp_path, cells, decimal=",") == [1.234, 2.5, 987, 3.1]
    with pytest.raises(FileError, match="--decimal"):
        column(tmp_path, ["1.234", "2.500", "987", "3.100"])


def test_another_column_settles_the_mark(tmp_path):
    cells = ["1.234", "2.500", "987", "3.100"]
    assert column(tmp_path, cells, beside=["0,5"] * 4) == [1234, 2500, 987, 3100]
    assert column(tmp_path, cells, beside=["0.5"] * 4) == [1.234, 2.5, 987, 3.1]
    scores = read(tmp_path, ["label;a;b", "0;1.234;0,5", "1;987;0,25", "0;2.500;0,1"])
    assert "read as thousands" in said(scores)


@pytest.mark.parametrize("cell", ["about 0.3", "#DIV/0!", "<0.01", "0.3.1", "1,2,3", "2024-01-03"])
def test_one_bad_cell_is_an_error_and_drops_no_column(tmp_path, cell):
    for drop_missing in (False, True):
        with pytest.raises(FileError, match=r"row 4, column 'score'.* is not a number"):
            column(tmp_path, ["0.1", "0.2", cell, "0.4"], drop_missing=drop_missing)


def test_a_scorer_that_mostly_failed_is_not_taken_for_text(tmp_path):
    with pytest.raises(FileError, match="'failed' is not a number, nor are 8 more"):
        column(tmp_path, ["0.1", "0.2", "0.3", *["failed"] * 9])


def test_a_percent_sign_left_off(tmp_path):
    with pytest.raises(FileError, match=r"row 3.*no percent sign"):
        column(tmp_path, ["10%", "20", "30%", "40%"])


@pytest.mark.parametrize("gap", ["", " ", "NA", "NaN", "n/a", "null", "None", "#N/A", "-", "."])
def test_gaps_are_refused_or_dropped_for_all(tmp_path, gap):
    rows = ["label,a,b", "0,0.1,0.5", f"1,{gap},0.6", "1,0.3,0.7", "0,0.4,", "0,0.5,0.9"]
    with pytest.raises(FileError, match=r"row 3, column 'a'.*--drop-missing"):
        read(tmp_path, rows)
    scores = read(tmp_path, rows, drop_missing=True)
    assert scores.y.tolist() == [False, True, False]
    assert [c.tolist() for c in scores.candidates.values()] == [[0.1, 0.3, 0.5], [0.5, 0.7, 0.9]]
    assert "Dropped 2 of 5 rows" in said(scores)
