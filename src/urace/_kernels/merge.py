"""The sums of the order-statistic tree for a whole sample, from its two classes in sorted order."""

import numpy as np

from urace._kernels.jit import kernel

_LOW = 2**32 - 1


@kernel
def split_classes(y: np.ndarray, scores: np.ndarray, parted: np.ndarray) -> int:
    """Write the positives' scores and then the negatives', and count the positives."""
    front = 0
    back = len(y) - 1
    for row in range(len(y)):
        # Both ends are written and one is kept: a branch on the label would be mispredicted.
        parted[front] = parted[back] = scores[row]
        front += y[row]
        back -= 1 - y[row]
    return front


@kernel
def fill_sums(positives: np.ndarray, negatives: np.ndarray, tie: int, sums: np.ndarray) -> None:
    """Write the eight sums that ``tree.statistics`` reads. A tie costs ``tie`` halves."""
    p = len(positives)
    q = len(negatives)
    i = j = misranked = tied = a_high = a_low = b_high = b_low = 0
    while i < p and j < q:
        score = positives[np.uint64(i)]
        other = negatives[np.uint64(j)]
        if score == other:
            below, above = i, q - j
            while i < p and positives[i] == score:
                i += 1
            while j < q and negatives[j] == score:
                j += 1
            here_p, here_q = i - below, above - (q - j)
            kappa = 2 * (q - j) + tie * here_q
            misranked += here_p * kappa
            a_high += here_p * (kappa * kappa >> 32)
            a_low += here_p * (kappa * kappa & _LOW)
            kappa = 2 * below + tie * here_p
            b_high += here_q * (kappa * kappa >> 32)
            b_low += here_q * (kappa * kappa & _LOW)
            tied += tie * here_p * here_q
        else:
            lower = int(score < other)
            kappa = 2 * (q - j) * lower
            misranked += kappa
            a_high += kappa * kappa >> 32
            a_low += kappa * kappa & _LOW
            kappa = 2 * i * (1 - lower)
            b_high += kappa * kappa >> 32
            b_low += kappa * kappa & _LOW
            i += lower
            j += 1 - lower
    b_high += (q - j) * (4 * p * p >> 32)
    b_low += (q - j) * (4 * p * p & _LOW)
    sums[0], sums[1], sums[2], sums[3] = p, q, misranked, tied
    sums[4], sums[5] = a_high + (a_low >> 32), a_low & _LOW
    sums[6], sums[7] = b_high + (b_low >> 32), b_low & _LOW
