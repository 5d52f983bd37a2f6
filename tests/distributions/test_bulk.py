import numpy as np
import pytest

from bayes_lecture.distributions.bulk import in_bulk
from bayes_lecture.threads import in_threads


@pytest.mark.parametrize("kinds", [1, 30, 10**6])
def test_a_large_batch_gives_the_plain_result_to_the_last_bit(kinds):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, kinds, (300, 200)), rng.choice([0.0, -0.0, np.nan, 1.5], 200)
    evaluated = []

    def function(a, b, c):
        evaluated.append(a.size)
        return np.arctan2(b, -1.0 - a) + c

    np.testing.assert_array_equal(in_bulk(function, a, b, 2.0), np.arctan2(b, -1.0 - a) + 2)
    assert sum(evaluated) <= 8 * kinds


def test_threads_keep_the_order_and_pass_on_an_error():
    assert in_threads(lambda x: in_threads(abs, [-x]), range(100)) == [[x] for x in range(100)]
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda x: 1 / x, range(-50, 50))
