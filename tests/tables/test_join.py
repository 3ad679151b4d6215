"""Several files: rows pair by their identifier, or provably by position, or not at all."""

import polars as pl
import pytest
from score_files import SCORES, Y, assert_right, said

from urace.tables import FileError, read_scores

IDS = [f"{n:03}" for n in range(5, 17)]
FOREST, BAYES = SCORES.values()


@pytest.fixture
def read(tmp_path):
    def read(*frames, **options):
        paths = [tmp_path / f"{name}.csv" for name in [*SCORES, "truth"][: len(frames)]]
        for frame, path in zip(frames, paths, strict=True):
            frame.write_csv(path)
        return read_scores(paths, **options)

    return read


def frame(**columns):
    return pl.DataFrame(columns)


def pair(key="id"):
    return [frame(**{key: IDS}, label=Y, p=scores) for scores in SCORES.values()]


@pytest.mark.parametrize("key", ["id", "Patient ID", "question", "Unnamed: 0"])
def test_files_in_different_orders_join_on_a_plain_identifier(read, key):
    one, other = pair(key)
    scores = read(one, other.reverse())
    assert_right(scores)
    assert f"on '{key}'" in said(scores)


def test_an_identifier_that_lost_its_zeros(read):
    one, other = pair()
    assert_right(read(one, other.reverse().cast({"id": pl.Float64})))


def test_an_identifier_by_name_or_of_two_columns(read):
    one, other = pair("code")
    assert_right(read(one, other.reverse(), id="code"))
    keys = {"day": [1, 2, 3] * 4, "shop": sorted("abcd" * 3)}
    one, other = (frame(**keys, label=Y, p=scores) for scores in SCORES.values())
    assert_right(read(one, other.reverse(), id="day,shop"))


def test_labels_in_one_file_and_scores_in_others(read):
    one, other = (each.drop("label") for each in pair())
    assert_right(read(one, other.reverse(), frame(id=IDS, label=Y).sort("label")))


def test_a_folder(tmp_path):
    for name, each in zip(SCORES, pair(), strict=True):
        (tmp_path / name).mkdir()
        each.write_parquet(tmp_path / name / "predictions.parquet")
    (tmp_path / "README.md").write_text("Two models")
    (tmp_path / ".hidden.csv").write_text("a,b")
    assert_right(read_scores(tmp_path))
    with pytest.raises(FileError, match="named twice"):
        read_scores([tmp_path, tmp_path / "forest"])


def test_by_position_and_with_hard_labels_beside_the_scores(read):
    files = [frame(label=Y, guess=[int(p > 0.5) for p in s], p=s) for s in SCORES.values()]
    assert_right(scores := read(*files))
    assert "by position" in said(scores)
    assert read(*files, metric="f1").candidates["forest"].tolist() == files[0]["guess"].to_list()


def test_columns_that_are_no_answers_stay_out(read):
    ages = [20.5 + n for n in (3, 1, 4, 11, 5, 9, 2, 6, 15, 13, 8, 7)]
    files = [
        frame(id=IDS, label=Y, age=ages, p_0=[1 - p for p in s], p_1=s) for s in SCORES.values()
    ]
    assert_right(read(files[0], files[1].reverse()))


def test_flags_name_headings_or_candidates(read):
    files = [each.with_columns(raw=pl.col("p") * 2) for each in pair()]
    assert list(read(*files).candidates)[:2] == ["forest: p", "forest: raw"]
    assert_right(read(*files, columns="p"))
    assert_right(read(*files, ignore="raw"))
    assert list(read(*files, columns=["p", "naïve bayes"]).candidates) == ["naïve bayes"]


def test_files_in_long_form(read):
    files = [frame(case=IDS, model=name, label=Y, p=s) for name, s in SCORES.items()]
    assert_right(read(files[0], files[1].reverse(), long="case,model,p"))


def test_items_that_differ_are_counted_and_named(read):
    one, other = pair()
    with pytest.raises(FileError, match=r"forest.csv lacks 2 \('15' and '16'\).*lacks 1 .* the 9 "):
        read(one[:10], other[1:])
    scores = read(one[:10], other[1:].reverse(), drop_missing=True)
    assert scores.candidates["naïve bayes"].tolist() == BAYES[1:10]
    assert "Dropped 3 items" in said(scores)


def changed(each, column, row, value):
    cells = each[column].cast(pl.String).to_list()
    return each.with_columns(pl.Series(column, [*cells[:row], value, *cells[row + 1 :]]))


ONE, OTHER = pair()
ASKED = [each.with_columns(question=pl.col("id") + "?") for each in pair()]


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        (ONE, changed(OTHER, "id", 4, "005"), "bayes.csv: row 6.*'005' comes again, after row 2"),
        (ONE, changed(OTHER, "id", 4, None), "bayes.csv: row 6.*identifier is missing"),
        (ONE, changed(OTHER, "label", 0, "1").reverse(), "bayes.csv: row 13.*'005' has '1' here"),
        (
            ONE,
            changed(OTHER, "p", 0, "oops").reverse(),
            "^[^,]*bayes.csv: row 13, column 'p': 'oops'",
        ),
        (ASKED[0], changed(ASKED[1], "question", 2, "Why?"), "'007' is another question"),
        (ONE.drop("id"), OTHER.drop("id").reverse(), "bayes.csv: row 7.*disagree.*--id"),
        (ONE.drop("id"), OTHER.drop("id")[1:], "12 and 11 rows.*--id"),
        (ONE.drop("id"), OTHER.select("p"), "not all have labels.*--id"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_refusals(read, one, other, message):
    with pytest.raises(FileError, match=message):
        read(one, other)


def test_values_with_no_identifier_are_not_paired_on_trust(read):
    with pytest.raises(FileError, match="cannot be paired"):
        read(ONE.select("p"), OTHER.select("p"), metric=None)


def test_groups_weights_and_costs_come_from_the_files_that_have_them(read):
    one, other = ONE.with_columns(usd=0.5), OTHER.with_columns(usd=2.0, w=pl.int_range(12))
    scores = read(one.with_columns(day=pl.col("label")), other.reverse(), **ROLES)
    assert_right(scores)
    assert (scores.groups.tolist(), scores.weights.tolist()) == (Y, list(range(12)))
    assert scores.costs == {"forest": 0.5, "naïve bayes": 2.0}


ROLES = {"group": "day", "weight": "w", "cost": "usd"}
