"""Vector and matrix distributions against SciPy, enumeration and their own joint draws."""

from itertools import pairwise, product

import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

from bayes_lecture import distributions as d

V = np.array([[2, 0.6, -0.5], [0.6, 1, 0], [-0.5, 0, 3]])
MU = np.array([1, -2, 0.5])
CONTINUOUS = {
    "dirichlet": (d.Dirichlet([2, 3.5, 4]), stats.dirichlet([2, 3.5, 4])),
    "normal": (d.MvNormal(MU, V), stats.multivariate_normal(MU, V)),
    "student": (d.MvStudentT(9.5, MU, V), stats.multivariate_t(MU, V, 9.5)),
    "wishart": (d.Wishart(5.5, V), stats.wishart(5.5, V)),
    "inverse wishart": (d.InverseWishart(14.5, V), stats.invwishart(14.5, V)),
}
COUNTS = {
    "multinomial": (d.Multinomial(7, [0.2, 0.47, 0.33]), stats.multinomial(7, [0.2, 0.47, 0.33])),
    "compound": (d.DirichletMultinomial(7, [2, 0.5, 4.4]), stats.dirichlet_multinomial([2, 0.5, 4.4], 7)),
    "sparse": (d.DirichletMultinomial(7, [0.2, 0.5, 0.4]), stats.dirichlet_multinomial([0.2, 0.5, 0.4], 7)),
}
DRAWS = 40_000


def assert_mean_of(values, expected):
    assert np.all(abs(values.mean(0) - expected) < 4.5 * values.std(0) / np.sqrt(len(values)))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_density_and_mode(name):
    distribution, reference = CONTINUOUS[name]
    points = distribution.rvs(5, random_state=1)
    assert distribution.logpdf(points) == pytest.approx([reference.logpdf(x) for x in points], rel=1e-10)
    mode = distribution.mode()
    nearby = [mode + step * (x - mode) for x in points for step in (-1e-4, 1e-4)]
    assert max(map(reference.logpdf, nearby)) < reference.logpdf(mode)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_summaries_agree_with_draws_from_both_samplers(name):
    distribution, reference = CONTINUOUS[name]
    lower, upper = distribution.interval(0.8)
    for draws in distribution.rvs(DRAWS, random_state=1), reference.rvs(size=DRAWS, random_state=2):
        assert_mean_of(draws, distribution.mean())
        assert_mean_of((draws - distribution.mean()) ** 2, distribution.var())
        assert_mean_of(draws < lower, 0.1)
        assert_mean_of(draws > upper, 0.1)
        assert_mean_of(-distribution.logpdf(draws), distribution.entropy())


# SciPy's entropy of an inverse Wishart disagrees with its own density, so the test above has to serve.
@pytest.mark.parametrize("name", ["dirichlet", "normal", "student", "wishart"])
def test_entropy(name):
    assert CONTINUOUS[name][0].entropy() == pytest.approx(CONTINUOUS[name][1].entropy(), rel=1e-10)


@pytest.mark.parametrize("name", COUNTS)
def test_counts_by_enumeration(name):
    distribution, reference = COUNTS[name]
    outcomes = np.array([x for x in product(range(8), repeat=3) if sum(x) == 7])
    pmf = reference.pmf(outcomes)
    assert distribution.pmf(outcomes) == pytest.approx(pmf, rel=1e-11)
    assert distribution.pmf([[1, 1, 1], [8, -1, 0], [0.5, 0.5, 6]]).tolist() == [0, 0, 0]
    assert distribution.var() == pytest.approx(pmf @ (outcomes - distribution.mean()) ** 2, rel=1e-11)
    assert distribution.cdf(2) == pytest.approx(pmf @ (outcomes <= 2), rel=1e-11)
    assert distribution.entropy() == pytest.approx(special.entr(pmf).sum(), rel=1e-11)
    assert distribution.mode().tolist() == outcomes[pmf.argmax()].tolist()
    assert_mean_of(distribution.rvs(DRAWS, random_state=1), pmf @ outcomes)


@pytest.mark.parametrize("rho", [0, 0.4, -0.9, 0.99999])
@pytest.mark.parametrize("nu", [1.5, 7])
def test_off_diagonal_wishart_is_a_difference_of_chi_squares(nu, rho):
    plus, minus = (1 + rho) / 2, (1 - rho) / 2

    def cdf(x):
        def integrand(u):
            return special.chdtr(nu, max(x + minus * special.chdtri(nu, u), 0) / plus)

        end = special.chdtrc(nu, max(-x, 0) / minus)
        return integrate.quad(integrand, 0, end, epsabs=1e-12, epsrel=1e-11, limit=200)[0]

    lower, upper = d.Wishart(nu, [[1, rho], [rho, 1]]).interval(0.9)
    assert (cdf(lower[0, 1]), cdf(upper[1, 0])) == pytest.approx((0.05, 0.95), abs=1e-8)


