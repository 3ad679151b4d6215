"""The public surface of the installed urace, as data: its signatures, and its commands' flags."""

import argparse
import dataclasses
import importlib
import inspect
from unittest import mock

MODULES = [
    "urace",
    "urace.bounds",
    "urace.online",
    "urace.integrations.optuna",
    "urace.integrations.river",
]
# Functions return these, and users only read them: their fields count, and not their constructors.
# They are listed under the modules that the releases' pickles name.
RECORDS = {
    "urace.results._labels": ["GapStanding", "LabelResult"],
    "urace.results._online": ["LearnerStanding", "Selection"],
    "urace.results._race": ["Checkpoint", "RaceResult", "Settings", "Standing"],
    "urace.results._sample": ["AUCResult", "Comparison", "Place", "Ranking"],
    "urace.results._search": ["SearchResult", "SearchStanding"],
    "urace.results._shadow": ["Challenger", "PeriodGap", "Promotion", "RowCounts", "ShadowResult"],
    "urace.results._ustatistic": ["UStatistic"],
    "urace.tables._scores": ["Scores"],
}


def parameters(function):
    """``[name, kind, default]`` for each parameter; the default is a repr, or None if required."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    """The parameters of each public function, class and method; None for any other name."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            opaque = inspect.isclass(value) and (
                issubclass(value, Exception) or any(name in each for each in RECORDS.values())
            )
            found[path] = parameters(value) if callable(value) and not opaque else None
            if inspect.isclass(value):
                for member in _own_members(value):
                    method = getattr(value, member)
                    is_method = inspect.isfunction(method)
                    found[f"{path}.{member}"] = parameters(method) if is_method else None
    return found


def _own_members(cls):
    """Public names that urace defines, without those that depend on scikit-learn's version."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("urace")]
    names = {name for base in ours for name in vars(base)}
    return sorted(name for name in names if not name.startswith(("_", "set_")))


def fields():
    """The public fields of each record."""
    return {
        f"{module}:{name}": [
            field.name
            for field in dataclasses.fields(getattr(importlib.import_module(module), name))
            if not field.name.startswith("_")
        ]
        for module, names in RECORDS.items()
        for name in names
    }


def parser():
    """The parser that ``urace.cli.main`` builds, caught as it is about to be used."""
    from urace.cli import main

    caught = []

    def catch(self, *_, **__):
        caught.append(self)
        raise SystemExit

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", catch):
        try:
            main(["demo"])
        except SystemExit:
            return caught[0]
    raise AssertionError("The command did not parse its arguments.")


def flags():
    """For each command, each flag's default, its choices, and whether it takes a value."""
    top = parser()
    (commands,) = (a for a in top._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {
            flag: {
                "takes_value": action.nargs != 0,
                "required": action.required,
                "default": repr(action.default),
                "choices": action.choices and list(action.choices),
            }
            for action in command._actions
            for flag in action.option_strings
        }
        for name, command in {"": top, **commands.choices}.items()
    }
