"""How often two exactly equal pipelines differ on 5 × 5 fold scores, with and without `cv=`.

The two are one learner, each on features of its own that are drawn alike. So neither is better on
new data, although one may be luckier on the rows at hand.
"""

import warnings

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeClassifier

import urace
from experiments._common import labelled, parser, print_table, rate, sized

ROWS, FOLDS, REPEATS = 400, 5, 5


def linear(x, y, splits):
    x = np.column_stack([x, np.ones(len(x))])
    for train, test in splits:
        yield x[test] @ np.linalg.solve(x[train].T @ x[train], x[train].T @ y[train]) > 0.5


def neighbours(x, y, splits):
    distances = cdist(x, x)
    for train, test in splits:
        nearest = np.argpartition(distances[test][:, train], 15)[:, :15]
        yield y[train][nearest].mean(axis=1) > 0.5


def tree(x, y, splits):
    model, x = DecisionTreeClassifier(max_depth=3, random_state=0), x.astype(np.float32)
    for train, test in splits:
        yield model.fit(x[train], y[train], check_input=False).predict(x[test], check_input=False)


def made_up(rng):
    """Five normal features each, which shift with the label."""
    y = rng.integers(2, size=ROWS)
    return y, [0.5 * y[:, None] + rng.normal(size=(ROWS, 5)) for _ in range(2)]


def measured_twice(data):
    """Rows of magic. Each pipeline sees its features with errors of half a standard deviation."""
    x, y = labelled(data, "tables", "magic")
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def draw(rng):
        rows = rng.choice(len(y), ROWS, replace=False)
        return y[rows], [x[rows] + rng.normal(0, 0.5, x[rows].shape) for _ in range(2)]

    return draw


def differ(draw, learner, rng):
    """Whether the plain t-test, and the corrected one, call the two different."""
    y, features = draw(rng)
    folds = [rng.permutation(ROWS) % FOLDS for _ in range(REPEATS)]
    splits = [(fold != k, fold == k) for fold in folds for k in range(FOLDS)]
    scores = [
        [np.mean(p == y[test]) for p, (_, test) in zip(learner(x, y, splits), splits, strict=True)]
        for x in features
    ]
    return [urace.compare(None, *scores, method="normal", cv=cv).p_value < 0.05 for cv in (None, 5)]


def table(data):
    total, runs = np.zeros(2, int), 0
    for name, draw in {"made up": made_up, "magic": measured_twice(data)}.items():
        for learner in (linear, neighbours, tree):
            rng, count = np.random.default_rng(0), sized(1000, 5)
            found = np.sum([differ(draw, learner, rng) for _ in range(count)], axis=0)
            total, runs = total + found, runs + count
            yield [name, learner.__name__, *(rate(each, count) for each in found)]
    yield ["all", "", *(rate(each, runs) for each in total)]


def main():
    args = parser(__doc__, data=True).parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)
    print_table(["rows", "learner", "plain t-test", "with `cv=5`"], table(args.data))


if __name__ == "__main__":
    main()
