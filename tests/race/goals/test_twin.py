"""Each goal under rule ``betting``, against the slow twin: wealths, δ's shares and decisions."""

import math

import numpy as np
import pytest
from slow_betting import SlowRace, ordered_right

import urace
from urace.race.rules import _betting, _wealths

DELTA, COUNT = 0.2, 5
PRICES = {"0": 1, "1": 2, "2": 2, "3": 9, "4": 5}


class SlowGoal(SlowRace):
    """``claims`` maps each name to its slack, its α, and whether an exact tie counts."""

    def __init__(self, tolerance, **kind):
        super().__init__(DELTA, tolerance, **kind)
        self.enter(COUNT)
        self.wealths, self.status = {}, {}
        self.by_bets = {name: set() for name in self.claims()}

    def settle(self, y, values, bets):
        block = {k: ordered_right(y, values[k]) if self.auc else values[k] for k in self.alive}
        for name, f, g, stakes, most_lost in bets:
            slack, alpha, _ = self.claims()[name]
            assert (alpha > 0 and sum(stakes.values()) * (1 - min(slack, 0)) < 1) or not stakes
            path = self._log_path(block, stakes, g, slack, most_lost)
            path += self.wealths.get((name, f, g), 0.0)
            self.wealths[name, f, g] = path[-1]
            if path.max() >= -math.log(alpha):
                self.by_bets[name].add((f, g))
        for k in self.alive:
            self.seen[k].extend(values[k])

    def is_shown(self, name, f, g):
        """``f`` is None for the claim that some rival exceeds g."""
        slack, _, tie_counts = self.claims()[name]
        rivals = range(COUNT) if f is None else [f]
        leads = (self._least(k) + slack - self._most(g) for k in rivals if self.size and k != g)
        return (f, g) in self.by_bets[name] or any(
            lead > (-1e-10 if tie_counts else 1e-10) for lead in leads
        )

    def leave(self, k, status):
        self.alive.remove(k)
        self.status[k] = status, self._read(k)

    def having(self, status):
        return {k for k, (found, _) in self.status.items() if found == status}


class SlowTop(SlowGoal):
    goal = urace.Top(2)

    def claims(self):
        alpha = DELTA / (2 * (COUNT - 2)) / (2 if self.tolerance else 1)
        return {
            "better": (0, alpha, False),
            "within": (self.tolerance, alpha * bool(self.tolerance), True),
        }

    def decide(self, preferred):
        while places := 2 - len(self.having("selected")):
            order = [k for k in preferred if k in self.alive]
            ahead = {g: sum(self.is_shown("better", f, g) for f in order if f != g) for g in order}
            threats = {
                f: sum(
                    not any(self.is_shown(c, f, g) for c in self.claims()) for g in order if g != f
                )
                for f in order
            }
            if beaten := [g for g in order if ahead[g] >= places]:
                self.leave(beaten[-1], "dropped")
            elif safe := [f for f in order if threats[f] < places]:
                self.leave(safe[0], "selected")
            else:
                return None
        return self.having("selected")


class SlowGate(SlowGoal):
    goal = urace.Gate("2", margin=0.02)

    def claims(self):
        alpha = DELTA / (COUNT - 1) / (1 if self.tolerance or self.size else 2)
        return {"pass": (self.tolerance - 0.02, alpha, True), "fail": (0.02, alpha, False)}

    def decide(self, preferred):
        for f in [k for k in self.alive if k != 2]:
            if self.is_shown("pass", f, 2):
                self.leave(f, "pass")
            elif self.is_shown("fail", 2, f):
                self.leave(f, "fail")
        return self.having("pass") if self.alive == [2] else None


