"""Two equal models, swapped by the day on `electricity`: races over rows, and over days.

Two different models are fitted on the first fifth of the table. On each later day a coin decides
which of them is called "a" and which "b", so neither name is the better one. A winner means
that one of the best was dropped, as each of the two may be with probability δ.
"""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import urace
from experiments._common import labelled, parser, print_table, rate, sized

ROWS_A_DAY = 48


def electricity_scores(data):
    """The later labels, and the two models' probabilities on them."""
    X, y = labelled(data, "tables", "electricity")
    cut = len(y) // 5 // ROWS_A_DAY * ROWS_A_DAY
    models = [
        make_pipeline(StandardScaler(), LogisticRegression()),
        LGBMClassifier(verbose=-1, n_jobs=1, random_state=0),
    ]
    scores = np.array([m.fit(X[:cut], y[:cut]).predict_proba(X[cut:])[:, 1] for m in models])
    return y[cut:], scores


def swapped_by_day(scores, seed):
    """The two models under the names "a" and "b", which a coin swaps each day."""
    day = np.arange(scores.shape[1]) // ROWS_A_DAY
    swapped = (np.random.default_rng(seed).random(day[-1] + 1) < 0.5)[day]
    return dict(zip("ab", np.where(swapped, scores[::-1], scores), strict=True))


def outcome(y, scores, seed, by_day, **options):
    """Whether the race named a winner, and whether it warned."""
    day = np.arange(len(y)) // ROWS_A_DAY
    table = swapped_by_day(scores, seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", urace.DependenceWarning)
        result = urace.run_race(
            y, table, groups=day if by_day else None, random_state=seed, **options
        )
    return result.winner is not None, any(w.category is urace.DependenceWarning for w in caught)


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--races", type=int, default=sized(400, 1))
    args = options.parse_args()
    y, scores = electricity_scores(args.data)

    def row(metric, by_day, shuffle):
        runs = [
            outcome(y, scores, seed, by_day, metric=metric, shuffle=shuffle)
            for seed in range(args.races)
        ]
        rates = [rate(count, args.races) for count in np.sum(runs, axis=0)]
        return [metric, "days" if by_day else "rows", "shuffled" if shuffle else "in time", *rates]

    cases = [(m, d, s) for m in ("roc_auc", "brier") for d in (False, True) for s in (True, False)]
    print_table(["metric", "items", "order", "a winner", "a warning"], (row(*c) for c in cases))


if __name__ == "__main__":
    main()
