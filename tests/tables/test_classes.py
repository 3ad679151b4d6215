"""Which spellings are one class, which column is which class, and which column is the label."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from score_files import said
from sklearn.metrics import log_loss, roc_auc_score

import urace

pytestmark = pytest.mark.filterwarnings("ignore:.* tells the classes apart")
RNG = np.random.default_rng(0)
N = 90
Y = RNG.integers(3, size=N)
KINDS = np.array(["cat", "dog", "owl"])
CHANCES = {name: softmax(np.eye(3)[Y] + RNG.normal(size=(N, 3)), axis=1) for name in "ab"}
LOSSES = {name: log_loss(Y, chances) for name, chances in CHANCES.items()}


def write(name, **columns):
    frame = pl.DataFrame(columns)
    (frame.write_parquet if name.endswith("parquet") else frame.write_csv)(name)
    return name


def estimates(paths, metric, **flags):
    scores = urace.read_scores(paths, metric=metric, **flags)
    standings = urace.rank(scores.y, scores.candidates, metric=metric, method="normal").standings
    return {place.name: place.estimate for place in standings}


def per_model(labels, *headings):
    return [
        write(f"{model}.csv", label=labels, **dict(zip(its.split(), CHANCES[model].T, strict=True)))
        for model, its in zip("ab", (headings * 2)[:2], strict=True)
    ]


@pytest.mark.parametrize("form", ["csv", "parquet", "large", "long", "files", "labels apart"])
@pytest.mark.parametrize("kinds", [["a", "A", "b"], ["1.1", "1.10", "2.5"], ["7", "07", "8"]])
def test_spellings_that_one_model_tells_apart_stay_apart(monkeypatch, form, kinds):
    kinds, flags = np.array(kinds), {}
    y = np.r_[[0, 2] * 150, Y]  # the twin first comes far into the file
    columns = {"label": kinds[y], "sharp": kinds[y], "blind": kinds[np.where(y == 1, 0, y)]}
    paths = write("all.parquet" if form == "parquet" else "all.csv", **columns)
    if form == "large":
        monkeypatch.setattr("urace.tables._file.CHUNK_CHARACTERS", 400)
        monkeypatch.setattr("urace.tables._delimited.SAMPLE_ROWS", 10)
    elif form == "long":
        frame = pl.DataFrame(columns).with_row_index("id").unpivot(index=["id", "label"])
        frame.write_csv(paths)
        flags = {"long": "id,variable,value"}
    elif form == "files":
        paths = [write(f"{n}.csv", label=kinds[y], p=columns[n]) for n in ("sharp", "blind")]
    elif form == "labels apart":
        paths = [write(f"{n}.csv", id=range(len(y)), p=columns[n]) for n in ("sharp", "blind")]
        paths.append(write("truth.csv", id=range(len(y))[::-1], label=kinds[y][::-1]))
    expected = {"sharp": 1, "blind": np.mean(y != 1)}
    assert estimates(paths, "accuracy", **flags) == pytest.approx(expected)


def test_a_merge_is_remarked_on_and_either_reading_can_be_asked_for():
    path = write("f.csv", label=["a", "A", "b", "b"], lower=["a", "a", "b", "b"])
    assert estimates(path, "accuracy") == {"lower": 1}
    assert "Read 'A' as 'a'" in said(urace.read_scores(path, metric="accuracy"))
    assert estimates(path, "accuracy", exact_labels=True) == {"lower": 0.75}
    assert estimates(path, "accuracy", classes="a,A,b") == {"lower": 0.75}
    path = write("f.csv", label=["a", "A", "b", "b"], both=["A", "a", "b", "b"])
    with pytest.raises(ValueError, match=r"'a' and 'A'.*--exact-labels.*--classes"):
        estimates(path, "accuracy")
    assert estimates(path, "accuracy", exact_labels=True) == {"both": 0.5}
    assert estimates(path, "accuracy", classes=["a", "b"]) == {"both": 1}


def test_a_model_that_spells_one_class_in_two_ways_is_not_punished():
    path = write("f.csv", label=["cat", "cat", "dog", "owl"], llm=["Cat", "cat", "dog", "owl"])
    assert estimates(path, "accuracy") == {"llm": 1}


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_one_slip_in_the_label_does_not_split_a_class(share):
    rng = np.random.default_rng(0)
    labels = ["Yes", *["no", "yes"] * 200]
    answers = [each.title() if rng.random() < share else each.lower() for each in labels]
    assert estimates(write("f.csv", label=labels, llm=answers), "accuracy") == {"llm": 1}


@pytest.mark.parametrize("later", [["0.0", "1.0"], ["FALSE", "TRUE"]])
def test_two_exports_of_the_same_values_have_the_same_classes(later):
    labels = ["0", "1"] * 50 + later * 50
    path = write("f.csv", label=labels, appended=labels, plain=[0, 1] * 100)
    assert estimates(path, "accuracy") == {"appended": 1, "plain": 1}


def test_headings_can_tell_spellings_apart():
    files = per_model(np.array(["a", "A", "b"])[Y], "p_a p_A p_b")
    assert estimates(files, "log_loss") == pytest.approx(LOSSES)


@pytest.mark.parametrize(
    "headings",
    [["cat dog owl", "Cat Dog Owl"], ["cat_prob dog_prob owl_prob"], ["P(CAT) P(DOG) P(OWL)"]],
)
def test_columns_are_matched_to_classes_in_each_file(headings):
    assert estimates(per_model(KINDS[Y], *headings), "log_loss") == pytest.approx(LOSSES)


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize(
    ("kinds", "headings"), [(["2", "0", "1"], "p_cat p_dog p_owl"), (KINDS[::-1], "p_0 p_1 p_2")]
)
def test_headings_that_match_no_class_need_their_order(metric, kinds, headings):
    expected = estimates(per_model(KINDS[Y], "cat dog owl"), metric)
    files = per_model(np.array(kinds)[Y], headings)
    with pytest.raises(ValueError, match=r"a.csv: the headings 'p_.* do not match.*--classes"):
        estimates(files, metric)
    assert estimates(files, metric, classes=kinds) == pytest.approx(expected)


def test_an_order_that_the_file_contradicts_is_refused():
    files = per_model(KINDS[Y], "cat dog bird")
    with pytest.raises(ValueError, match="'cat' would be the column of 'dog'"):
        estimates(files, "log_loss", classes="dog,cat,owl")
    with pytest.raises(ValueError, match=r"row \d+, column 'label': 'owl' is not among --classes"):
        estimates(files, "log_loss", classes="cat,dog,bird")


def test_lists_with_a_class_that_no_row_has():
    chances = np.c_[np.full(N, 0.1), 0.9 * CHANCES["a"]]
    path = write("f.parquet", label=Y + 1, a=chances)
    with pytest.raises(ValueError, match=r"'a' has 4 numbers a row.*--classes"):
        estimates(path, "log_loss")
    expected = LOSSES["a"] - np.log(0.9)
    assert estimates(path, "log_loss", classes=range(4))["a"] == pytest.approx(expected)


def test_a_trees_probabilities_of_0_and_1_are_no_predicted_classes():
    guess = CHANCES["a"].argmax(axis=1)
    path = write("f.csv", label=Y, **{f"tree_{kind}": (guess == kind) * 1.0 for kind in range(3)})
    assert estimates(path, "accuracy") == {"tree": pytest.approx(np.mean(guess == Y))}
    path = write("f.csv", label=Y, model_0=Y, model_1=guess, model_2=Y[::-1])
    assert len(estimates(path, "accuracy")) == 3


@pytest.mark.parametrize("guess", ["y_pred", "Prediction", "yhat", "predictedClass"])
def test_a_prediction_is_never_the_label_unasked(guess):
    y, chance = Y == 0, CHANCES["a"][:, 0]
    scores = write("scores.csv", id=range(N), p=chance, **{guess: chance > 0.5})
    truth = write("truth.csv", id=range(N), died=y)
    for files in ([scores, truth], [truth, scores]):
        assert estimates(files, "roc_auc") == {"scores": pytest.approx(roc_auc_score(y, chance))}
    with pytest.raises(ValueError, match="--label"):
        urace.read_scores(scores)


def test_the_first_file_has_no_better_claim_to_the_label():
    scores = write("scores.csv", id=range(N), p=CHANCES["a"][:, 0], cut=Y == 1)
    with pytest.raises(ValueError, match="any of 'cut' and 'died'"):
        urace.read_scores([scores, write("truth.csv", id=range(N), died=Y == 0)])


def test_targets_that_differ_by_rounding_are_the_same():
    target = RNG.uniform(1, 50, N).round(7)
    one = write("a.csv", target=target, p=target + 1)
    for saved in (np.nextafter(target, 0), target.astype("f4"), target.astype("f4").astype("f8")):
        other = write("b.csv", target=saved, p=target + 2)
        assert estimates([one, other], "rmse") == pytest.approx({"a": 1, "b": 2})
    for first, second in [(123456.78, 123456.79), (10**15, 10**15 + 1), (1e-9, 2e-9)]:
        one, other = (
            write("a.csv", y=[0 * first, first], p=1),
            write("b.csv", y=[0 * first, second], p=2),
        )
        with pytest.raises(ValueError, match=r"b.csv: row 3.*1 row in all disagree"):
            estimates([one, other], "rmse")
    write("long.csv", id=[1, 1], model=["a", "b"], y=[0.3, 0.1 + 0.2], p=[1, 2])
    assert urace.read_scores("long.csv", metric="rmse", long="id,model,p").y.tolist() == [0.3]


def test_rounded_probabilities_keep_a_class_that_no_row_has():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 9
    chances = softmax(np.eye(10)[y] + rng.normal(size=(400, 10)), axis=1).round(2)
    kinds = np.array(list("abcdefghij"))
    path = write(
        "f.csv", label=kinds[y], **{f"m_{k}": chances[:, at] for at, k in enumerate(kinds)}
    )
    assert urace.read_scores(path, metric="accuracy").candidates["m"].tolist() == chances.tolist()


def test_a_further_column_beside_logits_needs_a_word():
    logits = np.log(np.c_[CHANCES["a"], CHANCES["b"][:, 0]])
    columns = dict(zip(["m_cat", "m_dog", "m_owl", "m_emu"], logits.T, strict=True))
    path = write("f.csv", label=KINDS[Y], **columns)
    with pytest.raises(ValueError, match=r"'m_emu' could be .* class.*--classes.*--ignore"):
        estimates(path, "accuracy")
    for flags, count in [({"classes": "cat,dog,owl,emu"}, 4), ({"ignore": "m_emu"}, 3)]:
        right = np.mean(logits[:, :count].argmax(axis=1) == Y)
        assert estimates(path, "accuracy", **flags) == {"m": pytest.approx(right)}
    del columns["m_emu"]
    path = write("f.csv", label=KINDS[Y], **columns, m_best=logits[:, :3].max(axis=1), m_ms=40.5)
    assert estimates(path, "accuracy") == {"m": pytest.approx(right)}


@pytest.mark.parametrize(("start", "classes"), [(0, "1,2,3,4"), (1, "0,1,2,3")])
@pytest.mark.parametrize("labels_apart", [False, True])
def test_headings_that_count_columns_while_a_class_is_absent(start, classes, labels_apart):
    rng = np.random.default_rng(0)
    column = np.arange(300) % 3 + start
    chances = softmax(2 * np.eye(4)[column] + rng.normal(size=(300, 4)), axis=1)
    expected = {"m": pytest.approx(np.mean(chances.argmax(axis=1) == column))}

    def files(labels):
        columns = {f"m_{at + start}": each for at, each in enumerate(chances.T)}
        if not labels_apart:
            return write("m.csv", label=labels, **columns)
        return [write("m.csv", id=range(300), **columns), write("y.csv", id=range(300), y=labels)]

    with pytest.raises(ValueError, match="--classes"):
        estimates(files(column + 1 - start), "accuracy")
    assert estimates(files(column + 1 - start), "accuracy", classes=classes) == expected
    if start == 0:
        assert estimates(files(column), "accuracy") == expected


def test_the_label_again_as_a_column_for_each_class():
    columns = {f"true_{kind}": (at == Y) * 1 for at, kind in enumerate(KINDS)}
    columns |= {f"a_{kind}": CHANCES["a"][:, at] for at, kind in enumerate(KINDS)}
    path = write("f.csv", label=KINDS[Y], **columns)
    with pytest.warns(UserWarning, match="'true' tells the classes apart.*--ignore true"):
        urace.read_scores(path, metric="log_loss")
    assert estimates(path, "log_loss", ignore="true") == {"a": pytest.approx(LOSSES["a"])}
