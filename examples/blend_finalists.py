"""Blend the finalists of a search, and measure whether that helps.

The weights come from the out-of-fold predictions that the search kept, so they cost no fit. The
blend is then judged on rows that neither the search nor the weights have seen.

    python examples/blend_finalists.py
"""

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR

import urace

X, y = make_friedman1(5500, noise=1.5, random_state=0)
X, X_new, y, y_new = train_test_split(X, y, train_size=500, random_state=0)

model = Pipeline([("model", SVR())])
boosting = HistGradientBoostingRegressor(random_state=0)
grid = [
    {"model": [SVR()], "model__C": [3, 30, 300], "model__gamma": [0.03, 0.3, 1]},
    {"model": [boosting], "model__max_depth": [2, 4], "model__max_iter": urace.Rounds(400)},
]
search = urace.RaceSearchCV(model, grid, scoring="neg_mean_squared_error", keep_predictions=True)
search.fit(X, y)

finalists = list(search.predictions_)
weights, _ = nnls(np.column_stack([search.predictions_[index] for index in finalists]), y)
blend = np.zeros(len(y_new))
for index, weight in zip(finalists, weights, strict=True):
    if weight > 0:
        params = clone(search.cv_results_["params"][index], safe=False)
        blend += weight * clone(model).set_params(**params).fit(X, y).predict(X_new)

print(f"The blend uses {np.count_nonzero(weights)} of {len(finalists)} finalists.\n")
predictions = {"blend": blend, "pick": search.predict(X_new)}
print(urace.rank(y_new, predictions, metric="mse", baseline="pick"))
