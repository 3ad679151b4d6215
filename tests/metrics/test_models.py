"""A fitted model is asked for what its metric needs, and gives what scikit-learn's scorer does."""

import numpy as np
import pytest
from peers import has_scikit_learn
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, log_loss
from sklearn.svm import LinearSVC

import urace

X, CODES = make_classification(150, 6, n_informative=4, n_classes=3, flip_y=0.3, random_state=0)
LABELS = {
    "numbers": CODES,
    "from one": CODES + 1.0,
    "words": np.array(["red", "green", "blue"])[CODES],
    "two words": np.where(CODES == 0, "yes", "no"),
}
OF_ANY = [
    "roc_auc_ovr",
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "neg_log_loss",
    "neg_brier_score",
]


def raced(y, model, metric, features=X, **options):
    """The metric on all the rows, since nothing separates copies."""
    result = urace.run_race(y, {"a": model, "b": model}, X=features, metric=metric, **options)
    return result.standings[0].estimate


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("metric", OF_ANY)
def test_a_classifier_of_any_labels(metric, labels):
    y = LABELS[labels]
    if metric == "neg_brier_score" and len(set(y)) > 2 and not has_scikit_learn("1.7"):
        pytest.skip("This scikit-learn has no Brier score of several classes to compare with.")
    model = LogisticRegression().fit(X, y)
    expected = (
        abs(get_scorer(metric)(model, X, np.asarray(y)))
        if (metric, labels) != ("neg_brier_score", "two words")
        else np.mean((model.predict_proba(X)[:, 1] - (y == "yes")) ** 2)
    )
    assert raced(y, model, metric) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["average_precision", "f1", "precision", "recall"])
@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_a_classifier_of_two_classes_whose_first_is_positive(metric, kind):
    y = np.where(CODES == 0, "ill", "well")
    expected = get_scorer(metric)(kind().fit(X, y == "ill"), X, y == "ill")
    assert raced(y, kind().fit(X, y), metric, pos_label="ill") == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric",
    ["neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error", "r2"],
)
def test_a_regressor(metric):
    model = LinearRegression().fit(X, CODES)
    assert raced(CODES, model, metric) == pytest.approx(abs(get_scorer(metric)(model, X, CODES)))


@pytest.mark.parametrize("labels", ["numbers", "from one", "words"])
def test_the_rows_may_lack_one_of_the_models_classes(labels):
    y, kept = LABELS[labels], CODES != 1
    model = LogisticRegression().fit(X, y)
    expected = log_loss(y[kept], model.predict_proba(X[kept]), labels=model.classes_)
    assert raced(y[kept], model, "log_loss", X[kept]) == pytest.approx(expected)


def test_a_model_that_cannot_serve_is_named():
    with pytest.raises(ValueError, match="'a' is a classifier with no predict_proba"):
        raced(CODES, LinearSVC().fit(X, CODES), "log_loss")
    with pytest.raises(ValueError, match=r"'a' was fitted on the classes.*'roc_auc_ovr'"):
        raced(CODES == 0, LogisticRegression().fit(X, CODES), "average_precision")
    with pytest.raises(ValueError, match="Keep the labels as they were fitted"):
        raced(CODES == 0, LogisticRegression().fit(X, LABELS["two words"]), "roc_auc")
