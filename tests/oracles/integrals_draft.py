"""A case while it is being written: its random choices, its priors, and the axis of each unknown."""

from dataclasses import dataclass, field, replace

import numpy as np
import pymc as pm

from .integrals_grid import Axis


@dataclass
class Case:
    kind: str
    rng: np.random.Generator
    unit: float  # of whatever is measured
    model: pm.Model = field(default_factory=pm.Model)
    axes: dict = field(default_factory=dict)
    stable_model: pm.Model | None = None  # the same density, where rounding would spoil PyMC's for the model as written
    has_flat_prior: bool = False
    is_improper: bool = False

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def size(self, least, most):
        """A number whose logarithm is uniform."""
        return float(np.exp(self.rng.uniform(np.log(least), np.log(most))))

    def count(self, least, most):
        return round(self.size(least, most))

    def origin(self):
        """Where the data lie: around zero, or up to a million units away."""
        return self.unit * self.pick(0, 1, -1) * self.size(1, 1e6)

    def noise(self, rows):
        return self.unit * self.rng.normal(size=rows)

    def mark(self, name, places):
        """Tells the grid of jumps or kinks."""
        self.axes[name] = replace(self.axes[name], marks=(*self.axes[name].marks, *places))

    def real(self, name, near, scale, family=None):
        """An unknown that the data will put within a few `scale` of `near`, under a prior that allows it."""
        width = scale * self.size(1, 30)
        centre = near + width * self.rng.normal()
        family = family or self.pick("Normal", "StudentT", "Laplace", "Logistic", "Gumbel", "Uniform", "Truncated")
        self.axes[name] = Axis(near, scale)
        match family:
            case "Flat":
                self.has_flat_prior = True
                return pm.Flat(name)
            case "StudentT":
                return pm.StudentT(name, self.size(3.5, 10), mu=centre, sigma=width)
            case "Uniform":
                return self.between(name, near - width * self.size(0.3, 3), near + width)
            case "Truncated":
                self.axes[name] = Axis(near, width, lower=near - width)
                return pm.TruncatedNormal(name, centre, width, lower=near - width)
            case "Laplace":
                self.mark(name, [centre])
        return getattr(pm, family)(name, centre, width)

    def positive(self, name, near, family=None):
        typical = near * self.size(0.3, 10)
        shape = self.size(3.5, 10)
        self.axes[name] = Axis(near, near, lower=0)
        priors = {
            "HalfNormal": lambda: pm.HalfNormal(name, typical),
            "HalfStudentT": lambda: pm.HalfStudentT(name, shape, typical),
            "HalfCauchy": lambda: pm.HalfCauchy(name, typical),
            "Exponential": lambda: pm.Exponential(name, 1 / typical),
            "Gamma": lambda: pm.Gamma(name, shape, shape / typical),
            "InverseGamma": lambda: pm.InverseGamma(name, shape, shape * typical),
            "LogNormal": lambda: pm.LogNormal(name, np.log(typical), 4 / shape),
            "Weibull": lambda: pm.Weibull(name, shape / 4, typical),
        }
        # A half-Cauchy's moments are finite only if the likelihood makes them so, which a kind must ask for.
        return priors[family or self.pick(*(known for known in priors if known != "HalfCauchy"))]()

    def between(self, name, lower, upper):
        self.axes[name] = Axis(lower, upper - lower, lower, upper)
        return pm.Uniform(name, lower, upper)

    def probability(self, name):
        self.axes[name] = Axis(0, 1, 0, 1)
        a, b = self.size(0.8, 20), self.size(1, 20)
        return self.pick(
            lambda: pm.Beta(name, a, b),
            lambda: pm.Kumaraswamy(name, a**0.5, b),
            lambda: pm.LogitNormal(name, np.log(a / b), 1),
        )()
