"""ShadowRace: false alarms and delays beside a daily t-test, a proved interval, and speed.

The rates run its tests on each day's gaps directly, as a store does once it has them.
"""

import tempfile
import time
import uuid
from functools import cache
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
RULES = {"t-test": None, "normal": _advice.Rule(), "betting": _advice.Rule(1.0)}

# Pools of gaps to draw from, each with the mean 0.
_LEVELS = (np.arange(100_000) + 0.5) / 100_000
NORMAL = stats.norm.ppf(_LEVELS)
LOSSES = np.log(_LEVELS) - np.log(_LEVELS).mean()
CRASHES = NORMAL + 0.2 - 10 * (np.arange(len(NORMAL)) % 50 == 25)


def daily_gaps(data):
    """The Brier gap on each later day, between two models trained on electricity's first 200."""
    X, y = labelled(data, "tables", "electricity")
    past = 200 * 48
    models = LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(random_state=0)
    losses = [
        (m.fit(X[:past], y[:past]).predict_proba(X[past:])[:, 1] - y[past:]) ** 2 for m in models
    ]
    return (losses[0] - losses[1]).reshape(-1, 48).mean(axis=1)


def advised(gaps, rule, ends=None, judged=None):
    """For each of the first ``judged`` challengers, on which of the days ``ends`` it is advised.

    A ``rule`` of None is the t-test: one-sided, from the fifth day on, at δ over the challengers.
    """
    n = np.arange(1, gaps.shape[1] + 1)
    ends = n if ends is None else ends
    if rule is None:
        mean = gaps.cumsum(axis=1) / n
        with np.errstate(all="ignore"):
            t = mean / np.sqrt(((gaps**2).cumsum(axis=1) / n - mean**2) / (n - 1))
        return ((n >= 5) & (t > t_needed(len(gaps), len(n))))[:judged, ends - 1]
    starts, shares = _advice.schedule(np.ones(gaps.shape, bool))
    tests = starts, 0.05 * shares[0], ends, 0.0, rule
    return np.array([_advice.advise(each, *tests).side == 1 for each in gaps[:judged]])


@cache
def t_needed(challengers, days):
    return stats.t.isf(0.05 / challengers, np.maximum(np.arange(days), 1))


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
    }


def false_alarms(real, runs, challengers, rules):
    for name, draw in settings(real, np.random.default_rng(challengers)).items():
        alarms, unwarned = dict.fromkeys(rules, 0), 0
        for _ in range(runs):
            gaps = draw(challengers)
            days = {rule: advised(gaps, RULES[rule]) for rule in rules}
            alarms = {rule: alarms[rule] + days[rule].any() for rule in rules}
            if days["normal"].any():
                day, who = np.argwhere(days["normal"].T)[0]
                unwarned += not is_streaky(_advice.autocorrelation(gaps[who, : day + 1]), day + 1)
        yield name, *(rate(alarms[rule], runs) for rule in rules), f"{unwarned / runs:.3f}"


def delay(pool, runs, challengers, rule, change=0):
    """Median days until the first challenger, which gains half a standard deviation, is advised.

    The gaps are drawn from ``pool``, less its mean. The gain begins on the day ``change``.
    """
    rng, waits = np.random.default_rng(10 + challengers), []
    ends = change + np.arange(1, 400 if rule == RULES["betting"] else 200)  # enough for a median
    for _ in range(runs):
        gaps = rng.choice(pool - pool.mean(), (challengers, 744 + change))
        gaps[0, change:] += pool.std() / 2
        days = np.flatnonzero(advised(gaps[:, : ends[-1]], rule, ends, judged=1))
        waits.append(days[0] + 1 if len(days) else np.inf)
    return f"{np.median(waits):.0f}"


def alarm_rate(pool, runs, challengers, rule):
    """How often any challenger is ever advised, in a year of gaps drawn from ``pool``."""
    rng = np.random.default_rng(challengers)
    years = (rng.choice(pool, (challengers, 365)) for _ in range(runs))
    return rate(sum(advised(gaps, rule).any() for gaps in years), runs)


