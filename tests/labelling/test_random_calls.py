"""Random calls on a ``LabelRace`` agree with a model that keeps everything in lists.

URACE_RANDOM_CASES sets how many sequences are run.
"""

import os
import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import urace

CASES = int(os.environ.get("URACE_RANDOM_CASES", "12"))
GOALS = [None, None, urace.Top(2), urace.Gate("b"), urace.Cheapest({"a": 3, "b": 2, "c": 1}, 0.05)]
SURE = 1e-7  # a delta so small that no run should see an error

pytestmark = pytest.mark.filterwarnings("error")


class Model:
    """The rows asked for, and every label ever accepted, of which a row's latest holds."""

    def __init__(self, known, classes):
        self.asked, self.accepted, self.classes = [], list(known.items()), classes

    @property
    def labels(self):
        return dict(self.accepted)

    @property
    def open_rows(self):
        labels = self.labels
        return [row for row in self.asked if row not in labels]

    def accepts(self, method, pairs):
        before = self.labels if method == "tell" else {}
        return all(
            (row in self.asked or row in self.labels)
            and label in [*self.classes, None]
            and before.get(row, label) == label == dict(pairs)[row]
            for row, label in pairs
        )


def score(metric, y, chances):
    if metric == "roc_auc":
        return roc_auc_score(y, chances[:, 1])
    if metric == "accuracy":
        return np.mean(chances.argmax(axis=1) == y)
    if metric == "log_loss":
        return -np.log(chances[np.arange(len(y)), y].clip(1e-3, 1 - 1e-3)).mean()
    squares = ((chances - np.eye(chances.shape[1])[y]) ** 2).sum(axis=1).mean()
    return squares / 2 if chances.shape[1] == 2 else squares


