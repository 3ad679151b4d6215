"""What a race's proof costs, beside the tests that people use in its place.

Every race is on rows drawn with replacement from a table, between models drawn from its best. The
peer of a race to the last row is a one-sided paired t-test (for the AUC, DeLong's), read once on
all the rows: it names a winner if each other model is behind some rival at δ/(K - 1). "No end" is
the same race with the stakes of a stream. By F1 and its kin, the peer is rule `normal`.
"""

import time
import warnings

import numpy as np
from scipy import stats

import urace
from experiments._common import SCORE_TABLES, labelled, parser, print_table, read, sized
from urace.metrics import Batch, gap_variances, resolve_metric

DELTA, LABEL_ROWS = 0.05, 30_000
ITEM_TABLES = (
    *("gsm", "mmlu", "commonsense"),  # with magic, credit_default and mammography: chose the bets
    *("med_qa", "math", "legalbench", "narrative_qa", "natural_qa"),
)
VALUES = urace.Metric(None, (0, 1), greater_is_better=True)
OF_LABELS = ("f1", "precision", "recall", "balanced_accuracy")


def best_of(y, table, metric, count):
    """The ``count`` best columns of the table."""
    values = resolve_metric(metric).value(Batch(np.arange(table.shape[1]), y, table.T))
    return table[:, np.argsort(-values, kind="stable")[:count]]


def draws(y, table, models, rows, races):
    for seed in range(races):
        rng = np.random.default_rng(seed)
        drawn = rng.integers(len(table), size=rows or len(table))
        columns = rng.choice(table.shape[1], models, replace=False)
        yield None if y is None else y[drawn], table[:, columns][drawn]


def one_look(y, table, metric):
    """Whether the t-test names a winner."""
    rows, models = table.shape
    values, influence = resolve_metric(metric).assess(Batch(np.arange(models), y, table.T))
    errors = np.sqrt(gap_variances(influence @ influence.T) * rows / (rows - 1))
    critical = stats.t.isf(DELTA / (models - 1), rows - 1)
    is_behind = np.subtract.outer(values, values) > critical * errors + 1e-12
    return is_behind.any(axis=0).sum() == models - 1


def fed(y, table, **options):
    """Whether a race on these rows names a winner, and its share of the work."""
    race = urace.Race(map(str, range(table.shape[1])), delta=DELTA, bounded_memory=True, **options)
    race.update(y, table)
    result = race.result()
    return result.winner is not None, result.calls / table.size


def winners(tables, metric, models, rows, races):
    """For each table, the t-test's share of winners; then that and the work, by both stakes."""
    for y, table in tables:
        found = []
        for labels, drawn in draws(y, table, models, rows, races):
            no_end = fed(labels, drawn, metric=metric)
            last_row = fed(labels, drawn, metric=metric, n=len(drawn))
            found.append([one_look(labels, drawn, metric), *no_end, *last_row])
        yield np.mean(found, axis=0)


def winner_rows(items, scores, races):
    items = [(None, best_of(None, table, VALUES, 30)) for table in items]
    scores = [(y, best_of(y, table, "roc_auc", 16)) for y, table in scores]
    for name, tables, metric, models, rows, count, chosen_on in (
        ("2 of the best 30, on items", items, VALUES, 2, None, races, [0, 1, 2]),
        ("6 of the best 30, on items", items, VALUES, 6, None, races // 2, [0, 1, 2]),
        (
            "2 of the best 16, by AUC on 4,000 rows",
            scores,
            "roc_auc",
            2,
            4000,
            2 * races,
            [0, 3, 4],
        ),
    ):
        found = np.array(list(winners(tables, metric, models, rows, count)))
        others = np.delete(found, chosen_on, axis=0)
        for title, part in ((name, found), ("the same, on tables that chose no bet", others)):
            yield [title, count * len(part), *(f"{mean:.3f}" for mean in part.mean(axis=0))]


def label_rows(scores, races):
    """Models that call next to no row positive are left out: no rule can judge their precision."""
    tables = [(y, table[:, (table > 0.5).mean(axis=0) > 0.002] > 0.5) for y, table in scores]
    ways = ({"rule": "normal", "n": LABEL_ROWS}, {"n": LABEL_ROWS}, {})
    for metric in OF_LABELS:
        found = []
        for y, table in tables:
            for labels, drawn in draws(y, table, 4, LABEL_ROWS, races):
                for way in ways:
                    race = urace.Race(
                        list("abcd"), metric=metric, tolerance=0.02, classes=[0, 1], **way
                    )
                    start = time.process_time()
                    race.update(labels, drawn)
                    seconds = time.process_time() - start
                    found.append((race.result().winner is not None, race.rows, seconds))
        found = np.reshape(found, (len(tables), races, len(ways), 3))
        won, rows, seconds = found.mean(axis=1).T
        cells = [metric, f"{rows[0].mean():,.0f}", f"{won[0].mean():.2f}"]
        for way in (1, 2):
            ratios = rows[way] / rows[0]
            cells.append(f"{ratios.mean():.2f} ({ratios.min():.2f}–{ratios.max():.2f})")
            cells.append(f"{won[way].mean():.2f}")
        yield [*cells, " and ".join(f"{1000 * each:.0f}" for each in seconds.mean(axis=1)[:2])]


def rare_rows(races):
    """Two made-up models that differ widely, with no tolerance: how often the better one wins."""
    for rows, share in ((1000, 0.05), (4000, 0.05)):
        cells = [f"{rows:,} rows, {share:.0%} positive"]
        for metric in OF_LABELS[:2]:
            won = np.zeros(2)
            for random in map(np.random.default_rng, range(races)):
                y = random.random(rows) < share
                rates = {"a": np.where(y, 0.8, 0.01), "b": np.where(y, 0.55, 0.025)}
                columns = {name: random.random(rows) < rate for name, rate in rates.items()}
                for way, rule in enumerate(("normal", "betting")):
                    won[way] += urace.run_race(y, columns, metric=metric, rule=rule).winner == "a"
            cells += [f"{count / races:.2f}" for count in won]
        yield cells


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--part", choices=["winners", "labels", "rare"], help="run one table only")
    args = options.parse_args()
    warnings.simplefilter("ignore")
    scores = [labelled(args.data, "scores", name) for name in SCORE_TABLES]
    scores = [(y == 1, table) for table, y in scores]
    if args.part in (None, "winners"):
        items = [read(args.data, "items", name).to_numpy().astype(float) for name in ITEM_TABLES]
        header = ["races", "t-test: a winner", "no end: a winner", "work"]
        header += ["last row: a winner", "work"]
        print_table(["", *header], winner_rows(items, scores, sized(200, 2)))
    if args.part in (None, "labels"):
        header = ["metric", "normal: rows", "a winner", "proved: rows, over normal's", "a winner"]
        header += ["proved, no end: rows", "a winner", "CPU ms: normal and proved"]
        print_table(header, label_rows(scores, sized(20, 1)))
    if args.part in (None, "rare"):
        header = ["a winner", "F1: normal", "proved", "precision: normal", "proved"]
        print_table(header, rare_rows(sized(100, 2)))


if __name__ == "__main__":
    main()
