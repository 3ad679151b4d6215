"""The pictures of docs/searching.md: its first search, by fold and by parameter."""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import Pipeline

from experiments._common import FIGURES, parser
from urace import RaceSearchCV

if __name__ == "__main__":
    parser(__doc__).parse_args()
    X, y = load_breast_cancer(return_X_y=True)
    boosting = GradientBoostingClassifier(max_features=2, random_state=0)
    model = Pipeline([("select", SelectKBest()), ("boost", boosting)])
    grid = {
        "select__k": [3, 10, 30],
        "boost__learning_rate": [0.02, 0.1, 0.5],
        "boost__n_estimators": [10, 30, 90],
    }

    search = RaceSearchCV(model, grid, scoring="neg_log_loss").fit(X, y)
    print(search.race_)
    search.race_.plot().figure.savefig(FIGURES / "search.png", dpi=110)
    search.race_.plot_effects()[0].figure.savefig(FIGURES / "search-effects.png", dpi=110)
