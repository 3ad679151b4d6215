"""A newcomer's mistakes are remarked on, or refused with the remedy that works."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB

import urace
from urace.cli import main
from urace.integrations.river import ExactROCAUC
from urace.online import RaceRanker, SnapshotRace

RNG = np.random.default_rng(0)
Y = RNG.random(600) < 0.4
X = RNG.normal(size=(600, 2)) + np.outer(Y, [2, 1])
MODEL = LogisticRegression().fit(X, Y)
SCORES = {"a": X[:, 0], "b": X[:, 1]}

REFUSED = {
    "labels come first": lambda: urace.auc(X[:, 0], Y),
    "for regression.*urace.Metric": lambda: urace.run_race(X[:, 0], SCORES),
    "Accuracy needs classes.*Metric": lambda: urace.run_race(X[:, 0], SCORES, metric="accuracy"),
    "'msle'.*urace.Metric": lambda: urace.run_race(Y, SCORES, metric="msle"),
    "Models need names": lambda: urace.run_race(Y, [MODEL, MODEL], X=X),
    "not a list": lambda: urace.run_race(Y, [("a", MODEL)], X=X),
    "with pos_val=": lambda: ExactROCAUC().update("fraud", 0.9),
    "not its name 'day'": lambda: urace.run_race(Y, SCORES, groups="day"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_error_names_the_remedy(message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSED[message]()


@pytest.mark.parametrize("judge", [urace.run_race, urace.rank])
def test_reversed_scores_and_the_label_as_a_candidate_are_remarked_on(judge):
    assert "Note" not in str(judge(Y, SCORES, metric="auc"))
    assert "reversed" in str(judge(Y, {"a": -X[:, 0], "b": -X[:, 1]}))
    assert "not one mistake by 'y'" in str(judge(Y, {**SCORES, "y": Y}))


def test_an_own_metric_gets_probabilities_from_the_bound_method():
    squared = urace.Metric(lambda y, p: (y - p) ** 2, (0, 1))
    twins = dict.fromkeys("ab", MODEL.predict_proba)
    own, brier = (urace.run_race(Y, twins, X=X, metric=m).standings for m in (squared, "brier"))
    assert own[0].estimate == brier[0].estimate


def test_failures_in_a_journal_are_named_and_more_retries_mend_them(tmp_path):
    def race(best, retries):
        scorers = {"poor": lambda item: 0.5, "best": best}
        options = {"journal": tmp_path / "calls", "on_error": "worst", "retries": retries}
        return urace.race_items(range(200), scorers, **options)

    race(lambda item: {}["key"], 0)
    (note,) = race(lambda item: 1, 0).notes
    assert all(part in note for part in ("'best'", "KeyError", "raise retries"))
    assert race(lambda item: 1, 1).winner == "best"


@pytest.mark.parametrize("make", [SnapshotRace, lambda model, **o: RaceRanker([model], **o)])
def test_a_recoding_that_could_pass_for_the_labels_is_announced(make):
    with pytest.warns(UserWarning, match="not in your labels"):
        served = make(GaussianNB(), pos_label=0)
    assert (served.partial_fit(X, 1 * Y).predict(X) == Y).mean() > 0.8


def test_a_learner_that_trips_on_the_recoding_is_told_of_it():
    race = SnapshotRace(SGDClassifier(class_weight={"ill": 2}), pos_label="ill")
    with pytest.raises(urace.ScorerError, match="taught 1 for 'ill'"):
        race.partial_fit(X, np.where(Y, "ill", "well"))


def test_a_suggested_tolerance_comes_with_its_risk():
    assert "second chance of error" in str(urace.run_race(Y, {"a": X[:, 0], "b": X[:, 0]}))


def test_no_snapshot_wins_before_one_is_taken():
    result = SnapshotRace(GaussianNB()).partial_fit(X[:30], Y[:30]).result()
    assert (result.winner, result.standings[0].status) == (None, "waiting")


@pytest.mark.filterwarnings("ignore")
def test_a_search_with_no_score_names_no_pick():
    search = urace.RaceSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, scoring="f1")
    assert "no real pick" in search.fit(X, np.where(Y, "ill", "well")).race_.verdict


def test_a_file_of_predicted_classes_points_to_accuracy(tmp_path, capsys):
    (path := tmp_path / "pets.csv").write_text("label,a\n" + "cat,cat\ndog,dog\nbird,bird\n" * 9)
    assert main(["rank", str(path)]) == 2
    assert "--metric accuracy" in capsys.readouterr().err
