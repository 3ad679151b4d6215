"""Replay a year of electricity prices, night by night, with labels that come late.

The task is to say whether the price will rise (Elec2: Harries, 1999; river downloads it once). The
champion was trained on the first 200 days. One challenger is the same model refitted each month,
and a boosted model joins after three months. Each label comes up to four days late, a few never
come, and every export overlaps the one before. Stop the script at any moment and run it again: the
store skips what it has.

    pip install river
    python examples/replay_electricity.py
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from urace import DependenceWarning
from urace.online import ShadowRace

FEATURES = ["period", "nswprice", "nswdemand", "vicprice", "vicdemand", "transfer"]
FIRST_DAY = np.datetime64("1996-05-07")
ROWS_A_DAY, TRAINING_DAYS, WAIT_DAYS = 48, 200, 3


def electricity(file):
    """The features and labels, from a CSV file with a column ``label``, or else from river."""
    if file is None:
        from river.datasets import Elec2

        table = pl.DataFrame([x | {"label": y} for x, y in Elec2()])
    else:
        table = pl.read_csv(file, infer_schema_length=None)
    return table.select(FEATURES).to_numpy(), table["label"].to_numpy().astype(int)


def linear():
    return make_pipeline(StandardScaler(), LogisticRegression())


def replay(shadow, X, y, nights):
    rng = np.random.default_rng(0)
    day = np.arange(len(y)) // ROWS_A_DAY
    arrives = np.where(rng.random(len(y)) < 0.02, np.inf, day + rng.binomial(4, 0.3, len(y)))
    arrives[day < TRAINING_DAYS] = -1
    models = {"first": linear().fit(X[day < TRAINING_DAYS], y[day < TRAINING_DAYS])}
    scores, decisions = {}, {}
    for age, today in enumerate(range(TRAINING_DAYS, day[-1] + 1)[:nights]):
        if age % 30 == 0:
            known = (arrives < today) & (day >= today - 60)
            models["monthly"] = linear().fit(X[known], y[known])
            if age >= 90:
                models["boosted"] = HistGradientBoostingClassifier(max_depth=3, random_state=0)
                models["boosted"].fit(X[known], y[known])
        for name, model in models.items():
            column = scores.setdefault(name, np.full(len(y), np.nan))
            column[day == today] = model.predict_proba(X[day == today])[:, 1]

        scored = np.flatnonzero((day <= today) & (day >= max(today - 1, TRAINING_DAYS)))
        labelled = np.flatnonzero(arrives == today)
        with shadow.transaction():
            export = {name: column[scored] for name, column in scores.items()}
            shadow.add_scores(scored, FIRST_DAY + day[scored], export)
            shadow.add_labels(labelled, y[labelled])
            result = shadow.result(now=FIRST_DAY + today + 1)
        if result.decisions != decisions:
            decisions = result.decisions
            print(FIRST_DAY + today, decisions)
    return result


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--file", type=Path, help="the table as CSV, in place of river's")
    options.add_argument("--nights", type=int, default=365, help="how many to replay, up to 744")
    options.add_argument("--store", type=Path, default=Path("electricity.db"))
    given = options.parse_args()
    warnings.simplefilter("ignore", DependenceWarning)  # the result's notes say the same
    race = ShadowRace(given.store, champion="first", metric="brier", wait=f"{WAIT_DAYS}D")
    last = replay(race, *electricity(given.file), given.nights)
    page = given.store.with_suffix(".html")
    page.write_text(last.to_html(), encoding="utf-8")
    print(f"\n{last}\n\nThe page is {page}.")
