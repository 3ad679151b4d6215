"""``auc``, ``compare`` and ``rank`` with any metric, weights, groups and computed values."""

import json
import math

import numpy as np
import pytest
from samples import table
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import metrics as sk

import urace

Y, SCORES = table(600, (0.6, 1.6))
A, B = (expit(s - 1) for s in SCORES.values())
WEIGHTS = np.random.default_rng(1).exponential(size=600)
DAYS = np.random.default_rng(2).integers(20, size=600)


def study(methods=4, data_sets=12, seeds=5, step=0.02, seed=0):
    """Each method's results by data set and seed, where the data sets differ most."""
    rng = np.random.default_rng(seed)
    data_set = np.tile(np.arange(data_sets), seeds)
    level = rng.uniform(0.3, 0.8, data_sets)
    return data_set, {
        f"m{k}": (level + rng.normal(step * k, 0.01, data_sets))[data_set]
        + rng.normal(0, 0.01, len(data_set))
        for k in range(methods)
    }


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({}, "betting"),
        ({"metric": "average_precision"}, "normal"),
        ({"metric": "neg_mean_squared_error"}, "normal"),
        ({"metric": urace.Metric(lambda y, p: abs(y - p))}, "normal"),
        ({"metric": "brier", "sample_weight": WEIGHTS, "max_weight": WEIGHTS.max()}, "betting"),
        ({"sample_weight": WEIGHTS}, "normal"),
        ({"sample_weight": np.where(Y, 1, 50)}, "betting"),
        ({"metric": "f1", "groups": DAYS, "sample_weight": WEIGHTS}, "betting"),
        ({"metric": "rmse", "groups": DAYS}, "normal"),
        ({"metric": "brier", "groups": DAYS, "pooled": True}, "normal"),
    ],
)
def test_auto_bets_where_that_is_proved_and_else_says_so(options, method):
    for result in (urace.compare(Y, A, B, **options), urace.rank(Y, {"a": A, "b": B}, **options)):
        assert (result.method, result.guaranteed) == (method, method == "betting")
        assert ("approximately" in result.verdict.split(". ")[0]) == (method == "normal")
        assert ("(approx.)" in repr(result)) == (method == "normal")
        assert ("independent groups" in result.verdict) == ("groups" in options)
        json.dumps(result.to_dict(), allow_nan=False)
    if method == "normal":
        with pytest.raises(ValueError, match=r"no proof for .*method='normal'"):
            urace.compare(Y, A, B, method="betting", **options)


@pytest.mark.parametrize("data_sets", [2, 12])
def test_on_group_means_it_is_the_paired_t_test(data_sets):
    data_set, results = study(data_sets=data_sets)
    means = {name: np.bincount(data_set, values) / 5 for name, values in results.items()}
    ranking = urace.rank(None, results, "m0", groups=data_set, method="normal")
    for place in ranking.standings:
        own = means[place.name]
        assert (place.estimate, place.sd) == pytest.approx((own.mean(), own.std(ddof=1)))
        if place.name != "m0":
            test = stats.ttest_rel(own, means["m0"])
            expected = *test.confidence_interval(), test.pvalue
            assert (place.gap_low, place.gap_high, place.p_value) == pytest.approx(expected)
        tests = [
            stats.ttest_rel(means[f], own, alternative="greater") for f in means if f != place.name
        ]
        assert (place.status == "dropped") == (min(test.pvalue for test in tests) < 0.05 / 3)
    assert (ranking.groups, ranking.rows) == (data_sets, 5 * data_sets)
    assert "±" in repr(ranking)
    assert ranking.plot().get_title("left").endswith("(approximate)")


def test_groups_mean_the_mean_of_each_ones_own_metric():
    result = urace.compare(
        Y, A, B, metric="average_precision", groups=DAYS, method="normal", sample_weight=WEIGHTS
    )
    first, second = (
        [
            sk.average_precision_score(Y[d], s[d], sample_weight=WEIGHTS[d])
            for d in np.unique(DAYS)[:, None] == DAYS
        ]
        for s in (A, B)
    )
    assert (result.first, result.second) == pytest.approx((np.mean(first), np.mean(second)))
    assert result.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_pooled_groups_of_copies_tell_no_more_than_one_of_each():
    y, a, b = (np.tile(part, 4) for part in (Y, A, B))
    options = {"metric": "average_precision", "groups": np.arange(2400) % 600, "pooled": True}
    pooled, plain = (
        urace.compare(y, a, b, **options),
        urace.compare(Y, A, B, metric=options["metric"]),
    )
    assert (pooled.difference, pooled.low, pooled.high) == pytest.approx(
        (plain.difference, plain.low, plain.high)
    )


