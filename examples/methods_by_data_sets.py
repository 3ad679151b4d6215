"""Compare 8 methods on 12 data sets with 5 seeds each, as a paper would.

`rank` takes the whole table of results, and gives paired gaps, mean ± sd and a figure. Each data
set is a group: seeds of one data set are alike, so only the data sets count as independent.

`race_items` then asks a narrower question: which method is best on these very data sets. There each
seed is a group. It allows 30 seeds, and stops spending them on the methods that are beaten.

    pip install matplotlib
    python examples/methods_by_data_sets.py
"""

import argparse
from functools import cache, partial
from itertools import product

from sklearn import datasets
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import urace

METHODS = {
    "SVM": SVC(C=3),
    "extra trees": ExtraTreesClassifier(30, random_state=0),
    "5 neighbours": KNeighborsClassifier(),
    "logistic": LogisticRegression(),
    "LDA": LinearDiscriminantAnalysis(),
    "naive Bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(random_state=0),
    "stump": DecisionTreeClassifier(max_depth=1, random_state=0),
}
# Four data sets that ship with scikit-learn, and eight generated ones.
DATA_SETS = {
    name: getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in ("iris", "wine", "breast_cancer", "digits")
} | {
    f"generated {k}": datasets.make_classification(
        400, n_informative=4 + k, n_classes=2 + k % 3, class_sep=1.3, random_state=k
    )
    for k in range(8)
}


@cache  # so that this script's race does not fit again what the table holds
def accuracy(method, run):
    """A method's test accuracy on one seed's split of one data set."""
    data_set, seed = run
    X, X_test, y, y_test = train_test_split(*DATA_SETS[data_set], random_state=seed)
    return make_pipeline(StandardScaler(), clone(METHODS[method])).fit(X, y).score(X_test, y_test)


def main():
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--figure", default="methods.pdf", help="where to save the figure")
    args = options.parse_args()

    runs = list(product(DATA_SETS, range(5)))
    groups = [data_set for data_set, _ in runs]
    results = {method: [accuracy(method, run) for run in runs] for method in METHODS}
    metric = urace.Metric(None, (0, 1), greater_is_better=True, name="accuracy")
    ranking = urace.rank(None, results, metric=metric, groups=groups, method="normal")
    print(ranking, end="\n\n")
    ranking.plot().figure.savefig(args.figure)

    runs = list(product(DATA_SETS, range(30)))
    scorers = {method: partial(accuracy, method) for method in METHODS}
    print(urace.race_items(runs, scorers, groups=[seed for _, seed in runs], rule="normal"))


if __name__ == "__main__":
    main()
