"""What is not understood is refused with a reason, and what is invalid is an error that says where."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from oracle import build
from pymc.distributions import transforms
from pytensor.compile.ops import wrap_py

import bayes_lecture as bl
from bayes_lecture.data.reading import read
from bayes_lecture.posterior.posterior import Posterior

Y = np.array([1.0, 2, 3])


def three(name="mu", law=pm.Normal, *arguments, **options):
    return law(name, *arguments, shape=3, **options)


@wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])
def black_box(x):
    return x


def with_a_potential():
    pm.Normal("y", mu := three(), observed=Y)
    pm.Potential("penalty", -abs(mu))


def with_minibatches():
    pm.Normal("y", pm.Normal("mu"), observed=pm.Minibatch(Y, batch_size=2))


def with_dims():
    pm.modelcontext(None).add_coord("row", range(3))
    pmd.Normal("mu", dims="row")


REFUSED = {
    "the Potential penalty changes the density of mu": with_a_potential,
    "the ordered Normal prior of mu": lambda: three(transform=transforms.ordered, initval=Y),
    "rate has the transform Interval": lambda: pm.Gamma("rate", 2, 1, default_transform=transforms.Interval(1, None)),
    "p has the transform Interval": lambda: pm.Uniform("p", default_transform=transforms.Interval(0, 0.5)),
    "TruncatedNormal prior": lambda: pm.Normal("y", three("mu", pm.TruncatedNormal, lower=0), observed=Y),
    "y is Truncated": lambda: pm.Truncated("y", pm.Poisson.dist(three("r", pm.Gamma, 2, 1)), lower=1, observed=Y),
    "y is Censored": lambda: pm.Censored("y", pm.Normal.dist(three()), lower=1, observed=Y),
    "y uses minibatches or total_size": lambda: pm.Normal("y", pm.Normal("mu"), observed=Y, total_size=30),
    "random input": with_minibatches,
    "not a variable of the model": lambda: pm.Normal("y", pm.Normal("mu") + pm.Normal.dist(), observed=Y),
    "y is Mixture": lambda: pm.NormalMixture("y", np.ones(3) / 3, three(), 1, observed=Y),
    "mu of y depends on mu through .*black_box": lambda: pm.Normal("y", black_box(three()), observed=Y),
    "p of y depends on mu through a sigmoid": lambda: pm.Bernoulli("y", logit_p=three(), observed=[0, 1, 1]),
    "through a product of unknowns": lambda: pm.Normal("y", three("a") * three("b"), observed=Y),
    "alpha of y depends on a, and must be known": lambda: pm.Gamma("y", three("a", pm.Gamma, 2, 1), 1, observed=Y),
    r"needs a Gamma prior on s\*\*-2": lambda: pm.Normal("y", 0, three("s", pm.Gamma, 2, 1), observed=Y),
    "k is a discrete unknown": lambda: pm.Normal("y", 0, 1, observed=Y) + pm.Poisson("k", 2),
    "pymc.dims": with_dims,
    "Wishart is conjugate for the precision": lambda: pm.MvNormal("y", 0, pm.Wishart("c", 4, np.eye(3)), observed=Y),
    "missing values inside a row": lambda: pm.MvNormal("y", three(), np.eye(3), observed=[[1, np.nan, 2]]),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reason", REFUSED)
def test_a_refusal_names_the_cause_and_the_nearest_model(reason):
    model = build(REFUSED[reason])
    with pytest.raises(bl.NoExactSolution, match=reason) as refusal:
        Posterior.in_closed_form(read(model))
    assert "nearest model that works" in str(refusal.value)


def test_a_transform_that_restricts_nothing_is_fine():
    model = build(lambda: pm.Poisson("y", pm.Gamma("r", 2, 1, default_transform=transforms.log_exp_m1), observed=3))
    assert bl.solve(model)["r"].alpha == 5


def test_a_users_distribution_is_not_trusted_for_its_name():
    def body():
        pm.CustomDist("y", three(), logp=lambda y, mu: -abs(y - mu), class_name="NormalRV", observed=Y)

    assert bl.solve(build(body)).method == "quadrature"


def beta():
    return pm.Beta("p", 1, 1)


INVALID = {
    "alpha of p must be positive and finite, but is -1": lambda: pm.Beta("p", -1, 1),
    "beta of p must be positive and finite, but is 0 at position 1": lambda: pm.Beta("p", 1, [1, 0]),
    "beta of r must be positive and finite, but is -2": lambda: pm.Gamma("r", 1, -2),
    "a of p must be positive and finite, but is 0 at position 2": lambda: pm.Dirichlet("p", [1, 1, 0]),
    "sigma of s must be positive": lambda: pm.Normal("y", 0, pm.HalfNormal("s", -1), observed=Y),
    "lower of p must be less than its upper": lambda: pm.Uniform("p", 1, 0),
    "nu of w must be more than 2": lambda: pm.Wishart("w", 2, np.eye(3)),
    "V of w": lambda: pm.Wishart("w", 4, np.array([[1.0, 2], [2, 1]])),
    "cov of m must be symmetric and positive definite": lambda: pm.MvNormal("m", 0, np.array([[1.0, 2], [2, 1]])),
    "y must be 0 or 1, but is 2 at position 1": lambda: pm.Bernoulli("y", beta(), observed=[1, 2]),
    "y must be 0 or 1, but is 0.9 at position 0": lambda: pm.Bernoulli("y", beta(), observed=pm.Data("d", [0.9, 1])),
    "n of y must be a whole number": lambda: pm.Binomial("y", pm.Data("n", 10.7), beta(), observed=3),
    "y must be a whole number, 1 or more, but is 0": lambda: pm.Geometric("y", beta(), observed=[1, 0]),
    "but is -1 at position 2": lambda: pm.Poisson("y", pm.Gamma("r", 1, 1), observed=[1, 2, -1]),
    "0 where the exposure is 0": lambda: pm.Poisson("y", pm.Gamma("r", 1, 1) * np.array([1, 0]), observed=[1, 2]),
    "factor in mu of y must be finite and not negative": lambda: pm.Poisson("y", -pm.Gamma("r", 1, 1), observed=1),
    "y must be finite, but is inf at position 1": lambda: pm.Normal("y", pm.Normal("m"), observed=[0, np.inf]),
    "mu of y must be finite, but is nan": lambda: pm.Normal(
        "y", pm.Normal("m") * np.array([1, np.nan]), observed=[0, 1]
    ),
    "a category from 0 to 1, but is 2": lambda: pm.Categorical("y", pm.Dirichlet("p", [1, 1]), observed=[0, 2]),
    "counts that sum to n": lambda: pm.Multinomial("y", 4, pm.Dirichlet("p", [1, 1]), observed=[[2, 2], [1, 2]]),
    "at least m": lambda: pm.Pareto("y", pm.Gamma("a", 1, 1), 2, observed=Y),
    "between lower and upper": lambda: pm.Uniform("y", 0, pm.Pareto("top", 1, 1), observed=-Y),
    "does not fit its parameters": lambda: pm.Bernoulli("y", pm.Beta("p", [1, 1], 1), observed=[1]),
    "p of y cannot be evaluated: index 5": lambda: pm.Bernoulli(
        "y", pm.Beta("p", [1, 1], 1)[pm.Data("i", [5])], observed=[1]
    ),
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_input_is_an_error_before_any_sampler_starts(message):
    model = build(INVALID[message])
    for call in (bl.solve, bl.sample):
        with pytest.raises(ValueError, match=message):
            call(model)


def test_an_unknown_name_lists_the_names_there_are():
    with pytest.raises(KeyError, match="one of: p"):
        bl.solve(build(beta))["q"]


@pytest.mark.parametrize("scales_a_prior", [False, True])
def test_a_plateau_that_only_underflow_ends_is_improper(scales_a_prior):
    """One row is fitted exactly, so the likelihood is level as the log sd falls."""
    with pm.Model() as model:
        sigma = pm.math.exp(pm.Flat("log_sigma"))
        mean = pm.Normal("mu", 0, 2) + (pm.Normal("offset", 0, sigma) if scales_a_prior else 0)
        pm.Normal("y", mean, sigma, observed=[2.7])
    with pytest.raises(bl.NoExactSolution, match="improper"):
        bl.solve(model)


def test_a_mixture_prior_with_many_peaks_is_not_called_a_point_mass():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        x = pm.NormalMixture("x", [0.5, 0.5], mu=mu + np.array([-3, 3]), sigma=1, shape=8)
        pm.Normal("y", x, 1, observed=np.arange(8.0))
    with pytest.raises(bl.NoExactSolution, match="on its own it has more than 16 peaks"):
        bl.solve(model)


def test_an_edge_that_the_data_set_is_not_called_many_peaks():
    with pm.Model() as model:
        a = pm.Exponential("a", 1)
        pm.Uniform("y", 0, pm.Uniform("b", a, 2 * a), observed=[1.0, 2, 2.5])
    with pytest.raises(bl.NoExactSolution, match="edge beyond which the data are impossible"):
        bl.solve(model)
