"""A learner that comes fitted is taught and read in its own labels."""

import copy

import numpy as np
import pytest
from river import linear_model, naive_bayes, preprocessing, tree
from sklearn.metrics import roc_auc_score

from urace.online import RaceRanker, SnapshotRace

pytestmark = pytest.mark.filterwarnings("ignore:A learner that is not yet fitted")

NUMBERS = [(0, 1, None), (1, 0, 0), (True, False, False), (-1, 1, None), (1, -1, -1)]
OTHERS = [("ham", "spam", "spam"), ("z", "a", "a"), (1, 2, 2), (2, 1, 1)]
SELECTORS = [lambda model, **settings: RaceRanker([model], **settings), SnapshotRace]


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def stream(negative, positive):
    rng = np.random.default_rng(0)
    y = rng.random(240) < 0.4
    X = [{"size": value} for value in (rng.normal(size=240) + 2.5 * y).tolist()]
    return X, [positive if each else negative for each in y], y


def taught(model, X, labels):
    for x, label in zip(X, labels, strict=True):
        model.learn_one(x, label)
    return model


@pytest.mark.parametrize("selector", SELECTORS, ids=["ranker", "snapshots"])
@pytest.mark.parametrize(
    ("make", "negative", "positive", "pos_label"),
    [(logistic, *labels) for labels in NUMBERS]
    + [(naive_bayes.GaussianNB, *labels) for labels in NUMBERS + OTHERS]
    + [(lambda: tree.HoeffdingTreeClassifier(grace_period=1000), *labels) for labels in OTHERS[:1]],
)
def test_it_goes_on_as_it_would_have_alone(selector, make, negative, positive, pos_label):
    X, labels, y = stream(negative, positive)
    model = taught(make(), X[:150], labels[:150])
    alone = taught(copy.deepcopy(model), X[150:], labels[150:])
    served = taught(selector(model, pos_label=pos_label), X[150:200], labels[150:200])
    served.partial_fit(X[200:], labels[200:])
    assert model.predict_proba_one(X[0]) == pytest.approx(alone.predict_proba_one(X[0]))
    assert roc_auc_score(y, served.decision_function(X)) > 0.9


@pytest.mark.parametrize("make", [logistic, naive_bayes.GaussianNB])
def test_one_that_is_not_fitted_is_taught_true_for_the_positive_label(make):
    X, labels, y = stream(1, 0)
    model = taught(RaceRanker([make()], pos_label=0), X, labels).best_model
    assert roc_auc_score(y, [model.predict_proba_one(x)[True] for x in X]) > 0.9


def test_one_that_lists_no_classes_yet_is_not_fitted():
    words = [{"win": 1}, {"hello": 1}] * 10
    ranker = taught(RaceRanker([naive_bayes.MultinomialNB()]), words, [1, 0] * 10)
    assert ranker.predict(words[:2]).tolist() == [1, 0]


def test_one_that_has_met_only_the_negative_label_goes_on():
    X, labels, _ = stream("ham", "spam")
    model = taught(naive_bayes.GaussianNB(), X[:5], ["ham"] * 5)
    taught(RaceRanker([model], pos_label="spam"), X, labels)
    assert set(model.predict_proba_one(X[0])) == {"ham", "spam"}


@pytest.mark.parametrize("selector", SELECTORS, ids=["ranker", "snapshots"])
@pytest.mark.parametrize("known", ["abc", "yz"])
def test_one_fitted_on_other_classes_is_refused_untaught(selector, known):
    model = taught(naive_bayes.GaussianNB(), [{"size": 1.0}] * len(known), known)
    with pytest.raises(ValueError, match="was fitted on the classes"):
        selector(model, pos_label="a").learn_one({"size": 1.0}, "a")
    assert model.class_counts.total() == len(known)


@pytest.mark.parametrize("selector", SELECTORS, ids=["ranker", "snapshots"])
@pytest.mark.parametrize("labels", [list("abcdefg"), list(range(7))])
def test_many_classes_are_told_that_it_ranks_two(selector, labels):
    X = [{"size": 1.0}] * 7
    with pytest.raises(ValueError, match=r"^A \w+ ranks two classes"):
        taught(selector(naive_bayes.GaussianNB()), X, labels)
    with pytest.raises(ValueError, match=r"^A \w+ ranks two classes"):
        selector(naive_bayes.GaussianNB()).partial_fit(X, labels)
