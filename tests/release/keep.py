"""Write a release's folder of ``kept/``, once, from that release's own source.

PYTHONPATH=CHECKOUT/src:tests python -m release.keep

The folder 0.1 is from commit 2a022b2, and 0.2 from 80ff9a5.
"""

import contextlib
import json
import pickle
import shutil
import tempfile
from pathlib import Path

import urace
from release import (
    KEPT,
    cases_of,
    objects,
    objects_0_2,
    surface,
    test_label_sheet,
    test_ranker_on_trial,
)


def write(path, entries):
    """A JSON object with a line for each entry."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def main():
    release = urace.__version__.removesuffix(".0")
    folder = KEPT / release
    if (folder / "answers.json").exists():
        raise SystemExit(f"The files of {release} are kept already, and must not be made again.")
    write(folder / "signatures.json", surface.signatures())
    write(folder / "fields.json", surface.fields())
    flags = surface.flags()
    write(folder / "flags.json", {f"{c} {f}": flags[c][f] for c in flags for f in flags[c]})
    test_ranker_on_trial.keep(folder)
    shutil.copyfile(objects_0_2.shadow_race().path, folder / "shadow.db")
    test_label_sheet.keep(folder)
    answers = {}
    for name, case in cases_of(release).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(case.make(), protocol=4))
        answers[name] = objects.as_json(case.go_on(case.make()))
    write(folder / "answers.json", answers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(Path(empty)):
        main()
