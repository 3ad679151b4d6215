import json
import pickle
import threading

import numpy as np
import pytest
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

optuna = pytest.importorskip("optuna")

from urace.integrations import optuna as pruning  # noqa: E402
from urace.integrations.optuna import RacePruner  # noqa: E402

optuna.logging.set_verbosity(optuna.logging.ERROR)
FOLDS, ROWS = 5, 300
PRUNER = RacePruner(FOLDS)
STARTUP = [1.0, 0.8, 1.1, 0.9]


def fold_of(skill, fold, rows=ROWS, seed=0):
    """Labels, and the scores of a model that separates the classes by ``skill``."""
    shared = np.random.default_rng([seed, fold])
    own = np.random.default_rng([seed, fold, round(1e6 * abs(skill))])
    y = np.arange(rows) % 3 == 0
    return y, skill * y + shared.standard_normal(rows) + 0.4 * own.standard_normal(rows)


def by_auc(trial, fold, y, scores):
    return PRUNER.report(trial, fold, y, scores)


def by_loss(trial, fold, y, scores):
    return PRUNER.report_losses(trial, fold, np.logaddexp(0, np.where(y, -scores, scores)))


def by_score(trial, fold, y, scores):
    trial.report(auc := roc_auc_score(y, scores), fold)
    return auc


def objective(trial, report=by_auc, sign=1, order=range(FOLDS), **data):
    skill = trial.suggest_float("skill", -3, 3)
    values = []
    for fold in order:
        values.append(report(trial, fold, *fold_of(skill, fold, **data)))
        if trial.should_prune():
            raise optuna.TrialPruned
    return sign * np.mean(values)


def new_study(direction="maximize", pruner=PRUNER, **options):
    sampler = optuna.samplers.RandomSampler(0)
    return optuna.create_study(direction=direction, pruner=pruner, sampler=sampler, **options)


def test_an_auc_in_a_study_that_minimises_is_remarked_on():
    with pytest.warns(UserWarning, match="direction='maximize'"):
        run(new_study("minimize"), [1.0])


def run(study, skills, n_jobs=1, **options):
    """The folds that each trial of the study has run, after these."""
    for skill in skills:
        study.enqueue_trial({"skill": skill})
    study.optimize(lambda trial: objective(trial, **options), n_trials=len(skills), n_jobs=n_jobs)
    return [len(trial.intermediate_values) for trial in study.trials]


@pytest.mark.parametrize(
    ("report", "direction", "sign", "least"),
    [
        (by_auc, "maximize", 1, 1),
        (by_auc, "minimize", -1, 1),
        (by_loss, "minimize", 1, 1),
        (by_loss, "maximize", -1, 1),
        (by_score, "maximize", 1, 3),
    ],
)
def test_a_bad_trial_stops_early_and_a_better_one_finishes(report, direction, sign, least):
    study = new_study(direction)
    folds = run(study, [*STARTUP, -1, 2, 0.5], report=report, sign=sign)
    assert folds == [5, 5, 5, 5, least, 5, least]
    assert study.best_params == {"skill": 2}


def test_the_first_trials_copies_and_infinite_caution_run_every_fold():
    assert run(new_study(), [2, -1, -1, -1, 2, 2]) == [5] * 6
    assert run(new_study(pruner=RacePruner(FOLDS, caution=np.inf)), [*STARTUP, -1]) == [5] * 5


def test_folds_may_come_in_any_order():
    study = new_study()
    run(study, STARTUP)
    assert run(study, [-1, 1.1, 2], order=[3, 0, 4, 2, 1])[4:] == [1, 5, 5]


@pytest.mark.filterwarnings("ignore:WilcoxonPruner is experimental")
def test_it_agrees_with_the_whole_study_on_fewer_fits_than_wilcoxon():
    fits, same = {"race": 0, "wilcoxon": 0}, 0
    for seed in range(12):
        skills = np.random.default_rng(seed).uniform(0.5, 1.2, 14).tolist()
        study = new_study()
        fits["race"] += sum(run(study, skills, seed=seed))
        whole = new_study(pruner=optuna.pruners.NopPruner())
        run(whole, skills, seed=seed)
        same += study.best_params == whole.best_params
        if seed < 2:
            rival = new_study(pruner=optuna.pruners.WilcoxonPruner())
            fits["wilcoxon"] += sum(run(rival, skills, seed=seed, report=by_score))
    assert same >= 11
    assert fits["race"] / 12 < 0.85 * fits["wilcoxon"] / 2


