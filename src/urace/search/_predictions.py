"""``keep_predictions``: the out-of-fold predictions of the settings that run every fold."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from urace._validation import warn
from urace.search._recorder import RESPONSES
from urace.search._rows import Split, rows_tested
from urace.search._run import SearchRun, Workers
from urace.search._scores import Fit, FoldTask

Prediction = tuple[Any, Any]  # of a fold's test rows, and the classes that its model knew


def check_method(keep_predictions: Any) -> str | None:
    """The name of the method whose output is kept, if any."""
    if isinstance(keep_predictions, bool | np.bool_):
        return "predict" if keep_predictions else None
    if not (isinstance(keep_predictions, str) and keep_predictions in RESPONSES):
        raise ValueError(
            f"keep_predictions must be True, False, or one of {RESPONSES}; "
            f"got {keep_predictions!r}."
        )
    return keep_predictions


class KeptPredictions:
    """Holds the predictions of the settings that are still in a run's race."""

    def __init__(self, run: SearchRun, splits: list[Split], n_rows: int, method: str) -> None:
        rows = np.concatenate([rows_tested(split, n_rows) for split in splits])
        times = np.bincount(rows, minlength=n_rows)
        if (times != 1).any():
            raise ValueError(
                "keep_predictions needs folds that test each row exactly once, such as KFold's. "
                f"These leave out {np.sum(times == 0):,} of the {n_rows:,} rows, and test "
                f"{np.sum(times > 1):,} more than once."
            )
        self._run, self._order, self._method = run, np.argsort(rows), method
        self._held: dict[int, dict[int, Prediction]] = defaultdict(dict)
        self._new = 0  # predictions that came since the last sweep

    def take(self, task: FoldTask) -> None:
        """Take over the prediction from a task's outcome."""
        outcome = self._run.outcomes[task]
        if outcome.prediction is not None:
            self._held[task.setting][task.fold] = outcome.prediction
            self._run.outcomes[task] = outcome._replace(prediction=None)
            self._new += 1
        if self._new > len(self._held) / 4:
            self._sweep()

    def _sweep(self) -> None:
        """Let go of the settings that have failed or rest. One that wakes is fitted again."""
        state, held = self._run.state, np.fromiter(self._held, np.intp)
        is_out = state.may_rest(held) & (state.folds[held] < state.n_folds)
        for setting in held[is_out | np.isnan(state.means[held])].tolist():
            del self._held[setting]
        self._new = 0

    def finish(self, workers: Workers) -> dict[int, Any]:
        """Each finalist's predictions. Folds that were let go, or a journal's, run again."""
        state, settings = self._run.state, self._run.settings
        finalists = np.flatnonzero(~np.isnan(state.scores).any(axis=1)).tolist()
        held = {setting: self._held[setting] for setting in finalists}
        lacking = ((s, fold) for s in held for fold in range(state.n_folds) if fold not in held[s])
        for outcomes in workers([Fit(*group) for group in settings.by_ladder(lacking)]):
            for (setting, fold), outcome in outcomes.items():
                if outcome.prediction is not None:
                    held[setting][fold] = outcome.prediction
        whole = {setting: parts for setting, parts in held.items() if len(parts) == state.n_folds}
        if lost := [settings.name(setting) for setting in held if setting not in whole]:
            warn(f"predictions_ lacks {len(lost)} whose {self._method} failed, such as {lost[0]}.")
        return {
            setting: self._joined([parts[fold] for fold in sorted(parts)])
            for setting, parts in whole.items()
        }

    def _joined(self, parts: list[Prediction]) -> Any:
        """The folds' predictions as one, in the order of the rows."""
        first = parts[0][0]
        if self._method != "predict" and isinstance(first, list):  # an array for each output
            return [
                self._joined([(values[at], classes and classes[at]) for values, classes in parts])
                for at in range(len(first))
            ]
        if sparse.issparse(first):
            return sparse.vstack([values for values, _ in parts], format="csr")[self._order]
        arrays = [np.asarray(values) for values, _ in parts]
        classes = [known for _, known in parts]
        if self._method != "predict" and isinstance(classes[0], np.ndarray):
            every = np.unique(np.concatenate(classes))
            arrays = [self._widened(*pair, every) for pair in zip(arrays, classes, strict=True)]
        return np.concatenate(arrays)[self._order]

    def _widened(self, values: np.ndarray, known: np.ndarray, every: np.ndarray) -> np.ndarray:
        """With a column for every class. One that the model never saw gets the least value."""
        if len(known) == len(every):
            return values
        least = 0 if self._method == "predict_proba" else np.finfo(values.dtype).min
        wide = np.full((len(values), len(every)), least, values.dtype)
        if values.shape[1:] != (len(known),):  # such as the one margin between two classes
            return np.full_like(wide, np.nan)
        wide[:, np.searchsorted(every, known)] = values
        return wide
