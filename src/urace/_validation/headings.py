"""Which column is which class, by its heading: ``cat``, ``p_cat``, ``Cat_prob`` or ``P(cat)``."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal, InvalidOperation
from itertools import combinations
from typing import Any, NamedTuple

TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar", "ложь")
_JOINTS = " \t_.:=/[]()-"
# A class may begin or end beside such a mark, or where letters turn to digits or to capitals.
_EDGE = re.compile(r"^|$|(?<=[\s_.:=/\[(-])|(?=[\s_.:=/\[\]()-])|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z])")


class ClassHeadings(NamedTuple):
    """Headings that are the same but for one part, which names a class.

    Attributes
    ----------
    stem : the rest of each heading, such as the model's name; "" where there is none
    known : the heading of each label that has one
    others : the other headings, by their own part. They may be of classes that no row has.
    """

    stem: str
    known: dict[Any, str]
    others: dict[str, str]


def spelling_key(label: object) -> str:
    """One spelling for all the ways to type a class: 1, 1.0 and TRUE; Good and " good"."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold().replace("−", "-")
    if text in TRUE_WORDS + FALSE_WORDS:
        return "1" if text in TRUE_WORDS else "0"
    try:
        number = Decimal(text.replace(",", ".").replace("_", "?"))  # Decimal reads 0_1 as 1
        return f"{number.normalize() + 0:f}" if abs(number.adjusted()) < 20 else text
    except InvalidOperation:
        return text


def class_headings(headings: Collection[str], labels: Collection[Any]) -> list[ClassHeadings]:
    """Each set of ``headings`` that names some of the labels.

    Sets that name more labels come first, then those that end in the class, then those with a
    shorter stem. A heading may be in several. A label's exact spelling always matches, and another
    spelling does if it could be no other label's.
    """
    exact = {str(label): label for label in labels}
    loose = defaultdict(list)
    for label in labels:
        loose[spelling_key(label)].append(label)
    by_stem: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for heading in headings:
        for before, part, after in _splits(heading):
            by_stem[before, after][part] = heading
    sets = []
    for before, after in sorted(by_stem, key=lambda stem: (len(stem[1]), len(stem[0]))):
        parts = by_stem[before, after]
        known = {exact[part]: parts.pop(part) for part in list(parts) if part in exact}
        for part in list(parts):
            if len(alike := loose.get(spelling_key(part), [])) == 1 and alike[0] not in known:
                known[alike[0]] = parts.pop(part)
        if known:
            stem = f"{before.rstrip(_JOINTS)} {after.lstrip(_JOINTS)}".strip()
            sets.append(ClassHeadings(stem, known, parts))
    return sorted(sets, key=lambda found: -len(found.known))


def are_counted(headings: Collection[str]) -> bool:
    """Whether headings count their columns from 0 or 1, as ``p_0``, ``p_1`` and ``p_2`` do."""
    for start in (0, 1):
        numbers = range(start, start + len(headings))
        for found in class_headings(headings, numbers)[:1]:
            if [found.known.get(number) for number in numbers] == list(headings):
                return True
    return False


def _splits(heading: str) -> Iterator[tuple[str, str, str]]:
    """Each way to cut a heading into what comes before a class, the class, and what comes after."""
    edges = sorted({match.start() for match in _EDGE.finditer(heading)})
    if len(edges) > 24:  # a whole sentence: look only near its ends
        edges = edges[:12] + edges[-12:]
    for start, stop in combinations(edges, 2):
        yield heading[:start], heading[start:stop], heading[stop:]
