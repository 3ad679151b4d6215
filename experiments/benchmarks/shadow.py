"""ShadowRace: false alarms and delays beside a daily t-test, a proved interval, and speed.

The rates run its tests on each day's gaps directly, as a store does once it has them.
"""

import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import polars as pl
from scipy import signal, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from experiments._common import labelled, parser, print_table, rate, read
from urace.online import ShadowRace
from urace.shadow import _advice
from urace.shadow._summary import is_streaky

FIRST_DAY = np.datetime64("2024-01-01")
RULES = {"normal": _advice.Rule(), "betting": _advice.Rule(1.0)}


def daily_gaps(data):
    """The Brier gap on each later day, between two models trained on electricity's first 200."""
    X, y = labelled(data, "tables", "electricity")
    past = 200 * 48
    models = LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(random_state=0)
    losses = [
        (m.fit(X[:past], y[:past]).predict_proba(X[past:])[:, 1] - y[past:]) ** 2 for m in models
    ]
    return (losses[0] - losses[1]).reshape(-1, 48).mean(axis=1)


def advised(gaps, rule):
    """For each challenger's gaps, a mask of the days on which it is advised."""
    n = np.arange(1, gaps.shape[1] + 1)
    if rule == "t-test":  # one-sided, from the fifth day on, at δ over the number of challengers
        mean = gaps.cumsum(axis=1) / n
        with np.errstate(all="ignore"):
            t = mean / np.sqrt(((gaps**2).cumsum(axis=1) / n - mean**2) / (n - 1))
        return (n >= 5) & (t > stats.t.isf(0.05 / len(gaps), np.maximum(n - 1, 1)))
    starts, shares = _advice.schedule(np.ones(gaps.shape, bool))
    return np.array(
        [
            _advice.advise(each, starts, 0.05 * shares[0], n, 0.0, RULES[rule]).side == 1
            for each in gaps
        ]
    )


def settings(real, rng):
    """Name -> a function of the number of challengers, for gaps with nothing to gain."""
    centred, days = real - real.mean(), len(real)

    def streaks(rho):
        def draw(k):
            noise = rng.normal(size=(k, 465)) * np.sqrt(1 - rho**2) * real.std()
            return signal.lfilter([1], [1, -rho], noise)[:, 100:]

        return draw

    return {
        "electricity, models swapped by a coin": lambda k: real * rng.choice([-1, 1], (k, days)),
        "electricity, centred gaps drawn at random": lambda k: rng.choice(centred, (k, days)),
        "the same, with the sign reversed": lambda k: -rng.choice(centred, (k, days)),
        **{
            f"a year of normal gaps, autocorrelation {rho}": streaks(rho) for rho in (0.3, 0.5, 0.8)
        },
        "a year of small gains and rare large losses": lambda k: (
            0.01 * (1 - rng.exponential(size=(k, 365)))
        ),
    }


def false_alarms(real, runs, challengers, rules):
    for name, draw in settings(real, np.random.default_rng(challengers)).items():
        alarms, unwarned = dict.fromkeys(rules, 0), 0
        for _ in range(runs):
            gaps = draw(challengers)
            days = {rule: advised(gaps, rule) for rule in rules}
            alarms = {rule: alarms[rule] + days[rule].any() for rule in rules}
            if days["normal"].any():
                day, who = np.argwhere(days["normal"].T)[0]
                unwarned += not is_streaky(_advice.autocorrelation(gaps[who, : day + 1]), day + 1)
        yield name, *(rate(alarms[rule], runs) for rule in rules), f"{unwarned / runs:.3f}"


def delays(real, runs, challengers, rules):
    """Median days until the first challenger, which gains half a standard deviation, is advised."""
    rng = np.random.default_rng(10 + challengers)
    for change in (0, 300):
        waits = {rule: [] for rule in rules}
        for _ in range(runs):
            gaps = rng.choice(real - real.mean(), (challengers, len(real) + change))
            gaps[0, change:] += real.std() / 2
            for rule in rules:
                days = np.flatnonzero(first_advised(gaps, rule, change))
                waits[rule].append(days[0] + 1 if len(days) else np.inf)
        yield f"from day {change}", *(f"{np.median(waits[rule]):.0f}" for rule in rules)