class SlowCheapest(SlowGoal):
    goal = urace.Cheapest(PRICES, within=0.1)

    def claims(self):
        return {
            "beaten": (0, DELTA / 3, False),
            "behind": (-0.1, DELTA / 3, False),
            "within": (0.1 + self.tolerance, DELTA / 3 / (COUNT - 1), True),
        }

    def decide(self, preferred):
        may_be_best = [k for k in self.alive if not self.is_shown("beaten", None, k)]
        eligible = [k for k in self.alive if not self.is_shown("behind", None, k)]
        for k in set(self.alive) - set(may_be_best) - set(eligible):
            self.leave(k, "dropped")
        f = min(eligible, key=lambda k: PRICES[str(k)])
        return {f} if all(self.is_shown("within", f, g) for g in may_be_best if g != f) else None


@pytest.fixture
def blocks(monkeypatch):
    """Gains, for each block, its bets as (claim, f, g, stakes, most lost), and who is preferred."""
    found = []

    def spy(kind):
        update = kind.update

        def watched(wealths, ids, game, bettor):
            if not found or found[-1]["game"] is not game:
                found.append({"game": game, "bets": {}})

            def settle(bets):
                made = found[-1]["bets"].setdefault(wealths, [])
                for scorers, stakes in zip(
                    ids[bets.scorers].tolist(), bets.weights.tolist(), strict=True
                ):
                    f = scorers[0] if kind is _wealths.PairWealths else None
                    backed = {k: s for k, s in zip(scorers[:-1], stakes, strict=False) if s}
                    made.append((f, scorers[-1], backed, game.LIMIT))
                return type(game).settle(game, bets)

            game.settle = settle
            update(wealths, ids, game, bettor)

        monkeypatch.setattr(kind, "update", watched)

    spy(_wealths.AnyRivalWealths)
    spy(_wealths.PairWealths)
    return found


@pytest.mark.parametrize("slow", [SlowTop, SlowGate, SlowCheapest])
@pytest.mark.parametrize("tolerance", [0.0, 0.04])
@pytest.mark.parametrize(("kind", "rows"), [("auc", 900), ("mean", 900), ("set", 150), ("set", 15)])
def test_a_goal_is_raced_as_the_twin_races_it(slow, tolerance, kind, rows, blocks, monkeypatch):
    rng = np.random.default_rng(rows + bool(tolerance))
    y, skill = rng.random(rows) < 0.4, np.array([0.0, 1.0, 1.3, 2.2, 2.0])
    values = (
        np.outer(skill, y - 0.5) + 0.8 * rng.normal(size=rows) + 0.5 * rng.normal(size=(5, rows))
    )
    values = values if kind == "auc" else ((values > 0) == y).astype(float)
    names, watch = {}, _betting.BettingRule.watch

    def named(rule, claims):
        watch(rule, claims)
        names.update({wealths: name for name, wealths in rule._wealths.items()})

    monkeypatch.setattr(_betting.BettingRule, "watch", named)
    options = {"goal": slow.goal, "delta": DELTA, "tolerance": tolerance}
    if kind == "auc":
        result = urace.run_race(y, values.T, **options)
    else:
        scope = "this_set" if kind == "set" else "population"
        result = urace.race_items(None, values.T, scope=scope, **options)

    order = np.random.default_rng(0).permutation(rows)
    twin = slow(tolerance, auc=kind == "auc", size=rows if kind == "set" else None)
    ends, answer = sorted({point.rows for point in result.history}), None
    for start, stop, block in zip([0, *ends], ends, blocks, strict=False):
        assert answer is None
        bets = [(names[w], *bet) for w, made in block["bets"].items() for bet in made]
        twin.settle(y[order[start:stop]], values[:, order[start:stop]], bets)
        estimates = {int(p.name): p.estimate for p in result.history if p.rows == stop}
        answer = twin.decide(sorted(estimates, key=lambda k: -estimates[k]))
    left = {
        int(s.name): (s.status, s.rows)
        for s in result.standings
        if s.status not in ("alive", "winner")
    }
    assert left == twin.status
    assert left
    assert answer == (None if result.selected is None else set(map(int, result.selected)))
    assert answer is not None or (result.rows == rows and kind != "set")
