"""One small table, and the means to save it again and to check that it was read right."""

import numpy as np

from urace.tables import Request, load_scores

Y = [0, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 0]
SCORES = {
    "forest": [0.125, 0.75, 0.31, 0.0625, 0.9, 0.42, 0.55, 0.875, 0.2, 0.015, 0.66, 0.37],
    "naïve bayes": [0.5, 0.61, 0.07, 0.7, 0.8125, 0.33, 0.25, 0.95, 0.4, 0.11, 0.58, 0.625],
}
HEADINGS = ["label", *SCORES]
ROWS = [list(row) for row in zip(Y, *SCORES.values(), strict=True)]
COLUMNS = {"label": Y, **SCORES}


def lines(separator=",", number=str, label=str, headings=HEADINGS):
    rows = ([label(y), *map(number, scores)] for y, *scores in ROWS)
    return [separator.join(row) for row in [headings, *rows]]


def text(*arguments, **options):
    return "\n".join(lines(*arguments, **options)) + "\n"


def save(folder, contents, name="scores.csv"):
    if isinstance(contents, list):
        contents = "\n".join(contents) + "\n"
    path = folder / name
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return str(path)


def read(folder, contents, **request):
    return load_scores(Request(save(folder, contents), **request))


def assert_right(scores):
    assert scores.y.tolist() == [bool(label) for label in Y]
    assert list(scores.candidates) == list(SCORES)
    for name, column in SCORES.items():
        np.testing.assert_array_equal(scores.candidates[name], column)


def said(scores):
    return " ".join(scores.notes)
