"""Have the real Inspect write logs with its mock model, and read them without Inspect.

Importing Inspect patches ``zipfile``, so it runs in a process of its own: give ``--python`` an
interpreter that has ``inspect-ai``. Each mean that urace reads must equal the one in Inspect's own
results, and each run must pair with the others.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

# name: the format, the share of right answers, the number of epochs, and how they are reduced
RUNS = {
    "archive": ("eval", 0.8, 1, "mean"),
    "json": ("json", 0.6, 1, "mean"),
    "archive with epochs": ("eval", 0.5, 3, "mean"),
    "json with epochs": ("json", 0.4, 2, "mean"),
    "best of three": ("eval", 0.3, 3, "max"),
}


def write_logs(folder: Path, items: int) -> None:
    """Run Inspect, and save beside its logs the means that it reports."""
    import random

    from inspect_ai import Epochs, Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import Score, accuracy, match, scorer
    from inspect_ai.solver import generate

    @scorer(metrics=[accuracy()])
    def graded():
        async def score(state, target):
            letters = {target.text: "C", "about right": "P", "pass": "N"}
            return Score(value=letters.get(state.output.completion, "I"))

        return score

    rng, reported = random.Random(0), {}
    for name, (form, share, epochs, reducer) in RUNS.items():

        def answer(messages, *_, share=share):
            right = str(2 * int(messages[-1].text.split()[-1]))
            text = right if rng.random() < share else rng.choice(["about right", "pass", "-1"])
            output = ModelOutput.from_content("mockllm", text)
            # Without a usage, the mock counts tokens, for which it downloads a vocabulary.
            output.usage = ModelUsage(input_tokens=3, output_tokens=1, total_tokens=4)
            return output

        samples = [Sample(f"Double {n}", target=str(2 * n), id=f"sums/{n}") for n in range(items)]
        task = Task(samples, solver=generate(), scorer=[match(), graded()])
        [log] = eval(
            task,
            model=get_model(f"mockllm/{name}", custom_outputs=answer),
            epochs=Epochs(epochs, reducer),
            log_dir=str(folder / "logs"),
            log_format=form,
            display="none",
        )
        suffix = "" if reducer == "mean" else f",{reducer}"
        means = {each.name + suffix: each.metrics["accuracy"].value for each in log.results.scores}
        reported[name] = {"file": log.location, "means": means}
    (folder / "reported.json").write_text(json.dumps(reported))


def main() -> None:
    import urace
    from experiments._common import parser, print_table

    options = parser(__doc__)
    options.add_argument("--python", default=sys.executable, help="one that has inspect-ai")
    arguments = options.parse_args()
    items = 10 if arguments.quick else 100
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([arguments.python, __file__, "write", folder, str(items)], check=True)
        rows = []
        for name, run in json.loads(Path(folder, "reported.json").read_text()).items():
            packing = "none"
            if zipfile.is_zipfile(run["file"]):
                with zipfile.ZipFile(run["file"]) as archive:
                    packing = {8: "deflate", 93: "zstd"}[archive.infolist()[-1].compress_type]
            for score, mean in run["means"].items():
                [values] = urace.read_scores(run["file"], score=score).candidates.values()
                rows.append([name, packing, score, f"{mean:.10f}", f"{values.mean():.10f}"])
        print_table(["run", "packing", "score", "Inspect's mean", "urace's mean"], rows)
        together = urace.read_scores(Path(folder, "logs"), score="graded")
    print(urace.rank(None, together.candidates))
    assert all(theirs == ours for *_, theirs, ours in rows)
    assert [len(values) for values in together.candidates.values()] == [items] * len(RUNS)
    assert "inspect_ai" not in sys.modules


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_logs(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        main()
