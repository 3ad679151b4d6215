"""A pruner for Optuna studies whose trials are cross-validated. Needs the ``optuna`` extra."""

import math
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from urace import _validation as check
from urace.search import CAUTION, TRUSTED_ROWS, FoldGaps, check_caution, sketch

if TYPE_CHECKING:
    import optuna
    from optuna.trial import FrozenTrial
else:
    optuna = check.require("optuna", "optuna")

__all__ = ["RacePruner"]

# What a trial keeps in its user attributes. Saved studies hold these, so they must stay readable.
# _STANDING: the fields of FoldGaps against the leader, None for NaN; or None without a leader
# _ROWS + fold: {"rows": the fold's size; "sketch": little-endian float32s in base64, or None}
# _TEST_ROWS: how many test rows it has reported. A trial saved by 0.1.0 lacks this, and its
#   intermediate values are plain AUCs or losses, whatever the study's direction.
_STANDING = "urace:standing"
_ROWS = "urace:rows:"
_TEST_ROWS = "urace:test_rows"


@lru_cache(maxsize=256)
def _sketches(study: str, number: int, start: Any) -> dict[int, tuple[int, np.ndarray | None]]:
    """The size and sketch of each fold that this process has seen of a recent trial."""
    return {}


class RacePruner(optuna.pruners.BasePruner):
    """Prune a trial once it trails the best by more than its remaining folds are likely to undo.

    After k of F folds, with d the best finished trial's mean advantage on them and v the variance
    of one fold's difference, a trial is pruned if ``d ≥ caution · sqrt((v/k)·(1 − k/F))``. The rows
    of a fold give v, so one fold may be enough. This is an approximation, and certifies nothing.

    Every trial must use the same folds, and return the mean of what it reported. For a score with
    no per-row form, use Optuna's ``trial.report(score, fold)``: pruning then starts at three folds.

    Parameters
    ----------
    n_folds : int
        Folds in a whole trial.
    caution : float, default=2.0
        Standard errors by which a trial must trail. ``float("inf")`` prunes nothing.
    n_startup_trials : int, default=4
        Trials that run every fold first, and so show how far folds disagree.

    Examples
    --------
    >>> import optuna
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.model_selection import StratifiedKFold
    >>> from sklearn.svm import SVC
    >>> from urace.integrations.optuna import RacePruner
    >>> X, y = make_classification(300, random_state=0)
    >>> pruner = RacePruner(n_folds=5)
    >>> def objective(trial):
    ...     model = SVC(gamma=trial.suggest_float("gamma", 1e-3, 100, log=True))
    ...     aucs = []
    ...     for fold, (train, test) in enumerate(StratifiedKFold(5).split(X, y)):
    ...         scores = model.fit(X[train], y[train]).decision_function(X[test])
    ...         aucs.append(pruner.report(trial, fold, y[test], scores))
    ...         if trial.should_prune():
    ...             raise optuna.TrialPruned
    ...     return sum(aucs) / 5
    >>> sampler = optuna.samplers.RandomSampler(seed=0)
    >>> study = optuna.create_study(direction="maximize", pruner=pruner, sampler=sampler)
    >>> study.optimize(objective, n_trials=12)
    >>> any(trial.state.name == "PRUNED" for trial in study.trials)
    True
    """

    def __init__(
        self, n_folds: int, *, caution: float = CAUTION, n_startup_trials: int = 4
    ) -> None:
        self.n_folds = check.check_count("n_folds", n_folds)
        self.caution = check_caution(caution)
        self.n_startup_trials = check.check_count("n_startup_trials", n_startup_trials, least=0)

    def report(
        self,
        trial: "optuna.Trial",
        fold: int,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
    ) -> float:
        """Report one fold's labels and scores, and return its AUC. Folds count from 0.

        A higher AUC is better whatever the study's direction: one that minimises is told 1 − AUC.
        ``pos_label`` is needed unless the labels are booleans, 0/1 or -1/1. A fold of one class
        has the AUC NaN, and prunes nothing.
        """
        check.check_aligned({"labels": y_true, "scores": y_score, "weights": sample_weight})
        positive, _ = check.as_labels(y_true, check.Classes(pos_label))
        scores = check.as_scores(y_score)
        weights = _as_weights(sample_weight, len(scores))
        return self._report(trial, fold, 1, *sketch.assess_auc(positive, scores, weights))

    def report_losses(
        self,
        trial: "optuna.Trial",
        fold: int,
        losses: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Report each row's loss on one fold, and return their mean. Folds count from 0.

        A lower loss is better whatever the study's direction: one that maximises is told −loss.
        """
        check.check_aligned({"losses": losses, "weights": sample_weight})
        values = check.as_reals(losses, "losses")
        weights = _as_weights(sample_weight, len(values))
        return self._report(trial, fold, -1, *sketch.assess_mean(values, weights))

    def prune(self, study: "optuna.Study", trial: "FrozenTrial") -> bool:
        """Whether the trial should stop: this is what ``trial.should_prune()`` asks."""
        if math.isinf(self.caution) or not 0 < len(trial.intermediate_values) < self.n_folds:
            return False
        if trial.user_attrs.get(_TEST_ROWS, math.inf) < TRUSTED_ROWS:
            return False
        finished = self._finished(study)
        leader = _leader(study, finished)
        if leader is None or len(finished) < self.n_startup_trials:
            return False
        if _STANDING in trial.user_attrs:
            gaps = _stored_gaps([trial])
        else:
            gaps = _measure(
                leader, leader.intermediate_values, trial.intermediate_values, _direction(study), {}
            )
        inflation = _stored_gaps(study.get_trials(deepcopy=False)).inflation()
        return bool(gaps.may_rest(self.n_folds, self.caution, inflation).any())

    def _report(
        self, trial: "optuna.Trial", fold: int, sign: int, value: float, influence: np.ndarray
    ) -> float:
        """Record a fold's ``value``. ``sign`` is 1 if higher is better, and -1 if lower is."""
        fold = check.check_count("fold", fold, least=0)
        if fold >= self.n_folds:
            raise ValueError(f"Folds count from 0 to {self.n_folds - 1}; got {fold}.")
        if not isinstance(trial, optuna.Trial):  # a frozen or fixed trial, replayed outside a study
            return value
        if sign > 0 > _direction(trial.study):
            warnings.warn(
                "This study minimises, but a higher AUC is better. Unless the objective returns "
                "1 − AUC or the like, give direction='maximize' to create_study.",
                stacklevel=3,
            )
        if isinstance(trial.study.pruner, optuna.pruners.MedianPruner):
            warnings.warn(
                "This study prunes with Optuna's default, not with the RacePruner: give pruner= to "
                "create_study, and to load_study too.",
                stacklevel=3,
            )
        study, direction = trial.study, _direction(trial.study)
        # From the study, since the caller may build a new Trial for each fold.
        stored = study.get_trials(deepcopy=False)[trial.number]
        if fold in stored.intermediate_values:
            raise ValueError(f"Trial {trial.number} has already reported fold {fold}.")

        def directed(metric: float) -> float:
            return metric if sign == direction else max(sign, 0) - metric

        def values_of(other: "FrozenTrial") -> dict[int, float]:
            is_old = _STANDING in other.user_attrs and _TEST_ROWS not in other.user_attrs
            return {f: directed(v) if is_old else v for f, v in other.intermediate_values.items()}

        values = values_of(stored) | {fold: directed(value)}
        kept = _sketches(study.study_name, trial.number, stored.datetime_start)
        folds = kept | {fold: (len(influence), sketch.sketch(influence))}

        finished = self._finished(study)
        leader = _leader(study, finished)
        fields = None
        if leader is not None:
            variances = {
                index: sketch.paired_variance(_stored_sketch(leader, index, rows), sketched)
                for index, (rows, sketched) in folds.items()
            }
            gaps = _measure(leader, values_of(leader), values, direction, variances)
            fields = [field.item() if np.isfinite(field).all() else None for field in gaps]

        trial.report(values[fold], fold)
        kept.update(folds)
        trial.set_user_attr(_TEST_ROWS, stored.user_attrs.get(_TEST_ROWS, 0) + len(influence))
        trial.set_user_attr(_STANDING, fields)
        rivals = [direction * _mean(values_of(t)) for t in ([leader] if leader else finished)]
        if len(values) == self.n_folds:
            kept.clear()  # and only a trial that may lead stores its rows
            if direction * _mean(values) > max(rivals, default=-math.inf):
                for f, (rows, sketched) in folds.items():
                    trial.set_user_attr(
                        f"{_ROWS}{f}", {"rows": rows, "sketch": sketch.encode(sketched)}
                    )
        return value

    def _finished(self, study: "optuna.Study") -> list["FrozenTrial"]:
        """The complete trials that have a finite value for every fold."""
        complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        return [
            trial
            for trial in complete
            if len(trial.intermediate_values) == self.n_folds
            and math.isfinite(_mean(trial.intermediate_values))
        ]


def _mean(values: dict[int, float]) -> float:
    return sum(sorted(values.values())) / len(values)  # sorted: the same in any order of folds


def _direction(study: "optuna.Study") -> int:
    if len(study.directions) > 1:
        raise ValueError(
            f"RacePruner needs a study of one objective, but this has {len(study.directions)}. "
            "Optuna prunes no such study: combine the objectives, or leave out the pruner."
        )
    return 1 if study.direction == optuna.study.StudyDirection.MAXIMIZE else -1


def _leader(study: "optuna.Study", finished: list["FrozenTrial"]) -> "FrozenTrial | None":
    """The trial to beat, if it can be compared with."""
    try:
        best = study.best_trial
    except ValueError:  # no trial is complete, or none meets the study's constraints
        return None
    if not (finished and best.intermediate_values):
        return None
    # An objective that returns early, where it might have raised, can lead on a lucky partial mean.
    return max(
        finished, key=lambda t: (t.number == best.number, _direction(study) * (t.value or 0))
    )


def _measure(
    leader: "FrozenTrial",
    leading: dict[int, float],
    values: dict[int, float],
    sign: int,
    variances: dict[int, float],
) -> FoldGaps:
    folds = sorted({*leading, *values})

    def as_row(by_fold: dict[int, float]) -> np.ndarray:
        return np.array([[by_fold.get(fold, np.nan) for fold in folds]])

    return FoldGaps.measure(
        sign * as_row(leading),
        sign * as_row(values),
        as_row(variances),
        np.array([[fold in values for fold in folds]]),
        np.array([sketch.variance(_stored_sketch(leader, fold)) for fold in folds]),
    )


def _stored_gaps(trials: list["FrozenTrial"]) -> FoldGaps:
    """How the trials stood against the leader of the time when they last reported."""
    stored = [fields for trial in trials if (fields := trial.user_attrs.get(_STANDING))]
    return FoldGaps(*np.array(stored, np.float64).reshape(-1, len(FoldGaps._fields)).T)


def _stored_sketch(leader: "FrozenTrial", fold: int, rows: int | None = None) -> np.ndarray | None:
    stored = leader.user_attrs.get(f"{_ROWS}{fold}")
    if stored is not None and rows not in (None, stored["rows"]):
        raise ValueError(
            f"Fold {fold} has {rows:,} rows, but had {stored['rows']:,} in trial {leader.number}. "
            "Every trial must use the same folds: give the splitter a fixed random_state."
        )
    return None if stored is None else sketch.decode(stored["sketch"])


def _as_weights(weights: ArrayLike | None, rows: int) -> np.ndarray | None:
    if rows == 0:
        raise ValueError("The fold has no rows.")
    return check.as_weights(weights)
