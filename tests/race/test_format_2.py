"""Saved races of format 2 open and go on. Running this file wrote them, and must never again."""

import json
from pathlib import Path

import numpy as np
import pytest

import urace

SAVED = Path(__file__).parent / "saved"
KINDS = {
    "top": ({"goal": urace.Top(2), "tolerance": 0.01}, ()),
    "gate": ({"goal": urace.Gate("b", -0.01), "metric": "brier", "max_weight": 2}, ("weights",)),
    "cheapest": ({"goal": urace.Cheapest({"a": 1, "b": 2, "c": 3}, 0.02)}, ("groups",)),
    "pooled": ({"metric": "rmse", "pooled": True}, ("weights", "groups")),
}


def feed(race, kind, batches):
    for batch in batches:
        rng = np.random.RandomState(batch)  # whose stream never changes
        y, noise = rng.rand(60) < 0.5, rng.randn(60)
        skills = {"a": -1.0, "b": 1.0, "c": 2.5}
        scores = {name: 1 / (1 + np.exp(-s * (y - 0.5) - noise)) for name, s in skills.items()}
        weights = 1 + rng.rand(60) if "weights" in KINDS[kind][1] else None
        groups = 3 * batch + np.arange(60) // 20 if "groups" in KINDS[kind][1] else None
        race.update(y, scores, sample_weight=weights, groups=groups)
    return race


@pytest.mark.parametrize("kind", KINDS)
def test_format_2_still_opens_and_goes_on(kind):
    then = json.loads((SAVED / "races-2.json").read_text())[kind]
    race = urace.load(SAVED / f"{kind}-2.state")
    assert race.result().settings.goal == KINDS[kind][0].get("goal")
    assert race.result().to_dict()["standings"] == list(map(pytest.approx, then["standings"]))
    assert sorted(feed(race, kind, range(1, 200)).result().selected) == then["selected"]


if __name__ == "__main__":
    answers = {}
    for kind, (options, _) in KINDS.items():
        race = feed(urace.Race(list("abc"), **options), kind, [0])
        urace.save(race, SAVED / f"{kind}-2.state")
        answers[kind] = {"standings": race.result().to_dict()["standings"]}
        answers[kind]["selected"] = sorted(feed(race, kind, range(1, 200)).result().selected)
    (SAVED / "races-2.json").write_text(json.dumps(answers, indent=1) + "\n")
