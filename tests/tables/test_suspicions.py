"""Warnings fire on the mistakes that they are for, and stay quiet on a sound file."""

import numpy as np
import pytest

from urace.tables import Scores, suspicions

RNG = np.random.default_rng(0)
Y = RNG.random(400) < 0.3
GOOD, OTHER = (Y + RNG.normal(size=400) for _ in range(2))


def warned(column, y=Y, needs="score", keep_order=False):
    return suspicions(Scores(y, {"good": GOOD, "odd": column}, None, []), needs, keep_order)


@pytest.mark.parametrize(
    ("column", "warning"),
    [
        (-OTHER, "--lower-is-positive odd"),
        (Y * 7 + RNG.random(400), "without one mistake"),
        (np.arange(400), "as an identifier does"),
        (RNG.permutation(400) + 1000.0, "as an identifier does"),
        (RNG.integers(45_000, 45_400, 400), "could be dates"),
        (1.7e9 + 1e6 * RNG.random(400), "could be dates"),
        (GOOD.copy(), "'good' and 'odd' are copies"),
        ((OTHER > 0.5).astype(int), "two values only"),
    ],
)
def test_each_mistake_has_one_warning(column, warning):
    [found] = warned(column)
    assert warning in found


def test_names_that_are_no_candidates():
    [found] = suspicions(Scores(None, {"a": GOOD, "Label": Y}, None, []), "value")
    assert "--ignore Label" in found


def test_a_sound_file_has_none():
    grades = np.clip(np.round(2 + OTHER), 1, 5)
    incomes = np.round(45_000 + 9_000 * OTHER)
    for column in (OTHER, grades, incomes, np.zeros(400), np.where(OTHER > 2, np.inf, OTHER)):
        assert warned(column, keep_order=True) == []
    assert warned((OTHER > 0.5).astype(int), needs="prediction") == []


def test_a_useless_score_is_rarely_called_reversed():
    rng = np.random.default_rng(1)
    assert sum(bool(warned(rng.normal(size=400))) for _ in range(200)) <= 2


def test_sorted_labels_matter_only_if_the_order_is_kept():
    order = np.argsort(Y)
    scores = Scores(Y[order], {"good": GOOD[order]}, None, [])
    assert suspicions(scores, "score") == []
    assert "sorted by label" in suspicions(scores, "score", keep_order=True)[0]


def test_a_prediction_that_is_the_label():
    classes = np.arange(400) % 3
    assert "--ignore odd" in warned(classes.copy(), classes, "prediction")[0]
