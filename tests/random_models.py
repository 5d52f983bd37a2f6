"""Random models from priors, links, shapes and near misses. Each must be refused or satisfy Bayes' identity.

The test suite runs the first few hundred. For more: python tests/random_models.py 5000
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from oracle import identity_gap

import bayes_lecture as bl


class Builder:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.rows, self.groups = int(self.rng.integers(1, 7)), int(self.rng.integers(2, 4))
        self.names = iter(f"v{i}" for i in range(99))
        self.index = self.known(self.rng.integers(0, self.groups, self.rows))

    def pick(self, *options):
        return options[self.rng.integers(len(options))]()

    def mostly(self, usual, *near_misses):
        return self.pick(*near_misses) if self.rng.random() < 0.12 else usual()

    def known(self, values):
        return self.pick(lambda: values, lambda: pm.Data(next(self.names), values))

    def positive(self, shape=()):
        return self.rng.uniform(0.6, 3, shape)

    def per_row(self):
        return self.pick(lambda: float(self.positive()), lambda: self.known(self.positive(self.rows)))

    def shape(self):
        return self.pick(lambda: (), lambda: (self.groups,), lambda: (self.rows,), lambda: (self.groups, 2))

    def to_rows(self, x):
        """One element of `x` for each row."""
        x = self.pick(lambda: x, lambda: x, lambda: pm.Deterministic(next(self.names), x))
        if x.ndim == 0:
            return self.pick(lambda: x, lambda: x * pt.ones(self.rows), lambda: pt.stack([x, x, x])[self.index])
        if x.ndim == 2:
            return self.pick(lambda: x[self.index, 1], lambda: x.T[0][self.index], lambda: x.ravel()[self.index])
        if x.type.shape == (self.rows,) and self.rows != self.groups:
            return self.pick(lambda: x, lambda: x[::-1], lambda: x[0])
        return self.pick(
            lambda: x[self.index], lambda: pt.take(x, self.index), lambda: x[-1], lambda: x[::-1][self.index]
        )

    def observed(self, values):
        if self.rng.random() < 0.1 and len(values) > 1:
            values = values.astype(float)
            values[0] = np.nan
            return values
        return self.known(values)

    def probabilities(self):
        def prior():
            name, shape = next(self.names), self.shape()
            return self.mostly(
                lambda: self.pick(
                    lambda: pm.Beta(name, self.positive(shape), self.positive(), shape=shape),
                    lambda: pm.Beta(name, mu=0.3, nu=self.positive() + 3, shape=shape),
                    lambda: pm.Uniform(name, 0, 1, shape=shape),
                ),
                lambda: pm.Uniform(name, 0.1, 1, shape=shape),
                lambda: pm.Kumaraswamy(name, 2, 3, shape=shape),
            )

        theta = prior()
        for _ in range(self.rng.integers(1, 3)):
            p, name, rng, rows = self.to_rows(theta), next(self.names), self.rng, self.rows
            p = self.mostly(
                lambda p=p: self.pick(
                    lambda: p, lambda: p, lambda: 1 - p, lambda: pt.where(self.index > 0, p, self.to_rows(prior()))
                ),
                lambda p=p: p / 2,
                lambda p=p: p**2,
                lambda p=p: p * (1 - p),
                lambda p=p: 0.9 - 0.8 * p,
                lambda p=p: pt.clip(p, 0.2, 0.9),
            )
            law, arguments, y = [
                (pm.Bernoulli, {}, rng.integers(0, 2, rows)),
                (pm.Binomial, {"n": self.known(rng.integers(4, 9, rows))}, rng.integers(0, 5, rows)),
                (pm.Geometric, {}, rng.integers(1, 6, rows)),
                (pm.NegativeBinomial, {"n": self.per_row()}, rng.integers(0, 6, rows)),
            ][rng.integers(4)]
            law(name, p=p, **arguments, observed=self.observed(y))

    def precision(self, shape):
        """A positive quantity with a Gamma prior, or a reference prior, however that is spelled."""
        name, a, b = next(self.names), self.positive(shape) + 1, self.positive()

        def jeffreys():
            v = pm.HalfFlat(name, shape=shape)
            pm.Potential(next(self.names), self.pick(lambda: -pt.log(v), lambda: pt.log(1 / pt.sqrt(v)).sum()))
            return 1 / v

        return self.mostly(
            lambda: self.pick(
                lambda: pm.Gamma(name, a, b, shape=shape),
                lambda: pm.Gamma(name, mu=a, sigma=b / 3, shape=shape),
                lambda: pm.ChiSquared(name, 2 * a, shape=shape),
                lambda: pm.Exponential(name, b, shape=shape),
                lambda: 1 / pm.InverseGamma(name, a, b, shape=shape),
                lambda: pm.InverseGamma(name, a, b, shape=shape) ** -1,
                lambda: pm.HalfFlat(name, shape=shape) ** -2,
                lambda: pt.exp(-2 * pm.Flat(name, shape=shape)),
                jeffreys,
            ),
            lambda: pm.InverseGamma(name, a, b, shape=shape),
            lambda: pm.Gamma(name, a, b, shape=shape) + 1,
            lambda: pm.Gamma(name, a, b, shape=shape) ** 2,
            lambda: pm.Normal(name, 3, 0.1, shape=shape) ** 2,
            lambda: pm.HalfNormal(name, b, shape=shape),
        )

    def rates(self):
        theta = self.precision(self.shape())
        for _ in range(self.rng.integers(1, 3)):
            rate, name, y = self.to_rows(theta) * self.per_row(), next(self.names), self.positive(self.rows)
            self.mostly(
                lambda rate=rate, name=name, y=y: self.pick(
                    lambda: pm.Poisson(name, rate, observed=self.observed(np.ceil(y))),
                    lambda: pm.Exponential(name, rate, observed=self.observed(y)),
                    lambda: pm.Exponential(name, scale=1 / rate, observed=self.observed(y)),
                    lambda: pm.Gamma(name, self.per_row(), rate, observed=self.observed(y)),
                    lambda: pm.InverseGamma(name, self.per_row(), rate, observed=self.observed(y)),
                    lambda: pm.Pareto(name, rate, 0.5, observed=self.observed(y)),
                    lambda: pm.Normal(name, self.per_row(), tau=rate, observed=self.observed(y)),
                    lambda: pm.LogNormal(name, 0.3, rate**-0.5, observed=self.observed(y)),
                ),
                lambda rate=rate, name=name, y=y: pm.Gamma(name, rate, 2, observed=y),
                lambda rate=rate, name=name, y=y: pm.Normal(name, 0, rate, observed=y),
                lambda rate=rate, name=name, y=y: pm.Normal(name, rate, tau=rate, observed=y),
            )

    def covariance(self, size):
        root = self.rng.normal(size=(size, size))
        return root @ root.T + np.eye(size)

    def coefficients(self, shape, sd):
        name, mean = next(self.names), self.rng.normal(size=shape)
        sd = self.mostly(lambda: sd, lambda: 1.0, lambda: sd**2)
        options = [
            lambda: pm.Normal(name, mean, sd * self.positive(shape), shape=shape),
            lambda: pm.Normal(name, pm.Normal(next(self.names), 1, sd), tau=2 / sd**2, shape=shape),
            lambda: pm.Normal(next(self.names), 0, 2 * sd) + 0.5 * pm.Normal(name, 0, sd, shape=shape),
            lambda: pm.Flat(name, shape=shape),
        ]
        if shape:
            cov = self.covariance(shape[-1])
            options += [
                lambda: pm.MvNormal(name, mean, cov=sd**2 * cov, shape=shape),
                lambda: pm.MvNormal(name, mean, chol=sd * np.linalg.cholesky(cov), shape=shape),
                lambda: pm.MvNormal(name, mean, tau=cov / sd**2, shape=shape),
            ]
        return self.pick(*options)

    def effect(self, sd):
        x = self.known(self.rng.normal(size=(self.rows, 2)))
        return self.mostly(
            lambda: self.pick(
                lambda: self.to_rows(self.coefficients(self.shape(), sd)) * self.per_row(),
                lambda: x @ self.coefficients((2,), sd),
                lambda: pm.math.dot(self.coefficients((2,), sd), x.T),
                lambda: (x * self.coefficients((self.groups, 2), sd)[self.index]).sum(-1),
                lambda: pt.einsum("ij,j->i", x, self.coefficients((2,), sd)),
                lambda: x @ pt.stack([self.coefficients((), sd), self.coefficients((), sd)]),
                lambda: x @ pt.concatenate([self.coefficients((1,), sd), np.array([0.5])]),
                lambda: self.coefficients((3,), sd).mean() - self.per_row(),
                lambda: pt.where(pt.eq(self.index, 0), self.coefficients((), sd), 2.0),
            ),
            lambda: pt.abs(self.coefficients((), sd)),
            lambda: pt.sqrt(self.coefficients((), sd) ** 2),
            lambda: pt.tanh(self.to_rows(self.coefficients(self.shape(), sd))),
            lambda: self.coefficients((3,), sd).max(),
            lambda: self.coefficients((3,), sd).prod(),
            lambda: sd * self.coefficients((3,), 1.0)[self.index],
        )

    def regression(self):
        sd = self.pick(lambda: 1.0, lambda: 1 / pt.sqrt(self.precision(())), lambda: self.precision(()) ** -0.5)
        mu = sum(self.effect(sd) for _ in range(self.rng.integers(1, 3)))
        name, y = next(self.names), self.positive(self.rows)
        self.pick(
            lambda: pm.Normal(name, mu, sd * self.per_row(), observed=self.observed(y)),
            lambda: pm.Normal(name, -mu / 2, tau=self.per_row() / sd**2, observed=self.observed(y)),
            lambda: pm.LogNormal(name, mu, sd, observed=self.observed(y)),
            lambda: pm.MvNormal(name, mu, sd**2 * self.covariance(self.rows), observed=y),
        )

    def grouped_gaussians(self):
        sd = self.precision((self.groups,)) ** -0.5
        mu = pm.Normal(
            next(self.names), 1, self.mostly(lambda: 2 * sd, lambda: sd[::-1], lambda: sd[0]), shape=self.groups
        )
        other = self.mostly(lambda: self.index, lambda: self.index[::-1])
        pm.Normal(next(self.names), mu[self.index], sd[other], observed=self.observed(self.positive(self.rows)))

    def categories(self):
        shape = self.pick(lambda: (3,), lambda: (self.groups, 3))
        theta = pm.Dirichlet(next(self.names), self.positive(self.pick(lambda: 3, lambda: shape)), shape=shape)
        p = theta[self.index] if theta.ndim == 2 else theta
        p = self.mostly(lambda: p, lambda: p[..., ::-1], lambda: (p + 1) / 4, lambda: p**2 / (p**2).sum(-1)[..., None])
        counts = self.rng.integers(0, 4, (self.rows, 3))
        self.pick(
            lambda: pm.Categorical(next(self.names), p, observed=self.observed(self.rng.integers(0, 3, self.rows))),
            lambda: pm.Multinomial(next(self.names), self.known(counts.sum(1)), p, observed=self.known(counts)),
        )

    def bounds(self):
        shape = self.shape()
        theta = pm.Pareto(next(self.names), self.positive(shape) + 1, self.positive(), shape=shape)
        upper = self.mostly(lambda: self.to_rows(theta) * self.per_row(), lambda: self.to_rows(theta) + 1)
        lower = self.mostly(lambda: 0, lambda: 0.1)
        pm.Uniform(next(self.names), lower, upper, observed=self.observed(self.positive(self.rows)))

    def wishart(self):
        size, groups = int(self.rng.integers(1, 4)), self.pick(lambda: (), lambda: (self.groups,))
        nu, V = pt.as_tensor(size + self.positive()), self.covariance(size)
        tau = pm.Wishart(next(self.names), nu, V, shape=(*groups, size, size))
        means = self.pick(lambda: groups, lambda: (self.groups,))
        centre = self.rng.normal(size=size)
        mu = self.mostly(
            lambda: self.pick(
                lambda: pm.MvNormal(next(self.names), centre, tau=1.7 * tau, shape=(*means, size)),
                lambda: pm.MvNormal(next(self.names), centre, cov=pt.linalg.inv(tau) / 3, shape=(*means, size)),
                lambda: pt.as_tensor(centre),
            ),
            lambda: pm.MvNormal(next(self.names), centre, cov=np.eye(size)),
            lambda: pm.MvNormal(next(self.names), centre, tau=tau, shape=(*means, size))[..., ::-1],
            lambda: 2 * pm.MvNormal(next(self.names), centre, tau=tau, shape=(*means, size)),
        )
        mu, tau = mu[self.index] if mu.ndim == 2 else mu, tau[self.index] if groups else tau
        spread = self.mostly(
            lambda: self.pick(
                lambda: {"tau": tau},
                lambda: {"cov": 2 * pt.linalg.inv(tau)},
                lambda: {"chol": pt.linalg.cholesky(pt.linalg.inv(tau))},
            ),
            lambda: {"cov": tau},
            lambda: {"tau": tau + np.eye(size)},
            lambda: {"tau": tau * (1 + np.eye(size))},
        )
        pm.MvNormal(next(self.names), mu + 1, **spread, observed=self.known(self.rng.normal(size=(self.rows, size))))


def random_model(seed):
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):
        b = Builder(seed)
        blocks = [
            b.probabilities,
            b.rates,
            b.regression,
            b.regression,
            b.grouped_gaussians,
            b.categories,
            b.bounds,
            b.wishart,
        ]
        for _ in range(1 + (b.rng.random() < 0.2)):
            b.pick(*blocks)
    return model


def outcome(seed):
    """How the model was answered. Fails if the answer is wrong."""
    model = random_model(seed)
    try:
        exact = bl.solve(model)
        gap = identity_gap(model, exact)
    except bl.NoExactSolution:
        return "refused"
    except bl.ImproperPosterior:
        return "improper"
    assert gap < 1e-8, f"model {seed} misses Bayes' identity by {gap:.3g}"
    return exact.method


if __name__ == "__main__":
    print(dict(Counter(map(outcome, range(int(sys.argv[1]))))))