def test_the_value_is_the_folds_auc_or_mean_loss():
    trial = new_study().ask()
    y, scores, weights = ["no", "no", "yes", "yes"], [0.1, 0.6, 0.5, 0.9], [1, 3, 1, 1]
    assert PRUNER.report(trial, 0, y, scores, sample_weight=weights, pos_label="yes") == 0.625
    assert PRUNER.report_losses(trial, 1, [0, 1, 0, 3], sample_weight=weights) == 1
    assert trial.study.trials[0].intermediate_values == {0: 0.625, 1: -1}  # it maximises
    assert PRUNER.report(optuna.trial.FixedTrial({}), 0, [0, 1], [1, 2]) == 1


@pytest.mark.parametrize("rows", [300, 5000])
def test_only_a_trial_that_finishes_as_the_best_stores_rows_at_8_bytes_each_at_most(rows):
    study = new_study()
    run(study, [1, 0.5, 1.5, 1.2, -1, 2], rows=rows)
    sizes = [len(json.dumps(trial.user_attrs)) for trial in study.trials]
    assert [size > 200 for size in sizes] == [True, False, True, False, False, True]
    assert max(sizes) <= 8 * rows * FOLDS


def test_a_best_trial_that_reported_nothing_prunes_nothing():
    study = new_study()
    run(study, STARTUP)
    study.optimize(lambda trial: 1.0, n_trials=1)
    assert run(study, [-1])[-1] == 5


def test_an_objective_that_returns_early_does_not_lead_on_its_lucky_fold():
    study = new_study()
    run(study, STARTUP)
    study.optimize(lambda trial: by_auc(trial, 0, *fold_of(3, 0)), n_trials=1)
    assert run(study, [1.5, -1])[-2:] == [5, 1]


def test_a_fold_of_one_class_prunes_nothing():
    study = new_study()
    run(study, STARTUP)
    trial = study.ask()
    assert np.isnan(PRUNER.report(trial, 0, np.zeros(ROWS, int), np.arange(ROWS)))
    assert not trial.should_prune()


def test_threads_keep_their_trials_apart():
    study, both = new_study(), threading.Barrier(2, timeout=60)
    run(study, STARTUP)

    def together(trial, fold, y, scores):
        value = by_auc(trial, fold, y, scores)
        if fold == 0:
            both.wait()
        return value

    run(study, [-1, 2, -0.5, 0], n_jobs=2, report=together)
    folds = {trial.params["skill"]: len(trial.intermediate_values) for trial in study.trials[4:]}
    assert folds == {-1: 1, 2: 5, -0.5: 1, 0: 1}
    assert run(study, [1.2])[-1] == 1  # against the rows that a thread stored


def test_a_best_trial_that_finishes_second_of_two_still_stores_its_rows():
    study = new_study()
    run(study, STARTUP)
    trials = {skill: study.ask() for skill in (2.5, 2)}
    means = {
        skill: np.mean([by_auc(trial, fold, *fold_of(skill, fold)) for fold in range(FOLDS)])
        for skill, trial in trials.items()
    }
    for skill in (2, 2.5):
        study.tell(trials[skill], means[skill])
    assert run(study, [1])[-1] == 1


@pytest.mark.parametrize("kept", ["sqlite", "pickle"])
def test_a_study_loaded_again_goes_on_as_if_it_had_not_stopped(tmp_path, kept):
    later = [0.2, 1.05, 1.3, 0.9, 1.25]
    place = {"storage": f"sqlite:///{tmp_path}/study.db", "study_name": "kept"}
    study = new_study(**place if kept == "sqlite" else {})
    run(study, STARTUP)
    if kept == "sqlite":
        study = optuna.load_study(**place, pruner=RacePruner(FOLDS))
    else:
        study = pickle.loads(pickle.dumps(study))
    folds = run(study, later)
    assert folds == run(new_study(), STARTUP + later)
    assert folds[4] == 1


def test_processes_share_a_study_in_sqlite(tmp_path):
    place = {"storage": f"sqlite:///{tmp_path}/study.db", "study_name": "shared"}
    study = new_study(**place)
    run(study, STARTUP)

    def work(folds_by_skill):
        pruner = RacePruner(FOLDS)
        study = optuna.load_study(**place, pruner=pruner)
        ran = []
        for folds in folds_by_skill:
            trial, values = study.ask(), []
            while len(values) < FOLDS and not trial.should_prune():
                values.append(pruner.report(trial, len(values), *folds[len(values)]))
            if len(values) == FOLDS:
                study.tell(trial, np.mean(values))
            else:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            ran.append(len(values))
        return ran

    shares = [[-1, 2.5, 0], [0.1, -0.5, -2]]
    data = [[[fold_of(skill, fold) for fold in range(FOLDS)] for skill in s] for s in shares]
    assert Parallel(2)(map(delayed(work), data)) == [[1, 5, 1], [1, 1, 1]]
    assert run(study, [1.5])[-1] == 1  # against the rows that another process stored


