"""Every inequality of the two papers, as pure functions that broadcast over arrays.

"2010" is Peel, Anthoine and Ralaivola, *Empirical Bernstein Inequalities for U-Statistics*, and
"2013" is their *Empirical Bernstein Inequality for Martingales: Application to Online Learning*.

An inequality returns its *radius*: how far the truth may lie from the estimate, for a kernel or
loss in [0, 1]. The radius is never cut, and one of 1 or more says nothing. `interval` cuts it to
the range, and tells whether anything is left.
"""

from urace.bounds._anytime import (
    anytime_bernstein,
    anytime_radius,
    log_student_mixture,
    student_mixture_radius,
)
from urace.bounds._gaffke import log_gaffke
from urace.bounds._martingales import (
    azuma_hoeffding,
    azuma_mean,
    cesa_bianchi_gentile,
    freedman,
    instantaneous_variance,
    martingale_bernstein,
    online_bernstein,
    variance_sum_bound,
)
from urace.bounds._reversal import interval, reversal
from urace.bounds._ustatistics import (
    arcones,
    bernstein,
    empirical_arcones,
    empirical_bernstein,
    hoeffding,
    ranking_online,
    ranking_test_set,
)
from urace.bounds._variances import (
    TIE_COSTS,
    Summary,
    as_floats,
    conditional_variance,
    from_squares,
    kernel_variance,
    ranking_variance,
    require_rows,
    sorted_classes,
    summarise_sorted,
)

__all__ = [
    "anytime_bernstein",
    "arcones",
    "azuma_hoeffding",
    "azuma_mean",
    "bernstein",
    "cesa_bianchi_gentile",
    "conditional_variance",
    "empirical_arcones",
    "empirical_bernstein",
    "freedman",
    "hoeffding",
    "instantaneous_variance",
    "interval",
    "kernel_variance",
    "martingale_bernstein",
    "online_bernstein",
    "ranking_online",
    "ranking_test_set",
    "ranking_variance",
    "reversal",
    "variance_sum_bound",
]
