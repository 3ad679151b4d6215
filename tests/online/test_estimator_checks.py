from sklearn.utils.estimator_checks import parametrize_with_checks

from urace.online import KernelPairwiseLeastSquares, PairwiseLeastSquares, Pegasos


@parametrize_with_checks(
    [
        PairwiseLeastSquares(),
        PairwiseLeastSquares(pairs="arriving"),
        KernelPairwiseLeastSquares(),
        Pegasos(max_steps=5000),
    ]
)
def test_scikit_learn_accepts(estimator, check):
    check(estimator)
