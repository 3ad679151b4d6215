from sklearn.utils.estimator_checks import parametrize_with_checks

from urace.online import KernelPairwiseLeastSquares, PairwiseLeastSquares


@parametrize_with_checks(
    [
        PairwiseLeastSquares(),
        PairwiseLeastSquares(pairs="arriving"),
        KernelPairwiseLeastSquares(),
    ]
)
def test_scikit_learn_accepts(estimator, check):
    check(estimator)
