"""Write the files of ``kept/``, which record version 0.1.0 and are never written from another.

PYTHONPATH=CHECKOUT_OF_2a022b2/src:tests python -m release.keep
"""

import json
import pickle
from pathlib import Path

from release import objects, surface

import urace

KEPT = Path(__file__).parent / "kept"


def write(name, entries):
    """A JSON object with a line for each entry."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (KEPT / name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def main():
    if not (Path(urace.__file__).parent / "evaluation" / "_field.py").exists():
        raise SystemExit("This is not the source of version 0.1.0.")
    write("signatures.json", surface.signatures())
    write("fields.json", surface.fields())
    flags = surface.flags()
    write("flags.json", {f"{c} {flag}": flags[c][flag] for c in flags for flag in flags[c]})
    answers = {}
    for name, case in objects.CASES.items():
        pickled = pickle.dumps(case.make(), protocol=4)
        (KEPT / f"{name}.pickle").write_bytes(pickled)
        answers[name] = objects.as_json(case.go_on(case.make()))
    write("answers.json", answers)


if __name__ == "__main__":
    main()
