"""The picture of docs/searching.md: its first search, fold by fold."""

from _common import FIGURES, parser
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from urace import RaceSearchCV

if __name__ == "__main__":
    parser(__doc__).parse_args()
    X, y = make_classification(600, n_informative=6, random_state=0)
    grid = {"C": [0.1, 1, 10], "gamma": [0.001, 0.01, 0.1, 1]}
    race = RaceSearchCV(SVC(), grid, scoring="roc_auc", cv=5).fit(X, y).race_
    print(race)
    race.plot().figure.savefig(FIGURES / "search.png", dpi=110)
