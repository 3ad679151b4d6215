"""The page that maps the papers to the code has no gap, and names only what exists."""

import ast
import operator
import re
from pathlib import Path

import pytest

import urace

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")

# How many of each kind the papers number.
NUMBERED = {
    2010: {"": 17, "Definition": 2, "Theorem": 3, "Lemma": 1, "Proposition": 1}
    | {"Remark": 4, "Example": 1, "Figure": 2},
    2013: {"": 30, "Definition": 2, "Theorem": 3, "Lemma": 3, "Proposition": 1}
    | {"Remark": 1, "Corollary": 3, "Algorithm": 1, "Figure": 1},
}


def map_rows(year):
    section = PAGE.split(f"## Map of the {year} paper")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    return [line.strip("| ").split(" | ") for line in lines[1:]]


@pytest.mark.parametrize("year", NUMBERED)
def test_everything_numbered_has_a_row(year):
    listed = {item for row in map_rows(year) for item in row[0].split(", ")}
    expected = {
        f"{kind} {number}" if kind else f"({number})"
        for kind, count in NUMBERED[year].items()
        for number in range(1, count + 1)
    }
    assert not expected - listed


@pytest.mark.parametrize("year", NUMBERED)
def test_every_row_names_code_that_exists_and_a_test(year):
    for where, _, code, tests in map_rows(year):
        names = re.findall(r"`([\w./]+)`", code)
        assert names, where
        assert "::test_" in tests, where
        for name in names:
            assert (ROOT / name).is_file() if "/" in name else operator.attrgetter(name)(urace)


def test_every_named_test_exists():
    source = None
    for file, test in re.findall(r"`([\w/.]*)::(\w+)`", PAGE):
        source = ROOT / "tests" / file if file else source
        module = ast.parse(source.read_text(encoding="utf-8"))
        assert test in [getattr(node, "name", "") for node in module.body], source


def test_every_bound_is_on_the_page():
    assert set(re.findall(r"\bbounds\.(\w+)", PAGE)) == set(urace.bounds.__all__)


def test_every_figure_and_script_exists():
    figures = [f"docs/{path}" for path in re.findall(r"\]\((figures/.*?)\)", PAGE)]
    scripts = re.findall(r"experiments/\w+/\w+\.py", PAGE)
    assert len(figures) >= 3
    assert not [path for path in figures + scripts if not (ROOT / path).is_file()]
