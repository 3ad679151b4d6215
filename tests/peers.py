"""References that the oldest supported scikit-learn lacks."""

import sklearn
from sklearn import metrics
from sklearn.utils.fixes import parse_version


def has_scikit_learn(version):
    return parse_version(sklearn.__version__) >= parse_version(version)


def brier_of_many(y, chances, **options):
    """The Brier score of several classes: before 1.7, the sum of each class's own."""
    if has_scikit_learn("1.7"):
        return metrics.brier_score_loss(y, chances, **options)
    labels = options.pop("labels", sorted(set(y)))
    each = zip(labels, chances.T, strict=True)
    return sum(metrics.brier_score_loss(y == label, column, **options) for label, column in each)
