"""A race's draws as a few arrays, however many batches there were. The keys are a saved format."""

import numpy as np

from urace.labelling._pool_gaps import Draws

_NOBODY = -1  # the one column of draws whose chances were not kept


def pack(drawn: list[Draws]) -> dict[str, np.ndarray]:
    """Each field of all the batches end to end, and each batch's numbers of rows and columns."""
    fields = zip(Draws._fields, zip(*drawn, strict=True), strict=False)
    packed = {name: np.concatenate([part.ravel() for part in parts]) for name, parts in fields}
    return packed | {"sizes": np.array([draws.guess.shape for draws in drawn], np.int64)}


def unpack(packed: dict[str, np.ndarray]) -> list[Draws]:
    """The inverse of ``pack``."""
    drawn, rest = [], dict(packed)
    for n, k in packed["sizes"].tolist():
        shapes, parts = [(k,), (n,), (n,), (n,), (n, k), (n, k), (k, k), (k, k)], []
        for name, shape in zip(Draws._fields, shapes, strict=True):
            part, rest[name] = np.split(rest[name], [np.prod(shape)])
            parts.append(part.reshape(shape))
        drawn.append(Draws(*parts))
    return drawn


def forgotten(rows: np.ndarray) -> list[Draws]:
    """The draws of ``rows``, whose chances version 0.2 did not keep. No pair can bet on them."""
    ones, guess, pairs = np.ones(len(rows)), np.zeros((len(rows), 1)), np.zeros((1, 1))
    draws = Draws(np.array([_NOBODY]), rows, ones, ones, guess, guess, pairs, pairs)
    return [draws] if len(rows) else []


def is_forgotten(drawn: list[Draws]) -> bool:
    """Whether some of the draws are ``forgotten``."""
    return any(draws.columns[0] == _NOBODY for draws in drawn)
