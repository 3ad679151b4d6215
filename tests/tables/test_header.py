"""Finding the table among separators, titles, indexes and totals."""

import io

import numpy as np
import pandas as pd
import pytest
from score_files import COLUMNS, ROWS, SCORES, Y, assert_right, lines, read, said, text

from urace.tables import FileError

HEAD, *BODY = lines()


def with_column(heading, cells, first=False):
    pairs = zip(lines(), [heading, *cells], strict=True)
    return [f"{cell},{line}" if first else f"{line},{cell}" for line, cell in pairs]


LAYOUTS = {
    "tabs": text("\t"),
    "bars": text("|"),
    "semicolons and decimal commas": text(";", lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": text(",", lambda x: f'"{x}"'.replace(".", ",")),
    "Excel's sep line": ["sep=;", *lines(";")],
    "spaces after commas": text(", "),
    "columns lined up by spaces": text("   ", headings=["label", "forest", '"naïve bayes"']),
    "every cell quoted": ['"' + line + '"' for line in lines('","')],
    "a separator at each end of line": [line + "," for line in lines()],
    "a separator after the data only": [HEAD, *(line + "," for line in BODY)],
    "no last line end": text().rstrip(),
    "title rows": ["Spring trial, second wave", "", *lines()],
    "title rows padded by a spreadsheet": ["Spring trial,,", ",,", *lines()],
    "settings above": ["Exported,2024-03-01", "Rows,12", "", *lines()],
    "comments above": ["# made by train.py", "# seed: 3", *lines()],
    "a row of groups above": [",Models,", *lines()],
    "a row of units": [HEAD, "(0/1),(prob.),(prob.)", *BODY],
    "empty rows": [HEAD, "", *BODY[:4], ",,", "  ", *BODY[4:], "", ""],
    "two files joined": [HEAD, *BODY[:5], "\ufeff" + HEAD, *BODY[5:]],
    "a total": [*lines(), "Total,5.2,5.9"],
    "means with no word for them": [*lines(), "0.417,0.436,0.495"],
    "a sum with no word for it": [*lines(), ",5.2375,"],
    "a remark below": [*lines(), "", "InputFile: the spring trial"],
    "spaces in headings": text(headings=[" label", "forest\u00a0", " naïve  bayes "]),
    "a line break in a heading": text(headings=["label", "forest", '"naïve\nbayes"']),
    "pandas' index": pd.DataFrame(COLUMNS).to_csv(),
    "pandas' index, saved twice": pd.read_csv(io.StringIO(pd.DataFrame(COLUMNS).to_csv())).to_csv(),
    "a shuffled index": pd.DataFrame(COLUMNS, [7 * n % 31 for n in range(12)]).to_csv(),
    "R's row names": [HEAD, *(f'"{n}",{line}' for n, line in enumerate(BODY, 1))],
    "numpy's savetxt": ["# " + HEAD, *(",".join(f"{x:.18e}" for x in row) for row in ROWS)],
    "an identifier": with_column("Patient ID", range(500, 512), first=True),
    "remarks with commas and line breaks": with_column("remark", ['"a, ""b""\nc"', ""] * 6),
    "a stray quotation mark": with_column("screen", ['15" wide', '"old" kind'] * 6),
    "a Markdown table": ["| " + line + " |" for line in lines(" | ")[:1]]
    + ["|---|--:|:-:|"]
    + ["| " + line + " |" for line in lines(" | ")[1:]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_table_is_found(tmp_path, layout):
    assert_right(read(tmp_path, LAYOUTS[layout]))


@pytest.mark.parametrize(
    ("layout", "note"),
    [
        ("title rows", "starts at row 3"),
        ("a row of units", "Skipped row 2"),
        ("two files joined", "come again, from row 7"),
        ("a total", "ends at row 13"),
        ("pandas' index", "'column 1' (an index or identifier)"),
    ],
)
def test_what_is_skipped_is_stated(tmp_path, layout, note):
    assert note in said(read(tmp_path, LAYOUTS[layout]))


def test_an_ordinary_last_row_is_not_taken_for_a_mean(tmp_path):
    grades = ["a,b", *(f"{n % 5 + 1},{5 - n % 5}" for n in range(20)), "3,3"]
    assert len(read(tmp_path, grades, metric=None, bounds=(1, 5)).candidates["a"]) == 21


def test_a_file_with_no_headings_loses_no_row(tmp_path):
    scores = read(tmp_path, BODY)
    assert len(scores.y) == len(Y)
    assert scores.candidates["column 2"].tolist() == SCORES["forest"]


@pytest.mark.parametrize("names", [["0", "1"], ["0.01", "0.1"], ["2023", "2024"]])
def test_numbers_can_be_headings(tmp_path, names):
    scores = read(tmp_path, text(headings=["label", *names]))
    assert (list(scores.candidates), len(scores.y)) == (names, len(Y))


def test_repeated_headings_keep_both_columns(tmp_path):
    scores = read(tmp_path, text(headings=["label", "score", "score"]))
    assert list(scores.candidates) == ["score", "score (column 3)"]
    grouped = read(tmp_path, [",old,new", *lines(headings=["label", "score", "score"])])
    assert list(grouped.candidates) == ["old score", "new score"]


@pytest.mark.parametrize("row", [2, 7, 13])
@pytest.mark.parametrize("cells", ["1,,", "1,NA,NA", "1", "1,failed,failed", ",0.5,0.5"])
def test_a_faulty_row_is_never_taken_for_a_title_or_a_total(tmp_path, row, cells):
    faulty = lines()
    faulty[row - 1] = cells
    with pytest.raises(FileError, match=f"row {row}, column"):
        read(tmp_path, faulty)


def test_a_first_row_with_a_word_for_a_label_is_no_heading(tmp_path):
    faulty = lines(label=["no", "yes"].__getitem__)
    faulty[1] = "no,failed,failed"
    with pytest.raises(FileError, match="row 2, column 'forest'"):
        read(tmp_path, faulty)


def test_rows_are_counted_as_a_spreadsheet_shows_them(tmp_path):
    faulty = ["Title", "", *with_column("remark", ['"two\nlines"'] * 12)]
    faulty[6] = "1,x,0.5,"
    with pytest.raises(FileError, match="row 7, column 'forest'"):
        read(tmp_path, faulty)


def test_unquoted_decimal_commas_are_refused(tmp_path):
    with pytest.raises(FileError, match=r"row 2 has 5 cells.*decimal comma"):
        read(tmp_path, text(number=lambda x: str(x).replace(".", ",")))


def test_one_unquoted_decimal_comma_is_not_taken_for_row_names(tmp_path):
    rng = np.random.default_rng(0)
    body = [f"{n},0,{rng.integers(1, 999)},{n % 2}" for n in range(1, 13)]
    with pytest.raises(FileError, match="decimal comma"):
        read(tmp_path, ["id,score,label", *body])


def test_an_open_quotation_mark_does_not_swallow_rows(tmp_path):
    remarks = ["fine"] * 12
    remarks[3] = '"unfinished'
    assert_right(read(tmp_path, with_column("remark", remarks)))
