"""Small logs in the form that each tool writes."""

import io
import json
import sys

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def harness(marks, filters=("none",), **more):
    """``marks`` go to the first filter; any other gets 1 for every item."""
    records = [
        {
            "doc_id": item,
            "doc": {"question": f"What is {item} + 1?"},
            "arguments": {"gen_args_0": {"arg_1": {"temperature": 0.5}}},
            "filtered_resps": ["7"],
            "filter": name,
            "metrics": ["exact_match", *more],
            "exact_match": 1.0 if at else mark,
            **more,
        }
        for at, name in enumerate(filters)
        for item, mark in enumerate(marks)
    ]
    return "".join(json.dumps(record) + "\n" for record in records)


def inspect(*epochs, model="lab/small", status="success", cost=None):
    samples = [
        {
            "id": f"sums/{item}",
            "epoch": epoch,
            "input": [{"id": f"{model}{epoch}", "role": "user", "content": f"Add {item}"}],
            "scores": None if value is None else {"match": {"value": value}},
            "model_usage": {model: {"total_cost": cost}, "lab/grader": {"total_cost": 9.0}},
        }
        for epoch, values in enumerate(epochs, 1)
        for item, value in enumerate(values)
    ]
    run = {"task": "sums", "model": model}
    return {"version": 2, "status": status, "eval": run, "samples": samples[::-1]}


def archive(log, method=zipfile.ZIP_ZSTANDARD, ended=True):
    header = {key: value for key, value in log.items() if key != "samples"}
    parts = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in log["samples"]}
    parts |= {"_journal/start.json": header} | ({"header.json": header} if ended else {})
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w", method) as file:
        for name, part in parts.items():
            file.writestr(name, part if isinstance(part, str) else json.dumps(part))
    return contents.getvalue()


def promptfoo(passes, words=None):
    """``passes`` has a list for each pair of provider and prompt."""
    results = [
        {
            "provider": {"id": provider, "label": ""},
            "prompt": {"raw": "filled in", "label": prompt},
            "promptIdx": column,
            "testIdx": test,
            "testCase": {"vars": {"word": words[test] if words else f"w{test}"}},
            "success": bool(mark),
            "failureReason": {1: 0, 0: 1, None: 2}[mark],
            "score": 0.75 if mark else 0.25,
            "namedScores": {"tone": 0.5},
            "latencyMs": 1,
            "cost": 0.01 * (column + 1),
        }
        for column, ((provider, prompt), marks) in enumerate(passes.items())
        for test, mark in enumerate(marks)
    ]
    return {"evalId": "eval-1", "results": {"version": 3, "results": results[::-1]}}
