"""Which ids are equal."""

from collections.abc import Sequence

import polars as pl


def plain_ids(ids: pl.Series) -> pl.Series:
    """Ids as text, in which 7, 7.0, "7" and "7.0" are one. pandas saves 7 as 7.0 beside a gap."""
    texts = ids.cast(pl.String)
    if not texts.str.ends_with(".0").any():
        return texts
    return texts.str.replace(r"^(-?\d+)\.0$", "${1}")


def joinable_ids(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Whole columns of ids, spelt alike so that they can be joined.

    A spreadsheet saves 007 as 7, so leading zeros go too where all ids are whole numbers. No
    spelling is changed if that would make two ids of one column equal.
    """
    texts = [column.cast(pl.String) for column in columns]
    choices = [plain := [plain_ids(column) for column in texts]]
    if all(column.str.contains(r"^\d+$").all() for column in plain):
        choices.insert(0, [column.str.replace(r"^0+(\d)", "${1}") for column in plain])
    for choice in choices:
        if all(new.n_unique() == old.n_unique() for new, old in zip(choice, texts, strict=True)):
            return choice
    return texts
