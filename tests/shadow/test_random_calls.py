"""Random sequences of calls, against a plain model of the manual that keeps everything in lists.

The environment variable URACE_RANDOM_CASES says how many sequences are run.
"""

import os
import pickle
import random
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field

import pytest

from urace.online import ShadowRace

CASES = int(os.environ.get("URACE_RANDOM_CASES", "3"))
NAMES = ["a", "b", "c"]
FAR = 5000  # a time from here on is a slip, and an earlier one is true


class Refused(Exception):
    pass


@dataclass
class Row:
    id: int
    period: int
    scores: dict = field(default_factory=dict)
    label: int | None = None
    is_open: bool = True


@dataclass
class Label:
    id: int
    value: int
    came: int
    is_late: bool
    batch: int | None = None


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def with_id(items, key):
    return next((each for each in items if each.id == key), None)


class Plain:
    """A race by the mean absolute error, with periods of length 1."""

    def __init__(self, wait, remember, unlabelled):
        self.wait, self.remember, self.unlabelled = wait, remember, unlabelled
        self.rows, self.labels, self.given, self.models, self.removed = [], [], [], [], []
        self.gaps = []  # (period, challenger, champion, rows, gap)
        self.ignored, self.holes = [], []  # (model, period), before and after it closes
        self.champion, self.clock, self.closed, self.matched = "a", -1, -1, -2
        self.counts, self.batches = Counter(), Counter()

    @property
    def challengers(self):
        return [name for name in self.models if name not in [self.champion, *self.removed]]

    def _taken(self, scores, periods, stored):
        """``stored`` has each row's scores so far, or None for a new row."""
        for name in self.removed:
            for at, (period, had) in enumerate(zip(periods, stored, strict=True)):
                is_offered = name in scores and scores[name][at] is not None
                if had is None or (is_offered and name not in had):
                    self.ignored.append((name, period))
        self.ignored = [(name, period) for name, period in self.ignored if period > self.closed]
        return {name: each for name, each in scores.items() if name not in self.removed}

    def _enter(self, name):
        self.models += [name] * (name not in self.models)

    def add_scores(self, ids, times, scores):
        known = {(row.id, row.period): row.scores for row in self.rows}
        stored = [known.get(each) for each in zip(ids, times, strict=True)]
        if not (scores := self._taken(scores, times, stored)):
            return
        for name, column in scores.items():
            if any(value is not None for value in column):
                self._enter(name)
        for at, (key, time) in enumerate(zip(ids, times, strict=True)):
            cells = {name: each[at] for name, each in scores.items() if each[at] is not None}
            row, is_news = with_id(self.rows, key), False
            if row is None or (row.period >= FAR and row.period != time):
                if row is None:
                    self.rows.append(row := Row(key, time))
                row.period, row.is_open, is_news = time, time > self.closed, True
            if row.period != time:
                raise Refused
            if row.is_open or is_news:
                if any(row.scores.get(name, value) != value for name, value in cells.items()):
                    raise Refused
                is_news |= bool(cells.keys() - row.scores.keys())
                row.scores |= cells
            self.counts["repeated"] += not is_news
            self.counts["late_scores"] += is_news and not row.is_open
            self.clock = max(self.clock, time if time < FAR else -1)

    def add_labels(self, ids, y):
        before, rows = len(self.labels), [with_id(self.rows, key) for key in set(ids)]
        if 2 * rows.count(None) < len(rows):
            for row in filter(None, rows):
                if row.is_open and (label := with_id(self.labels, row.id)):
                    label.batch = None
        for key, value in zip(ids, y, strict=True):
            row, label = with_id(self.rows, key), with_id(self.labels, key)
            known = label.value if label else row.label if row else None
            if known not in (None, value):
                raise Refused
            is_late = known is None and row is not None and not row.is_open
            if known is None:
                self.labels.append(Label(key, value, self.clock, is_late))
            self.counts["repeated"] += known is not None
            self.counts["late_labels"] += is_late
        batch = max(self.batches, default=0)
        batch += max(self.batches[batch], len(self.labels) - before) >= 20
        for label in self.labels[before:]:
            label.batch = batch
            self.batches[batch] += 1

    def add_period(self, start, values):
        stored = {name: value for period, name, value in self.given if period == start}
        taken = self._taken({n: [v] for n, v in values.items()}, [start], [stored or None])
        values = {name: value for name, (value,) in taken.items() if value is not None}
        if any(stored.get(name, value) != value for name, value in values.items()):
            raise Refused
        new = [name for name in values if name not in stored]
        self.counts["repeated"] += bool(stored and not new)
        if new and start <= self.closed:
            self.counts["late_periods"] += 1
        elif new:
            self.clock = max(self.clock, start if start < FAR else -1)
            for name in new:
                self._enter(name)
                self.given.append((start, name, values[name]))

    def promote(self, name):
        if name not in [self.champion, *self.challengers]:
            raise Refused
        self.champion = name

    def remove(self, name):
        if name not in self.challengers + self.removed:
            raise Refused
        self.removed += [name] * (name not in self.removed)

    def readmit(self, name):
        if name not in self.challengers + self.removed:
            raise Refused
        self.removed = [each for each in self.removed if each != name]

    def result(self):
        open_ids = [row.id for row in self.rows if row.is_open]
        labelled = [r.period for r in self.rows if r.is_open and with_id(self.labels, r.id)]
        last, until = max([-1, *(p for p in labelled if p < FAR)]), self.clock - self.wait - 1
        fits = [each.came for each in self.labels if each.is_late or each.id in open_ids]
        strays = [e.came for e in self.labels if not (e.is_late or e.id in open_ids)]
        if self.unlabelled is None:
            has_matched = labelled or self.counts["judged"]
            until = min(until, max(last, until - self.remember)) if has_matched else -1
        else:
            last_fit = max([self.matched, *fits])
            until = min(until, last) if max([-2, *strays]) > last_fit else until
            until = min([until, *(period - 1 for period in self._doubted(open_ids, last_fit))])
        due = {row.period for row in self.rows if row.is_open and row.period <= until}
        due |= {period for period, _, _ in self.given if self.closed < period <= self.clock}
        for period in sorted(due):
            self._close(period)
        if due:
            self._forget()

    def _doubted(self, open_ids, last_fit):
        strays = [e for e in self.labels if not (e.is_late or e.id in open_ids)]
        strays = [each for each in strays if each.came <= last_fit and each.batch is not None]
        counts = Counter(each.batch for each in strays)
        bad = [batch for batch in counts if counts[batch] / self.batches[batch] > 2 / 3]
        wrong = [each for each in strays if each.batch in bad]
        good = sum(self.batches[batch] for batch in bad) - len(wrong)
        if len(wrong) - 2 * good <= 3 * (2 * (len(wrong) + good)) ** 0.5:
            return
        for period in {row.period for row in self.rows if row.is_open}:
            ids = [row.id for row in self.rows if row.is_open and row.period == period]
            own = [each.batch in bad for each in self.labels if each.id in ids]
            if any(own) if own else any(each.came >= period for each in wrong):
                yield period

    def _close(self, period):
        rows = [row for row in self.rows if row.is_open and row.period == period]
        errors = [{name: value for p, name, value in self.given if p == period}]
        scored = [row.scores for row in rows] or list(errors)
        for row in rows:
            if label := with_id(self.labels, row.id):
                self.labels.remove(label)
                row.label, self.matched = label.value, max(self.matched, label.came)
            truth, row.is_open = label.value if label else self.unlabelled, False
            self.counts["unlabelled"] += label is None
            if truth is not None:
                self.counts["judged"] += 1
                errors.append({name: abs(truth - score) for name, score in row.scores.items()})
        for name in set(self.models) - {self.champion}:
            gaps = [e[self.champion] - e[name] for e in errors if {name, self.champion} <= set(e)]
            count, gap = len(gaps) if rows else 0, sum(gaps) / len(gaps) if gaps else None
            self.gaps.append((period, name, self.champion, count, gap))
        self.gaps.append((period, None, self.champion, 0, None))
        self.holes += [
            (name, when)
            for name, when in self.ignored
            if self.closed < when < period
            or (when == period and not all(name in s for s in scored))
        ]
        self.closed = period

    def _forget(self):
        forgotten = self.closed - self.remember
        self.rows = [row for row in self.rows if row.is_open or row.period > forgotten]
        for label in [each for each in self.labels if each.came <= forgotten]:
            if (row := with_id(self.rows, label.id)) and row.is_open:
                label.came = self.closed
            else:
                self.labels.remove(label)
                self.counts["unmatched_labels"] += not label.is_late
        self.batches = Counter({e.batch: self.batches[e.batch] for e in self.labels})
        del self.batches[None]