def miss_rate(pool, runs, rule):
    """How often the interval misses the mean, as it is tested, after 20, 100 or 365 days."""
    rng, misses, truth = np.random.default_rng(0), 0, rule.clipped(pool).mean()
    starts, shares = _advice.schedule(np.ones((1, 365), bool))
    tests = starts, 0.05 * shares[0], np.array([20, 100, 365]), 0.0, rule
    for _ in range(runs):
        found = _advice.advise(rng.choice(pool, 365), *tests)
        misses += ((found.low > truth) | (found.high < truth)).any()
    return rate(misses, runs)


def skew(real, runs):
    """What the allowance for skew gains and costs."""
    rules = None, _advice.Rule(allows_for_skew=False), _advice.Rule()
    for name, pool, count in [
        ("1 less an exponential", LOSSES, 1),
        ("1 less an exponential", LOSSES, 5),
        ("normal, with a loss of 10 standard deviations on 1 day in 50", CRASHES, 1),
    ]:
        yield f"false alarms: {name}", count, *(alarm_rate(pool, runs, count, r) for r in rules)
    for name, pool in [("normal gaps", NORMAL), ("electricity", real)]:
        for count in (1, 5):
            yield f"median days: {name}", count, *(delay(pool, runs, count, r) for r in rules)
    misses = (miss_rate(LOSSES, 10 * runs, rule) for rule in rules[1:])
    yield "the 90% interval misses: 1 less an exponential", 1, "", *misses


def clipped_delays(real, runs):
    for name, pool in [("electricity", real), ("normal gaps", NORMAL * real.std())]:
        rules = (_advice.Rule(size * pool.std()) for size in (2, 3, 5))
        yield name, *(delay(pool, runs, 1, rule) for rule in rules)


def clipped_errors(runs):
    """Gaps whose mean is 0 once they are clipped to ±1."""
    rule = _advice.Rule(1.0)
    for name, pool in {
        "a gain of 5 or a loss of 1, by a coin": np.array([5.0, -1.0]),
        "a gain of 1/19, or on 1 day in 20 a loss of 10": np.repeat([1 / 19, -10.0], [19, 1]),
    }.items():
        yield name, alarm_rate(pool, runs, 1, rule), miss_rate(pool, 10 * runs, rule)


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
    options.add_argument("--only", choices=["rates", "skew", "clip", "baseball", "speed"])
    options.add_argument("--runs", type=int, default=1000)
    given = options.parse_args()
    runs = 3 if given.quick else given.runs
    real = None if given.only in ("baseball", "speed") else daily_gaps(given.data)
    if given.only in (None, "rates"):
        for count, rules in [(1, ["t-test", "normal", "betting"]), (5, ["t-test", "normal"])]:
            heading = [f"false alarms, {count} challengers", *rules, "normal, with no warning"]
            print_table(heading, false_alarms(real, runs, count, rules))
            rows = (
                [f"from day {day}", *(delay(real, runs, count, RULES[r], day) for r in rules)]
                for day in (0, 300)
            )
            print_table([f"median delay, {count} challengers", *rules], rows)
    if given.only in (None, "skew"):
        print_table(["", "challengers", "t-test", "no allowance", "normal"], skew(real, runs))
    if given.only in (None, "clip"):
        print_table(["median days, by clip", "2 sd", "3 sd", "5 sd"], clipped_delays(real, runs))
        print_table(["clip=1", "false alarms", "the 90% interval misses"], clipped_errors(runs))
    with tempfile.TemporaryDirectory() as scratch:
        if given.only in (None, "baseball"):
            baseball(given.data, Path(scratch), 500 if given.quick else 10**6)
        if given.only in (None, "speed"):
            store, rows = Path(scratch) / "speed.db", 1000 if given.quick else 10**6
            fill(store, rows)
            heading = ["day", "scores, s", "labels, s", "result, s", "all, s", "file, MB"]
            print_table(heading, nights(store, rows, 5))
