"""A package is reached through what its ``__init__`` offers."""

import ast
from pathlib import Path

import urace

ROOT = Path(urace.__file__).parent


def private_imports(source, own_package):
    """The imports in ``source`` of a private module or name of another package of urace."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("urace."):
            _, package, *rest = node.module.split(".")
            parts = [*rest, *(alias.name for alias in node.names)]
            if package != own_package and any(p[0] == "_" != p[1] for p in parts):
                yield ast.unparse(node)


def test_no_package_reaches_into_another():
    found = {
        str(path): list(private_imports(path.read_text("utf-8"), path.relative_to(ROOT).parts[0]))
        for path in ROOT.rglob("*.py")
    }
    assert not {path: lines for path, lines in found.items() if lines}
    assert list(private_imports("from urace.race._ledger import Ledger", "calls"))
