"""Every command takes the same columns for models, and reads the same labels alike."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import urace

RNG = np.random.default_rng(0)
N = 120
Y = RNG.random(N) < 0.4
MODELS = {name: (0.3 * Y + 0.7 * RNG.random(N)).round(3) for name in ("prod", "new")}
DAYS = [date(2024, 3, 1) + timedelta(row // 30) for row in range(N)]
SHADOW = "shadow s.db --champion prod --wait 0D --json"


def write(name="f.csv", **columns):
    pl.DataFrame({"id": range(N), "date": DAYS, **columns}).write_csv(name)


def names(answer):
    return {place["name"] for place in answer.json["standings"]}


@pytest.mark.parametrize(
    ("labels", "others"),
    [
        (("n", "y"), {"fold": RNG.integers(5, size=N), "ipw": 1 + RNG.random(N)}),
        (("F", "T"), {"cv_fold": RNG.integers(2, size=N), "sample_weight": RNG.random(N)}),
        (("neg", "Pos"), {"seed": RNG.integers(9, size=N), "w": 1 + RNG.random(N)}),
    ],
)
def test_folds_and_weights_are_no_models_and_plain_labels_need_no_flag(cli, labels, others):
    write(**others, **MODELS, label=np.array(labels)[Y * 1])
    assert names(cli("rank f.csv --json --method normal")) == set(MODELS)
    for metric in ("accuracy", "roc_auc"):
        assert names(cli(f"label f.csv --state {metric} --metric {metric} --json")) == set(MODELS)
    write("plain.csv", **MODELS, label=Y * 1)
    expected = cli(f"{SHADOW} --scores plain.csv --labels plain.csv".replace("s.db", "t.db")).json
    assert cli(f"{SHADOW} --scores f.csv --labels f.csv").json == expected
    assert list(expected["decisions"]) == ["new"]


@pytest.mark.parametrize(
    "columns",
    [
        {"age": RNG.integers(20, 90, N), "weight": RNG.integers(50, 99, N)},
        {"v": MODELS["prod"], "w": MODELS["new"]},
        {"weight": RNG.integers(50, 99, N)},
    ],
)
def test_a_weight_among_its_like_is_still_a_candidate(cli, columns):
    write(died=Y, **columns)
    assert names(cli("rank f.csv --json --method normal")) == set(columns)


def test_one_label_so_far_implies_the_other(cli):
    write(**MODELS, label=["Y"] + [None] * (N - 1))
    assert "the classes are 'Y' and 'n'" in cli("label f.csv --state a").err
    write(**MODELS, label=[None] * N)
    assert cli(f"{SHADOW} --scores f.csv --labels f.csv").code == 0
    write(label=np.where(Y, None, "no").tolist())
    assert cli(f"{SHADOW} --labels f.csv").code == 0


def test_the_shadow_merges_spellings_of_two_classes_with_a_remark(cli):
    write(**MODELS, label=np.where(Y, "Fraud", np.array(["fine", "FINE"] * (N // 2))))
    answer = cli(f"{SHADOW} --positive fraud --scores f.csv --labels f.csv")
    assert answer.json["periods"] == 3
    assert "Read 'Fraud' as 'fraud', 'FINE' as 'fine'" in answer.err


def test_predicted_words_are_models_in_every_command(cli):
    kinds, y = np.array(["a", "A", "b"]), RNG.integers(3, size=N)
    write(label=kinds[y], prod=kinds[np.where(y == 1, 0, y)], new=kinds[y], note="seen")
    assert cli("rank f.csv --json --metric accuracy").json["winner"] == "new"
    assert cli("label f.csv --state a --json").json["winner"] == "new"
    shadow = cli(f"{SHADOW} --metric accuracy --scores f.csv --labels f.csv")
    assert names(shadow) == {"new"}
    assert "are different classes" in shadow.err


def test_a_pool_with_a_column_for_each_class(cli):
    chances = {model: RNG.dirichlet([1, 1, 1], N) for model in MODELS}
    write(**{f"{model}_{at}": chances[model][:, at] for model in MODELS for at in range(3)})
    assert "--classes" in cli("label f.csv --state a --classes owl,cat,dog,eel").err
    assert cli("label f.csv --state a --metric brier --classes owl,cat,dog --ask 5").code == 0
    race = urace.LabelRace(chances, metric="brier", classes=["owl", "cat", "dog"])
    race.ask(5)
    assert cli("label f.csv --state a --json").json == race.result().to_dict()


def test_a_pool_may_predict_0_and_1_for_yes_and_no(cli):
    write(label=np.where(Y, "Yes", "No"), prod=Y * 1, new=MODELS["new"] > 0.5)
    assert "the classes are 'No' and 'Yes'." in cli("label f.csv --state a").err
    assert cli("label f.csv --state a --json").json["winner"] == "prod"


def test_a_pool_whose_last_text_is_total(cli):
    pl.DataFrame({"text": [*map("item {}".format, range(N - 1)), "Total"], **MODELS}).write_csv("f")
    cli("label f --state a")
    assert len(urace.load("a")._source.labels) == N


def test_a_heading_of_periods_in_another_case_is_the_same_model(cli):
    pl.DataFrame({"date": DAYS[::30], "PROD": 0.7, "new": 0.8}).write_csv("f.csv")
    assert cli(f"{SHADOW} --periods f.csv").json["periods"] == 4


@pytest.mark.parametrize("unit", [1, 1.0, 1000])
def test_unix_times_get_advice_that_works(cli, unit):
    write(**MODELS, label=Y)
    expected = cli(f"{SHADOW} --scores f.csv --labels f.csv".replace("s.db", "t.db")).json
    write(date=(1709251200 + np.arange(N) // 30 * 86400) * unit, **MODELS, label=Y)
    assert "--time-format %s" in cli(f"{SHADOW} --scores f.csv").err
    assert cli(f"{SHADOW} --scores f.csv --labels f.csv --time-format %s").json == expected


def test_a_spreadsheets_day_numbers_are_not_taken_for_unix_times(cli):
    write(date=45361 + np.arange(N) // 30, **MODELS)
    advice = cli(f"{SHADOW} --scores f.csv").err
    assert "--period 1" in advice
    assert "%s" not in advice


def test_max_weight_reaches_every_command(cli):
    weights = 1 + RNG.random(N)
    write(label=Y, ipw=weights, **MODELS)
    options = {"sample_weight": weights, "max_weight": 5.0}
    expected = {
        "rank --metric brier": urace.rank(Y, MODELS, metric="brier", **options).to_dict(),
        "race --metric brier": urace.run_race(Y, MODELS, metric="brier", **options).to_dict(),
        "compare": urace.compare(Y, *MODELS.values(), **options).to_dict(),
        "auc": {name: urace.auc(Y, each, **options).to_dict() for name, each in MODELS.items()},
    }
    for command, result in expected.items():
        assert cli(f"{command} f.csv --weight ipw --max-weight 5 --json").json == result
    assert "needs --weight" in cli("rank f.csv --max-weight 5").err


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_sure_probabilities_for_labels_1_and_2_are_no_labels(cli, metric):
    sure = {name: each.round() for name, each in MODELS.items()}
    write("plain.csv", **sure, label=Y * 1)
    write(**sure, label=2 - Y)
    line = f"{SHADOW} --metric {metric} --scores f.csv --labels f.csv"
    expected = cli(line.replace("f.csv", "plain.csv").replace("s.db", "t.db")).json
    assert cli(f"{line} --positive 1").json["standings"] == expected["standings"]