def test_a_gap_that_rests_on_few_rows_is_a_small_sample():
    y = np.zeros(500, int)
    result = urace.compare(y, y, np.arange(500) < 4, metric="accuracy", method="normal")
    terms = (np.arange(500) < 4) - 4 / 500
    spared = np.append(terms * math.sqrt(500 / 499), terms.max() * math.sqrt(500 / 499))
    dof = 3 * (spared**2).sum() ** 2 / (spared**4).sum()
    assert result.p_value == pytest.approx(2 * stats.t.sf(4 / np.linalg.norm(spared), dof))


@pytest.mark.parametrize("options", [{}, {"groups": DAYS}, {"groups": DAYS, "pooled": True}])
def test_auc_takes_weights_and_groups(options):
    result = urace.auc(Y, B, sample_weight=WEIGHTS, **options)
    place = urace.rank(Y, {"b": B}, sample_weight=WEIGHTS, **options).standings[0]
    assert (result.estimate, result.low, result.high) == (place.estimate, place.low, place.high)
    whole = sk.roc_auc_score(Y, B, sample_weight=WEIGHTS)
    assert (result.estimate == pytest.approx(whole)) == (len(options) != 1)
    assert "weighted AUC" in result.verdict


def test_weights_by_class_leave_the_auc_and_its_proof():
    weighted, plain = urace.auc(Y, B, sample_weight=np.where(Y, 1, 9)), urace.auc(Y, B)
    assert weighted.guaranteed
    assert (weighted.low, weighted.high) == pytest.approx((plain.low, plain.high), abs=1e-4)


def test_the_weighted_bet_matches_its_slow_twin():
    gains, shares = (A - Y) ** 2 - (B - Y) ** 2, WEIGHTS / WEIGHTS.max()

    def lower_end(gains):
        def excess(null):
            stakes = math.sqrt(2 * math.log(40) / 600) / (0.4 / 2.0 ** np.arange(9))
            stakes = np.minimum(stakes, 0.95 / (1 + null))
            return np.mean([np.prod(1 + s * shares * (gains - null)) for s in stakes]) - 40

        return brentq(excess, -0.5, np.average(gains, weights=shares))

    result = urace.compare(Y, A, B, metric="brier", sample_weight=7 * WEIGHTS)
    assert (result.low, result.high) == pytest.approx(
        (lower_end(gains), -lower_end(-gains)), abs=1e-4
    )


@pytest.mark.parametrize("method", ["betting", "normal"])
def test_weighted_intervals_cover_where_unweighted_ones_do_not(method):
    """The light rows favour one model and the heavy rows the other, so that the true gap is 0."""
    misses = []
    for rng in map(np.random.default_rng, range(150)):
        heavy = rng.random(300) < 0.2
        a, b = rng.random(300) < np.where(heavy, 0.2, 0.8), rng.random(300) < 0.5
        results = [
            urace.compare(None, a, b, sample_weight=weights, method=method, delta=0.1)
            for weights in (np.where(heavy, 4, 1), None)
        ]
        misses.append([not result.low <= 0 <= result.high for result in results])
    weighted, unweighted = np.mean(misses, axis=0)
    assert weighted <= 0.15 < 0.8 < unweighted


def test_pooled_groups_keep_their_level_where_rows_do_not():
    wins = []
    for rng in map(np.random.default_rng, range(100)):
        day, y = rng.permutation(600) % 30, rng.random(600) < 0.4
        a, b = (rng.uniform(0, 3, 30)[day] * y + rng.normal(size=600) for _ in range(2))
        options = ({"groups": day, "pooled": True}, {})
        wins.append([urace.compare(y, a, b, method="normal", **o).p_value < 0.05 for o in options])
    pooled, by_row = np.mean(wins, axis=0)
    assert pooled <= 0.1 < 0.15 < by_row


