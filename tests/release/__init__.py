"""What each release offered and saved, kept so that every later one can be held to it."""

import json
from importlib import import_module
from pathlib import Path

KEPT = Path(__file__).parent / "kept"
RELEASES = {"0.1": "release.objects", "0.2": "release.objects_0_2"}


def cases_of(release):
    """The objects that were pickled with a release, by name."""
    return import_module(RELEASES[release]).CASES


def kept_json(release, name):
    return json.loads((KEPT / release / f"{name}.json").read_text(encoding="utf-8"))
