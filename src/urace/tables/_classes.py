"""The classes of a table, and which of them a cell means, however it was typed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from urace._validation.headings import spelling_key
from urace.display.words import listed, quoted
from urace.tables._numbers import GAPS
from urace.tables._table import FileError

GAP = -1  # the code of an empty cell
_PLAIN_PAIRS = [("1", "0"), ("1", "-1"), ("yes", "no"), ("y", "n"), ("t", "f")]
_PLAIN_PAIRS += [("positive", "negative"), ("pos", "neg"), ("+", "-")]


class ClassNames:
    """The classes, each in one spelling. A class's code is its position in ``names``.

    A cell means the class that is spelt as it is. Unless ``exact``, it otherwise means the only
    class that differs from it in letter case, or as 1 does from 1.0 and TRUE. ``is_given`` says
    that the user listed the classes, in this order.
    """

    def __init__(self, names: Iterable[str], exact: bool = False, is_given: bool = False) -> None:
        self.names, self.exact, self.is_given = list(names), exact, is_given
        self._codes = {name: code for code, name in enumerate(self.names)}
        self._alike = _by_key(self.names)
        self._merged: dict[str, str] = {}

    @classmethod
    def given(cls, typed: Sequence[str], exact: bool) -> "ClassNames":
        """The classes that --classes lists."""
        names = [name.strip() for name in typed]
        if len(names) < 2 or not all(names) or len(set(names)) < len(names):
            raise FileError(f"--classes must list two or more classes, each once: {listed(names)}.")
        return cls(names, exact, is_given=True)

    @classmethod
    def met(cls, spellings: Iterable[str], exact: bool, apart: bool = False) -> "ClassNames":
        """The classes of these cells, sorted as scikit-learn sorts them.

        With ``apart``, spellings such as a and A are different classes.
        """
        names = list(dict.fromkeys(spellings))
        keys = _by_key(names)
        if not exact:
            names = _unless_same_value(names) if apart else [alike[0] for alike in keys.values()]
        if len(keys) == len(names) and all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in keys):
            return cls(sorted(names, key=lambda name: float(_key(name))), exact)
        return cls(sorted(names), exact)

    def find(self, cell: object) -> int | None:
        """The code of the class that a cell means, if it means one."""
        text = "" if cell is None else str(cell).strip()
        if text in self._codes or self.exact:
            return self._codes.get(text)
        alike = self._alike.get(_key(text), [])
        return self._codes[alike[0]] if len(alike) == 1 else None

    def positive(self, typed: str | None, two: Sequence[int] = (0, 1)) -> int | None:
        """Which of two codes is that of the class typed, or else of such a class as "yes"."""
        if typed is not None:
            return self.find(typed) if self.find(typed) in two else None
        keys = {class_key(self.names[code]): code for code in two}
        pair = plain_pair(keys)
        return keys[pair[0]] if pair and len(keys) == 2 else None

    def codes(self, column: pl.Series) -> np.ndarray:
        """Each row's code, or GAP. Cells that mean no class get codes after the classes'."""
        cells, codes = column.drop_nulls().unique(maintain_order=True), []
        unknown: dict[str, int] = {}
        for text in (str(cell).strip() for cell in cells):
            code = self.find(text)
            if code is not None and text != self.names[code]:
                self._merged[text] = self.names[code]
            if code is None and (key := class_key(text)) is not None:
                code = len(self.names)
                code += unknown.setdefault(text if self.exact else key, len(unknown))
            codes.append(GAP if code is None else code)
        kind = pl.Int8 if len(self.names) + len(unknown) < 128 else pl.Int32
        coded = column.replace_strict(cells, pl.Series(codes, dtype=kind), default=GAP)
        return coded.cast(kind).fill_null(GAP).to_numpy()

    def notes(self) -> list[str]:
        """Which spellings ``codes`` has merged, and which it keeps apart unasked."""
        notes = []
        if pairs := [f"{quoted(text)} as {quoted(name)}" for text, name in self._merged.items()]:
            shown = ", ".join(pairs[:4]) + (", and more" if len(pairs) > 4 else "")
            notes.append(f"Read {shown}. To keep such spellings apart, give --exact-labels.")
        alike = next((names for names in self._alike.values() if len(names) > 1), None)
        if alike and not (self.exact or self.is_given):
            notes.append(
                f"Spellings such as {listed(alike)} are different classes, since one model tells "
                "them apart. To merge them, list each class once by --classes."
            )
        return notes


def class_key(cell: object) -> str | None:
    """One spelling for all the ways to type a class, or None for a gap."""
    key = "" if cell is None else spelling_key(str(cell).strip("\ufeff\u200b\0"))
    return None if key in GAPS else key


def class_codes(column: pl.Series) -> np.ndarray:
    """Its values, however they were typed, as 0, 1, 2, ... in the order of their first rows."""
    return ClassNames([]).codes(column)


def plain_pair(labels: Collection[object]) -> tuple[str, str] | None:
    """The positive and the negative class, if all these labels are such as yes and no."""
    keys = set(map(class_key, labels))
    return next((pair for pair in _PLAIN_PAIRS if keys <= set(pair)), None)


def differ(one: pl.Series, other: pl.Series) -> np.ndarray:
    """The rows in which two columns differ, by more than spelling or a float's rounding."""
    one, other = one.cast(pl.String), other.cast(pl.String)
    rows = one.ne_missing(other).to_numpy().copy()
    if rows.any():
        cells = pl.concat([one.filter(rows), other.filter(rows)])
        codes = class_codes(cells).reshape(2, -1)
        keys = dict.fromkeys(map(class_key, spellings(cells)))  # in the order of the codes
        numbers = pl.Series([*keys, None], dtype=pl.String).cast(pl.Float64, strict=False)
        a, b = numbers.to_numpy()[codes]
        with np.errstate(invalid="ignore"):
            is_near = np.isclose(a, b, rtol=1e-12, atol=1e-15) & ((a % 1 > 0) | (b % 1 > 0))
        single = numbers.cast(pl.Float32)
        for saved in (single, single.cast(pl.String)):  # one file may have single precision
            short_a, short_b = saved.cast(pl.Float64).to_numpy()[codes]
            is_near |= ((short_a == b) | (short_b == a)) & (abs(a) < 2**23)
        rows[rows] = (codes[0] != codes[1]) & ~is_near
    return rows