@pytest.mark.parametrize(("nu", "rho"), [(1.5, 0.3), (6, -0.95)])
def test_off_diagonal_inverse_wishart_integrated_in_the_other_order(nu, rho):
    x = d.InverseWishart(nu, [[1, rho], [rho, 1]]).ppf(0.03)[0, 1]

    def integrand(ratio):
        density = stats.t.pdf(ratio, nu, rho, np.sqrt((1 - rho**2) / nu))
        return density * special.chdtr(nu - 1, ratio / x)

    assert integrate.quad(integrand, -np.inf, 0, epsabs=1e-11)[0] == pytest.approx(0.03, abs=1e-8)


@pytest.mark.parametrize("nu", [4, 30, 1000])
@pytest.mark.parametrize("rho", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("q", [1e-6, 0.055, 0.5])
def test_quantiles_of_a_strong_covariance(nu, rho, q):
    x = d.InverseWishart(nu, [[1, rho], [rho, 1]]).ppf(q)[0, 1]
    ratio = stats.t(nu, rho, np.sqrt((1 - rho**2) / nu))

    def integrand(r):
        tail = special.chdtrc if x > 0 else special.chdtr
        return ratio.pdf(r) * (tail(nu - 1, r / x) if r * x > 0 else x > 0)

    cuts = np.sort([-np.inf, 0, *ratio.ppf([1e-9, 1e-4, 0.5, 1 - 1e-4, 1 - 1e-9]), np.inf])
    mass = sum(integrate.quad(integrand, a, b, epsabs=1e-10 * q, epsrel=1e-10)[0] for a, b in pairwise(cuts))
    assert mass == pytest.approx(q, rel=1e-7)


@pytest.mark.parametrize("family", [d.Wishart, d.InverseWishart])
def test_matrix_elements_become_normal_after_much_data(family):
    distribution = family(1e12, V[:2, :2])
    standardised = (distribution.ppf(0.975) - distribution.mean()) / distribution.std()
    assert standardised == pytest.approx(np.full((2, 2), 1.959964), abs=1e-4)


def test_wishart_density_keeps_its_digits():
    nu, scale = 1e12, V[:2, :2]
    x = d.Wishart(nu, scale).rvs(random_state=1)
    with mpmath.workdps(50):
        n, v, w = mpmath.mpf(nu), mpmath.matrix(scale), mpmath.matrix(x)
        trace = (v**-1 * w)[0, 0] + (v**-1 * w)[1, 1]
        constant = mpmath.log(mpmath.pi) / 2 + mpmath.loggamma(n / 2) + mpmath.loggamma((n - 1) / 2)
        expected = ((n - 3) * mpmath.log(mpmath.det(w)) - trace - n * mpmath.log(4 * mpmath.det(v))) / 2 - constant
    assert d.Wishart(nu, scale).logpdf(x) == pytest.approx(float(expected), abs=1e-8)


def test_inverse_wishart_moments_that_do_not_exist():
    np.testing.assert_equal(d.InverseWishart(3, np.eye(2)).mean(), [[np.inf, np.nan], [np.nan, np.inf]])
    assert np.isinf(d.InverseWishart(5, np.eye(2)).var()).all()


def test_points_outside_the_support():
    assert d.Dirichlet([2, 3, 0.5]).pdf([[0.5, 0.6, 0.1], [-0.1, 0.6, 0.5]]).tolist() == [0, 0]
    matrices = [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[1, 0], [0, 1]]]
    assert (d.Wishart(3, np.eye(2)).pdf(matrices) > 0).tolist() == [False, False, True]


def test_a_lone_category_is_certain():
    assert np.ravel([d.Dirichlet([3]).interval(0.9), d.Dirichlet([3]).hdi(0.9)]).tolist() == [1, 1, 1, 1]


def test_tiny_concentrations_give_finite_draws_near_the_corners():
    draws = d.Dirichlet([0.001] * 3).rvs(DRAWS, random_state=1)
    assert draws.sum(-1) == pytest.approx(1)
    assert np.mean(draws.max(-1) > 0.99) > 0.98
    assert_mean_of(draws, 1 / 3)
