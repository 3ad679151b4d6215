import numpy as np
import pytest

from urace.metrics import Bets, MeanBlock


@pytest.mark.parametrize("weights", [None, np.linspace(0, 1, 30)])
def test_a_mean_block_multiplies_each_rows_weighted_factor(weights):
    values = np.random.default_rng(0).random((3, 30))
    bets = Bets(np.array([0.1]), np.array([[2, 0]]), np.array([[0.6, -0.6]]))
    gains = (0.1 + 0.6 * (values[2] - values[0])) * (1 if weights is None else weights)
    path, block = np.log(np.cumprod(1 + gains)), MeanBlock(values, weights)
    assert block.log_growth(bets, 0.0) == pytest.approx(path[-1])
    assert np.ravel(block.log_products(bets, 0.9)) == pytest.approx([path[-1], path.max()])
