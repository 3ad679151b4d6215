"""Which labels may have come with wrong ids, where a row with no label is given one.

A *batch* is one call's new labels, and a *stray* is a label that matches no row. A batch is bad if
over two thirds of it are strays, unless they may be of rows that the store does not hold: rows
that it has forgotten (see ``enter``), or rows from before it began (see ``_is_warm_up``).
"""

import math

import polars as pl

from urace.shadow._facts import NEVER, Facts, or_never
from urace.shadow._store import Tables

_SMALL = 20  # fewer labels than this cannot show that their ids are wrong


def enter(facts: Facts, labels: pl.DataFrame, closed: pl.DataFrame) -> pl.DataFrame:
    """A call's new labels, with their batch. Small calls share one, until it is small no more.

    ``closed`` are the closed rows that the call names. If it repeats many of their labels, it is
    the whole table of labels, with forgotten rows in it, and so is no batch.
    """
    if not len(labels) or ("label" in closed and closed["label"].count() >= _SMALL):
        return labels
    last = max(map(int, facts.batches), default=0)
    batch = str(last + (max(len(labels), facts.batches.get(str(last), 0)) >= _SMALL))
    facts.batches[batch] = facts.batches.get(batch, 0) + len(labels)
    return labels.with_columns(batch=pl.lit(batch))


def leave(tables: Tables, ids: pl.Series) -> None:
    """Take these labels out of their batches, so that they are doubted no more."""
    tables.append("labels", tables.take("labels", ids).drop("batch", strict=False))


def forget(tables: Tables) -> None:
    """Drop the sizes of the batches of which no label waits."""
    if sizes := tables.facts.batches:
        waiting = tables.rows("labels", ["period", "batch"])
        kept = set(waiting.get_column("batch", default=pl.Series()).unique())
        tables.facts.batches = {batch: size for batch, size in sizes.items() if batch in kept}


def doubted(
    tables: Tables, periods: pl.Series, labelled: pl.DataFrame, strays: pl.DataFrame
) -> list[int]:
    """The periods with a label from a bad batch, and those with none that were open when one came.

    The bad batches together must pass two thirds by three standard errors. ``periods`` are those
    of the open rows, and ``labelled`` are the open rows that have a label.
    """
    sizes = tables.facts.batches
    counts = dict(strays["batch"].drop_nulls().value_counts().rows()) if "batch" in strays else {}
    bad = [batch for batch, count in counts.items() if 3 * count > 2 * sizes[batch]]
    wrong, size = (sum(each[batch] for batch in bad) for each in (counts, sizes))
    if wrong - size * 2 / 3 <= 3 * math.sqrt(size * 2 / 9):
        return []
    is_bad = pl.col("batch").is_in(bad)
    last_bad = or_never(strays.filter(is_bad)["period"].max())
    last_batch = max(map(int, labelled["batch"].drop_nulls().unique()), default=0)
    if _is_warm_up(tables, last_bad) and last_batch > max(map(int, bad)):  # a good one followed
        return []
    then_open = periods.filter(periods <= last_bad)
    bare = set(then_open.unique()) - set(labelled["period"].unique())
    return sorted(bare.union(labelled.filter(is_bad)["period"].unique()))


def _is_warm_up(tables: Tables, period: int) -> bool:
    """Whether a period lies within the store's first wait."""
    (judged,) = tables.sql("SELECT min(period) FROM gaps WHERE rows > 0").fetchone()
    firsts = judged, tables.first_period("closed"), tables.first_period("open")
    began = min((first for first in firsts if first is not None), default=NEVER)
    return period <= began + math.ceil(tables.facts.wait_periods)
