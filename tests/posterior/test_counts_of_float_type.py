"""PyMC gives a float type to some counts. They are counts all the same."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_lecture as bl


@pytest.mark.parametrize(
    ("base", "prior"),
    [(lambda: pm.Geometric.dist(0.3), stats.geom(0.3)), (lambda: pm.DiscreteUniform.dist(1, 12), stats.randint(1, 13))],
)
@pytest.mark.parametrize("upper", [9, None])
def test_a_truncated_count_is_summed(base, prior, upper):
    with pm.Model() as model:
        pm.Normal("y", pm.Truncated("n", base(), lower=3, upper=upper), 3, observed=6.5)
    exact, n = bl.solve(model), np.arange(3, (upper or 300) + 1)
    products = prior.pmf(n) / prior.pmf(n).sum() * stats.norm.pdf(6.5, n, 3)
    assert exact["n"].pmf(n) == pytest.approx(products / products.sum(), abs=1e-12)
    assert exact.log_evidence == pytest.approx(np.log(products.sum()), abs=1e-10)
    assert exact.draw(5).posterior["n"].dtype == np.int64


@pytest.mark.parametrize("bounded", [pm.Truncated, pm.Censored])
def test_such_counts_are_compared_with_counts_and_not_with_densities(bounded):
    y = [3, 4, 7]
    with pm.Model() as geometric:
        bounded("y", pm.Geometric.dist(pm.Beta("p", 2, 2)), lower=None, upper=9.0, observed=y)
    with pm.Model() as poisson:
        pm.Poisson("y", pm.Gamma("rate", 2, 2), observed=y)
    with pm.Model() as normal:
        pm.Normal("y", pm.Normal("mu", 2, 2), observed=y)
    assert bl.compare({"geometric": geometric, "poisson": poisson})["probability"].sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="same form"):
        bl.compare({"geometric": geometric, "normal": normal})
