"""Each tool's log gives its score for each item, and never a setting."""

import csv
import io
import json
import zipfile

import pytest
from log_files import archive, harness, inspect, promptfoo
from score_files import said, save

from urace.tables import _limits as limits
from urace.tables._api import read_scores
from urace.tables._table import FileError

pytestmark = pytest.mark.filterwarnings("ignore:.*are copies")


@pytest.fixture
def read(tmp_path):
    def read(*logs, **options):
        texts = [json.dumps(log) if isinstance(log, dict) else log for log in logs]
        paths = [save(tmp_path, text, f"run{n}.json") for n, text in enumerate(texts, 1)]
        return read_scores(paths, **options)

    return read


def values(scores):
    assert scores.y is None
    return {name: column.tolist() for name, column in scores.candidates.items()}


def test_two_runs_of_the_harness_pair_by_document(read):
    backwards = "\n".join(harness([1, 0, 0]).splitlines()[::-1])
    assert values(read(harness([1, 0, 1]), backwards)) == {"run1": [1, 0, 1], "run2": [1, 0, 0]}


def test_a_flag_picks_the_filter_and_the_metric(read):
    log = harness([1, 0, 0], ["strict", "loose"], f1=0.5, bleu=["a", "b"])
    with pytest.raises(FileError, match=r"run1.json.*'exact_match,strict'.*'f1,loose'\. .*--score"):
        read(log)
    with pytest.raises(FileError, match="several scores"):
        read(log, score="strict")
    with pytest.raises(FileError, match="no score 'bleu'"):
        read(log, score="bleu")
    assert values(read(log, score="exact_match,strict")) == {"run1": [1, 0, 0]}
    assert values(read(log, score="loos,F1")) == {"run1": [0.5] * 3}


def test_an_older_harness_lists_no_metrics(read):
    records = [json.loads(line) for line in harness([True, False]).splitlines()]
    older = [{k: v for k, v in each.items() if k not in ("metrics", "filter")} for each in records]
    assert values(read(json.dumps(older))) == {"run1": [1, 0]}


def test_the_harness_folder_names_its_models(tmp_path):
    for model, marks in {"lab/big": [1, 1], "lab/small": [0, 1]}.items():
        (folder := tmp_path / model.replace("/", "__")).mkdir()
        save(folder, harness(marks), "samples_my_task_2025-01-02T03-04-05.6.jsonl")
        save(folder, json.dumps({"model_name": model}), "results_2025-01-02T03-04-05.6.json")
    assert values(read_scores(tmp_path)) == {"lab/big": [1, 1], "lab/small": [0, 1]}


def test_a_log_is_still_a_table_to_whoever_names_its_fields(read):
    scores = read(harness([1, 0], f1=0.5), metric=None, columns="exact_match,f1")
    assert values(scores) == {"exact_match": [1, 0], "f1": [0.5, 0.5]}


FORMS = [json.dumps, archive, lambda log: archive(log, zipfile.ZIP_DEFLATED)]


@pytest.mark.parametrize("form", FORMS)
def test_inspect_values_and_epochs(read, form):
    log = inspect(["C", "I", "P", "N", "yes", 0.25], ["C", "C", "P", None, False, "0.75"], cost=0.5)
    scores = read(form(log))
    assert values(scores) == {"lab/small": [1, 0.5, 0.5, 0, 0.5, 0.5]}
    assert "2 runs of each item are averaged" in said(scores)
    assert scores.costs == {"lab/small": 0.5}


def test_inspect_logs_go_by_their_models_or_else_their_files(read):
    small, big = inspect("CI"), inspect("CC", model="lab/big")
    assert list(read(small, archive(big)).candidates) == ["lab/small", "lab/big"]
    assert list(read(small, inspect("II"), big).candidates) == ["run1", "run2", "lab/big"]


def test_a_cancelled_run_is_remarked_on(read):
    assert "was cancelled" in said(read(inspect("CI", status="cancelled")))


def test_scores_with_parts_and_other_reducers(read):
    assert values(read(inspect([{"a": "C", "b": 0}]), score="a")) == {"lab/small": [1]}
    log = inspect("CI", "II")
    best = [{"sample_id": f"sums/{item}", "value": 1 - item} for item in (0, 1)]
    log["reductions"] = [{"scorer": "match", "reducer": "max", "samples": best}]
    assert values(read(log, score="max")) == {"lab/small": [1, 0]}
    assert values(read(log, score="match")) == {"lab/small": [0.5, 0]}


def test_an_unscored_item_is_a_gap(read):
    logs = inspect("CIC"), inspect(["C", None, "I"], model="lab/big")
    with pytest.raises(FileError, match=r"run2.json: item 'sums/1', model 'lab/big'.*missing"):
        read(*logs)
    assert values(read(*logs, drop_missing=True)) == {"lab/small": [1, 1], "lab/big": [1, 0]}


