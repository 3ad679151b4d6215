"""Where the classes and functions that old pickles name are now.

A pickle names each class by its module. When Python finds no such module in urace, it asks the
finder below, which answers with a stand-in whose attributes come from their new homes.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Old name: new name, both without "urace.". The longest old name that begins a name applies.
# An old module must be gone to be forwarded, so rename a module whose pickled class is renamed.
MOVED = {
    "evaluation._items": "calls._race_items",
    "evaluation._run": "race.sources._run",
    "goals": "race.goals",
    "io._state": "_saving",
    "online._shadow": "shadow",
    "online._shadow._settings.Settings": "shadow._settings.ShadowSettings",
    "race._race": "race._stream",
    "race._race._unpickle": "race._stream.restore",
    "results._labels": "labelling._result",
    "results._online": "online._result",
    "results._race": "race._result",
    "results._sample": "samples._result",
    "results._search": "search._result",
    "results._shadow": "shadow._result",
    "results._ustatistic": "samples._result",
    "rules": "race.rules",
    "rules._betting.AUCBetting": "race.rules._state.Certificates",
    "rules._betting._Wealths": "race.rules._state.Certificates",
    "rules._certificates": "race.rules._state",
    "rules._protocol.OpenBlock": "race.rules._protocol.Held",
    "rules._protocol.Terms": "race.rules._state.Certificates",
    "sources": "race.sources",
    "sources._items": "calls._race_items",
    "sources._label_race": "labelling._race",
    "sources._label_race._unpickle": "labelling._race.restore",
    "sources._saved": "_saving",
    "sources.calls": "calls",
    "stats._fixed": "samples",
    "stats._metrics": "metrics._metric",
    "stats._rank": "samples._rank",
    "stats._ustatistic": "samples._ustatistic",
    "storage._shadow": "shadow._store",
}


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        from pkgutil import resolve_name

        old = f"{self.__name__}.{name}".removeprefix("urace.")
        starts = [start for start in MOVED if _begins(old, start)]
        if name.startswith("__") or not starts:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        start = max(starts, key=len)
        return resolve_name(f"urace.{MOVED[start]}{old.removeprefix(start)}")


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, old = name.partition(".")
        if package == "urace" and any(_begins(old, each) or _begins(each, old) for each in MOVED):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stand-in has no code to run."""


def _begins(name: str, start: str) -> bool:
    return f"{name}.".startswith(f"{start}.")


sys.meta_path.append(_Finder())
