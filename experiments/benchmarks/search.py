"""The share of fits that a search needs, and what its pick loses, beside the peers'.

Rules are replayed on cached fold predictions, from every starting fold. Regret is the exhaustive
search's best mean score less that of the pick. Time is the CPU time of the fits that were run;
`search_timings.py` has the wall time of real searches. Filling the cache takes most of an hour.
"""

import warnings
from functools import partial

import numpy as np
import optuna

from experiments._common import parser, print_table
from experiments.benchmarks._search_cache import IN_TIME_ORDER, searches
from experiments.benchmarks._search_replay import FIVE_FOLDS, TEN_FOLDS, Outcome, kinds, mean
from urace.integrations.optuna import RacePruner
from urace.search._state import SearchState

TUNED_ON = ("credit_default", "magic")
COLUMNS = ["share of fits", "share of time", "same pick", "mean regret", "worst regret"]


def cells(outcomes):
    fits, time, same, regret = mean(outcomes)
    worst = max(outcome.regret for outcome in outcomes)
    shares = ["" if np.isnan(share) else f"{share:.3f}" for share in (fits, time)]
    return [*shares, f"{same:.1%}", f"{regret:.5f}", f"{worst:.4f}"]


def raced(searches, **options):
    return [outcome for each in searches for outcome in each.race(partial(SearchState, **options))]


def pruned(searches, make_pruner):
    return [outcome for each in searches for outcome in each.prune(make_pruner(len(each.y)))]


def halved(searches, data):
    outcomes = []
    for each in searches:
        found = each.search.halved(data)
        _, _, *quality = each.outcome(found["pick"], np.ones(each.scores.shape, bool))
        outcomes.append(Outcome(np.nan, found["seconds"] / each.seconds.sum(), *quality))
    return outcomes


def beside_peers(searches):
    for caution in (1, 2, 3):
        yield [f"`RaceSearchCV`, caution {caution}", *cells(raced(searches, caution=caution))]
    yield ["`RacePruner`", *cells(pruned(searches, RacePruner))]
    wilcoxon = pruned(searches, lambda folds: optuna.pruners.WilcoxonPruner())
    yield ["Optuna's `WilcoxonPruner`", *cells(wilcoxon)]


def by_kind(found):
    print_table(
        ["`RaceSearchCV`, by kind of search", "searches", *COLUMNS],
        ([kind, len(searches), *cells(raced(searches))] for kind, searches in found.items()),
    )


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--learner", action="append", help="only these, on the shuffled tables")
    given = options.parse_args()
    data = given.data
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    if given.learner or given.quick:
        learners = given.learner or ["tree"]
        chosen = [s for s in searches() if s.learner in learners and s.table not in IN_TIME_ORDER]
        return by_kind(kinds(data, chosen[:1] if given.quick else chosen))
    found = kinds(data)
    ten = found[TEN_FOLDS]
    halving = ["`HalvingGridSearchCV`, 5 folds", *cells(halved(ten, data))]
    print_table(["48 settings, 10 folds", *COLUMNS], [*beside_peers(ten), halving])
    five = [each for kind in FIVE_FOLDS for each in found[kind]]
    print_table(["24 settings, 5 folds", *COLUMNS], beside_peers(five))
    by_kind(found)
    print_table(
        ["`RaceSearchCV`, by table", *COLUMNS],
        (
            [f"{folds} folds, {title}", *cells(raced(part))]
            for folds, searches in ((10, ten), (5, five))
            for title, tuned in (("tables that shaped the rule", True), ("the others", False))
            if (part := [each for each in searches if (each.search.table in TUNED_ON) == tuned])
        ),
    )


if __name__ == "__main__":
    main()