def test_a_study_loaded_without_the_pruner_is_warned_of():
    with pytest.warns(UserWarning, match="load_study"):
        by_auc(new_study(pruner=None).ask(), 0, *fold_of(1, 0))


@pytest.mark.parametrize(
    ("fold", "y", "scores", "options", "message"),
    [
        (5, [0, 1], [1, 2], {}, "from 0 to 4"),
        (-1, [0, 1], [1, 2], {}, "fold must be"),
        (0, *fold_of(1, 0), {}, "already reported"),
        (1, *fold_of(1, 1, rows=299), {}, "same folds"),
        (1, [0, 1], [1, np.nan], {}, "NaN|missing"),
        (1, [0, 1], [1, 2, 3], {}, "3"),
        (1, ["a", "b"], [1, 2], {}, "pos_label"),
        (1, [], [], {}, "no rows"),
        (1, [0, 1], [1, 2], {"sample_weight": [1, -1]}, "sample_weight"),
    ],
)
def test_a_bad_report_is_refused_and_the_trial_goes_on(fold, y, scores, options, message):
    study = new_study()
    run(study, [1])
    trial = study.ask()
    by_auc(trial, 0, *fold_of(1, 0))
    with pytest.raises(ValueError, match=message):
        PRUNER.report(trial, fold, y, scores, **options)
    by_auc(trial, 1, *fold_of(1, 1))
    assert list(study.trials[-1].intermediate_values) == [0, 1]


@pytest.mark.parametrize("option", [{"n_folds": 0}, {"caution": -1}, {"n_startup_trials": 1.5}])
def test_bad_arguments_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        RacePruner(**{"n_folds": 5} | option)


@pytest.mark.filterwarnings("ignore:This study minimises")
@pytest.mark.parametrize(("report", "direction"), [(by_auc, "minimize"), (by_loss, "maximize")])
def test_a_sampler_sees_the_values_in_the_studys_direction(report, direction):
    study = new_study(direction)
    run(study, [*STARTUP, -1, 0.2], report=report, sign=-1)
    worse, better = (trial.intermediate_values[0] for trial in study.trials[4:])
    assert (better < worse) == (direction == "minimize")


@pytest.mark.filterwarnings("ignore:This study minimises")
def test_a_minimising_study_whose_saved_trials_hold_plain_aucs_goes_on():
    source, study = new_study(), new_study("minimize")
    run(source, STARTUP)
    for trial in source.trials:
        trial.value = -trial.value
        trial.user_attrs.pop("urace:test_rows", None)
        study.add_trial(trial)
    assert run(study, [-1, 1.1, 2, 1], sign=-1)[4:] == [1, 5, 5, 1]


def test_two_objectives_are_refused_clearly():
    study = optuna.create_study(directions=["maximize", "minimize"], pruner=PRUNER)
    with pytest.raises(ValueError, match="one objective"):
        by_auc(study.ask(), 0, *fold_of(1, 0))


@pytest.mark.parametrize(("same_process", "least"), [(True, 1), (False, 3)])
def test_the_trial_may_be_rebuilt_for_each_fold(same_process, least):
    study, ran = new_study(), []
    for skill in [*STARTUP, -1, 2]:
        number, aucs = study.ask().number, []
        while len(aucs) < FOLDS and not optuna.Trial(study, number).should_prune():
            trial = optuna.Trial(study, number)
            aucs.append(by_auc(trial, len(aucs), *fold_of(skill, len(aucs))))
            if not same_process:
                pruning._sketches.cache_clear()
        ending = {"state": optuna.trial.TrialState.PRUNED}
        study.tell(number, **{"values": np.mean(aucs)} if len(aucs) == FOLDS else ending)
        ran.append(len(aucs))
    assert ran == [5, 5, 5, 5, least, 5]


def test_no_trial_is_pruned_on_a_handful_of_test_rows():
    pruner = RacePruner(20, n_startup_trials=1)
    study = new_study("minimize", pruner)

    def on_two_rows_a_fold(trial):
        for fold in range(20):
            pruner.report_losses(trial, fold, [trial.number, trial.number + fold % 2])
            if trial.should_prune():
                raise optuna.TrialPruned
        return trial.number

    study.optimize(on_two_rows_a_fold, n_trials=2)
    assert len(study.trials[1].intermediate_values) == 15
