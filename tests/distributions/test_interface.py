"""Shapes, labels, improper groups and undefined modes: what all distributions share."""

import pickle

import numpy as np
import pytest

from bayes_lecture import distributions as d
from bayes_lecture.errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.labels import Labels

V = np.array([[2, 0.6, 0.1], [0.6, 1, 0], [0.1, 0, 3]])
GROUPS, AXES = np.array(["A", "B"]), np.array(["x", "y", "z"])
FAMILIES = [
    d.Beta(5, 4),
    d.StudentT(5, 1, 2),
    d.InverseGamma(5, 2),
    d.Pareto(5, 2),
    d.Weibull(2, 3),
    d.power(d.Gamma(3, 2), -0.5),
    d.exponential(d.Beta(3, 2)),
    d.Bernoulli(0.3),
    d.Poisson(2.5),
    d.NegativeBinomial(3, 0.35),
    d.BetaBinomial(10, 2, 5),
    d.HyperGeometric(30, 12, 10),
    d.BetaGeometric(20, 5),
    d.Categorical([0.2, 0.5, 0.3]),
    d.Dirichlet([2, 3, 4]),
    d.Multinomial(5, [0.2, 0.47, 0.33]),
    d.DirichletMultinomial(5, [2, 3.3, 4.9]),
    d.MvStudentT(5, [1, 2, 3], V),
    d.Wishart(5, V),
    d.InverseWishart(9, V),
]
every_family = pytest.mark.parametrize("single", FAMILIES, ids=lambda x: type(x).__name__)


def by_group(distribution, improper=None):
    rank = distribution.event_ndim
    labels = Labels("theta", ("group", "row", "column")[: 1 + rank], (GROUPS, *[AXES] * rank))
    return distribution.labelled(labels, improper, "it needs one more row")


def answers(distribution, point):
    results = [getattr(distribution, name)() for name in ("mean", "std", "median", "mode", "entropy")]
    results += [distribution.log_density(point), distribution.cdf(point), distribution.sf(point)]
    has_quick_hdi = distribution.event_ndim < 2 and not isinstance(distribution, d.Categorical)
    return results + list(distribution.hdi(0.8) if has_quick_hdi else ())


@every_family
def test_shapes_and_pickling(single):
    batch = pickle.loads(pickle.dumps(single.broadcast_to((4, 2))))
    assert batch.shape == batch.mean().shape == batch.rvs().shape == (4, 2, *single.shape)
    assert batch.rvs((5, 1)).shape == (5, 1, *batch.shape)
    assert batch.log_density(batch.rvs(5)).shape == (5, 4, 2)
    assert np.shape(single.rvs()) == single.shape
    assert isinstance(single.entropy(), np.float64)
    assert d.concatenate([batch, batch.map_parameters(lambda array: array[:1])]).shape[:2] == (5, 2)
    with pytest.raises(AttributeError):
        batch.labels = None


@every_family
def test_an_improper_group_spoils_only_itself(single):
    proper = single.broadcast_to((1,))
    both = d.concatenate([proper, proper.map_parameters(lambda array: array * np.nan)])
    both, point = by_group(both, np.array([False, True])), single.rvs(random_state=1)
    for ask in (both.mean, both.mode, both.rvs, both.elementwise().median, lambda: both.sel(group="B")):
        with pytest.raises(ImproperPosterior, match=r"theta\[B.*one more row"):
            ask()
    assert both.sel(group="A").mean() == pytest.approx(single.mean())
    for found, expected in zip(answers(both.lenient(), point), answers(single, point), strict=True):
        assert found[0] == pytest.approx(expected)
        assert np.isnan(found[1]).all()
    draws = both.lenient().rvs(3)
    assert np.isfinite(draws[:, 0]).all()
    assert np.isnan(draws[:, 1]).all()


@every_family
def test_an_improper_variable_without_groups(single):
    labels = Labels("theta", ("row", "column")[: single.event_ndim], (AXES,) * single.event_ndim)
    improper = single.map_parameters(lambda array: array * np.nan).labelled(labels, np.array(True))
    with pytest.raises(ImproperPosterior, match="theta"):
        improper.interval(0.9)
    assert np.isnan(improper.lenient().interval(0.9)).all()
    assert np.isnan(improper.lenient().rvs(2)).all()


def test_repr():
    assert repr(d.Beta(beta=4, alpha=1_000_001)) == "Beta(alpha=1000001, beta=4)"
    assert repr(d.Poisson(np.arange(1000) / 2)) == "Poisson(mu=[0, 0.5, ..., 499, 499.5])"


