"""What the usual writers write is read back, whatever its text cells hold."""

import csv
import io
import random

import pandas as pd
import polars as pl
import pytest
from score_files import assert_right, lines, read, said, save

from urace.tables import read_table

PIECES = [
    *",;|\t\"' \n#\\",
    '""',
    ", ",
    "\r\n",
    "a\rb",
    "1",
    "0.5",
    "2 + 2 = 4",
    "age 36",
    "é",
    "word",
    "NA",
]


def by_csv(columns, separator, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    rows = [columns, *zip(*columns.values(), strict=True)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    return text.getvalue()


WRITERS = {
    "csv": by_csv,
    "csv, all quoted": lambda columns, mark: by_csv(columns, mark, csv.QUOTE_ALL),
    "csv, text quoted": lambda columns, mark: by_csv(columns, mark, csv.QUOTE_NONNUMERIC),
    "pandas": lambda columns, mark: pd.DataFrame(columns).to_csv(sep=mark, index=False),
    "pandas, with index": lambda columns, mark: pd.DataFrame(columns).to_csv(sep=mark),
    "polars": lambda columns, mark: pl.DataFrame(columns).write_csv(separator=mark),
}


def random_table(rng):
    """Labels, scores, and text that is either all different or made on one pattern."""
    height = rng.choice([2, 3, 8, 40])
    columns = {
        "label": [rng.randrange(2) for _ in range(height)],
        rng.choice(["score", "my model", "C=1, linear"]): [
            rng.randint(1, 999) / 1000 for _ in range(height)
        ],
    }
    for name in rng.sample(["note", "the reply", "why; or, why not"], rng.randint(1, 3)):
        cells = ["".join(rng.choices(PIECES, k=rng.randrange(8))) for _ in range(height)]
        columns[name] = cells if rng.random() < 0.5 else [f"{cells[0]}{n}" for n in range(height)]
    return dict(rng.sample(list(columns.items()), len(columns)))


def assert_round_trip(folder, writer, separator, seed):
    columns = random_table(random.Random(seed))
    contents = WRITERS[writer](columns, separator)
    table = read_table(save(folder, contents))
    for name, cells in columns.items():
        written = [str(cell).replace("\r\n", "\n") for cell in cells]
        assert name in table.columns, contents
        assert table.columns[name].fill_null("").to_list() == written, contents


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("writer", WRITERS)
def test_any_table_reads_back_the_same(tmp_path, writer, separator):
    for seed in range(12):
        assert_round_trip(tmp_path, writer, separator, f"{writer}{separator}{seed}")


def with_notes(note, separator=","):
    head, *body = lines(separator)
    return [f"{head}{separator}note", *(f"{row}{separator}{note(n)}" for n, row in enumerate(body))]


@pytest.mark.parametrize("title", [[], ["Scores of the trial of last spring", ""]])
@pytest.mark.parametrize("note", ["age {} kids 1 bmi 32", "so {} + 2 + 0 = 4", "{}|1|2|3|4|5"])
def test_numbers_in_notes_do_not_choose_the_separator(tmp_path, title, note):
    assert_right(read(tmp_path, title + with_notes(note.format), ignore=["note"]))


def test_spaces_after_commas_beside_numbered_names(tmp_path):
    rows = ["case, label, score", *(f"Case {n}, {n % 2}, 0.{n}" for n in range(9))]
    assert read(tmp_path, rows).candidates["score"].tolist() == [n / 10 for n in range(9)]


def test_a_first_cell_of_more_lines_than_are_sampled(tmp_path):
    assert_right(read(tmp_path, with_notes(lambda n: '"' + "1 2 3\n" * 400 + '"')))


@pytest.mark.parametrize("separator", "\t ,")
def test_quotation_marks_as_r_escapes_them(tmp_path, separator):
    notes = ['say "yes"', f'"a"{separator}b', '"', "two\nlines"] * 3
    cells = ['"' + note.replace('"', '\\"') + '"' for note in notes]
    rows = [f'"{n}"{separator}{n % 2}{separator}0.{n}{separator}{c}' for n, c in enumerate(cells)]
    table = read_table(save(tmp_path, [separator.join(['"y"', '"p"', '"note"']), *rows]))
    assert table.columns["note"].to_list() == notes


def test_two_stray_quotation_marks_that_pair_up_are_named(tmp_path):
    rows = with_notes(lambda n: {2: '"open', 9: 'a 15"'}.get(n, "fine"), "\t")
    assert "opens in row 4 and closes in what would be row 11" in said(read(tmp_path, rows))


def test_no_pair_of_stray_quotation_marks_goes_unmentioned(tmp_path):
    rows = with_notes(lambda n: ['"open', 'a 15"'][n % 2], "\t")
    assert "3 more, from row 5 on" in " ".join(read_table(save(tmp_path, rows)).notes)


def test_two_stray_quotation_marks_in_different_columns_lose_no_row(tmp_path):
    rows = with_notes(lambda n: {2: '"open\tx', 9: 'x\t15"'}.get(n, "x\tx"), "\t")
    rows[0] += "\tsize"
    assert_right(read(tmp_path, rows))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        (["word", "record", "[a] p"], ["en", "[object Object]", "[PASS] (1.00)"]),
        (["address", "town"], ["{} Elm", "Leeds"]),
        (["street address", "town"], ["{} Elm", "Leeds"]),
    ],
)
def test_a_table_of_words_is_not_split_on_its_spaces(tmp_path, separator, headings, cells):
    rows = [separator.join(cells).format(n) for n in range(1, 9)]
    table = read_table(save(tmp_path, [separator.join(headings), *rows]))
    assert list(table.columns) == headings
    assert table.columns[headings[-1]].to_list() == [cells[-1]] * 8


def test_numbers_between_spaces_beside_names_with_commas(tmp_path):
    rows = [
        "last,first label score",
        *(f"Ng,{name} {n % 2} 0.{n}" for n, name in enumerate("ABCD")),
    ]
    assert list(read_table(save(tmp_path, rows)).columns) == ["last,first", "label", "score"]
