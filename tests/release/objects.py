"""The objects that were pickled with version 0.1.0: how each was made, and how it goes on.

The pickles name ``Centroid`` and ``absolute_error``, which stand for a user's own code. They hold
no estimator of another library, so that they load under that library's other versions.
"""

import dataclasses
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import urace
from urace import online

# RandomState's streams are the same in every version of numpy.
_random = np.random.RandomState(0)
X = _random.normal(size=(700, 3))
Y = X @ [1.0, 0.6, 0.0] + _random.normal(size=700) > 0.3
_SCORES = {"good": X @ [1.0, 0.6, 0.0], "fair": X @ [1.0, 0.0, 0.6], "poor": X[:, 2]}
CHANCES = {name: np.round(1 / (1 + np.exp(-s)), 3) for name, s in _SCORES.items()}
GUESSES = {name: p > 0.5 for name, p in CHANCES.items()}
RIGHT = {name: (guess == Y).astype(float) for name, guess in GUESSES.items()}
WORDS = np.where(Y, "spam", "ham")
BEFORE, AFTER = slice(0, 151), slice(151, None)  # 151 rows end inside a block


class Centroid(ClassifierMixin, BaseEstimator):
    """Scores a row along the line between the classes' means, in the first ``width`` columns."""

    def __init__(self, width=3, tilt=0.0):
        self.width = width
        self.tilt = tilt

    def fit(self, X, y):
        self.__dict__.pop("sums_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X, y, classes=None):
        self.classes_ = np.array([False, True])
        self.sums_ = getattr(self, "sums_", 0.0) + np.where(y, 1, -1) @ np.asarray(X)
        return self

    def decision_function(self, X):
        direction = self.sums_ / np.abs(self.sums_).sum() * (np.arange(3) < self.width)
        return np.asarray(X) @ (direction + np.array([0, 0, self.tilt]))

    def predict(self, X):
        return self.decision_function(X) > 0


def absolute_error(y, prediction):
    return np.abs(y - prediction)


class Case(NamedTuple):
    make: Callable
    go_on: Callable  # uses the object further, and returns what it then says, as plain data


def part(columns, rows):
    return {name: column[rows] for name, column in columns.items()}


def facts(result):
    """A result's fields, without its sentences, which may be reworded."""
    worded = ("verdict", "version", "notes", "evidence")
    return {key: value for key, value in result.to_dict().items() if key not in worded}


def outcome(result):
    """What a race has decided. The suggested tolerance is advice, and may be improved."""
    return {k: v for k, v in facts(result).items() if k not in ("suggested_tolerance", "history")}


def race_case(columns, y=Y, late=None, **settings):
    def make():
        metric = settings.get("metric", "roc_auc")
        arguments = {**settings, "metric": metric() if callable(metric) else metric}
        race = urace.Race([name for name in columns if name != late], **arguments)
        race.update(None if y is None else y[BEFORE], part(_of(columns, race), BEFORE))
        if late:
            race.add(late)
        return race

    def go_on(race):
        before = outcome(race.result())
        taken = race.update(None if y is None else y[AFTER], part(columns, AFTER))
        assert taken > 0
        return [before, taken, race.alive, race.done, outcome(race.result())]

    return Case(make, go_on)


def _of(columns, race):
    return {name: columns[name] for name in race.alive}


def result_case(make):
    def go_on(result):
        json.dumps(result.to_dict(), allow_nan=False)
        assert result.verdict
        assert len(result.to_frame()) > 0
        return facts(result)

    return Case(make, go_on)


def metric_case(make, columns, y=Y):
    def go_on(metric):
        assert dataclasses.replace(metric) == metric == make()
        race = urace.Race(list(columns), metric=metric)
        race.update(y, columns)
        return [metric.bounds, metric.greater_is_better, metric.name, outcome(race.result())]

    return Case(make, go_on)


def running_case(**settings):
    def go_on(running):
        before = running.auc
        running.update(Y[AFTER], CHANCES["good"][AFTER]).remove(Y[-1], CHANCES["good"][-1])
        return [before, running.auc, running.variance, running.positives, running.negatives]

    def make():
        return urace.RunningAUC(**settings).update(Y[BEFORE], CHANCES["good"][BEFORE])

    return Case(make, go_on)


def search(kind="RaceSearchCV", **settings):
    grid = {"width": [1, 2], "tilt": [0.0, 1.0, 4.0]}
    return getattr(urace, kind)(Centroid(), grid, progress=False, **settings).fit(X[:300], Y[:300])


def search_goes_on(search):
    from sklearn.base import clone

    kept = [
        search.best_params_,
        search.best_score_,
        search.predict(X[:20]),
        search.score(X, Y),
        search.cv_results_["n_folds"],
        facts(search.race_),
    ]
    assert repr(search.race_)
    return [kept, clone(search).fit(X, Y).best_params_, search.fit(X, Y).best_params_]


def learner_goes_on(learner):
    before = learner.decision_function(X[:5])
    return [before, learner.partial_fit(X[AFTER], Y[AFTER]).decision_function(X[:5])]


def row(index):
    return dict(zip("abc", X[index].tolist(), strict=True))


def taught_by_rows(learner, rows):
    for index in range(*rows.indices(300)):
        learner.predict_proba_one(row(index))
        learner.learn_one(row(index), bool(Y[index]))
    return learner


def rows_go_on(learner):
    before = learner.predict_proba_one(row(0))[True]
    return [before, taught_by_rows(learner, AFTER).predict_proba_one(row(0))[True]]


def taught_in_batches(learner, rows):
    for start in range(*rows.indices(len(Y))[:2], 50):
        batch = slice(start, min(start + 50, rows.stop or len(Y)))
        learner.partial_fit(X[batch], Y[batch])
    return learner


def ranker(**settings):
    learners = {"pairs": online.PairwiseLeastSquares(), "noise": Centroid(width=1, tilt=9.0)}
    return taught_in_batches(online.RaceRanker(learners, **settings), BEFORE)


def served_goes_on(served):
    before = [served.rows, served.result().leader, served.decision_function(X[:5])]
    taught_in_batches(served, AFTER)
    assert repr(served.result())
    return [before, served.rows, served.result().leader, served.decision_function(X[:5])]


def exact_auc(**settings):
    from urace.integrations.river import ExactROCAUC

    return fed(ExactROCAUC(**settings), BEFORE)


def fed(metric, rows):
    for label, chance in zip(Y[rows].tolist(), CHANCES["good"][rows].tolist(), strict=True):
        metric.update(label, {True: chance, False: 1 - chance})
    return metric


def pruner():
    from urace.integrations.optuna import RacePruner

    return RacePruner(5, caution=2.0, n_startup_trials=2)


def run_trials(study, pruner, tilts):
    """Run a trial for each tilt, and return how many folds each one took."""
    import optuna

    def objective(trial):
        scores = X @ [1.0, 0.6, tilts[trial.number - first]]
        folds = []
        for fold, rows in enumerate(np.split(np.arange(len(Y)), 5)):
            folds.append(pruner.report(trial, fold, Y[rows], scores[rows]))
            if trial.should_prune():
                raise optuna.TrialPruned
        return sum(folds) / 5

    first = len(study.trials)
    study.optimize(objective, n_trials=len(tilts))
    return [len(trial.intermediate_values) for trial in study.trials[first:]]


def new_study(pruner):
    import optuna

    return optuna.create_study(direction="maximize", pruner=pruner)


def study_as_data():
    """A study's trials as plain data, since a pickled study depends on Optuna's version."""
    study = new_study(pruner())
    run_trials(study, study.pruner, [0.8, 0.1, 3.0])
    return [
        {
            "state": trial.state.name,
            "value": trial.value,
            "intermediate_values": trial.intermediate_values,
            "user_attrs": trial.user_attrs,
        }
        for trial in study.trials
    ]


def study_goes_on(trials):
    import optuna

    study = new_study(pruner())
    for trial in trials:
        state = optuna.trial.TrialState[trial["state"]]
        study.add_trial(optuna.trial.create_trial(**{**trial, "state": state}))
    # To prune after one fold takes the leader's rows, which only the stored attributes hold.
    return run_trials(study, study.pruner, [5.0, 0.0])


def error_goes_on(error):
    return [type(error) is getattr(urace, type(error).__name__), str(error)]


def items_result(**settings):
    scorers = {name: column.__getitem__ for name, column in RIGHT.items()}
    return urace.race_items(range(200), scorers, progress=False, **settings)


def _own_metric():
    return urace.Metric(absolute_error, (0, 1))


def _ready_made():
    return urace.Metric(None, (0, 1), greater_is_better=True, name="right")


_run = partial(urace.run_race, Y, CHANCES, progress=False)
_PEGASOS = {"max_norm": 5.0, "fit_intercept": True, "keep_path": True}

CASES = {
    "race-auc": race_case(CHANCES),
    "race-auc-tolerance": race_case(CHANCES, WORDS, tolerance=0.05, pos_label="spam", n=700),
    "race-auc-late": race_case(CHANCES, late="good", late_entrants=1, tolerance=0.02),
    "race-auc-bounded": race_case(CHANCES, bounded_memory=True),
    "race-bernstein": race_case(CHANCES, rule="bernstein", n=700),
    "race-hoeffding": race_case(CHANCES, rule="hoeffding"),
    "race-accuracy": race_case(GUESSES, metric="accuracy", tolerance=0.02),
    "race-brier": race_case(CHANCES, metric="brier"),
    "race-log-loss": race_case(CHANCES, metric=lambda: urace.Metric.log_loss(0.02)),
    "race-own-metric": race_case(CHANCES, Y.astype(float), metric=_own_metric),
    "race-ready-made": race_case(RIGHT, None, metric=_ready_made),
    "metric-own": metric_case(_own_metric, CHANCES, Y.astype(float)),
    "metric-ready-made": metric_case(_ready_made, RIGHT, None),
    "metric-log-loss": metric_case(lambda: urace.Metric.log_loss(0.02), CHANCES),
    "running-tree": running_case(),
    "running-window": running_case(window=100),
    "running-sorted": running_case(backend="sorted", window=100),
    "search-grid": Case(lambda: search(scoring="roc_auc"), search_goes_on),
    "search-randomized": Case(
        lambda: search("RandomizedRaceSearchCV", n_iter=5, random_state=0), search_goes_on
    ),
    "result-race": result_case(lambda: _run(tolerance=0.01)),
    "result-race-bernstein": result_case(lambda: _run(rule="bernstein")),
    "result-race-groups": result_case(lambda: _run(metric="brier", groups=np.arange(700) // 10)),
    "result-items": result_case(lambda: items_result(scope="this_set")),
    "result-items-rejects": result_case(lambda: items_result(rule="rejects", budget=200)),
    "result-auc": result_case(lambda: urace.auc(Y, CHANCES["good"])),
    "result-compare": result_case(lambda: urace.compare(Y, CHANCES["good"], CHANCES["fair"])),
    "result-rank": result_case(lambda: urace.rank(Y, CHANCES)),
    "result-rank-delong": result_case(lambda: urace.rank(Y, CHANCES, "fair", method="delong")),
    "result-search": result_case(lambda: search(scoring="roc_auc").race_),
    "result-selection": result_case(lambda: ranker().result()),
    "result-u-statistic": result_case(
        lambda: urace.u_statistic(absolute_error, CHANCES["good"], vectorized=True)
    ),
    "interval": Case(lambda: urace.bounds.interval(0.5, 0.1), lambda ends: ends._asdict()),
    "scorer-error": Case(lambda: urace.ScorerError("'big' raised"), error_goes_on),
    "dependence-warning": Case(lambda: urace.DependenceWarning("rows repeat"), error_goes_on),
    "online-kernel": Case(
        lambda: online.KernelPairwiseLeastSquares().fit(X[:40], Y[:40]),
        lambda model: [model.predict_proba(X[:5]), model.fit(X[:60], Y[:60]).predict(X[:20])],
    ),
    "online-least-squares": Case(
        lambda: online.PairwiseLeastSquares().partial_fit(X[BEFORE], Y[BEFORE]), learner_goes_on
    ),
    "online-least-squares-rows": Case(
        lambda: taught_by_rows(online.PairwiseLeastSquares(), BEFORE), rows_go_on
    ),
    "online-pegasos": Case(
        lambda: online.Pegasos(**_PEGASOS).partial_fit(X[BEFORE] / 2, Y[BEFORE]),
        lambda svm: [svm.coef_.copy(), svm.partial_fit(X[AFTER] / 2, Y[AFTER]).coef_, svm.n_steps_],
    ),
    "online-monitor": Case(
        lambda: online.RiskMonitor().update(1 - RIGHT["good"][BEFORE]),
        lambda monitor: [monitor.upper, monitor.update(1 - RIGHT["good"][AFTER]).upper],
    ),
    "online-ranker": Case(ranker, served_goes_on),
    "online-ranker-dropping": Case(lambda: ranker(drop_after=200), served_goes_on),
    "online-ranker-rows": Case(
        lambda: taught_by_rows(
            online.RaceRanker({f"{a}": online.PairwiseLeastSquares(alpha=a) for a in (1, 100)}),
            BEFORE,
        ),
        rows_go_on,
    ),
    "online-snapshots": Case(
        lambda: taught_in_batches(online.SnapshotRace(online.PairwiseLeastSquares()), BEFORE),
        served_goes_on,
    ),
    "river-auc": Case(exact_auc, lambda metric: [metric.get(), fed(metric, AFTER).get()]),
    "river-auc-window": Case(
        lambda: exact_auc(window_size=100), lambda metric: [metric.get(), fed(metric, AFTER).get()]
    ),
    "optuna-pruner": Case(pruner, lambda p: run_trials(new_study(p), p, [0.8, 0.1, 5.0])),
    "optuna-study": Case(study_as_data, study_goes_on),
}


def as_json(value):
    """``value`` as JSON would give it back."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))