def test_sel_gives_the_right_marginal():
    dirichlet = by_group(d.Dirichlet([[1, 2, 3], [4, 5, 6]]))
    assert repr(dirichlet.sel(group="B")) == "Dirichlet(a=[4, 5, 6])"
    assert repr(dirichlet.sel(group="B", row="y")) == "Beta(alpha=5, beta=10)"
    assert dirichlet.sel(row=["z", "x"]).coords["row"].tolist() == ["z", "x"]
    normal = by_group(d.MvNormal([[1, 2, 3], [4, 5, 6]], V)).sel(group="A")
    assert repr(normal.sel(row=["y", "x"])) == "MvNormal(mu=[2, 1], cov=[[1, 0.6], [0.6, 2]])"
    assert repr(normal.sel(row="y")) == "Normal(mu=2, sigma=1)"
    matrix = by_group(d.InverseWishart([8, 9], V)).sel(group="B")
    assert repr(matrix.sel(row="z", column="z")) == "InverseGamma(alpha=3.5, beta=1.5)"
    assert matrix.sel(row=["x", "y"], column=["x", "y"]).var() == pytest.approx(matrix.var()[:2, :2])
    assert matrix.sel(row="x").mean() == pytest.approx(matrix.mean()[0])


def test_sel_lists_what_there_is():
    theta = by_group(d.Beta([1, 2], 3))
    with pytest.raises(KeyError, match=r"dimensions are \['group'\]"):
        theta.sel(team="A")
    with pytest.raises(KeyError, match="labels are 'A', 'B'"):
        theta.sel(group=["A", "C"])


def test_sel_by_date():
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[ns]")
    theta = d.Beta([1, 2], 3).labelled(Labels("theta", ("day",), (days,)))
    assert theta.sel(day="2020-01-02").alpha == theta.sel(day=days[1]).alpha == 2


@pytest.mark.parametrize(
    "distribution",
    [
        d.Beta([1, 0.5, 0.3], [1, 0.5, 0.9]),
        d.Uniform(0, 1),
        d.UniformPareto(2, 3),
        d.exponential(d.StudentT(300, 0, 0.1)),
        d.Bernoulli(0.5),
        d.Poisson(3),
        d.BetaBinomial(5, [1, 0.5, 2], [1, 0.5, 2]),
        d.Categorical([0.4, 0.4, 0.2]),
        d.Dirichlet([[1, 1, 1], [0.5, 0.5, 0.5], [1, 1, 0.5]]),
        d.Multinomial(3, [0.5, 0.5]),
        d.Wishart(3.5, V),
    ],
    ids=repr,
)
def test_a_mode_that_is_not_unique_is_nan_with_one_warning(distribution):
    with pytest.warns(UndefinedEstimateWarning) as caught:
        assert np.isnan(distribution.mode()).all()
    assert len(caught) == 1


def test_modes_on_the_boundary():
    assert d.Beta([0.5, 1, 0.5, 3, 1], [3, 3, 1, 1, 0.5]).mode().tolist() == [0, 0, 0, 1, 1]
    modes = d.Dirichlet([[1, 2, 4], [0.5, 2, 4], [0.5, 1, 0.5]]).mode()
    assert modes.tolist() == [[0, 0.25, 0.75], [0, 0.25, 0.75], [0, 1, 0]]


@pytest.mark.parametrize(
    ("method", "value"),
    [("interval", 95), ("interval", 1), ("hdi", 0), ("ppf", [0.5, -0.1]), ("ppf", np.nan)],
)
def test_bad_probabilities(method, value):
    with pytest.raises(ValueError, match="between 0 and 1"):
        getattr(d.Beta(2, 3), method)(value)


@d.parametrised
class Opaque(d.Continuous):
    """Defines only the hooks that a subclass must."""

    inner: d.Continuous

    def _log_density(self, x):
        return self.inner.logpdf(x)

    def _cdf(self, x):
        return self.inner.cdf(x)

    def _sf(self, x):
        return self.inner.sf(x)

    def _ppf(self, q):
        return self.inner.ppf(q)

    def _support(self):
        return self.inner.support()


def test_a_subclass_inherits_the_rest():
    gamma = d.Gamma([0.5, 3, 1e6], 2)
    assert Opaque(gamma).mode() == pytest.approx(gamma.mode(), rel=1e-7)
    assert Opaque(gamma).entropy() == pytest.approx(gamma.entropy(), rel=1e-8)
    assert np.array(Opaque(gamma).hdi(0.9)) == pytest.approx(np.array(gamma.hdi(0.9)), rel=1e-9)
    assert d.power(Opaque(gamma), 0.5).var() == pytest.approx(d.power(gamma, 0.5).var(), rel=1e-8)


@pytest.mark.parametrize("alpha", [0.5, 1.9, 2, 2.05])
def test_a_moment_that_may_diverge_is_not_given_a_number(alpha):
    with pytest.raises(NoExactSolution, match="converge"):
        d.power(Opaque(d.Pareto(alpha, 1)), 2).mean()