def first_advised(gaps, rule, change):
    """On which days after the change the first challenger is advised, as far as a median needs."""
    if rule == "t-test":
        return advised(gaps, rule)[0, change:]
    starts, shares = _advice.schedule(np.ones(gaps.shape, bool))
    ends = np.arange(change + 1, change + (200 if rule == "normal" else 700))
    return _advice.advise(gaps[0], starts, 0.05 * shares[0], ends, 0.0, RULES[rule]).side == 1


def baseball(data, folder, games):
    """FiveThirtyEight's Brier advantage over the bookmakers, with each game as a period."""
    table = read(data, "forecasts", "mlb_2010_2019").head(games)
    shadow = ShadowRace(
        folder / "mlb.db", champion="vegas", metric="brier", period=1, wait=0, rule="betting"
    )
    ids = np.arange(len(table))
    shadow.add_scores(ids, ids, table.select("vegas", "fivethirtyeight"))
    shadow.add_labels(ids, table["label"])
    print(shadow.result(now=len(table)), "\n")
    (each,) = shadow.result().standings
    print(f"From game {each.since}: ({each.low:.5f}, {each.high:.5f}).\n")


def day_ids(stems, day):
    """UUIDs that no other day has."""
    return stems + f"{day:04x}"


def random_stems(rows):
    rng = np.random.default_rng(0)
    return pl.Series([str(uuid.UUID(bytes=rng.bytes(16)))[:-4] for _ in range(rows)])


def fill(path, rows):
    """Make a store that remembers all the ids it will: 30 days'. Their scores do not matter."""
    shadow, stems = ShadowRace(path, champion="0", wait="1D"), random_stems(rows).sort()
    for days in np.split(np.arange(-30, 0), 10):
        ids = pl.concat([day_ids(stems, 30 + day) for day in days])
        shadow.add_scores(ids, FIRST_DAY + days.repeat(rows), {"0": np.zeros(len(ids))})
        shadow.add_labels(ids[-1:], [0])  # periods after the last label would stay open
        shadow.result(now=FIRST_DAY + 1)


def nights(path, rows, days):
    """Each night's work on five models, with UUIDs for ids and labels that come a day late."""
    rng, shadow, stems = np.random.default_rng(0), ShadowRace(path), random_stems(rows)
    labels = [], []
    for day in range(days):
        ids, y = day_ids(stems, 30 + day).to_list(), rng.random(rows) < 0.1
        scores = {str(k): (1 + k / 10) * y + rng.normal(size=rows) for k in range(5)}
        times = FIRST_DAY + day + rng.integers(86_400, size=rows).astype("m8[s]")
        clock = [time.perf_counter()]
        for step in (
            lambda: shadow.add_scores(ids, times, scores),  # noqa: B023
            lambda: shadow.add_labels(*labels),  # noqa: B023
            shadow.result,
        ):
            step()
            clock.append(time.perf_counter())
        labels = ids, y
        seconds = [*np.diff(clock), clock[-1] - clock[0]]
        yield day + 1, *(f"{each:.1f}" for each in seconds), f"{path.stat().st_size / 1e6:,.0f}"


if __name__ == "__main__":
    options = parser(__doc__, data=True)
    options.add_argument("--only", choices=["rates", "baseball", "speed"])
    options.add_argument("--runs", type=int, default=1000)
    given = options.parse_args()
    if given.only in (None, "rates"):
        real, runs = daily_gaps(given.data), 3 if given.quick else given.runs
        for count, rules in [(1, ["t-test", "normal", "betting"]), (5, ["t-test", "normal"])]:
            heading = [f"false alarms, {count} challengers", *rules, "normal, with no warning"]
            print_table(heading, false_alarms(real, runs, count, rules))
            print_table(
                [f"median delay, {count} challengers", *rules], delays(real, runs, count, rules)
            )
    with tempfile.TemporaryDirectory() as scratch:
        if given.only in (None, "baseball"):
            baseball(given.data, Path(scratch), 500 if given.quick else 10**6)
        if given.only in (None, "speed"):
            store, rows = Path(scratch) / "speed.db", 1000 if given.quick else 10**6
            fill(store, rows)
            heading = ["day", "scores, s", "labels, s", "result, s", "all, s", "file, MB"]
            print_table(heading, nights(store, rows, 5))
