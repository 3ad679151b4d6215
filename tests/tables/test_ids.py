"""Which ids are equal."""

import polars as pl
import pytest

from urace._validation.ids import joinable_ids, plain_ids


def test_a_whole_number_is_one_id_however_it_was_saved():
    for ids in ([7, -2], [7.0, -2.0], ["7.0", "-2"]):
        assert plain_ids(pl.Series(ids)).to_list() == ["7", "-2"]
    others = ["007", "1.10", "v1.0", "7.5"]
    assert plain_ids(pl.Series(others)).to_list() == others


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([["007", "000"], ["7.0", "0"]], [["7", "0"], ["7", "0"]]),
        ([["007", "7"], ["7.0"]], [["007", "7"], ["7"]]),
        ([["007", "x"], ["7.0"]], [["007", "x"], ["7"]]),
        ([["1", "1.0"], ["1.0"]], [["1", "1.0"], ["1.0"]]),
    ],
)
def test_columns_are_spelt_alike_unless_that_merges_ids(columns, expected):
    assert [ids.to_list() for ids in joinable_ids(list(map(pl.Series, columns)))] == expected
