"""``urace demo``: twenty ordinary models, raced on handwritten digits that they have not seen."""

import warnings
from argparse import Namespace
from typing import Any

import urace
from urace.cli._flags import DELTA, RACING, add_command
from urace.cli._output import Answer, tell
from urace.cli._race import PICTURE

TRAINING_ROWS = 400


def add_to(commands: Any) -> None:
    """Add ``demo``."""
    purpose = "fit twenty ordinary models on a real table, and race them"
    parser = add_command(commands, "demo", purpose, _demo, PICTURE, DELTA | RACING)
    parser.set_defaults(tolerance=0.01)


def _demo(options: Namespace) -> Answer:
    """Fit the models on a few rows and race them on the rest, each of which is used once."""
    from sklearn.datasets import load_digits
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import train_test_split

    seed, tolerance = options.seed, options.tolerance
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X / 16, y, train_size=TRAINING_ROWS, random_state=seed
    )
    models = _models(seed)
    tell(
        f"Fitting {len(models)} models to read {len(y_train)} handwritten digits "
        "(Alpaydin and Kaynak's, which ship with scikit-learn) ..."
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # half-trained is a fair candidate
        warnings.filterwarnings("ignore", ".*zero standard deviation")  # pixels that stay blank
        for model in models.values():
            model.fit(X_train, y_train)
    tell(
        f"Racing them on the other {len(y_test):,}, where a gap under {tolerance:g} in accuracy "
        "does not matter. A model that is dropped is never called again."
    )
    settings = {"delta": options.delta, "tolerance": tolerance, "random_state": seed}
    return Answer(urace.run_race(y_test, models, X=X_test, metric="accuracy", **settings))


def _models(seed: int) -> dict[str, Any]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
    from sklearn.naive_bayes import BernoulliNB, GaussianNB
    from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    return {
        "logistic, 2 steps": LogisticRegression(max_iter=2),
        "logistic": LogisticRegression(),
        "ridge": RidgeClassifier(),
        "perceptron": Perceptron(random_state=seed),
        "linear discriminant": LinearDiscriminantAnalysis(),
        "nearest centroid": NearestCentroid(),
        "Gaussian naive Bayes": GaussianNB(),
        "Bernoulli naive Bayes": BernoulliNB(binarize=0.5),
        "5 neighbours": KNeighborsClassifier(5),
        "25 neighbours": KNeighborsClassifier(25),
        "tree, depth 4": DecisionTreeClassifier(max_depth=4, random_state=seed),
        "tree, full": DecisionTreeClassifier(random_state=seed),
        "forest, 10 trees": RandomForestClassifier(10, random_state=seed),
        "forest, 100 trees": RandomForestClassifier(random_state=seed),
        "extra trees, 30": ExtraTreesClassifier(30, random_state=seed),
        "AdaBoost": AdaBoostClassifier(random_state=seed),
        "network, 8 units": MLPClassifier((8,), learning_rate_init=0.01, random_state=seed),
        "network, 64 units": MLPClassifier((64,), learning_rate_init=0.01, random_state=seed),
        "SVM, linear": SVC(kernel="linear"),
        "SVM, RBF, C=10": SVC(C=10),
    }