def assert_agrees(result, plain):
    assert (result.champion, list(result.decisions)) == (plain.champion, plain.challengers)
    assert result.through == (None if plain.closed < 0 else plain.closed)
    counts = plain.counts + Counter(waiting=sum(row.is_open for row in plain.rows))
    assert +Counter(asdict(result.counts)) == counts
    slips = {r.period for r in plain.rows} | {period for period, _, _ in plain.given}
    slips = sorted(period for period in slips if period >= FAR)
    named = [note for note in result.notes if note.startswith("Far after")]
    assert len(named) == bool(slips)
    assert all(str(period) in named[0] for period in slips[:5])
    began = max([-1, *(each[0] for each in plain.gaps if each[2] != plain.champion)])
    for name in plain.challengers:
        hole = max([began, *(period for who, period in plain.holes if who == name)])
        own = [e for e in plain.gaps if e[0] > hole and e[1] == name and e[4] is not None]
        history = result.history[name]
        if hole > began:  # its tests start afresh, with the next that is due
            own = own[len(own) - len(history) :]
        assert [(e.start, e.rows) for e in history] == [(e[0], e[3]) for e in own]
        assert [e.gap for e in history] == pytest.approx([e[4] for e in own])


class User:
    """Makes up calls. A cell is fixed by its id, unless it is wrong on purpose."""

    def __init__(self, rng):
        self.rng, self.is_whole = rng, rng.random() < 0.25
        self.times, self.today, self.slipped = [], 1, 0

    def cell(self, key, name):
        if self.rng.random() < 0.15 and name != "label":
            return None
        seed = f"{key}{name}{self.rng.random() < 0.01}"
        return random.Random(seed).randrange(2 if name == "label" else 99)

    def spelt(self, ids):
        return self.rng.choice(
            [ids, [float(e) for e in ids], [f"{e}" for e in ids], [f"{e}.0" for e in ids]]
        )

    def scores(self, ids, names, times=None):
        times = times or [self.times[key] for key in ids]
        if self.is_whole:
            return "add_period", times[0], {name: self.cell(times[0], name) for name in names}
        return "add_scores", ids, times, {n: [self.cell(key, n) for key in ids] for n in names}

    def new_ids(self, time):
        count = self.rng.randint(1, 5)
        self.times += [time] * count
        return list(range(len(self.times) - count, len(self.times)))

    def night(self, champion, days):
        self.today += days
        ids = self.new_ids(self.today)
        call = self.scores(ids, self.rng.sample(NAMES, self.rng.choice([1, 2, 3, 3, 3])))
        call[-1][champion] = 1 if self.is_whole else [1] * len(ids)
        return call

    def calls(self, plain):
        rng, known = self.rng, range(max(0, len(self.times) - 25), len(self.times))
        some = rng.sample(known, min(len(known), rng.randint(1, 9)))
        names = rng.sample(NAMES, rng.randint(1, 3))
        kinds = {"night": 8, "labels": 8, "again": 3, "late": 1, "slip": 1, "mend": 1, "pause": 0.3}
        kinds |= {"promote": 0.6, "remove": 0.8, "readmit": 1.5, "strays": 0.5}
        (kind,) = rng.choices(list(kinds), list(kinds.values()))
        if kind in ("promote", "remove", "readmit"):
            return [(kind, names[0])]
        if kind == "labels" and not self.is_whole:
            ids = some + rng.sample(range(len(self.times), len(self.times) + 3), rng.randint(0, 2))
            return [("add_labels", ids, [self.cell(key, "label") for key in ids])]
        if kind == "strays" and not self.is_whole:
            ids = [key + 10**6 * lap for key in some for lap in range(1, rng.choice([2, 7]))]
            return [("add_labels", ids, [1] * len(ids))]
        if kind == "again":
            return [self.scores(some, names)]
        if kind == "late":
            return [self.scores(self.new_ids(rng.randint(0, plain.clock)), names)]
        if kind == "slip" and plain.clock > self.slipped:  # two in a row confirm each other
            self.slipped = plain.clock
            ids = self.new_ids(self.today)
            return [self.scores(ids, names, [FAR + len(self.times)] * len(ids))]
        if kind == "mend" and (ids := [row.id for row in plain.rows if row.period >= FAR][:3]):
            return [self.scores(ids, names)]
        days = [50, 1, 1, 1, 1] if kind == "pause" else [rng.choice([0, 1, 1, 1, 2])]
        return [self.night(plain.champion, each) for each in days]


