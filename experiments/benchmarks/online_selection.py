"""RaceRanker beside river's selectors and the best single learner in hindsight.

Six of river's learners score each row and then learn it; the AUC is over all rows. A learner that
is taught every row predicts the same whoever selects, so its cached predictions are replayed.
The bandits, which teach one learner a row, and dropping, which freezes learners, run for real.
"""

import copy
import time
from itertools import islice

import numpy as np
from river import bandit, base, metrics, model_selection

import urace
from experiments._common import parser, print_table
from experiments.benchmarks._online_cache import (
    DEVELOPMENT,
    HELD_OUT,
    REPORTED,
    cached,
    learners,
    predictions,
    progressive,
    rows_of,
    stream,
)
from urace.online import RaceRanker

WARM_UP = 2000
TIMED_ROWS = 20_000


class Replay(base.Classifier):
    """A learner's cached predictions, one for each row learned."""

    def __init__(self, scores):
        self.scores, self._row = scores, 0

    def predict_proba_one(self, x):
        chance = float(self.scores[self._row])
        return {False: 1 - chance, True: chance}

    def learn_one(self, x, y):
        self._row += 1


def auc(y, scores):
    return urace.auc(y, scores, method="delong").estimate


def replayed(data, name, select):
    replays = {learner: Replay(scores) for learner, scores in predictions(data, name).items()}
    return progressive(select(replays), (({}, bool(label)) for label in stream(data, name)[1]))


def halving(data, name, metric):
    """Its budget is the rows of the stream, as in river's example."""
    budget = len(stream(data, name)[1])

    def select(replays):
        return model_selection.SuccessiveHalvingClassifier(list(replays.values()), metric, budget)

    return replayed(data, name, select)


def by_bandit(data, name, metric):
    """With the policy of river's example."""
    policy = bandit.EpsilonGreedy(epsilon=0.1, decay=0.001, burn_in=20, seed=42)
    model = model_selection.BanditClassifier(list(learners().values()), metric, policy)
    return progressive(model, rows_of(data, name))


PEERS = {
    "halving, accuracy": lambda data, name: halving(data, name, metrics.Accuracy()),
    "halving, ROCAUC": lambda data, name: halving(data, name, metrics.ROCAUC()),
    "bandit, accuracy": lambda data, name: by_bandit(data, name, metrics.Accuracy()),
    "bandit, ROCAUC": lambda data, name: by_bandit(data, name, metrics.ROCAUC()),
}


def quality(data, name, peers):
    """The AUC of the best learner, of RaceRanker, their gap, and the AUC of each peer."""
    y = stream(data, name)[1]
    best = max(auc(y, scores) for scores in predictions(data, name).values())
    ours = auc(y, replayed(data, name, RaceRanker))
    theirs = (cached(name, peer, lambda peer=peer: PEERS[peer](data, name)) for peer in peers)
    return [best, ours, ours - best, *(auc(y, scores) for scores in theirs)]


def print_quality(data, names, peers):
    table = {name: quality(data, name, peers) for name in names}
    table["mean"] = np.mean(list(table.values()), axis=0)
    print_table(
        ["stream", "best learner", "RaceRanker", "gap", *peers],
        (
            [name, *(f"{value:{'+' * (i == 2)}.4f}" for i, value in enumerate(row))]
            for name, row in table.items()
        ),
    )


def dropping(data, name):
    y, ranker = stream(data, name)[1], RaceRanker(learners(), drop_after=WARM_UP)
    served = auc(y, progressive(ranker, rows_of(data, name)))
    change = served - auc(y, replayed(data, name, RaceRanker))
    work = ranker.result().work
    return [name, len(ranker.alive), f"{1 - work:.0%}", f"{served:.4f}", f"{change:+.4f}"]


def overhead(data, name, models):
    """CPU time a row, in short turns so that both sides meet the same load on the machine."""
    ranker, rows = RaceRanker(copy.deepcopy(models)), rows_of(data, name)
    seconds, count = np.zeros(2), 0
    while turn := list(islice(rows, min(250, TIMED_ROWS - count))):
        for side, group in enumerate([models.values(), [ranker]]):
            start = time.process_time()
            for x, y in turn:
                for model in group:
                    model.predict_proba_one(x)
                    model.learn_one(x, y)
            seconds[side] += time.process_time() - start
        count += len(turn)
    alone, selected = 1e6 * seconds / count
    return [name, len(models), f"{alone:.0f}", f"{selected:.0f}", f"{selected / alone - 1:+.0%}"]


def main():
    options = parser(__doc__, data=True)
    tables = ["quality", "others", "dropping", "time"]
    options.add_argument("--only", choices=tables, help="print one table")
    arguments = options.parse_args()
    data, wanted = arguments.data, [arguments.only] if arguments.only else tables
    if "quality" in wanted:
        print_quality(data, REPORTED, PEERS)
    if "others" in wanted:
        print_quality(data, HELD_OUT, ())
        print_quality(data, DEVELOPMENT, ())
    if "dropping" in wanted:
        header = ["stream", "learners left", "work saved", "AUC", "against no dropping"]
        print_table(header, (dropping(data, name) for name in REPORTED))
    if "time" in wanted:
        progressive(RaceRanker(learners()), islice(rows_of(data, "magic"), 600))  # load kernels
        cheap = dict(islice(learners().items(), 2))
        cases = [*((name, learners()) for name in REPORTED), ("electricity", cheap)]
        header = ["stream", "learners", "µs a row, alone", "with selection", "added"]
        print_table(header, (overhead(data, name, models) for name, models in cases))


if __name__ == "__main__":
    main()
