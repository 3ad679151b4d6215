import gc
import math
import pickle
import weakref

import numpy as np
import pytest
from river import evaluate, linear_model
from scipy.special import expit
from sklearn.linear_model import SGDClassifier

import urace
from urace.integrations.river import ExactROCAUC
from urace.online import PairwiseLeastSquares, Pegasos, SnapshotRace


class Scripted:
    """Scores by the next column after every ``period`` rows, and knows by heart the rows it saw.

    The last column numbers the rows. A snapshot tested on a row that it learned would be perfect.
    """

    def __init__(self, period):
        self.period, self.labels = period, np.empty(0)

    def partial_fit(self, X, y):
        self.labels = np.append(self.labels, y)

    def predict_proba(self, X):
        chances = expit(X[:, min(len(self.labels) // self.period - 1, X.shape[1] - 2)])
        seen = X[:, -1] < len(self.labels)
        chances[seen] = self.labels[X[seen, -1].astype(int)]
        return np.column_stack([1 - chances, chances])


def scripted_rows(rng, n, skills):
    y = rng.random(n) < 0.5
    y[:2] = False, True
    return np.column_stack([rng.normal(size=(n, len(skills))) + np.outer(y, skills), range(n)]), y


def linear_rows(n, d=30):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, X.sum(axis=1) + 3 * rng.normal(size=n) > 0


def facts(race):
    return race.result().to_dict()


@pytest.mark.filterwarnings("ignore::urace.DependenceWarning")
@pytest.mark.parametrize("best", [0, 2])
def test_the_best_snapshot_is_kept_in_all_but_delta_of_runs(best):
    delta, runs, rng = 0.2, 80, np.random.default_rng(best)
    skills = np.array([1.0, 1.0, 1.0, 1.0, 0.0])
    skills[best] += 1e-3
    lost = useless_dropped = 0
    for _ in range(runs):
        race = SnapshotRace(Scripted(600), every=600, delta=delta, n=3600)
        race.partial_fit(*scripted_rows(rng, 3600, skills))
        lost += f"after {600 * (best + 1)}" not in race.snapshots
        useless_dropped += "after 3000" not in race.snapshots
    assert lost <= delta * runs
    assert useless_dropped > runs / 3  # on 600 rows: the race is not merely timid


def test_a_snapshot_is_judged_on_later_rows_only():
    X, y = scripted_rows(np.random.default_rng(0), 1900, [1.0, 1.0, 1.0])
    race = SnapshotRace(Scripted(500), every=500).partial_fit(X, y)
    standings = {entry.name: entry for entry in race.result().standings}
    for column, name in enumerate(["after 500", "after 1000", "after 1500"]):
        rows = standings[name].rows
        assert 0 < rows <= 1900 - 500 * (column + 1)
        assert standings[name].estimate == pytest.approx(
            urace.auc(y[-rows:], X[-rows:, column]).estimate
        )


def test_rule_bernstein_drops_where_the_papers_bound_says():
    n, every, delta = 3000, 500, 0.05
    X, y = scripted_rows(np.random.default_rng(1), n, [-3.0, 4.0, -2.0, 0.0, 4.0])
    race = SnapshotRace(Scripted(every), every=every, rule="bernstein", n=n, delta=delta)
    race.partial_fit(X, y)

    level, alive, expected = math.log((n - every + 1) / delta), {}, {}
    for row in range(every, n, 2):
        if row % every == 0:
            alive[row] = urace.RunningAUC()
        ends = {}
        for born, test in alive.items():
            test.update(y[row : row + 2], expit(X[row : row + 2, born // every - 1]))
            if (k := len(test) / 2) > 1:
                width = math.sqrt(4 * max(test.kernel_variance, 0) * level / k) + 10 * level / k
                ends[born] = test.risk - width, test.risk + width
        for born, (low, _) in ends.items():
            if low > min(high for _, high in ends.values()):
                expected[f"after {born}"] = len(alive.pop(born))
    dropped = {e.name: e.rows for e in race.result().standings if e.status == "dropped"}
    assert dropped == expected
    assert len(dropped) >= 2


def test_every_pair_gives_a_hypothesis_as_in_the_paper():
    race = SnapshotRace(PairwiseLeastSquares(pairs="arriving"), every=2, rule="bernstein", n=40)
    race.partial_fit(*linear_rows(40, 3))
    tested = {entry.name: entry.rows for entry in race.result().standings}
    assert tested == {f"after {t}": 40 - t for t in range(2, 40, 2)}


def test_a_few_last_rows_do_not_choose_the_leader():
    X, y = scripted_rows(np.random.default_rng(0), 302, [0.0, 2.0, 0.5])
    y[300:], X[300:, :3] = [False, True], [[0, 1, 0], [1, 0, 1]]  # the best gets this pair wrong
    result = SnapshotRace(Scripted(100), every=100, rule="bernstein").partial_fit(X, y).result()
    assert result.survivors == ("after 200", "after 100", "after 300")
    assert result.leader == result.standings[0].name == "after 200"


def test_dropped_snapshots_are_freed_and_the_rest_stay_frozen():
    X, y = linear_rows(3000)
    race = SnapshotRace(PairwiseLeastSquares()).partial_fit(X[:70], y[:70])
    first = weakref.ref(race.snapshots["after 64"])
    race.partial_fit(X[70:], y[70:])
    gc.collect()
    assert first() is None
    assert list(race.snapshots) == sorted(race.result().survivors, key=lambda name: int(name[6:]))
    twin = PairwiseLeastSquares().fit(X[:2048], y[:2048])
    np.testing.assert_allclose(race.snapshots["after 2048"].coef_, twin.coef_)
    leader = race.snapshots[race.result().leader]
    assert race.best_model is leader
    np.testing.assert_allclose(race.predict_proba(X[:5]), leader.predict_proba(X[:5]), atol=1e-12)


def test_rows_batches_and_a_pickle_give_one_outcome():
    X, y = linear_rows(700, 8)
    whole = SnapshotRace(linear_model.LogisticRegression(), every=150).partial_fit(X, y)
    race = SnapshotRace(linear_model.LogisticRegression(), every=150)
    for x, label in zip(X[:300], y[:300], strict=True):
        race.learn_one(dict(enumerate(x)), label)
    for rows in np.split(np.arange(300, 700), [1, 77, 150]):
        race = pickle.loads(pickle.dumps(race)).partial_fit(X[rows], y[rows])
    assert facts(race) == facts(whole)
    assert race.rows == 700


def test_it_is_a_river_classifier():
    X, y = linear_rows(400, 3)
    rows = [(dict(enumerate(x)), bool(label)) for x, label in zip(X, y, strict=True)]
    race = SnapshotRace(linear_model.LogisticRegression(), every=100)
    assert evaluate.progressive_val_score(rows, race, ExactROCAUC()).get() > 0.6
    assert (race.clone().rows, race.clone().learner.weights, race.clone().every) == (0, {}, 100)


def test_a_long_run_of_one_class_waits():
    X, y = linear_rows(1500, 3)
    order = np.r_[np.flatnonzero(y[:800]), 800:1500]
    words = np.where(y, "spam", "ham")[order]
    race = SnapshotRace(SGDClassifier(random_state=0), pos_label="spam")
    race.partial_fit(X[order][:300], words[:300])
    assert all(math.isnan(entry.estimate) for entry in race.result().standings)
    race.partial_fit(X[order][300:], words[300:])
    assert race.result().standings[0].estimate >= 0.5
    assert set(race.predict(X)) <= {"spam", "ham"}


def test_refused_rows_change_nothing():
    X, y = linear_rows(300, 3)
    race = SnapshotRace(Pegasos(max_norm=10), every=100, n=301).partial_fit(X[:250], y[:250])
    before = facts(race), race.rows, race.learner.coef_.tolist()
    with pytest.raises(ValueError, match=r"Row 1 of X.*NaN"):
        race.partial_fit([[0, 0, 0], [0, math.nan, 0]], [0, 1])
    with pytest.raises(ValueError, match="missing"):
        race.partial_fit(X[:2], [0, math.nan])
    with pytest.raises(urace.ScorerError, match="norm"):
        race.partial_fit([[100, 0, 0]], [1])
    with pytest.raises(ValueError, match="room for 51 more"):
        race.partial_fit(X[:52], y[:52])
    assert (facts(race), race.rows, race.learner.coef_.tolist()) == before


def test_a_batch_that_fails_part_way_says_how_far_it_came():
    X, y = linear_rows(300, 3)
    X[250] = 100
    race = SnapshotRace(Pegasos(max_norm=10), every=100)
    with pytest.raises(urace.ScorerError, match="took the first 200 rows"):
        race.partial_fit(X, y)
    assert (race.rows, race.result().rows) == (200, 100)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"every": 0}, "every"),
        ({"n": 64}, "no row"),
        ({"rule": "best"}, "rule"),
        ({"delta": 2}, "delta"),
    ],
)
def test_bad_settings_are_refused_at_once(settings, message):
    with pytest.raises(ValueError, match=message):
        SnapshotRace(PairwiseLeastSquares(), **settings)
