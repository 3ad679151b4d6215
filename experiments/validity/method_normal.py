"""How far method "normal" of `compare` and `rank` can be trusted.

errors       its standard error of a gap, over that of a paired bootstrap of rows or of groups
winners      how often a one-sided 95% claim about a gap is wrong, with each table as the
             population. That is the chance of a wrong winner between two models that nearly tie.
electricity  how often `rank` names a winner between two models that a coin swaps each day
t-test       its largest difference from scipy's `ttest_rel` on the means of groups
"""

import warnings
from functools import cache

import numpy as np
from scipy.stats import ttest_rel
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import urace
from experiments._common import SCORE_TABLES, parser, print_table, rate, read
from experiments.validity.dependent_rows import ROWS_A_DAY, electricity_scores, swapped_by_day
from urace._validation import NO_CLASSES
from urace.metrics import resolve_metric


def matthews(y, probability, sample_weight=None):
    """As scikit-learn's, which is too slow to bootstrap."""
    tn, fp, fn, tp = np.bincount(2 * y + (probability > 0.5), sample_weight, 4).astype(float)
    return (tp * tn - fp * fn) / (np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1)


OF_TWO = [
    *("roc_auc", "average_precision", urace.Metric.recall_at_fpr(0.05)),
    *(urace.Metric.partial_auc(0.1), "accuracy", "balanced_accuracy", "f1", "precision", "recall"),
    *("log_loss", "brier", urace.Metric.from_function(matthews)),
]
OF_MANY = ["roc_auc_ovr", "f1_macro", "balanced_accuracy", "log_loss", "brier_multiclass"]
OF_NUMBERS = ["mse", "rmse", "mae", "r2"]
# The metrics whose wrong claims are counted, and on which tables. mammography has 2.3% positives.
CLAIMED = dict.fromkeys(
    ["roc_auc", "average_precision", "recall_at_fpr(0.05)", "accuracy", "f1"],
    ("adult", "mammography"),
) | {
    "f1_macro, 10 classes": ("pendigits",),
    "rmse": ("california_housing", "diamonds"),
    "mae": ("diamonds",),
}


@cache
def pair(data, kind, name):
    """Labels, and two different models' predictions on rows that they were not trained on."""
    table = read(data, kind, name)
    if kind == "scores":
        y = table["label"].to_numpy()
        columns = [table[c].to_numpy() for c in table.columns if c != "label"]
        # The best by the Brier score, and the one a third of the way down.
        columns = sorted(
            (c for c in columns if 0 <= c.min() <= c.max() <= 1),
            key=lambda c: ((c - y) ** 2).mean(),
        )
        return y, columns[0], columns[len(columns) // 3]
    target = "label" if kind == "multiclass" else "target"
    table = table.sample(fraction=1, shuffle=True, seed=0)
    X, y, half = table.drop(target).to_numpy(), table[target].to_numpy(), len(table) // 2
    if kind == "multiclass":
        y, models = (
            np.unique(y, return_inverse=True)[1],
            [LinearDiscriminantAnalysis(), GaussianNB()],
        )
        return y[half:], *(m.fit(X[:half], y[:half]).predict_proba(X[half:]) for m in models)
    rival = (
        LinearRegression()
        if name == "diamonds"
        else HistGradientBoostingRegressor(max_depth=3, random_state=0)
    )
    models = [HistGradientBoostingRegressor(random_state=0), rival]
    return y[half:], *(m.fit(X[:half], y[:half]).predict(X[half:]) for m in models)


def cases(data):
    """Each metric, its name, and its pairs by table."""
    for metrics, kind, names in (
        (OF_TWO, "scores", SCORE_TABLES),
        (OF_MANY, "multiclass", ["pendigits"]),
        (OF_NUMBERS, "regression", ["california_housing", "diamonds"]),
    ):
        for metric in metrics:
            title = resolve_metric(metric).name + (", 10 classes" if kind == "multiclass" else "")
            yield metric, title, {name: pair(data, kind, name) for name in names}


def batch_of(metric, y, *predictions):
    measure = resolve_metric(metric)
    targets, classes = measure.targets(y, NO_CLASSES)
    values = np.stack([measure.values(targets, each, classes, "") for each in predictions])
    return measure, measure.batch(np.arange(2), targets, values)


def related_groups(y, a, b, count, rng):
    """Groups of uneven size, whose rows are alike in how the two models differ on them."""
    gap = a - b if a.ndim == 1 else (a - b)[np.arange(len(y)), y]
    key = gap.argsort().argsort() / len(y) + rng.normal(0, 0.15, len(y))
    cuts = np.cumsum(rng.uniform(0.3, 1.7, count))
    return (cuts / cuts[-1]).searchsorted(key.argsort().argsort() / len(y))


def error_ratio(metric, table, pooled, resamples):
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(table[0]))[:10_000]
    y, a, b = (part[rows] for part in table)
    groups = related_groups(y, a, b, 200, rng) if pooled else None
    ours = urace.compare(y, a, b, metric=metric, method="normal", groups=groups, pooled=pooled)
    measure, batch = batch_of(metric, y, a, b)
    units = groups if pooled else np.arange(len(y))
    count, gaps = units.max() + 1, []
    for _ in range(resamples):
        drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        gaps.append(np.diff(measure.value(batch.take(np.arange(len(y)).repeat(drawn[units])))))
    return np.sqrt(ours.variance) / np.std(gaps, ddof=1)


