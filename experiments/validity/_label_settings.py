"""Settings for races.py: proved races by F1, precision, recall and balanced accuracy.

Each candidate has a stated recall, and the false-positive rate that then gives it a stated value
of the metric. So equal candidates can be as unlike as possible: one cautious, and one eager.
"""

from functools import partial

import numpy as np

import urace

DELTA = 0.05
OF_TRUTH = {"f1": 0.5, "precision": 0.0}


def predictions(rng, metric, values, recalls, rows, positives):
    """Labels, and a column of predicted labels for each of the metric's ``values``."""
    values, recalls = np.array(values), np.array(values if metric == "recall" else recalls)
    if metric in OF_TRUTH:
        share = OF_TRUTH[metric]
        predicted = positives * (recalls / values - share) / (1 - share)
        false_rates = (predicted - positives * recalls) / (1 - positives)
    else:
        false_rates = recalls + 1 - 2 * values
    assert (false_rates >= 0).all()
    y = rng.random(rows) < positives
    return y, rng.random((rows, len(values))) < np.where(y[:, None], recalls, false_rates)


def race(rng, metric, values, recalls=(0.5, 0.95), rows=1500, positives=0.3, **options):
    y, table = predictions(rng, metric, values, recalls, rows, positives)
    result = urace.run_race(y, table, metric=metric, delta=DELTA, shuffle=False, **options)
    assert result.settings.rule == "betting"
    return result


def dropped(rng, metric, count=2, recalls=(0.5, 0.95), **options):
    recalls = np.linspace(*recalls, count)
    return "0" not in race(rng, metric, [0.61] * count, recalls, **options).survivors


def wrong_winner(rng, metric, tolerance=0.05):
    result = race(rng, metric, [0.66, 0.66 - 1.01 * tolerance], tolerance=tolerance)
    return result.winner not in (None, "0")


def wrong_pass(rng):
    result = race(rng, "f1", [0.66, 0.6099], goal=urace.Gate("0", -0.05))
    return result.decisions["1"] == "pass"


def on_a_stream(rng):
    """The best enters late. Whether it is dropped, or an interval misses, at any of six looks."""
    values = [0.6, 0.6, 0.601]
    y, table = predictions(rng, "f1", values, [0.95, 0.7, 0.5], 1500, 0.3)
    stream = urace.Race(["0", "1"], metric="f1", delta=DELTA, late_entrants=1)
    for start in range(0, len(y), 250):
        rows = slice(start, start + 250)
        stream.update(y[rows], {name: table[rows, int(name)] for name in stream.alive})
        if not start:
            stream.add("2")
        standings = stream.result().standings
        if "2" not in stream.alive or any(
            not entry.low <= values[int(entry.name)] <= entry.high for entry in standings
        ):
            return True
    return False


DROPPED, WRONG = "the best is dropped", "a wrong winner"
OF_LABELS = {
    "F1, equal, the best is cautious": (DROPPED, partial(dropped, metric="f1")),
    "F1, 6 equal, the best is eager": (
        DROPPED,
        partial(dropped, metric="f1", count=6, recalls=(0.95, 0.5), rows=800),
    ),
    "F1, equal, 2% positives": (DROPPED, partial(dropped, metric="f1", rows=4000, positives=0.02)),
    "F1, a gap of 1.01 ε": (WRONG, partial(wrong_winner, metric="f1")),
    "F1, a gate just missed": ("a wrong pass", wrong_pass),
    "F1, a stream with a late entrant": ("a drop, or an interval misses", on_a_stream),
    "precision, equal, the best seldom predicts": (
        DROPPED,
        partial(dropped, metric="precision", recalls=(0.1, 0.9)),
    ),
    "recall, equal": (DROPPED, partial(dropped, metric="recall")),
    "balanced accuracy, equal, 5% positives": (
        DROPPED,
        partial(dropped, metric="balanced_accuracy", rows=4000, positives=0.05),
    ),
    "balanced accuracy, a gap of 1.01 ε": (
        WRONG,
        partial(wrong_winner, metric="balanced_accuracy"),
    ),
}