class Session:
    """A race, its model, and a twin that gets the same calls and is never saved."""

    def __init__(self, seed, path):
        rng = self.rng = np.random.default_rng(seed)
        self.metric = self.pick(["accuracy", "accuracy", "brier", "log_loss", "roc_auc"])
        size, count = self.pick([6, 40, 150, 400]), self.pick([2, 3])
        count = 2 if self.metric == "roc_auc" else count
        classes = self.pick([[0, 1, 2], ["x", "none", "a"]])[:count]
        self.y = np.append([0, 1], rng.integers(count, size=size - 2))
        self.truth = [classes[place] for place in self.y]
        skills = rng.choice([-2, 0, 1, 3], 3)
        odds = [np.exp(s * np.eye(count)[self.y] + rng.normal(size=(size, count))) for s in skills]
        self.chances = {k: o / o.sum(axis=1)[:, None] for k, o in zip("abc", odds, strict=True)}
        self.path, self.slips = path, self.pick([0.05, 0.3, 0.9])
        self.model = Model({}, classes)
        rows = self.some(range(size), self.pick([0, 0, size]))
        known = {row: label for row in rows if (label := self.typed(row)) is not None}
        self.model = Model(known, classes)
        self.settings = {
            "metric": self.metric,
            "classes": classes,
            "pos_label": classes[1] if self.metric == "roc_auc" else None,
            "goal": self.pick(GOALS),
            "delta": self.pick([SURE, 0.3]),
            "known": known,
            "random_state": seed,
        }
        self.race, self.twin = (urace.LabelRace(self.chances, **self.settings) for _ in range(2))

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def some(self, rows, most):
        return self.rng.permutation(list(rows))[: self.rng.integers(most + 1)].tolist()

    def typed(self, row):
        is_slip = self.rng.random() < self.slips
        return self.pick([*self.model.classes * 2, None]) if is_slip else self.truth[row]

    def give(self, method, pairs):
        rows, labels = [row for row, _ in pairs], [label for _, label in pairs]
        if self.model.accepts(method, pairs):
            for race in (self.race, self.twin):
                getattr(race, method)(rows, labels)
            self.model.accepted += pairs
        else:
            with pytest.raises(ValueError, match="Row"):
                getattr(self.race, method)(rows, labels)

    def ask(self):
        count, was_done = self.pick([1, 7, 25, 60]), self.race.done
        rows, waiting = self.race.ask(count).tolist(), self.model.open_rows[:count]
        assert rows == self.twin.ask(count).tolist()
        assert (rows == []) == was_done
        assert was_done or rows[: len(waiting)] == waiting
        new = rows[len(waiting) :]
        assert len(set(rows)) == len(rows) <= count
        assert set(new).isdisjoint([*self.model.asked, *self.model.labels])
        self.model.asked += new

    def tell_all(self):
        self.ask()
        self.give("tell", [(row, self.typed(row)) for row in self.model.open_rows])

    def tell_late(self):
        self.give("tell", [(row, self.typed(row)) for row in self.some(self.model.open_rows, 30)])

    def repeat(self):
        labels = self.model.labels
        self.give(self.pick(["tell", "correct"]), [(r, labels[r]) for r in self.some(labels, 9)])

    def correct(self):
        rows = self.some([*self.model.labels, *self.model.open_rows], self.pick([2, 200]))
        self.give("correct", [(r, self.pick([self.truth[r], self.typed(r)])) for r in rows])

    def correct_and_undo(self):
        before, labels = self.figures(self.race), self.model.labels
        rows = self.some(labels, 200)
        self.give("correct", [(row, self.pick([*self.model.classes, None])) for row in rows])
        self.give("correct", [(row, labels[row]) for row in rows])
        assert self.figures(self.race) == before

    def slip(self):
        rows = [self.pick([*self.model.asked[-3:], self.pick(range(len(self.y)))]) for _ in "123"]
        labels = [*self.model.classes * 3, None, "eel"]
        self.give(self.pick(["tell", "correct"]), [(row, self.pick(labels)) for row in rows])

    def reopen(self):
        urace.save(self.race, self.path)
        self.race = urace.load(self.path)

    def repickle(self):
        self.race = pickle.loads(pickle.dumps(self.race))

    @staticmethod
    def figures(race):
        return race.result().to_dict() | {"notes": None}

    def check(self):
        model, result = self.model, self.race.result()
        labels = model.labels
        assert self.race.labels == labels
        has_label = [row for row, label in labels.items() if label is not None]
        assert result.rows == sum(row in model.asked for row in has_label)
        assert result.rows_known == len(has_label) - result.rows
        assert result.rows_unlabellable == len(labels) - len(has_label)
        assert result.rows_open == (0 if self.race.done else len(model.open_rows))
        assert result.to_dict() == self.twin.result().to_dict()
        assert repr(result)

    def finish(self):
        """With every slip mended, the race ends on what the true labels say."""
        self.give("correct", [(row, self.truth[row]) for row in self.model.labels])
        self.slips = 0
        while not self.race.done:
            self.tell_all()
        result = self.race.result()
        assert result.stopped == "winner"
        if self.settings["delta"] != SURE:
            return
        scores = {name: score(self.metric, self.y, each) for name, each in self.chances.items()}
        for each in result.standings:
            gap = scores[each.name] - scores[result.reference]
            assert each.gap_low - 1e-9 <= gap <= each.gap_high + 1e-9
        if self.settings["goal"] is None:
            best = (max if result.settings.greater_is_better else min)(scores.values())
            assert scores[result.winner] == pytest.approx(best)


STEPS = ["ask", "tell_all", "tell_all", "tell_late", "repeat", "correct", "correct_and_undo"]
STEPS += ["slip", "reopen", "repickle"]


@pytest.mark.parametrize("seed", range(CASES))
def test_random_calls_agree_with_the_model(seed, tmp_path):
    session = Session(seed, tmp_path / "race.state")
    for _ in range(20):
        getattr(session, session.pick(STEPS))()
        session.check()
    session.finish()
    session.check()
