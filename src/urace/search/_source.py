"""What a user's function says, in a form that is the same under every version of Python."""

import ast
import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any


def syntax(code: CodeType) -> Any:
    """The function's syntax tree, as lists. None if its source is gone, or is not what runs."""
    try:
        tree, compiled = _parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError, ValueError):
        return None
    twins = (each for each in _nested(compiled) if each.co_firstlineno == code.co_firstlineno)
    if terms(code) not in map(terms, twins):
        return None
    found: list[Any] = [node for node in ast.walk(tree) if _defines(node, code)]
    return _as_lists([found[-1].args, found[-1].body]) if found else None  # the innermost


def terms(code: CodeType) -> list[str]:
    """The names, constants and operators that it uses. Their order depends on the Python."""
    found = []
    for part, step in _steps(code):
        if step.opcode in dis.hasconst:
            found += _leaves(part.co_consts[step.arg or 0])
        elif step.opname == "LOAD_SMALL_INT":
            found.append(str(step.argval))
        elif step.opname == "BINARY_OP" and step.argrepr != "[]":
            found.append(step.argrepr)
        elif step.opname == "UNARY_NEGATIVE":
            found.append("negative")
        elif step.opcode in dis.hasname or step.opcode in dis.hascompare:
            found.append(step.argval)
    return found


def globals_read(code: CodeType) -> set[str]:
    """The names that it reads from its module, and does not set."""
    steps = [step for _, step in _steps(code)]
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return read - {step.argval for step in steps if step.opname == "STORE_GLOBAL"}


@functools.lru_cache(maxsize=4)
def _parse(text: str) -> tuple[ast.Module, CodeType]:
    tree = ast.parse(text)
    return tree, compile(tree, "<source>", "exec", dont_inherit=True)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested(inner)


def _steps(code: CodeType) -> Iterator[tuple[CodeType, dis.Instruction]]:
    return ((part, step) for part in _nested(code) for step in dis.get_instructions(part))


def _leaves(constant: Any) -> list[str]:
    if isinstance(constant, slice):
        constant = constant.start, constant.stop, constant.step
    if isinstance(constant, tuple | frozenset):
        return sorted(leaf for each in constant for leaf in _leaves(each))
    return [] if isinstance(constant, CodeType | None) else [ascii(constant)]


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
        # One line may hold several. The code has the place of some part of its own body.
        places = {
            (part.lineno, part.end_lineno, part.col_offset, part.end_col_offset)
            for part in ast.walk(node.body)
            if isinstance(part, ast.expr)
        }
        return node.lineno == code.co_firstlineno and not places.isdisjoint(code.co_positions())
    return False


def _as_lists(node: Any) -> Any:
    """Empty fields are left out, since a new Python adds some."""
    if isinstance(node, ast.AST):
        fields = [(name, value) for name, value in ast.iter_fields(node) if value not in (None, [])]
        return [type(node).__name__, *([name, _as_lists(value)] for name, value in fields)]
    return [_as_lists(each) for each in node] if isinstance(node, list) else ascii(node)