def test_values_take_a_direction_and_bounds():
    _, results = study(2, 200, 1, step=0.15)
    percent = {name: 100 * values for name, values in results.items()}
    assert urace.rank(None, results).guaranteed
    assert urace.rank(None, percent, bounds=(0, 100)).winner == "m1"
    assert urace.rank(None, percent, method="normal").winner == "m1"
    lower = urace.rank(None, percent, bounds=None, greater_is_better=False)
    assert (lower.winner, lower.method) == ("m0", "normal")
    for options in ({}, {"method": "normal", "bounds": (0, 1)}):
        with pytest.raises(ValueError, match=r"must lie in \[0, 1\].*bounds="):
            urace.rank(None, percent, **options)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_metrics_scale_changes_nothing(scale):
    expected = urace.rank(Y, {"a": A, "b": B}, metric="mse")
    result = urace.rank(Y * scale, {"a": A * scale, "b": B * scale}, metric="mse")
    assert result.winner == expected.winner == "b"
    assert result.standings[1].p_value == pytest.approx(expected.standings[1].p_value)


def test_several_classes_widen_the_brier_score():
    y, sure = np.arange(60) % 3, np.eye(3)
    result = urace.compare(y, sure[y], sure[(y + 1) % 3], metric="brier")
    assert (result.first, result.second, result.guaranteed) == (0, 2, True)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Y, {"groups": np.zeros(600), "method": "normal"}),
        (Y, {"groups": np.arange(600) % 4, "pooled": True}),
        (Y & (np.arange(600) < 20), {"metric": "average_precision"}),
    ],
)
def test_too_few_cannot_tell(y, options):
    result = urace.rank(y, {"a": A, "b": B}, **options)
    assert (result.winner, result.standings[1].p_value) == (None, 1)
    assert result.notes[0].startswith("Too few to tell")
    assert "too few to tell" in repr(result)


def test_groups_without_a_value_are_skipped_and_counted():
    day = np.where(Y | (np.arange(600) % 9 > 0), DAYS, 99)
    result = urace.auc(Y, B, groups=day)
    assert (result.groups, result.positives + result.negatives) == (20, (day != 99).sum())
    assert result.estimate == urace.auc(Y[day != 99], B[day != 99], groups=day[day != 99]).estimate
    assert "1 of the 21 groups" in result.notes[0]
    assert "change nothing" in urace.auc(Y, B, groups=DAYS, sample_weight=1 + DAYS).notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": -WEIGHTS}, "not negative"),
        ({"sample_weight": 0 * WEIGHTS}, "all 0"),
        ({"sample_weight": WEIGHTS * Y}, "weight above 0"),
        ({"sample_weight": WEIGHTS[1:]}, "lengths differ.*weights"),
        ({"groups": DAYS[1:]}, "lengths differ.*groups"),
        ({"groups": np.where(Y, np.nan, 1)}, "groups have a missing value"),
        ({"groups": np.arange(600)}, "600 of the 600 groups.*pooled=True"),
        ({"pooled": True}, "needs groups="),
        ({"groups": DAYS, "method": "delong"}, "method='normal'"),
        ({"sample_weight": WEIGHTS, "method": "delong"}, "method='normal'"),
    ],
)
def test_bad_weights_and_groups_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        urace.auc(Y, A, **options)
    with pytest.raises(ValueError, match=message):
        urace.compare(Y, A, B, **options)


def test_a_metric_has_its_own_direction():
    with pytest.raises(ValueError, match="go with y=None"):
        urace.compare(Y, A, B, greater_is_better=False)


def test_heavy_tails_get_a_caution():
    wild = np.where(np.arange(600) % 250 == 7, 40, A)
    assert "too narrow" in urace.compare(Y, wild, B, metric="mse").notes[0]
    assert urace.compare(Y, A, B, metric="mse").notes == ()


@pytest.mark.parametrize("weights", [WEIGHTS, np.full(600, 3.0)])
def test_a_users_function_gets_the_weights_as_given(weights):
    cost = urace.Metric.from_function(lambda y, p, sample_weight: sample_weight @ abs(y - p), False)
    result = urace.compare(Y, A, B, metric=cost, sample_weight=weights)
    assert result.first == pytest.approx(weights @ abs(Y - A))


def test_one_look_at_a_users_function_has_a_fine_error():
    mine = urace.Metric.from_function(lambda y, p: np.mean((y - p) ** 2), False)
    exact = urace.compare(Y[:200], A[:200], B[:200], metric="mse")
    assert urace.compare(Y[:200], A[:200], B[:200], metric=mine).variance == pytest.approx(
        exact.variance
    )
