"""Files that could be read in two ways are read rightly, or stop with advice that works."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss

import urace

RNG = np.random.default_rng(0)
N = 400
Y = RNG.integers(2, size=N)
GOOD, POOR = (np.where(RNG.random(N) < rate, Y, 1 - Y) for rate in (0.9, 0.7))
RIGHT = pytest.approx({"good": np.mean(GOOD == Y), "poor": np.mean(POOR == Y)})
RANK = "rank f.csv --method normal --json"
LABEL = "label f.csv --state state --json"


def write(name="f.csv", **columns):
    pl.DataFrame(columns).write_csv(name)


def estimates(answer):
    return {place["name"]: place.get("estimate") for place in answer.json["standings"]}


def spelt(words, codes, is_title=False):
    plain = np.array(words.split(","))[codes]
    return np.where(is_title, np.char.title(plain), plain)


def chances(y, count):
    return softmax(2 * np.eye(count)[y] + RNG.normal(size=(N, count)), axis=1)


@pytest.mark.parametrize("words", ["no,yes", "cat,dog"])
@pytest.mark.parametrize("known", [0, 3, 200, N])
def test_a_pool_with_a_model_that_spells_a_class_in_two_ways(cli, words, known):
    labels = {"label": [*spelt(words, Y)[:known].tolist(), *[None] * (N - known)]} if known else {}
    write(**labels, good=spelt(words, GOOD, np.arange(N) % 3 > 0), poor=spelt(words, POOR))
    answer = cli(LABEL)
    if words == "cat,dog" and known < 200:
        assert "give --exact-labels. If not, list each class once by --classes" in answer.err
        assert not Path("state").exists()
        answer = cli(f"{LABEL} --classes {words}")
    assert "the classes are '{}' and '{}'.".format(*words.split(",")) in answer.err.lower()
    assert answer.json["winner"] in (["good"] if known == N else ["good", None])


@pytest.mark.parametrize("words", ["no,yes", "cat,dog"])
@pytest.mark.parametrize("later", [1, 3, 200])
def test_appended_exports_in_another_letter_case(cli, words, later):
    is_later = np.isin(np.arange(N), np.flatnonzero(POOR == Y)[-later:])
    good, poor = spelt(words, GOOD), spelt(words, POOR, is_later)
    write(label=spelt(words, Y, is_later), good=good, poor=poor)
    line = f"{RANK} --metric accuracy"
    if words == "cat,dog":
        assert "--exact-labels" in cli(line).err
        assert cli(line).code == cli(LABEL).code == 2
        line += f" --classes {words}"
    assert estimates(cli(line)) == RIGHT


def test_classes_that_only_one_model_tells_apart_need_no_flag(cli):
    y = RNG.integers(4, size=N)
    guess = np.where(RNG.random(N) < 0.8, y, RNG.integers(4, size=N))
    write(label=spelt("a,b,A,B", y), good=spelt("a,b,A,B", guess), blind=spelt("a,b,a,b", y))
    expected = {"good": np.mean(guess == y), "blind": np.mean(y < 2)}
    assert estimates(cli(f"{RANK} --metric accuracy")) == pytest.approx(expected)
    assert cli(LABEL).json["winner"] == "good"


def test_classes_in_another_order_than_headings_that_name_them(cli):
    p = chances(Y, 2)
    columns = {"id": range(N), "day": "2024-03-01", "a_0": p[:, 0], "a_1": p[:, 1]}
    columns |= {"b_0": 0.5, "b_1": 0.5}
    shadow = "shadow s.db --champion a --scores f.csv"
    for labels, lines in [({}, [LABEL, shadow]), ({"label": Y}, [RANK, LABEL, shadow])]:
        write(**columns, **labels)
        for line in lines:
            assert "in the headings' order" in cli(f"{line} --metric brier --classes 1,0").err
    expected = pytest.approx(brier_score_loss(Y, p[:, 1]))
    assert estimates(cli(f"{RANK} --metric brier --classes 0,1"))["a"] == expected
    write(**columns, label=1 - Y)
    answer = cli(f"{RANK} --metric brier --classes 1,0")
    assert estimates(answer)["a"] == expected
    assert "against their headings" in answer.err


def test_more_counted_columns_than_listed_classes(cli):
    y = RNG.integers(3, size=N)
    p = chances(y, 4)
    write(label=y + 1, **{f"a_{at}": p[:, at] for at in range(4)})
    assert "--classes lists 3 classes" in cli(f"{RANK} --metric accuracy --classes 1,2,3").err
    answer = cli(f"{RANK} --metric accuracy --classes 1,2,3,4")
    assert estimates(answer) == {"a": pytest.approx(np.mean(p.argmax(axis=1) == y))}


@pytest.mark.parametrize("below", [1, 6, 20])
def test_a_subtotal_cuts_off_no_rows(cli, below):
    lines = ["set,a,b"]
    for part in (RNG.normal([82, 80], 3, (8, 2)), RNG.normal([55, 70], 3, (below, 2))):
        lines += [f"set{len(lines) + at},{a:.2f},{b:.2f}" for at, (a, b) in enumerate(part)]
        lines.append("Average,{:.2f},{:.2f}".format(*part.mean(axis=0)))
    Path("f.csv").write_text("\n".join(lines))
    error = cli(f"{RANK} --values --bounds 0,100").err
    assert "row 10, 'Average', sums up the rows above it, but row 11, 'set10'," in error


def test_a_model_named_class_weight(cli):
    write(y=Y, poor=POOR, smote=1 - POOR, class_weight=GOOD)
    for line in (f"{RANK} --metric accuracy", LABEL):
        assert cli(line).json["winner"] == "class_weight"
    write(id=range(N), poor=POOR, class_weight=GOOD)
    write("y.csv", id=range(N), y=Y)
    assert "class_weight" in cli("rank f.csv y.csv --metric accuracy --json").json["winner"]
    for good, poor in [(1 * (GOOD == Y), 1 * (POOR == Y)), RNG.uniform([[50], [0]], 99, (2, N))]:
        write(poor=poor, class_weight=good)
        assert cli(f"{RANK} --values --bounds 0,100").json["winner"] == "class_weight"
    write(y=Y, a=RNG.normal(Y), class_weight=RNG.normal(3 * Y))
    assert cli(RANK).json["winner"] == "class_weight"
    write(y=Y, fold=np.arange(N) % 5, a=RNG.normal(Y), b=RNG.normal(Y), class_weight=1 + 2 * Y)
    assert set(estimates(cli(RANK))) == {"a", "b"}


def test_probabilities_race_against_another_models_classes(cli):
    y, kinds = RNG.integers(3, size=N), "cat,dog,owl"
    p = chances(y, 3)
    columns = {f"forest_{kind}": p[:, at] for at, kind in enumerate(kinds.split(","))}
    columns |= {"label": spelt(kinds, y), "llm": spelt(kinds, RNG.integers(3, size=N))}
    write(**columns)
    for line in (f"{RANK} --metric accuracy", f"{LABEL} --classes {kinds}"):
        assert set(estimates(cli(line))) == {"forest", "llm"}
        assert cli(line).json["winner"] == "forest"
    write(**columns, again=spelt(kinds, p.argmax(axis=1)))
    assert set(estimates(cli(f"{RANK} --metric accuracy"))) == {"again", "llm"}


def test_a_pools_probabilities_may_pass_1_by_rounding(cli):
    write(y=Y, poor=POOR / 2, good=np.where(GOOD, 1.0000000000000002, 0.01))
    assert cli(f"{LABEL} --metric brier").json["winner"] == "good"


def test_a_table_with_a_label_is_no_search(cli):
    write(label=Y, params_small=POOR, params_big=GOOD, value=RNG.random(N))
    assert cli(RANK).json["winner"] == "params_big"


def test_a_spelling_that_comes_with_the_row_in_every_column_is_doubted():
    rng, names = np.random.default_rng(0), ["cat", "dog", "owl"]
    y = rng.integers(3, size=600)
    guesses = [np.where(rng.random(600) < skill, y, (y + 1) % 3) for skill in (0.9, 0.7)]
    lines = [",".join(names[each] for each in row) for row in zip(y, *guesses, strict=True)]
    lines[-60:] = map(str.title, lines[-60:])
    Path("k.csv").write_text("\n".join(["label,a,b", *lines]), encoding="utf-8")
    with pytest.raises(ValueError, match="could be one class or two"):
        urace.read_scores("k.csv", metric="f1_macro")


@pytest.mark.parametrize("name", ["Std deviation", "95% CI", "p-value", "Improvement"])
def test_the_usual_rows_below_a_mean_are_no_data(cli, name):
    values = np.random.default_rng(0).normal([80, 82], 3, (10, 2)).round(2)
    rows = [(f"set {at}", *row) for at, row in enumerate(values)]
    rows += [("Mean", *values.mean(axis=0).round(2)), (name, 2.51, 3.07)]
    Path("f.csv").write_text("dataset,A,B\n" + "\n".join(",".join(map(str, r)) for r in rows))
    assert cli("rank f.csv --values --bounds 0,100 --method normal --json").json["rows"] == 10