def call_both(shadow, plain, user, call):
    """Returns the plain model after the call, which both accept or both refuse."""
    name, *arguments = call
    after = copied(plain)
    try:
        getattr(after, name)(*arguments)
    except Refused:
        after = None
    if name in ("add_scores", "add_labels"):
        arguments[0] = user.spelt(arguments[0])
    try:
        getattr(shadow, name)(*arguments)
    except ValueError:
        if after is not None:
            raise
        raise Refused from None
    assert after is not None, call
    return after


def step(shadow, plain, user):
    for call in user.calls(plain):
        plain = call_both(shadow, plain, user, call)
    if user.rng.random() < 0.4:
        plain = copied(plain)
        plain.result()
        assert_agrees(shadow.result(), plain)
    return plain


@pytest.mark.filterwarnings("ignore::urace.DependenceWarning")
@pytest.mark.parametrize("seed", range(CASES))
def test_any_sequence_of_calls_agrees_with_a_plain_model(tmp_path, seed):
    rng = random.Random(seed)
    settings = {"wait": rng.choice([0, 1, 3]), "remember": rng.choice([1, 3, 30])}
    settings["unlabelled"] = rng.choice([None, None, 0])
    shadow = ShadowRace(tmp_path / "s.db", champion="a", metric="mae", period=1, **settings)
    plain, user = Plain(**settings), User(rng)
    for days in (0, 1):
        plain = call_both(shadow, plain, user, user.night("a", days))
    for _ in range(60):
        before, fed, kind = plain, len(user.times), rng.random()
        try:
            if kind < 0.8:
                plain = step(shadow, plain, user)
            else:
                with shadow.transaction():
                    for _ in range(3):
                        plain = step(shadow, plain, user)
                    if kind < 0.85:
                        raise Refused
                    if kind < 0.9:
                        with suppress(ValueError):
                            shadow.promote("nobody")
        except Refused:
            plain = before
        except ValueError as error:
            if "nothing of the block" not in str(error):
                raise
            plain = before
        else:
            assert not 0.85 <= kind < 0.9
        if plain is before:
            user.today, user.times = plain.clock, user.times[:fed]
        if rng.random() < 0.1:
            shadow = rng.choice([ShadowRace(shadow.path), copied(shadow)])
    plain.result()
    assert_agrees(shadow.result(), plain)
