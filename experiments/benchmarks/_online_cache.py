"""Run each benchmark learner alone on each stream, and keep its progressive predictions.

`benchmarks/online_selection.py` replays selectors on them. Run alone, this only fills the cache.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from river import base, datasets, linear_model, naive_bayes, optim, preprocessing, tree

from experiments._common import CACHE, labelled, parser, sized

# RaceRanker's rule was chosen on DEVELOPMENT. Two earlier rules failed on REPORTED, which therefore
# shaped it too. HELD_OUT played no part.
REPORTED = ("electricity", "bank_marketing", "magic", "flights_3h")
HELD_OUT = ("flights_3h_last", "magic_in_waves", "sea", "sine", "phishing")
DEVELOPMENT = (
    "phoneme",
    "mammography",
    "credit_default",
    "adult",
    "adult_by_age",
    "flights_3h_later",
    "hyperplane",
    "agrawal",
    "rbf",
    "banana",
    "credit_default_in_waves",
    "adult_rising",
)


def learners() -> dict[str, base.Classifier]:
    """Six new learners."""
    return {
        **{
            f"logistic {rate:g}": preprocessing.StandardScaler()
            | linear_model.LogisticRegression(optim.SGD(rate))
            for rate in (1e-4, 0.01, 0.3, 3)
        },
        "naive Bayes": naive_bayes.GaussianNB(),
        "Hoeffding tree": tree.HoeffdingTreeClassifier(),
    }


def _generated(*parts: Iterable) -> tuple[np.ndarray, np.ndarray]:
    rows = [row for part in parts for row in islice(part, 24_000 // len(parts))]
    return np.array([list(x.values()) for x, _ in rows], float), np.array([y for _, y in rows])


@cache
def stream(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A stream, or in a quick run a few rows from all along it."""
    X, y = _whole_stream(data, name)
    step = sized(1, max(len(y) // 600, 1))
    return X[::step], y[::step]


def _whole_stream(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A stream's features and 0/1 labels. Tables that are not in time order are shuffled."""
    synth = datasets.synth
    if name == "hyperplane":
        return _generated(synth.Hyperplane(0, 10, 6, mag_change=0.01, noise_percentage=0.1))
    if name == "agrawal":
        return _generated(*(synth.Agrawal(concept, seed=concept) for concept in (2, 6, 0, 8)))
    if name == "rbf":
        return _generated(synth.RandomRBFDrift(0, 0, 2, 8, 12, 0.0002, 8))
    if name == "sea":
        return _generated(*(synth.SEA(variant, noise=0.1, seed=variant) for variant in range(4)))
    if name == "sine":
        return _generated(*(synth.Sine(concept, seed=concept) for concept in range(4)))
    if name == "phishing":
        return _generated(datasets.Phishing())
    X, y = labelled(data, "tables", re.sub("_(later|last|by_age|in_waves|rising)$", "", name))
    if name == "flights_3h":
        return X[:100_000], y[:100_000]
    if name == "flights_3h_later":
        return X[150_000:230_000], y[150_000:230_000]
    if name == "flights_3h_last":
        return X[230_000:], y[230_000:]
    if name in ("electricity", "bank_marketing"):
        return X, y
    rng = np.random.default_rng(0)
    order = rng.permutation(len(y))[:20_000]
    if name.endswith(("_in_waves", "_rising")):  # the rate of positives drifts, and nothing else
        time = np.linspace(0, 1, 30_000)
        log_odds = 3 * time**3 - 3 if name.endswith("_rising") else np.sin(60 * time**2) - 2
        positive = rng.random(len(time)) < 1 / (1 + np.exp(-log_odds))
        order = np.where(positive, *(rng.choice(np.flatnonzero(y == c), len(time)) for c in (1, 0)))
    if name == "adult_by_age":  # features and the rate of positives both drift
        order = order[np.argsort(X[order, 0], kind="stable")]
    return X[order], y[order]


def rows_of(data: Path, name: str) -> Iterable[tuple[dict, bool]]:
    """A stream as river takes it."""
    X, y = stream(data, name)
    return ((dict(enumerate(x.tolist())), bool(label)) for x, label in zip(X, y, strict=True))


def progressive(model: base.Classifier, rows: Iterable[tuple[dict, bool]]) -> np.ndarray:
    """The probability that ``model`` gives each row before it learns from it."""
    scores = []
    for x, y in rows:
        chances = model.predict_proba_one(x)
        scores.append(chances.get(True, 0.0) if chances else 0.5)
        model.learn_one(x, y)
    return np.array(scores)


def cached(stream_name: str, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """What ``compute`` gives, computed once."""
    path = CACHE / "online" / stream_name / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), compute())
        path.with_suffix(".part.npy").rename(path)
    return np.load(path)


def predictions(data: Path, name: str) -> dict[str, np.ndarray]:
    """Each learner's progressive predictions on one stream."""
    return {
        learner: cached(name, learner, lambda model=model: progressive(model, rows_of(data, name)))
        for learner, model in learners().items()
    }


if __name__ == "__main__":
    folder = parser(__doc__, data=True).parse_args().data
    for each in DEVELOPMENT + REPORTED + HELD_OUT:
        predictions(folder, each)
        print(each, flush=True)
