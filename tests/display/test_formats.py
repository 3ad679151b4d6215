"""A candidate's name stays text in every format, whatever it holds."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import urace
from urace.display import formats
from urace.display._result import records, view

NAMES = [
    "<script>alert(1)</script> &amp;",
    "=HYPERLINK(A1)",
    "@SUM(1), -2",
    "[bold]x[/] ![a](b)",
    "$x^2$ and $y_1",
    "a|b *c* `d` \\e",
    "50% #1 {x} ~y",
    "模型 🚀",
]


@pytest.fixture(scope="module", params=[urace.run_race, urace.rank], ids=["race", "rank"])
def result(request):
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.5
    scores = {name: 3 * (at == 0) * y + rng.normal(size=600) for at, name in enumerate(NAMES)}
    return request.param(y, scores)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.cells, self.in_cell = set(), [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "td":
            self.cells.append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        if self.in_cell:
            self.cells[-1] += data


TABLE_TAGS = {"div", "p", "br", "strong", "span", "table", "thead", "tbody", "tr", "th", "td"}


def test_html(result):
    page = Page(result._repr_html_())
    assert set(NAMES) <= set(page.cells)
    assert page.tags <= TABLE_TAGS
    assert not re.search(r"\$[^<]*\$", result._repr_html_())  # MathJax would typeset it


def test_markdown(result):
    renderer = MarkdownIt().enable(["table", "strikethrough"])
    page = Page(renderer.render(formats.as_markdown(view(result))))
    assert set(NAMES) <= set(page.cells)
    assert page.tags <= TABLE_TAGS


def test_latex(result):
    latex = formats.as_latex(view(result))
    rows = [line for line in latex.splitlines() if line.endswith(r" \\")]
    assert len(rows) == len(NAMES) + 1
    assert {row.count(" & ") for row in rows} == {len(view(result).columns) - 1}
    assert not re.search(r"(?<!\\)[$%#_^~<>|]", latex.replace("{%\n", ""))
    assert r"50\% \#1 \{x\} \textasciitilde{}y" in latex


def test_csv_runs_no_formula_and_keeps_every_digit(result):
    table = list(csv.DictReader(io.StringIO(formats.as_csv(records(result)))))
    assert {row["name"].removeprefix("'") for row in table} == set(NAMES)
    assert not any(row["name"].startswith(("=", "@")) for row in table)
    assert [float(row["estimate"]) for row in table] == [s.estimate for s in result.standings]


def test_text_lines_up_wide_characters(result):
    rows = repr(result).splitlines()[3 : 3 + len(NAMES)]
    assert all(row.startswith(s.name) for row, s in zip(rows, result.standings, strict=True))
    assert len({cell_len(re.split(r"0\.\d{4}", row)[0]) for row in rows}) == 1


def test_a_name_cannot_steer_the_terminal():
    result = urace.run_race([0, 1], {"a\x1b[2J\n\u202e": [0, 1], "b": [1, 0]})
    assert r"a\x1b[2J\n\u202e" in repr(result)
    assert not set(repr(result)) & {"\x1b", "\u202e"}


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_frames(result, backend):
    frame = result.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert list(frame["name"]) == [entry.name for entry in result.standings]


def test_what_is_undefined_is_null_in_json_and_empty_in_csv():
    result = urace.Race(["a", "b"]).result()
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert data["standings"][0]["estimate"] is None
    assert next(csv.DictReader(io.StringIO(formats.as_csv(records(result)))))["estimate"] == ""
    assert "nan" not in repr(result)
