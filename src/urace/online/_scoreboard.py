"""Which learner to serve. This is a heuristic: it claims no δ.

Each change of leader mixes two scales of scores, which lowers the AUC of what is served. Following
the best AUC of a window would pay that price at every chance lead. So there are three steps:

1. The *default* is the learner with the lowest recent Brier loss. That loss rewards calibrated
   probabilities, which can be mixed, so a short memory is safe.
2. The best ranker may give poor probabilities. Once one learner alone would have served a clearly
   better AUC than the default, keep to it for as long as it stays ahead.
3. A long record is slow to move. So a learner that another clearly outranks on recent rows, over
   whichever span shows it, is not served.
"""

import math

import numpy as np

from urace.metrics import Batch, delong, gap_variances, resolve_metric

AUC = resolve_metric("roc_auc")
WINDOW = 65_536  # rows kept
_STEP = 32  # rows between choices
_FADING = math.log1p(-1 / 256)  # the log of the factor by which old losses decay at each row
_SPANS = (512, 2048, 8192)
_CLEAR = 4.0  # standard errors: many, since each pair is looked at again and again
_PARTS = 16  # batches of consecutive rows, for a batch-means variance


class Scoreboard:
    """The latest labels and scores, and the ``leader`` that follows, by position among learners."""

    def __init__(self, learners: int) -> None:
        self.rows = self.leader = 0
        self.due = _STEP
        self._y = np.zeros(_STEP, bool)
        # Each learner's scores, then the default's, then those that were served. Pickles hold these
        # attributes' names: `_lines` is that table, and `_habit` the default's position.
        self._lines = np.zeros((learners + 2, _STEP))
        self._held = self._chosen_at = self._judge_at = self._habit = 0
        self._kept: int | None = None  # the learner that step 2 prefers to the default
        self._losses = np.zeros(learners)
        self._leads = np.zeros((len(_SPANS), learners, learners))
        self._outranked = np.zeros(learners, bool)

    def record(self, y: np.ndarray, scores: np.ndarray) -> None:
        """Take rows on which the leader was served, with scores of shape (learners, rows)."""
        self.rows += len(y)
        y, scores = y[-WINDOW:], scores[:, -WINDOW:]
        self._make_room(len(y))
        new = slice(self._held, self._held + len(y))
        self._held = new.stop
        self._y[new] = y
        self._lines[:-2, new] = scores
        self._lines[-2, new] = scores[self._habit]
        self._lines[-1, new] = scores[self.leader]
        if self.rows >= self.due:
            self._review()
            self._choose()

    def remove(self, learner: int) -> None:
        """Forget a learner. Those after it move up by one, and any other leader stays."""
        self._lines = np.delete(self._lines, learner, 0)
        self._losses = np.delete(self._losses, learner)
        self._leads = np.delete(np.delete(self._leads, learner, 1), learner, 2)
        self._outranked = outranked(self._leads)
        if self._kept is not None:
            self._kept = None if self._kept == learner else self._kept - (self._kept > learner)
        leader = self.leader
        self._choose()
        if leader != learner:
            self.leader = leader - (leader > learner)

    def aucs(self, span: int) -> list[float]:
        """Each learner's AUC on the last ``span`` rows, then the default's, then that served."""
        y, scores = self._last(span)
        return list(AUC.value(Batch(np.arange(len(scores)), y, scores)).tolist())

    def _last(self, span: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(max(self._held - min(span, WINDOW), 0), self._held)
        return self._y[rows], self._lines[:, rows]

    def _make_room(self, count: int) -> None:
        if self._held + count > len(self._y):
            y, scores = self._last(WINDOW - count)
            self._held = len(y)
            spare = count + (len(y) + count) // 4
            self._y, self._lines = np.pad(y, (0, spare)), np.pad(scores, ((0, 0), (0, spare)))

    def _review(self) -> None:
        """Update the Brier losses, and the AUC comparisons that are due. Long spans are rarer."""
        since = self._chosen_at
        self._chosen_at, self.due = self.rows, self.rows + _STEP
        y, scores = self._last(self.rows - since)
        weights = np.exp(_FADING * np.arange(len(y) - 1, -1, -1))
        self._losses *= math.exp(_FADING * (self.rows - since))
        self._losses += np.minimum(np.abs(scores[:-2] - y), 1) ** 2 @ weights

        due = [i for i, span in enumerate(_SPANS) if 2 * self.rows // span > 2 * since // span]
        for index in due:
            y, scores = self._last(_SPANS[index])
            self._leads[index] = leads(y, scores[:-2])
        if due:
            self._outranked = outranked(self._leads)

        if self.rows >= self._judge_at:
            self._judge_at = self.rows + min(self.rows, WINDOW) // 8
            y, scores = self._last(WINDOW)
            self._judge(leads(y, scores[:-1]))

    def _judge(self, ahead: np.ndarray) -> None:
        """Step 2 above, from the ``leads`` among the learners and the default, which is last."""
        default = len(ahead) - 1
        held = default if self._kept is None or ahead[self._kept, default] <= 0 else self._kept
        if ahead[:, held].max() > _CLEAR:
            held = int(ahead[:, held].argmax())
        self._kept = None if held == default else held

    def _choose(self) -> None:
        self._habit = int(np.where(self._outranked, np.inf, self._losses).argmin())
        kept = self._kept
        self.leader = self._habit if kept is None or self._outranked[kept] else kept


def leads(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """AUC(f) - AUC(g) at [f, g], in standard errors; 0 with too few rows of a class.

    The variance is DeLong's, or that between consecutive parts of the rows where it is larger:
    on a stream, a burst of similar rows is one piece of evidence and not many.
    """
    positives = np.count_nonzero(y)
    if min(positives, len(y) - positives) < _PARTS:
        return np.zeros((len(scores), len(scores)))
    aucs, influences = map(np.array, zip(*(delong(y, each) for each in scores), strict=True))
    parts = np.add.reduceat(influences, np.arange(_PARTS) * len(y) // _PARTS, axis=1)
    by_rows, by_parts = (gap_variances(terms @ terms.T) for terms in (influences, parts))
    variance = np.maximum(by_rows, by_parts * _PARTS / (_PARTS - 1))
    return np.asarray((aucs[:, None] - aucs) / np.sqrt(variance + 1e-12))


def outranked(spans: np.ndarray) -> np.ndarray:
    """Return a mask of the learners that another leads clearly on some span of recent rows.

    The lead counts only if no shorter span reverses it. ``spans`` holds the ``leads`` of each span,
    shortest first. The mask never covers every learner.
    """
    not_behind = np.logical_and.accumulate(spans >= 0, axis=0)
    beaten = np.asarray(((spans > _CLEAR) & not_behind).any(axis=(0, 1)))
    return ~beaten if beaten.all() else beaten
