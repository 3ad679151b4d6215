"""A random table gives one answer through Python, ``read_scores`` and each command.

Each table is saved several times, with its classes renamed, its columns in another order and its
headings in another style. URACE_RANDOM_CASES sets the number of tables.
"""

import os
import shlex
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import urace
from urace.online import ShadowRace

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CASES = int(os.environ.get("URACE_RANDOM_CASES", "8"))
# Of two classes, the second is positive. The first five pairs say so themselves.
PAIRS = ["0,1", "n,y", "No,Yes", "False,True", "-1,1", "ham,spam", "2,1", "sick,healthy"]
MANY = ["0,1,2,3", "1,2,3,10", "cat,dog,owl,eel", "low,mid,high,very high", "a,A,b,B"]
MANY += ["1.1,1.10,2,2.1", "é,猫,Total,none", "no,yes,maybe,id", "-1,0,1,2", "b_1,b_2,b,1"]
STYLES = ["{model}_{label}", "{model} ({label})", "{label}_{model}", "{model}.{place}", "lists"]
MODELS = ["forest", "prod", "SVM rbf", "m2", "naïve"]
DAYS = 3


class Case(NamedTuple):
    metric: str
    count: int
    y: np.ndarray
    models: dict
    weights: np.ndarray | None


class Saved(NamedTuple):
    """The files, the arguments that they need, and the name of each class."""

    files: list
    flags: dict
    labels: list