def spellings(column: pl.Series, gaps: bool = False) -> list[str]:
    """The different texts of a column, in the order of their first rows; with ``gaps``, NA too."""
    texts = (str(cell).strip() for cell in column.drop_nulls().unique(maintain_order=True))
    return list(dict.fromkeys(text for text in texts if class_key(text) or (gaps and text)))


def has_twins(texts: Iterable[str]) -> bool:
    """Whether two of these texts could be either spellings of one class, or two classes."""
    return any(len(alike) > 1 for alike in _by_key(_unless_same_value(texts)).values())


def are_apart(texts: Sequence[str], pairs: Sequence[tuple[pl.Series, pl.Series]]) -> bool:
    """Whether the label's spellings ``texts``, such as a and A, are different classes.

    ``pairs`` are the labels and the predictions of each model. It raises if they leave a doubt.
    """
    verdicts = [_tells_apart(*pair) for pair in pairs]
    if True not in verdicts:
        if None in verdicts:
            raise spelling_doubt(texts)
        return False
    apart, alike = ClassNames.met(texts, False, apart=True), ClassNames.met(texts, False)
    merged = np.array(list(map(alike.find, apart.names)))
    has_twin = np.bincount(merged)[merged] > 1
    slips, mistakes = np.zeros((2, len(pairs)))  # for the label's twin, and for any class
    for at, (labels, predictions) in enumerate(pairs):
        y, guess = apart.codes(labels), apart.codes(predictions)
        is_wrong = (y != GAP) & has_twin[y] & (guess != GAP) & (guess != y)
        mistakes[at] = is_wrong.sum()
        slips[at] = (is_wrong & (alike.codes(predictions) == merged[y])).sum()
    # A model that errs takes a class for its twin about as often as for any other. If it hardly
    # ever does, the spelling may come with the row, as where two exports are appended.
    is_natural = 4 * slips * (len(merged) - 1) >= mistakes
    if (slips.any() or mistakes.sum() >= 30) and not is_natural[
        [verdict is True for verdict in verdicts]
    ].any():
        raise spelling_doubt(texts)
    return True


def spelling_doubt(texts: Iterable[str]) -> FileError:
    """The error for spellings that could be one class or two."""
    twins = [text for alike in _by_key(texts).values() if len(alike) > 1 for text in alike]
    return FileError(
        f"spellings such as {listed(twins)} could be one class or two. If they are different "
        "classes, give --exact-labels. If not, list each class once by --classes."
    )


def _tells_apart(labels: pl.Series, predictions: pl.Series) -> bool | None:
    """Whether a model's choice between spellings such as a and A follows the label's.

    It is None if the rows are too few to say, and False if the model never has that choice.
    """
    truth, guess = (cells.cast(pl.String).str.strip_chars() for cells in (labels, predictions))
    verdicts: set[bool | None] = set()
    for alike in _by_key(_unless_same_value(spellings(truth))).values():
        if len(alike) < 2 or len(set(alike) & set(guess.unique())) < 2:
            continue
        from scipy.stats import fisher_exact  # slow to import, and seldom needed

        rows = (truth.is_in(alike) & guess.is_in(alike)).fill_null(False)
        for spelling in alike:
            is_true, is_guessed = ((c.filter(rows) == spelling).to_numpy() for c in (truth, guess))
            counts = np.bincount(2 * is_true + is_guessed, minlength=4).reshape(2, 2)
            chance = fisher_exact(counts, alternative="greater").pvalue
            if chance < 0.001:
                return True
            mismatches = counts[0, 1] + counts[1, 0]
            verdicts.add(False if mismatches >= 10 and chance > 0.01 else None)
    return None if None in verdicts else False


def _unless_same_value(texts: Iterable[str]) -> list[str]:
    """The texts, less those that repeat another's value as 1.0 and TRUE repeat that of 1."""
    values: dict[str, str] = {}
    for text in texts:
        is_value = re.fullmatch(r"-?\d+[.,]0+", text) or (text.isalpha() and _key(text).isdigit())
        values.setdefault(_key(text) if is_value else text, text)
    return list(values.values())


def _by_key(texts: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for text in texts:
        found[_key(text)].append(text)
    return dict(found)


def _key(text: str) -> str:
    return class_key(text) or spelling_key(text)  # "NA" is a class in a pool whose models say it
