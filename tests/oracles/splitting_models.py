"""Models that take new rows, composed from pieces and written as Python source.

As source, a model can be built on any rows, given to the command line, and read in the report of a fault.
It is written in terms of these inputs, each with one value for each row:

    x  a real number         w  a positive number      n  a number of trials      flag  true or false
    X  two real numbers      g, rival  an arm          h  a site

and of `known`, a mapping of arrays that do not depend on the rows.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

DIM_OF = {"g": "arm", "rival": "arm", "h": "site"}
INPUTS = ("x", "w", "n", "flag", "X", *DIM_OF)

CONSTANT = "pt.as_tensor(1.5)"
# Positive numbers that each row computes from itself alone.
ROW_BY_ROW = (
    CONSTANT,
    "w",
    "w",
    "2 * w",
    "1 / w",
    "pt.sqrt(w)",
    "pt.exp(x / 2)",
    "w + x**2",
    "pt.where(x > 0, w, 0.5)",
    "pt.maximum(x, 0.3)",
    "1.0 + flag",
    "0.2 + (X**2).sum(axis=1)",
    "pt.exp(X[:, 1])",
    "pt.exp(X @ known['pair'] / 4)",
    "w * known['number']",
)
# Row by row as well, but in ways that the manual does not promise to see through.
ROUNDABOUT = (
    "w.reshape((-1, 1)).ravel()",
    "w[::-1][::-1]",
    "w * pt.ones(w.shape[0])",
    "pt.stack([w, x**2]).sum(axis=0)",
    "pt.exp(X.T[0])",
    "pt.diag(pt.outer(w, w))",
    "w[pt.arange(w.shape[0])]",
    "w * X.shape[1] + X[:, 0] ** 2",
)
# Positive numbers that change when other rows arrive.
ACROSS_ROWS = (
    "w / w.shape[0]",
    "w * pt.sqrt(w.size)",
    "w + (w.shape[0] > 3)",
    "w * pt.ones_like(w).sum()",
    "1.0 + pt.arange(w.shape[0]) + 0 * w",
    "w / w.mean()",
    "w / w.max()",
    "w / w[0]",
    "w / w[-1]",
    "w * x.std() + 1",
    "w / pt.sqrt(w @ w)",
    "pt.exp(x - x.mean())",
    "pt.exp((X - X.mean(axis=0))[:, 0])",
    "pt.exp(X @ X[0] / 5)",
    "pt.exp(X.ravel()[: X.shape[0]])",
    "pt.exp(X.reshape((2, -1))[0])",
    "pt.special.softmax(x, axis=0)",
    "pt.roll(w, 1)",
    "pt.concatenate([[1.0], w[:-1]])",
    "pt.set_subtensor(w[0], 1.0)",
    "w[::-1]",
    "pt.cumsum(w)",
    "pt.sort(w)",
    "w[pt.argsort(x)]",
    "w[n % w.shape[0]]",
    "pt.outer(w, w).sum(axis=0)",
    "pt.exp(-((x[:, None] - x) ** 2)) @ w",
    "1.0 * pt.eq(g[:, None], g).sum(axis=1)",
    "pt.where(flag.any(), w, 2 * w)",
)
# Positive numbers that change when other groups arrive.
ACROSS_GROUPS = (
    "1.0 + g",
    "1.0 + (g > 0)",
    "1.0 + pt.eq(g, 0)",
    "1.0 + g % 2",
    "1.0 + (g > rival)",
    "w / model.dim_lengths['arm']",
    "pt.as_tensor(known['by_arm'])[g]",
    "(1.0 + pt.arange(model.dim_lengths['arm']))[g]",
)
# Ways to pick from `{0}`, which has one element for each arm, that look at other arms or at positions.
PICKS_BY_POSITION = ("{0}[::-1][g]", "{0}[g - 1]", "pt.roll({0}, 1)[g]", "pt.where(flag, {0}[g], {0}[0])")
PICKS_OF_SUMS = ("({0}[g] - {0}.mean())", "({0}[g] + {0}[-1])", "pt.cumsum({0})[g]", "({0} / {0}.shape[0])[g]")


@dataclass
class Observation:
    """An observed variable, with the statements that declare it and any unknowns that it is the first to use."""

    name: str
    statements: list[str]
    simulate: Callable[[int], np.ndarray]

    @property
    def inputs(self):
        words = set(re.findall(r"\w+\b(?!=)", " ".join(self.statements)))
        return [name for name in INPUTS if name in words]


class Recipe:
    """One model. A `trap` is a piece that the library may refuse; every other piece it must accept."""

    TRAPS = (
        *["across rows"] * 5,
        *["across groups"] * 2,
        *["pick by position"] * 2,
        *["unknown for each row"] * 2,
        "roundabout",
        "plain array",
        "rows in a prior",
        "groups in a prior",
        "rows in a potential",
        "correlated rows",
        "observed across rows",
        "observed twice over",
        "deterministic by position",
        "gap in own rows",
        "observed as an input",
    )

    def __init__(self, rng):
        self.rng = rng
        self.trap = self.pick(*self.TRAPS) if rng.random() < 0.4 else None
        self.observations = []
        self.deterministics = []
        self.takes_new_groups = True
        self.has_statistics = True
        self.is_proper = True
        self._names = (f"v{i}" for i in itertools.count())
        self._statements = []
        self._unset_trap = self.trap

        self.pick(*self._blocks_for_trap())()
        if self.springs("observed as an input"):
            given = self.pick("model['y0']", "pt.roll(model['y0'], 1)", "model['y0'].mean()")
            self.observe("Normal", f"{self.declare('Normal')} * {given}, 2", self.reals())
        assert self._unset_trap is None, self.trap
        if rng.random() < 0.3 and self.has_statistics:
            self.pick(self.probabilities, self.rates, self.regression, self.categories)()

    def _blocks_for_trap(self):
        if self.trap in ("correlated rows", "observed across rows", "deterministic by position"):
            return [self.regression]
        if self.trap == "observed as an input":
            return [self.gaussians, self.bounds]
        if self.trap in ("rows in a potential", "observed twice over"):
            return [self.rates]
        if self.trap in ("unknown for each row", "pick by position", "rows in a prior", "groups in a prior"):
            return [self.regression, self.regression, self.rates, self.probabilities]
        with_known = [self.probabilities, self.rates, self.regression, self.regression, self.bounds]
        if self.trap:
            return with_known * 4 + [self.nonlinear]
        return [*with_known, self.categories, self.gaussians, self.vectors] * 2 + [self.nonlinear]

    @property
    def inputs(self):
        return [name for name in INPUTS if any(name in x.inputs for x in self.observations)]

    def source(self, separately=False):
        """The model on `rows`. `separately`, each observed variable has its own, in `rows_of`."""
        body = [] if separately else ["row = 'row'", *self._data(self.inputs, "")]
        for x in self.observations:
            if separately:
                body += [f"rows, row = rows_of['{x.name}'], 'row_{x.name}'", *self._data(x.inputs, f"_{x.name}")]
            body += x.statements
        head = "import numpy as np, pymc as pm, pytensor, pytensor.tensor as pt\nwith pm.Model(coords=coords) as model:"
        return "\n    ".join([head, *body]) + "\n"

    def _data(self, inputs, suffix):
        dims = {name: "(row, 'term')" if name == "X" else "row" for name in inputs}
        return [f"{name} = pm.Data('{name}{suffix}', rows['{name}'], dims={dims[name]})" for name in inputs]

    # Small pieces

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def springs(self, trap):
        """Whether this is the place for the model's trap. It is set once."""
        if self._unset_trap != trap:
            return False
        self._unset_trap = None
        return True

    def declare(self, law, *arguments):
        name = next(self._names)
        self._statements.append(f"{name} = pm.{law}('{name}', {', '.join(filter(None, arguments))})")
        return name

    def number(self):
        return f"{self.rng.uniform(2.2, 4):.2f}"

    def hyperparameter(self):
        if self.springs("rows in a prior"):
            return self.pick("2 + w.mean()", "2.0 + w.shape[0]", "2 + w[0]", "2 + x.std()")
        if self.springs("groups in a prior"):
            return "2.0 + model.dim_lengths['arm']"
        name = next(self._names)
        held = (f"pm.Data('{name}', known['number'])", "pytensor.shared(known['number'], borrow=True)")
        return self.pick(*[self.number()] * 4, "known['number']", *held)

    def positive(self):
        """A known positive number for each row."""
        for trap, pieces in [
            ("across rows", ACROSS_ROWS),
            ("across groups", ACROSS_GROUPS),
            ("roundabout", ROUNDABOUT),
        ]:
            if self.springs(trap):
                return f"({self.pick(*pieces)})"
        if self.springs("plain array"):
            return "rows['plain']"
        if self.trap == "unknown for each row":
            # With no input for each row, the manual reads a fixed number of unknowns as separate experiments.
            return f"({self.pick(*(x for x in ROW_BY_ROW if x != CONSTANT))})"
        return f"({self.pick(*ROW_BY_ROW)})"

    def unknown(self, law, second, sums=False):
        """An unknown with a prior of two parameters, as one element for each row."""
        by_arm = self.trap in ("groups in a prior", "across groups")
        first = self.hyperparameter()
        if self.springs("unknown for each row"):
            size = self.pick("shape=w.shape[0]", "shape=w.shape", "dims=row, shape=w.shape", "shape=len(rows['w'])")
            return self.declare(law, first, second, size)
        if self.springs("pick by position"):
            picks = PICKS_BY_POSITION + PICKS_OF_SUMS * sums
            return self.pick(*picks).format(self.declare(law, first, second, "dims='arm'"))
        layout = "arm" if by_arm else self.pick("one", "one", "arm", "arm", "arm", "site", "both", "own priors")
        if layout == "one":
            return self.declare(law, first, second)
        if layout == "site":
            return self.declare(law, first, second, "dims='site'") + "[h]"
        if layout == "both":
            self.takes_new_groups = False  # An arm has an element for each site.
            return self.declare(law, first, second, "dims=('arm', 'site')") + "[g, h]"
        if layout == "own priors":
            self.takes_new_groups = False
            first = f"{first} + known['by_arm']"
        return self.pick("{0}[g]", "{0}[g]", "pt.take({0}, g)").format(self.declare(law, first, second, "dims='arm'"))

    def observe(self, law, arguments, simulate):
        name = f"y{len(self.observations)}"
        values = f"rows['{name}']"
        held = f"pm.Data('{name}_values', {values})"
        observed = self.pick(values, values, held)
        if self.springs("observed across rows"):
            self._statements.append(f"values = {held}")
            observed = self.pick("values - values.mean()", "pt.cumsum(values)", "values / values.shape[0]")
        if self.springs("gap in own rows"):
            observed = f"np.where(rows['id'] == 0, np.nan, {values})"
        if self.springs("observed twice over"):
            observed = f"{values}[:, None], shape=(len({values}), 3)"
            arguments = f"pt.atleast_1d({arguments})[:, None]"
        self._statements.append(f"pm.{law}('{name}', {arguments}, observed={observed})")
        self.observations.append(Observation(name, self._statements, simulate))
        self._statements = []

    def reals(self, *shape):
        return lambda count: self.rng.normal(1, 2, (count, *shape)).round(3)

    def positives(self):
        return lambda count: self.rng.uniform(0.6, 4, count).round(3)

    def counts(self, low, high, *shape):
        return lambda count: self.rng.integers(low, high, (count, *shape))

    def how_many(self):
        """How many observed variables share the unknowns of a block."""
        return 1 if self.trap else self.pick(1, 1, 2)

    # Blocks: unknowns, and what is observed of them

    def probabilities(self):
        theta = self.unknown("Beta", self.number())
        for _ in range(self.how_many()):
            switched = self.trap or self.rng.random() < 0.2
            p = f"pt.where({self.positive()} > 1.2, {theta}, 1 - {theta})" if switched else theta
            self.observe(
                *self.pick(
                    ("Bernoulli", f"p={p}", self.counts(0, 2)),
                    ("Binomial", f"n, {p}", self.counts(0, 5)),
                    ("Geometric", f"p={p}", self.counts(1, 6)),
                    ("NegativeBinomial", f"n=w, p={p}", self.counts(0, 6)),
                )
            )

    def rates(self):
        if self.springs("rows in a potential"):
            theta = self.declare("Gamma", self.number(), self.number())
            term = self.pick("-w.sum() * {0}", "-w * {0}", "w.shape[0] * pt.log({0})", "w.mean() * pt.log({0})")
            self.declare("Potential", term.format(theta))
        else:
            theta = self.unknown("Gamma", self.number())
        for _ in range(self.how_many()):
            rate = f"{theta} * {self.positive()}"
            options = [
                ("Poisson", rate, self.counts(0, 7)),
                ("Exponential", rate, self.positives()),
                ("Gamma", f"w, {rate}", self.positives()),
                ("Pareto", f"{rate}, 0.5", self.positives()),
                ("Normal", f"x, tau={rate}", self.reals()),
            ]
            self.observe(*self.pick(*options[: 2 if self.trap == "observed twice over" else None]))

    def bounds(self):
        upper = f"{self.unknown('Pareto', self.number())} * {self.positive()}"
        self.observe("Uniform", f"0, {upper}", self.positives())

    def categories(self):
        alpha = self.pick("known['triple']", "np.ones(3)")
        p = self.pick(
            lambda: self.declare("Dirichlet", alpha, "dims='face'"),
            lambda: self.declare("Dirichlet", "np.full(3, 1.5)", "dims=('arm', 'face')") + "[g]",
        )()
        if self.rng.random() < 0.5:
            self.observe("Categorical", p, self.counts(0, 3))
        else:
            self.observe("Multinomial", f"4, {p}", lambda count: self.rng.multinomial(4, [0.2, 0.3, 0.5], count))

    def effect(self, sd):
        """One term of a linear predictor."""
        scale = f"{self.number()} * {sd}"
        kind = "slope" if self._unset_trap else self.pick(*["slope"] * 4, "level", "matrix", "duel", "pooled", "flat")
        if kind == "slope":
            return f"{self.unknown('Normal', scale, sums=True)} * {self.positive()}"
        if kind == "level":
            return self.unknown("Normal", scale)
        if kind == "matrix":
            beta = self.declare("Normal", "known['pair']", scale, "dims='term'")
            return self.pick(f"X @ {beta}", f"pm.math.dot(X, {beta})", f"(X * {beta}).sum(axis=-1)")
        if kind == "duel":
            return "({0}[g] - {0}[rival])".format(self.declare("Normal", "0", scale, "dims='arm'"))
        if kind == "pooled":
            return self.declare("Normal", self.declare("Normal", "0", scale), scale, "dims='arm'") + "[g]"
        self.is_proper = False
        return self.declare("Flat") + " * x"

    def regression(self):
        noise = self.pick(*["known"] * 8, *["conjugate"] * 5, "integrated")
        sd = f"pt.sqrt({self.declare('InverseGamma', self.number(), self.number())})" if noise == "conjugate" else "1"
        terms = []
        if self.springs("deterministic by position"):
            level = self.declare("Normal", "0", f"2 * {sd}", "dims='arm'")
            derived = self.pick("{0}[0]", "{0}[-1] - {0}[0]", "{0}.mean()").format(level)
            self.deterministics.append(self.declare("Deterministic", derived))
            terms.append(f"{level}[g]")
        terms += [self.effect(sd) for _ in range(self.pick(1, 1, 2))]
        if noise == "integrated" and self.is_proper:
            sd = self.declare("HalfNormal", self.number())
        mu = " + ".join(terms)
        if self.rng.random() < 0.15:
            mu = self.declare("Deterministic", mu)
        if self.springs("correlated rows"):
            cov = self.pick("pt.eye(x.shape[0]) + 0.5", "pt.eye(x.shape[0]) + pt.exp(-((x[:, None] - x) ** 2))")
            self.observe("MvNormal", f"{mu} + x, {sd}**2 * ({cov})", self.reals())
            return
        law, simulate = self.pick(("Normal", self.reals()), ("Normal", self.reals()), ("LogNormal", self.positives()))
        law = "Normal" if self.trap == "observed across rows" else law
        self.observe(law, f"{mu}, {sd} * {self.positive()}", simulate)

    def gaussians(self):
        variance = self.declare("InverseGamma", self.hyperparameter(), self.number(), "dims='arm'")
        mu = self.declare("Normal", "1", f"pt.sqrt({variance} * 3)", "dims='arm'")
        self.observe("Normal", f"{mu}[g], pt.sqrt({variance})[g]", self.reals())

    def vectors(self):
        tau = self.declare("Wishart", "6", "np.eye(2) + 0.3", "dims=('term', 'other_term')")
        mu = self.declare("MvNormal", "known['pair']", f"tau=2 * {tau}", "dims='term'")
        self.observe("MvNormal", f"{mu}, tau={tau}", self.reals(2))

    def nonlinear(self):
        """No sufficient statistics, so the solution keeps its rows."""
        self.has_statistics = False
        link = f"{self.declare('Normal', '0', '1')} * pt.tanh({self.positive()})"
        self.observe(
            *self.pick(
                ("Bernoulli", f"logit_p={link}", self.counts(0, 2)),
                ("Poisson", f"pt.exp({link})", self.counts(0, 5)),
                ("Gamma", f"3 + pt.tanh({link}), 2", self.positives()),
            )
        )
