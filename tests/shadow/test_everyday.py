"""Ordinary nightly jobs, which no guard against a slip may hold up."""

import numpy as np
import pytest

from urace.online import ShadowRace

ROWS = 400  # a day
RNG = np.random.default_rng(0)
DAY = np.arange(40 * ROWS) // ROWS
FRAUD = RNG.random(len(DAY)) < 0.15
SCORES = {"old": FRAUD + RNG.normal(size=len(DAY)), "new": 2 * FRAUD + RNG.normal(size=len(DAY))}

pytestmark = pytest.mark.filterwarnings("ignore::urace.DependenceWarning")


def nights(days, scores, y, labelled, **settings):
    shadow = ShadowRace("s.db", champion="old", period=1, **settings)
    for day in days:
        rows, known = np.flatnonzero(day == DAY), np.flatnonzero(labelled(day))
        shadow.add_scores(rows, day, {name: each[rows] for name, each in scores.items()})
        shadow.add_labels(known, y[known])
        result = shadow.result()
    return result


def test_the_first_labels_may_be_of_rows_from_before_the_start():
    came = DAY + RNG.integers(1, 8, len(DAY))
    result = nights(
        range(10, 24), SCORES, FRAUD, lambda day: FRAUD & (came == day), wait=7, unlabelled=0
    )
    assert (result.periods, result.problem) == (6, None)


def test_every_label_so_far_may_be_fed_each_night():
    settings = {"wait": 1, "unlabelled": 0, "remember": 2}
    result = nights(range(24), SCORES, FRAUD, lambda day: FRAUD & (day >= DAY), **settings)
    assert (result.periods, result.problem) == (22, None)


def test_a_model_may_often_abstain():
    y = np.array(list("abcdefghij"))[RNG.integers(10, size=len(DAY))]
    scores = {"old": np.where(RNG.random(len(DAY)) < 0.2, "unknown", y), "new": y}
    result = nights(range(5), scores, y, lambda day: day == DAY, wait=1, metric="accuracy")
    assert (result.periods, result.problem) == (3, None)


def test_only_positives_need_labels_for_the_recall():
    scores = {name: np.where(each > 1, "fraud", "ok") for name, each in SCORES.items()}
    settings = {"wait": 1, "metric": "recall", "pos_label": "fraud"}
    y = np.full(len(DAY), "fraud")
    result = nights(range(5), scores, y, lambda day: FRAUD & (day == DAY), **settings)
    assert (result.periods, result.problem) == (3, None)
