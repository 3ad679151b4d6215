"""Each tool's log gives its score for each item, and never a setting."""

import csv
import gzip
import io
import json
import zipfile

import pytest
from log_files import archive, harness, inspect, promptfoo
from score_files import said, save

from urace.cli import main
from urace.tables import FileError, _limits as limits, read_scores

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


TIME = "2025-01-02T03-04-05.6"


@pytest.mark.parametrize("stem", ["results", "my_run"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_the_harness_folder_names_its_models(tmp_path, stem, is_packed):
    for model, marks in {"lab/big": [1, 1], "lab/small": [0, 1]}.items():
        (folder := tmp_path / model.replace("/", "__")).mkdir()
        log = gzip.compress(harness(marks).encode()) if is_packed else harness(marks)
        save(folder, log, f"samples_my_task_{TIME}.jsonl" + ".gz" * is_packed)
        save(folder, json.dumps({"model_name": model}), f"{stem}_{TIME}.json")
    assert values(read_scores(tmp_path)) == {"lab/big": [1, 1], "lab/small": [0, 1]}


def two_runs(folder, metric, good, bad, **results):
    """As ``--output_path good.json`` and then ``bad.json`` leave them, in one folder."""
    for run, (model, value) in enumerate({"good": good, "bad": bad}.items()):
        log = harness([value * (1 + item % 7 / 10) for item in range(60)])
        save(folder, log.replace("exact_match", metric), f"samples_my_task_{TIME}{run}.jsonl")
        save(folder, json.dumps({"model_name": model, **results}), f"{model}_{TIME}{run}.json")
    return str(folder)


@pytest.mark.parametrize("command", ["rank", "items"])
@pytest.mark.parametrize("metric", ["perplexity", "ppl"])
@pytest.mark.parametrize(("flags", "way"), [([], "higher"), (["--lower-is-better"], "lower")])
def test_the_lower_perplexity_wins_with_or_without_the_flag(
    tmp_path, capsys, command, metric, flags, way
):
    configs = {"my_task": {"metric_list": [{"metric": "ppl", "aggregation": "perplexity"}]}}
    folder = two_runs(tmp_path, metric, -1, -3, configs=configs)
    assert main([command, folder, "--bounds", "none", *flags]) == 0
    printed = capsys.readouterr()
    assert "'good' wins" in printed.out
    assert f"log-likelihoods, so {way} is better" in printed.err


def test_a_loss_is_not_turned_round_and_its_flag_is_named(tmp_path, capsys):
    is_higher = {"my_task": {"perplexity": False}}
    folder = two_runs(tmp_path, "perplexity", 2, 9, higher_is_better=is_higher)
    assert "give --lower-is-better" in said(read_scores(folder))
    assert main(["rank", folder, "--bounds", "none", "--lower-is-better"]) == 0
    printed = capsys.readouterr()
    assert "'good' wins" in printed.out
    assert "give --lower-is-better" not in printed.err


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


def invalidated(log, *which):
    for sample in log["samples"]:
        is_void = (sample["id"], sample["epoch"]) in which
        sample["invalidation"] = {"author": "me", "reason": "no sandbox"} if is_void else None
    return log


@pytest.mark.parametrize("form", FORMS)
def test_an_invalidated_sample_is_a_gap(read, form):
    log = invalidated(inspect("IIC", "ICI"), ("sums/0", 1), ("sums/0", 2), ("sums/1", 1))
    worst = [{"sample_id": f"sums/{item}", "value": 0} for item in range(3)]
    log["reductions"] = [{"scorer": "match", "reducer": "min", "samples": worst}]
    with pytest.raises(FileError, match=r"item 'sums/0'.*missing"):
        read(form(log), score="match")
    scores = read(form(log), score="match", drop_missing=True)
    assert values(scores) == {"lab/small": [1, 0.5]}
    assert "3 invalidated samples" in said(scores)
    assert values(read(form(log), score="min", drop_missing=True)) == {"lab/small": [0]}
    with pytest.raises(FileError, match=r"no scores.*1 invalidated sample"):
        read(form(invalidated(inspect("C"), ("sums/0", 1))))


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


@pytest.mark.parametrize(
    ("words", "means"),
    [("xxyy", [0.5, 1]), ("xxyz", [0.5, 1, 1]), ("xyxx", [1, 0]), ("xxxx", [0.75])],
)
def test_promptfoo_repeats_are_averaged_however_many_each_test_has(read, words, means):
    assert values(read(promptfoo({("a", "p"): [1, 0, 1, 1]}, words))) == {"[a] p": means}


def changed(log, field, contents):
    """With one field of each result replaced, in the order of the candidates and their tests."""
    for result, content in zip(log["results"]["results"][::-1], contents, strict=True):
        result[field] = content
    return log


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"vars": {"a": "x", "b": ""}}, {"vars": {"a": "", "b": "x"}}),
        ({"vars": {"_a": "x"}}, {"vars": {"_a": "y"}}),
        ({"vars": {"a": {"b": 1}}}, {"vars": {"a": {"b": 2}}}),
        ({"assert": [{"type": "is-json"}]}, {"assert": [{"type": "is-xml"}]}),
        ({"vars": {"a": "x"}, "assert": ["one"]}, {"vars": {"a": "x"}, "assert": ["other"]}),
    ],
)
def test_promptfoo_tests_that_only_look_alike_stay_apart(read, one, other):
    log = changed(promptfoo({("a", "p"): [1, 0, 1]}), "testCase", [one, one, other])
    assert values(read(log)) == {"[a] p": [0.5, 1]}


def test_promptfoo_logs_pair_although_an_assertion_was_edited(read):
    def log(provider, assertion):
        tests = [{"vars": {"word": word}, "assert": [assertion]} for word in "xy"]
        return changed(promptfoo({(provider, "p"): [1, 0]}), "testCase", tests)

    assert values(read(log("a", "old"), log("b", "new"))) == {"[a] p": [1, 0], "[b] p": [1, 0]}


def test_a_promptfoo_csv_that_hides_which_test_is_which_asks_for_the_json(read):
    def table(*tests):
        rows = (f"{test},hello,PASS,1.00,\n" for test in tests)
        return "word,record,[a] p,Status,Score,Named Scores\n" + "".join(rows)

    hidden = ["en,[object Object]", "fr,[object Object]"]
    assert values(read(table(*hidden))) == {"[a] p": [1, 1]}
    for tests in (hidden * 2, [",", ","]):
        with pytest.raises(FileError, match="Give the JSON"):
            read(table(*tests))


@pytest.mark.parametrize(
    ("field", "unpaid"),
    [
        ("response", {"cached": True}),
        ("response", {"tokenUsage": {"cached": 9, "total": 9}}),
        ("failureReason", 2),
    ],
)
def test_a_call_that_was_cached_or_failed_has_no_known_cost(read, field, unpaid):
    log = promptfoo({(provider, "p"): [1, 0] for provider in ("dear", "some", "free")})
    changed(log, "cost", [0, 0, 0, 0.5, 0, 0])
    scores = read(changed(log, field, [unpaid] * 3 + [None] * 3))
    assert scores.costs == {"[some] p": 0.5, "[free] p": 0}
    assert "The cost of '[free] p' is 0" in said(scores)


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
