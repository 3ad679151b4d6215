"""A distribution sort for long arrays of floats.

numpy's own sort varies eightfold with the processor: it is slow without vector instructions, and
on those that emulate the ones it uses. This one takes a few passes on any, whatever the scores.
"""

import numpy as np

from urace._kernels.jit import kernel

_MOST_BUCKETS = 2**16
_FEW = 16  # a bucket this small is left to the insertion sort
_TOP = 2**63 - 1
_at = np.uint64


@kernel
def sort_floats(bits: np.ndarray) -> None:
    """Sort floats, none NaN, in place. ``bits`` is their view as int64.

    A range is dealt into buckets of equal width between its least and greatest key, and so on for
    each crowded bucket. A deal settles at least five bits of the keys, so the time is linear.
    """
    size = len(bits)
    for i in range(size):  # integers in the floats' order
        bits[i] ^= bits[i] >> 63 & _TOP
    spare = np.empty(size, np.int64)
    places = np.empty(_MOST_BUCKETS, np.uint32)
    pending = np.empty(2 * (size // _FEW + 1), np.int64)
    pending[0], pending[1] = 0, size
    waiting = 2 if size > _FEW else 0
    while waiting:
        waiting -= 2
        start, count = pending[waiting], pending[waiting + 1]
        least = most = bits[start]
        for i in range(count):
            key = spare[i] = bits[_at(start + i)]
            least = key if key < least else least
            most = key if key > most else most
        if least == most:
            continue
        span, shift = _at(most) - _at(least), _at(0)
        while span >> shift >= _at(4 * count if 4 * count < _MOST_BUCKETS else _MOST_BUCKETS):
            shift += _at(1)
        buckets = np.int64(span >> shift) + 1
        for bucket in range(buckets):
            places[bucket] = 0
        for i in range(count):
            places[_at(spare[i]) - _at(least) >> shift] += 1
        place = start
        for bucket in range(buckets):
            held = np.int64(places[bucket])
            places[bucket] = place
            if held > _FEW:
                pending[waiting], pending[waiting + 1] = place, held
                waiting += 2
            place += held
        for i in range(count):
            home = _at(spare[i]) - _at(least) >> shift
            bits[places[home]] = spare[i]
            places[home] += 1
    for i in range(1, size):
        key, j = bits[_at(i)], i
        if key < bits[_at(i - 1)]:
            while j and key < bits[_at(j - 1)]:
                bits[_at(j)] = bits[_at(j - 1)]
                j -= 1
            bits[_at(j)] = key
    for i in range(size):
        bits[i] ^= bits[i] >> 63 & _TOP
