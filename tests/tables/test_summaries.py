"""Tables as papers and searches print them: rows of totals, decorated cells, and settings."""

import numpy as np
import pandas as pd
import pytest
from score_files import read, said, save

import urace
from urace.tables import read_table

RNG = np.random.default_rng(0)
ERRORS = pd.DataFrame(
    RNG.uniform(0, 30, (9, 3)).round(1), [f"set{n}" for n in range(9)], ["a", "b", "c"]
).rename_axis("data set")
RANKS = ERRORS.rank(axis=1)
SUMMARIES = {
    "Average_Rank": RANKS.mean(),
    "Avg. rank": (4 - RANKS).mean(),
    "Wins": (RANKS == 1).sum(),
    "# best": (RANKS == 3).sum(),
    "Total": ERRORS.sum(),
    "Mean:": ERRORS.mean(),
    "median": ERRORS.median(),
    "Std. dev.": ERRORS.std(),
    "Max": ERRORS.max(),
    "Win rate": (RANKS == 1).mean(),
    "Win count": (RANKS == 1).sum(),
    "Num wins": (RANKS == 1).sum(),
    "Mean rank (lower is better)": RANKS.mean(),
    "Overall": np.average(ERRORS, axis=0, weights=range(1, 10)),
}
VALUES = {"metric": None, "bounds": None}


def with_rows(rows):
    below = pd.DataFrame(rows, ERRORS.columns).T.round(2)
    return pd.concat([ERRORS, below]).to_csv(index_label="data set")


@pytest.mark.parametrize("names", [*([name] for name in SUMMARIES), list(SUMMARIES)[:8]], ids=str)
def test_rows_that_sum_up_the_others_are_skipped(tmp_path, names):
    scores = read(tmp_path, with_rows({name: SUMMARIES[name] for name in names}), **VALUES)
    assert scores.candidates["a"].tolist() == ERRORS["a"].tolist()
    assert f"from '{names[0]}' on" in said(scores)


@pytest.mark.parametrize("name", ["Ties", "SE", "Nemenyi"])
def test_rows_of_any_name_below_a_proven_summary_are_skipped(tmp_path, name):
    scores = read(tmp_path, with_rows({"Mean": ERRORS.mean(), name: [2, 3, 1]}), **VALUES)
    assert scores.candidates["a"].tolist() == ERRORS["a"].tolist()
    scores = read(tmp_path, with_rows({"Mean": [3.1, 28.2, 7.7], name: [2, 3, 1]}), **VALUES)
    assert scores.candidates["a"].tolist() == [*ERRORS["a"], 3.1, 2]


@pytest.mark.parametrize("name", ["Total", "Mean", "wins", "count"])
def test_a_last_row_that_only_has_such_a_name_is_data(tmp_path, name):
    scores = read(tmp_path, with_rows({name: [3.1, 28.2, 7.7]}) + "Source: a paper\n", **VALUES)
    assert scores.candidates["a"].tolist() == [*ERRORS["a"], 3.1]
    assert f"Row 11, '{name}', is read as data" in said(scores)


@pytest.mark.parametrize(
    ("above", "last", "is_data"),
    [
        (["Date,cat,dog", "Tax,dog,dog"], "Total,cat,cat", True),
        (["Date,1,0", "Tax,1,0"], "Total,1,0", True),
        (["Date,1,0", "Tax,1,0", "Tip,0,1"], "Total,1,0", True),
        (["Date,yes,0.3", "Tax,no,0.6"], "Total,no,0.9", True),
        (["Date,yes,0.3", "Tax,no,0.6"], "AUC,,0.9", False),
        (["Date,pass,fail", "Tax,fail,fail"], "Accuracy,50%,0%", False),
        (["Date,1,0", "Tax,1,1"], "Total,800,400", False),
    ],
)
def test_a_row_is_data_if_it_is_like_those_above(tmp_path, above, last, is_data):
    rows = [f"no{n}{row}" for n in range(6) for row in above]
    table = read_table(save(tmp_path, ["text,a,b", *rows, last]))
    assert len(table.rows) == len(rows) + is_data


def test_a_figure_in_the_place_of_a_label_is_skipped(tmp_path):
    rows = ["label,a", *["yes,0.9", "no,0.2"] * 3, "AUC,0.8"]
    assert len(read(tmp_path, rows).y) == 6


@pytest.mark.parametrize("cell", ["{}(0.4)", "{} ± 0.4", "{} +/- 0.4", "{}*"])
def test_a_mean_with_its_spread_is_named(tmp_path, cell):
    contents = ERRORS.rename_axis(None).map(cell.format).to_csv()
    with pytest.raises(ValueError, match=f"row 2, column 'a': '{ERRORS['a'].iloc[0]}.*not a num"):
        read(tmp_path, contents, **VALUES)


def test_words_beside_an_unnamed_index_of_words_keep_their_headings(tmp_path):
    rows = [",label,a", "q1,cat,cat", "q2,dog,cat", "q3,dog,dog"]
    assert list(read(tmp_path, rows, metric="accuracy").candidates) == ["a"]


@pytest.mark.parametrize(
    "headings", ["param_depth,split0_test_score,mean_test_score", "number,value,params_depth"]
)
def test_the_settings_of_a_search_are_no_cases(tmp_path, headings):
    path = save(tmp_path, [headings, "1,0.8,0.7", "2,0.9,0.6"])
    for metric in (None, "roc_auc"):
        with pytest.raises(ValueError, match="its rows are a search's settings"):
            urace.read_scores(path, metric=metric)
    assert urace.read_scores(path, metric=None, columns=headings.split(",")[1]).candidates


@pytest.mark.parametrize("setting", ["param_set", "params", "params_id"])
def test_headings_that_only_resemble_those_of_a_search(tmp_path, setting):
    rows = [f"{setting},value_old,value_new", "x,0.8,0.7", "x,0.9,0.6"]
    assert list(read(tmp_path, rows, **VALUES).candidates) == ["value_old", "value_new"]