PASSES = {("a", "Be brief"): [1, 0, 1], ("b", "Be brief"): [0, None, 1], ("a", "Be kind"): [1] * 3}
PASSED = {"[a] Be brief": [1, 0, 1], "[b] Be brief": [0, 0, 1], "[a] Be kind": [1, 1, 1]}


def promptfoo_csv(is_split):
    rows = [["word"]] + [[word] for word in ("w0", "12", "count")]
    for (provider, prompt), marks in PASSES.items():
        rows[0] += [f"[{provider}] {prompt}"] + ["Status", "Score", "Named Scores"] * is_split
        for row, mark in zip(rows[1:], marks, strict=True):
            status, score = {1: "PASS", 0: "FAIL", None: "ERROR"}[mark], 0.75 if mark else 0.25
            whole = f"[{status}] ({score}, tone: 0.50)\n\n1 2 3, (so)\n\nReason: none"
            row += ["1 2 3", status, score, '{"tone":0.5}'] if is_split else [whole]
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "log",
    [
        promptfoo(PASSES),
        "\n".join(map(json.dumps, promptfoo(PASSES)["results"]["results"])),
        promptfoo_csv(False),
        promptfoo_csv(True),
    ],
    ids=["JSON", "JSON Lines", "CSV", "CSV with a column for the status"],
)
def test_promptfoo_has_a_candidate_for_each_prompt_and_provider(read, log):
    scores = read(log)
    assert values(scores) == PASSED
    assert "1 call ended in an error" in said(scores)
    assert values(read(log, score="score"))["[a] Be brief"] == [0.75, 0.25, 0.75]
    assert values(read(log, score="tone"))["[a] Be kind"] == [0.5] * 3


def test_promptfoo_repeats_are_averaged_but_lookalikes_are_not(read):
    passes = {("a", "p"): [1, 0, 1, 1]}
    assert values(read(promptfoo(passes, "xxyy"))) == {"[a] p": [0.5, 1]}
    assert values(read(promptfoo(passes, "xxyz"))) == {"[a] p": [1, 0, 1, 1]}


def test_promptfoo_prompts_that_begin_alike_stay_apart(read):
    scores = read(promptfoo({("a", "word " * 30 + end): [1, 0] for end in "xy"}))
    assert list(scores.costs.values()) == [0.01, 0.02]


def with_sample(log, **changes):
    return log | {"samples": [*log["samples"], log["samples"][0] | changes]}


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ([harness([1, 0, 1])[:-30]], "run1.json: line 3.*cut short"),
        ([json.dumps(inspect("CI"), indent=2)[:-40]], "cut short"),
        ([archive(inspect("CI"))[:-40]], "cut short"),
        ([archive(inspect("CI"), ended=False)], "cut short"),
        ([harness([1]), inspect([None, None])], "run2.json: .*holds no scores.*one by one"),
        ([promptfoo({})], "holds no scores"),
        ([harness([1, 0]) + harness([1])], "item '0' comes twice"),
        ([with_sample(inspect("CI"))], "item 'sums/1' comes twice"),
        ([with_sample(inspect("CI"), epoch=2, input="?")], "'sums/1' stands for two"),
        ([harness([1, 0]), harness([1, 0]).replace("1 + 1", "2 + 2")], "run2.json: item '1' is an"),
        ([harness([1, 0, 1]), harness([1, 0])], r"run2.json lacks 1 \('2'\).*--drop-missing"),
        ([harness([1]) + '{"doc": 1}'], "lacks 'doc_id'"),
        ([archive(inspect("C") | {"eval": 3})], "damaged"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_bad_log_is_refused_with_its_file_and_item(read, logs, message):
    with pytest.raises(FileError, match=message):
        read(*logs)


@pytest.mark.parametrize("limit", ["IN_MEMORY_BYTES", "UNPACKED_BYTES"])
def test_the_limits_on_size_cover_archives(read, monkeypatch, limit):
    contents = archive(with_sample(inspect("CI"), id=9, input=" " * 10**5))
    monkeypatch.setattr(limits, limit, 10**4)
    with pytest.raises(FileError, match="unpacks to more than"):
        read(contents)


def test_the_limit_on_nesting_covers_archives(read):
    contents = io.BytesIO(archive(inspect("CI"), zipfile.ZIP_DEFLATED))
    with zipfile.ZipFile(contents, "a") as file:
        file.writestr("samples/deep.json", "[" * 10**5)
    with pytest.raises(FileError, match=r"samples/deep.json.*nested too deeply"):
        read(contents.getvalue())