def draw(rng):
    count, rows = rng.choice([2, 2, 3, 4]), DAYS * rng.integers(20, 40)
    y = np.concatenate([rng.permutation(rows // DAYS) % count for _ in range(DAYS)])
    metrics = ["accuracy", "log_loss", "brier"]
    metrics += ["roc_auc", "roc_auc", "f1"] if count == 2 else ["f1_macro", "roc_auc_ovr"]
    metric, models = str(rng.choice(metrics)), {}
    is_hard = metric in ("accuracy", "f1", "f1_macro") and rng.random() < 0.6
    sharpness = rng.choice([1, 1, 1000])  # a tree's probabilities are mostly 0 and 1
    for name in rng.permutation(MODELS)[: rng.integers(2, 4)].tolist():
        logits = np.eye(count)[y] + rng.normal(size=(rows, count))
        chances = softmax(sharpness * logits, axis=1).round(12)
        models[name] = (
            logits.argmax(axis=1) if is_hard else chances[:, 1] if count == 2 else chances
        )
    return Case(metric, count, y, models, 1 + rng.random(rows) if rng.random() < 0.3 else None)


def model_columns(case, name, values, labels, order, style):
    if values.dtype.kind == "i":
        return {name: np.array(labels)[values]}
    if values.ndim == 1:
        return {name: values}
    if style == "lists":
        return {name: [str(row) for row in values[:, order].tolist()]}
    return {
        style.format(model=name, label=labels[code], place=place): values[:, code]
        for place, code in enumerate(order)
    }


def write(rng, path, columns, shuffle=False):
    frame = pl.DataFrame(columns)
    frame = frame[rng.permutation(len(frame))] if shuffle else frame
    form = rng.choice([",", ";", "\t", "parquet", "jsonl"])
    writers = {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson}
    writers.get(form, lambda path: frame.write_csv(path, separator=str(form)))(path)
    return path


def save(rng, case, folder):
    """The table as one file and as a file for each model, with new names for its classes."""
    os.mkdir(folder)
    flags, rows = {}, len(case.y)
    if case.count == 2:
        labels = PAIRS[pick := rng.integers(len(PAIRS))].split(",")
        flags |= {"positive": labels[1]} if pick >= 5 else {}
    else:
        labels = rng.permutation(rng.choice(MANY).split(",")[: case.count]).tolist()
    order, style = rng.permutation(case.count), str(rng.choice(STYLES))
    if case.count > 2 and ("label" not in style or rng.random() < 0.3):
        flags["classes"] = ",".join(labels[code] for code in order)
    shared = {
        "id": np.arange(rows),
        "day": [f"2024-03-0{1 + DAYS * n // rows}" for n in range(rows)],
    }
    shared[rng.choice(["fold", "split"])] = rng.integers(rng.choice([2, 5]), size=rows)
    shared[rng.choice(["label", "y_true", "Target"])] = np.array(labels)[case.y]
    if case.weights is not None:
        flags["weight"] = str(rng.choice(["ipw", "sample_weight"]))
        shared[flags["weight"]] = case.weights
    own = {n: model_columns(case, n, each, labels, order, style) for n, each in case.models.items()}
    whole = shared | {heading: cells for its in own.values() for heading, cells in its.items()}
    apart = [write(rng, f"{folder}/truth.dat", shared)]
    for name, its in own.items():
        apart.append(write(rng, f"{folder}/{name}.dat", {"ID": shared["id"]} | its, shuffle=True))
    listed = (
        flags | {"classes": ",".join(labels[code] for code in order)} if case.count > 2 else flags
    )
    one = [write(rng, f"{folder}/all.dat", whole)]
    return Saved(one, flags, labels), Saved(apart, flags, labels), Saved(one, listed, labels)


def typed(saved, *without):
    flags = [f"--{key}={value}" for key, value in saved.flags.items() if key not in without]
    return shlex.join([*saved.files, *flags, "--json"])


def estimates(result):
    standings = result["standings"]
    return {each["name"]: each.get("estimate", each.get("value")) for each in standings}


@pytest.mark.parametrize("seed", range(CASES))
def test_every_way_in_gives_the_same_answer(cli, seed):
    rng = np.random.default_rng(seed)
    case = draw(rng)
    metric, y, models, names = case.metric, case.y, case.models, list(case.models)
    settings = {"metric": metric, "sample_weight": case.weights}
    ranked = urace.rank(y, models, method="normal", **settings).to_dict()
    expected = pytest.approx(estimates(ranked))
    difference = estimates(ranked)[names[0]] - estimates(ranked)[names[1]]
    raced = urace.run_race(y, models, rule="normal", shuffle=False, **settings).to_dict()
    for folder in ("first", "second"):
        *forms, listed = save(rng, case, folder)
        for saved in forms:
            read = urace.read_scores(saved.files, metric=metric, **saved.flags)
            again = {"metric": metric, "sample_weight": read.weights, "method": "normal"}
            assert estimates(urace.rank(read.y, read.candidates, **again).to_dict()) == expected
            line = f"{typed(saved)} --metric {metric}"
            assert estimates(cli(f"rank {line} --method normal").json) == expected
            answer = cli(f"race {line} --rule normal --keep-order").json
            assert estimates(answer) == pytest.approx(estimates(raced))
            answer = cli(f"compare {line} --method normal {shlex.join(names[:2])}").json
            assert answer["difference"] == pytest.approx(difference, abs=1e-9)
            if metric == "roc_auc":
                answer = cli(f"auc {line} --method normal").json
                assert {name: each["estimate"] for name, each in answer.items()} == expected
        is_plain = next(iter(models.values())).ndim == 1
        check_label(cli, case, forms[0] if is_plain and "." not in str(listed.labels) else listed)
        check_shadow(cli, case, forms[0] if is_plain else listed)


def check_label(cli, case, saved):
    """With every label known, the pool's gaps are those of the whole table."""
    if case.metric not in ("accuracy", "brier", "log_loss", "roc_auc"):
        return
    race = urace.LabelRace(case.models, metric=case.metric, classes=range(case.count), known=case.y)
    line = f"label {typed(saved, 'weight')} --metric {case.metric} --state {saved.files[0]}.state"
    found, expected = (
        {each["name"]: each["gap"] for each in result["standings"]}
        for result in (cli(line).json, race.result().to_dict())
    )
    assert found == pytest.approx(expected, abs=1e-9)


def check_shadow(cli, case, saved):
    champion, path, rows = next(iter(case.models)), saved.files[0], np.arange(len(case.y))
    shadow = ShadowRace(f"{path}.a", champion=champion, metric=case.metric, period=1, wait=0)
    shadow.add_scores(rows, DAYS * rows // len(rows), case.models, case.weights)
    shadow.add_labels(rows, case.y)
    is_hard = case.models[champion].dtype.kind == "i"
    has_twins = "." in "".join(saved.labels) or {"a", "A"} <= set(saved.labels)
    exact = "--exact-labels" if has_twins and is_hard else ""
    line = f"shadow {path}.b --labels {path} --scores {typed(saved, 'classes' * is_hard)} {exact}"
    answer = cli(f"{line} --champion '{champion}' --metric {case.metric} --wait 0D").json
    assert estimates(answer) == pytest.approx(estimates(shadow.result().to_dict()))