def errors(data, trials):
    def cell(metric, tables, pooled):
        ratios = [error_ratio(metric, table, pooled, trials) for table in tables.values()]
        return f"{np.mean(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"

    rows = ([title, cell(m, t, False), cell(m, t, True)] for m, title, t in cases(data))
    print_table(["metric", "rows: mean (range over tables)", "200 pooled groups"], rows)


def wrong_claims(metric, table, trials, rows=None, groups=None, weighted=False):
    """The count on the worse side, for samples of ``rows``, or of ``groups`` out of 400."""
    rng = np.random.default_rng(0)
    measure, batch = batch_of(metric, *table)
    weights = rng.lognormal(size=batch.rows) if weighted else None
    truth = -np.diff(measure.value(batch._replace(weights=weights)))[0]
    if groups:
        codes = related_groups(*table, 400, rng)
        members = [np.flatnonzero(codes == each) for each in range(400)]
    wrong, options = np.zeros(2, int), {"metric": metric, "method": "normal", "delta": 0.1}
    for _ in range(trials):
        if groups:
            drawn = [members[each] for each in rng.integers(400, size=groups)]
            options |= {"groups": np.arange(groups).repeat(list(map(len, drawn))), "pooled": True}
        sample = np.concatenate(drawn) if groups else rng.integers(batch.rows, size=rows)
        if weighted:
            options["sample_weight"] = weights[sample]
        if np.ptp(table[0][sample]):
            result = urace.compare(*(part[sample] for part in table), **options)
            wrong += result.low > truth, result.high < truth
    return wrong.max()


def winners(data, trials):
    settings = {
        "2,000 rows": {"rows": 2000},
        "500 rows": {"rows": 500},
        "2,000 rows, uneven weights": {"rows": 2000, "weighted": True},
        "8 pooled groups": {"groups": 8},
        "50 pooled groups": {"groups": 50},
    }

    def rows():
        for metric, title, tables in cases(data):
            for name in [name for name in tables if name in CLAIMED.get(title, ())]:
                counts = [
                    wrong_claims(metric, tables[name], trials, **s) for s in settings.values()
                ]
                yield [title, name, *(f"{count / trials:.3f}" for count in counts)]

    print_table(["metric", "table", *settings], rows())


def electricity(data, trials):
    y, scores = electricity_scores(data)
    day = np.arange(len(y)) // ROWS_A_DAY

    def row(metric, groups, pooled, method):
        options = {"metric": metric, "groups": groups, "pooled": pooled, "method": method}
        results = [urace.rank(y, swapped_by_day(scores, seed), **options) for seed in range(trials)]
        warned = sum(any("dependent" in note for note in result.notes) for result in results)
        unit = "rows" if groups is None else "days, pooled" if pooled else "days"
        named = sum(result.winner is not None for result in results)
        return [metric, unit, method, rate(named, trials), rate(warned, trials)]

    ways = [
        (None, False, "normal"),
        (day, False, "betting"),
        (day, False, "normal"),
        (day, True, "normal"),
    ]
    rows = (row(metric, *way) for metric in ("roc_auc", "brier") for way in ways)
    print_table(["metric", "items", "method", "a winner", "a warning"], rows)


def t_test(data, trials):
    worst, rng = 0.0, np.random.default_rng(0)
    y, a, b = pair(data, "scores", "adult")
    for count in rng.integers(2, 200, trials):
        groups = related_groups(y, a, b, count, rng)
        ours = urace.compare(y, a, b, metric="mae", method="normal", groups=groups)
        test = ttest_rel(*(np.bincount(groups, abs(y - p)) / np.bincount(groups) for p in (a, b)))
        theirs = *test.confidence_interval(), test.pvalue
        worst = max(worst, *np.abs(np.subtract((ours.low, ours.high, ours.p_value), theirs)))
    print(f"Ends and p-values differ from ttest_rel's by at most {worst:.1g}.\n")


PARTS = {
    "errors": (errors, 600),
    "winners": (winners, 400),
    "electricity": (electricity, 200),
    "t-test": (t_test, 50),
}


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--part", choices=PARTS, action="append", help="all by default")
    args = options.parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)
    for name in args.part or PARTS:
        part, trials = PARTS[name]
        part(args.data, 4 if args.quick else trials)


if __name__ == "__main__":
    main()
