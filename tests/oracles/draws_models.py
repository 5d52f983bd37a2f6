"""Models of every family, each with the same Deterministics and likelihood written again in NumPy.

In a formula, `v` maps names to values, and `m` is `pytensor.tensor` or `numpy`. Draws have one more axis, in front.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pymc as pm
import pytensor.tensor as pt

ARMS = ["B", "C", "D"]


@dataclass
class Derived:
    """A Deterministic. `promised` says that the manual gives it a closed form; `span` is the length of its range."""

    formula: Callable
    promised: bool = False
    span: float | None = None


@dataclass
class Case:
    """`simulate(draws)` gives one new `y` for each draw, at `inputs`. `update` holds rows that are added first."""

    model: pm.Model
    inputs: dict
    simulate: Callable | None
    derived: dict[str, Derived] = field(default_factory=dict)
    ranked: list[str] = field(default_factory=list)
    update: dict | None = None
    is_conjugate: bool = True


def pick(rng, *options):
    return options[rng.integers(len(options))]


def between(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def derive(rng, options, dims=None):
    """Declare two of these Deterministics in the current model."""
    model = pm.modelcontext(None)
    chosen = {str(name): options[name] for name in rng.choice(list(options), 2, replace=False)}
    for name, derived in chosen.items():
        pm.Deterministic(name, derived.formula(model.named_vars, pt), dims=dims)
    return chosen


def arms_of_rows(rng):
    """Some arms get no rows, so that they keep their prior and tie with each other."""
    return rng.integers(0, pick(rng, 1, 3, 3), pick(rng, 1, 4, 12, 200))


def probabilities(rng, tame):
    arm = arms_of_rows(rng)
    a, b = between(rng, 2 if tame else 0.4, 30, 2)
    law, known, simulate = pick(
        rng,
        (pm.Bernoulli, {}, lambda p: rng.binomial(1, p)),
        (pm.Binomial, {"n": 9}, lambda p: rng.binomial(9, p)),
        (pm.Geometric, {}, lambda p: rng.geometric(p)),
        (pm.NegativeBinomial, {"n": 2.5}, lambda p: rng.negative_binomial(2.5, np.maximum(p, 1e-15))),
    )
    with pm.Model(coords={"arm": ARMS}) as model:
        p = pm.Beta("p", a, b, dims="arm")
        law("y", p=p[pm.Data("which", arm)], **known, observed=simulate(rng.uniform(0.2, 0.8, 3)[arm]))
        options = {
            "log": Derived(lambda v, m: m.log(v["p"]), promised=True),
            "inverse": Derived(lambda v, m: 1 / v["p"], promised=True),
            "excess": Derived(lambda v, m: m.maximum(v["p"] - 0.4, 0), span=1),
            "passes": Derived(lambda v, m: 1.0 * (v["p"] > 0.5), span=1),
            "tenths": Derived(lambda v, m: m.floor(10 * v["p"]), span=10),
        }
        derived = derive(rng, options, "arm")
    # The new arm sorts first, and the simulation still finds C where the model has it.
    update = {"y": simulate(np.full(6, 0.9)), "which": ["A"] * 6} if not tame and rng.random() < 0.3 else None
    inputs = {"which": ["C", "B"]}
    return Case(model, inputs, lambda v: simulate(v["p"][:, [1, 0]]), derived, ["p", *derived], update)


def rates(rng, tame):
    arm = arms_of_rows(rng)
    unit = 1 if tame else pick(rng, 1, 1, 1e-6, 1e6)
    law, simulate = pick(
        rng,
        (lambda rate: (pm.Poisson, rate), rng.poisson),
        (lambda rate: (pm.Exponential, rate), lambda rate: rng.exponential(1 / rate)),
        (lambda rate: (pm.Gamma, 2.5, rate), lambda rate: rng.gamma(2.5, 1 / rate)),
        (lambda rate: (pm.InverseGamma, 1.5, rate), lambda rate: rate / rng.gamma(1.5, size=rate.shape)),
        (lambda rate: (pm.Pareto, rate, 2.0), lambda rate: 2 * np.exp(rng.exponential(1 / rate))),
        (lambda rate: (pm.Normal, 1.0, rate**-0.5), lambda rate: rng.normal(1, rate**-0.5)),
    )
    exposure = between(rng, 0.5, 2, len(arm)) / unit
    with pm.Model(coords={"arm": ARMS}) as model:
        rate = pm.Gamma("rate", between(rng, 2 if tame else 0.4, 20), between(rng, 0.5, 4) / unit, dims="arm")
        family, *parameters = law(rate[pm.Data("which", arm)] * pm.Data("exposure", exposure))
        family("y", *parameters, observed=simulate(2 * unit * exposure))
        options = {
            "log": Derived(lambda v, m: m.log(v["rate"]), promised=True),
            "scale": Derived(lambda v, m: 1 / v["rate"], promised=True),
            "root": Derived(lambda v, m: m.sqrt(v["rate"]), promised=True),
            "capped": Derived(lambda v, m: m.minimum(v["rate"] / unit, 2), span=2),
        }
        derived = derive(rng, options, "arm")
    inputs = {"which": ["D", "B"], "exposure": np.array([0.7, 3]) / unit}
    return Case(
        model, inputs, lambda v: simulate(v["rate"][:, [2, 0]] * inputs["exposure"]), derived, ["rate", *derived]
    )


def categories(rng, tame):
    counted = rng.random() < 0.5
    with pm.Model() as model:
        p = pm.Dirichlet("p", between(rng, 2 if tame else 0.4, 10, 4))
        if counted:
            pm.Multinomial("y", pm.Data("trials", [6, 6]), p, observed=rng.multinomial(6, [0.1, 0.2, 0.3, 0.4], 2))
        else:
            pm.Categorical("y", p, observed=rng.integers(0, 4, pick(rng, 1, 30)))
        options = {
            "log": Derived(lambda v, m: m.log(v["p"]), promised=True),
            "square": Derived(lambda v, m: v["p"] ** 2, promised=True),
            "pairs": Derived(lambda v, m: v["p"][..., :2] + v["p"][..., 2:], span=1),
            "twice": Derived(lambda v, m: v["p"][..., [0, 0, 1]], span=1),
        }
        derived = derive(rng, options)
    if counted:
        return Case(model, {"trials": 7}, lambda v: rng.multinomial(7, v["p"]), derived, ["p", *derived])
    return Case(model, {}, lambda v: rng.multinomial(1, v["p"]).argmax(axis=1), derived, ["p", *derived])


def bounds(rng, tame):
    arm = arms_of_rows(rng)
    with pm.Model(coords={"arm": ARMS}) as model:
        upper = pm.Pareto("upper", between(rng, 0.4, 8), between(rng, 0.5, 4), dims="arm")
        pm.Uniform("y", 0, upper[pm.Data("which", arm)], observed=rng.uniform(0, 3, len(arm)))
        options = {
            "log": Derived(lambda v, m: m.log(v["upper"]), promised=True),
            "inverse": Derived(lambda v, m: 1 / v["upper"], promised=True),
            "square": Derived(lambda v, m: v["upper"] ** 2, promised=True),
        }
        derived = derive(rng, options, "arm")
    return Case(model, {"which": ["B", "D"]}, lambda v: rng.uniform(0, v["upper"][:, [0, 2]]), derived, ["upper"])


def linear(rng, noise, spread, tame=False):
    """A level for each arm and a slope. `noise` and `spread` say how the two scales are declared."""
    rows = 12 if tame else pick(rng, 5, 6, 12, 60)
    arm, x = np.arange(rows) % 3, rng.normal(pick(rng, 0, 3), 1, rows)
    y = 0.4 * arm + 0.3 * x + rng.normal(0, 0.7, rows)
    on_logs = noise != "flat" and rng.random() < 0.25
    with pm.Model(coords={"arm": ARMS}) as model:
        sd, sd_of_draws = {
            "known": lambda: (0.8, lambda v: 0.8),
            "conjugate": lambda: (
                pm.InverseGamma("s", between(rng, 0.5, 4), 1) ** 0.5,
                lambda v: v["s"][:, None] ** 0.5,
            ),
            "flat": lambda: (pt.exp(pm.Flat("s")), lambda v: np.exp(v["s"][:, None])),
            "integrated": lambda: (pick(rng, pm.HalfNormal, pm.HalfCauchy)("s", 1), lambda v: v["s"][:, None]),
        }[noise]()
        if noise == "flat":
            level, slope = pm.Flat("level", dims="arm"), pm.Flat("slope")
        else:
            scale = sd if noise == "conjugate" else 1
            tau = pick(rng, pm.HalfNormal, pm.HalfCauchy)("tau", 1) if spread == "integrated" else 1.5 * scale
            level = pm.Normal("level", pm.Normal("centre", 0, 2 * scale), tau, dims="arm")
            slope = pm.Normal("slope", 0.5, 2 * scale)
        mu = level[pm.Data("which", arm)] + slope * pm.Data("x", x)
        (pm.LogNormal if on_logs else pm.Normal)("y", mu, sd, observed=np.exp(y) if on_logs else y)
        options = {
            "at_two": Derived(lambda v, m: v["level"] + 2 * v["slope"][..., None], promised=True),
            "contrasts": Derived(lambda v, m: v["level"][..., 1:] - v["level"][..., 0, None], promised=True),
            "twice": Derived(lambda v, m: v["level"][..., [0, 0, 2]], promised=True),
            "growth": Derived(lambda v, m: m.exp(v["level"]), promised=True),
            "clipped": Derived(lambda v, m: m.clip(v["level"], 0, 0.5), span=0.5),
        }
        derived = derive(rng, options)
    inputs = {"which": ["D", "B"], "x": np.array([-2.0, 4])}

    def simulate(v):
        y = rng.normal(v["level"][:, [2, 0]] + v["slope"][:, None] * inputs["x"], sd_of_draws(v))
        return np.exp(y) if on_logs else y

    is_conjugate = "integrated" not in (noise, spread)
    return Case(model, inputs, simulate, derived, ["level", *derived], is_conjugate=is_conjugate)


def regression(rng, tame):
    return linear(rng, pick(rng, "known", "conjugate", "flat"), "known", tame)


def unknown_noise(rng, tame):
    return linear(rng, "integrated", "known", tame)


def hierarchy(rng, tame):
    return linear(rng, pick(rng, *["known"] * 9, "integrated"), "integrated")


def vague(rng, tame):
    """A group with no rows under a vague prior, whose tails reach past the range of floating point."""
    shape = pick(rng, 0.001, 0.01, 0.1, 0.5)
    with pm.Model(coords={"arm": ARMS[:2]}) as model:
        sd = pm.InverseGamma("variance", shape, shape, dims="arm") ** 0.5
        mu, which = pm.Normal("mu", 0, 3 * sd, dims="arm"), pm.Data("which", [0, 0])
        pm.Normal("y", mu[which], sd[which], observed=rng.normal(size=2))
    return Case(model, {"which": "B"}, lambda v: rng.normal(v["mu"][:, 0], v["variance"][:, 0] ** 0.5))


def vectors(rng, tame):
    size = 2 if tame else pick(rng, 2, 3)
    root = rng.normal(size=(size, size))
    with pm.Model() as model:
        tau = pm.Wishart("tau", size + pick(rng, 1, 6), root @ root.T + np.eye(size))
        mu = pm.MvNormal("mu", np.ones(size), tau=between(rng, 0.3, 3) * tau)
        pm.MvNormal("y", mu, tau=tau, observed=rng.normal(size=(pick(rng, 1, 10), size)) @ root)
        options = {
            "cov": Derived(lambda v, m: m.linalg.inv(v["tau"]), promised=True),
            "gap": Derived(lambda v, m: v["mu"][..., 0] - v["mu"][..., 1]),
            "determinant": Derived(lambda v, m: m.linalg.det(v["tau"])),
        }
        derived = derive(rng, options)

    def simulate(v):
        noise = np.linalg.solve(np.linalg.cholesky(v["tau"]).mT, rng.normal(size=(*v["mu"].shape, 1)))
        return v["mu"] + noise[..., 0]

    return Case(model, {}, simulate, derived, ["mu"])


def one_scalar(rng, tame):
    """Nothing is conjugate."""
    x = rng.normal(size=pick(rng, 2, 10, 40))
    law, simulate = pick(
        rng,
        (lambda eta: (pm.Bernoulli, pt.sigmoid(eta)), lambda eta: 1 * (rng.logistic(size=eta.shape) < eta)),
        (lambda eta: (pm.Poisson, 1 + 4 * pt.sigmoid(eta)), lambda eta: rng.poisson(3 + 2 * np.tanh(eta / 2))),
        (lambda eta: (pm.Logistic, eta, 1), lambda eta: rng.logistic(eta)),
    )
    with pm.Model() as model:
        slope = pick(rng, lambda: pm.Normal("slope", 0, 2), lambda: pm.StudentT("slope", nu=3, mu=0, sigma=1))()
        family, *parameters = law(slope * pm.Data("x", x))
        family("y", *parameters, observed=simulate(0.8 * x))
        options = {
            "odds": Derived(lambda v, m: m.exp(v["slope"]), promised=True),
            "square": Derived(lambda v, m: v["slope"] ** 2),
            "shifted": Derived(lambda v, m: 1 - 2 * v["slope"]),
        }
        derived = derive(rng, options)
    inputs = {"x": np.array([-1.0, 0.4])}
    # The manual gives no predictive for a likelihood outside its table.
    predict = None if family is pm.Logistic else lambda v: simulate(v["slope"][:, None] * inputs["x"])
    return Case(model, inputs, predict, derived, is_conjugate=False)


def shared_rate(rng, tame):
    """Gamma rates whose prior has an unknown shape."""
    arm = np.arange(pick(rng, 3, 12)) % 3
    with pm.Model(coords={"arm": ARMS}) as model:
        rate = pm.Gamma("rate", 1 + pm.LogNormal("shape", 0, 0.7), 1, dims="arm")
        pm.Poisson("y", rate[pm.Data("which", arm)], observed=rng.poisson(1.0 + arm))
    return Case(model, {"which": "C"}, lambda v: rng.poisson(v["rate"][:, 1]), ranked=["rate"], is_conjugate=False)


def curved(rng, tame):
    """The rows enter through one parameter alone, and not linearly. Another parameter is a plain unknown."""
    x = rng.uniform(0.5, 2, pick(rng, 3, 15))
    family, simulate = pick(
        rng,
        (pm.Normal, rng.normal),
        (pm.NegativeBinomial, lambda mu, alpha: rng.negative_binomial(alpha, alpha / (alpha + mu))),
    )
    with pm.Model() as model:
        half = pm.Gamma("half", 4, 4)
        family("y", 5 / (half + pm.Data("x", x)), pm.Gamma("spread", 8, 4), observed=simulate(5 / (1 + x), 2.0))
    inputs = {"x": pick(rng, np.array([0.7, 3.0]), np.array([1.5]))}

    def predict(v):
        return simulate(5 / (v["half"][:, None] + inputs["x"]), v["spread"][:, None])

    return Case(model, inputs, predict, is_conjugate=False)


def separate_arms(rng, tame):
    """One scalar for each arm, beside a part in closed form."""
    arm = arms_of_rows(rng)
    with pm.Model(coords={"arm": ARMS}) as model:
        level = pm.Normal("level", 0, 2, dims="arm")
        pm.Poisson("y", pt.exp(level[pm.Data("which", arm)]), observed=rng.poisson(1.0 + arm))
        pm.Bernoulli("flips", pm.Beta("p", 2, 2), observed=[0, 1, 1])
        options = {"rate": lambda v, m: m.exp(v["level"]), "doubled": lambda v, m: 2 * v["level"] - 1}
        derived = derive(rng, {name: Derived(formula) for name, formula in options.items()}, "arm")
    inputs = {"which": ["D", "B", "D"]}
    return Case(model, inputs, lambda v: rng.poisson(np.exp(v["level"][:, [2, 0, 2]])), derived, ["level"], None, False)


CLOSED_FORMS = (probabilities, probabilities, rates, rates, categories, bounds, regression, regression, vague, vectors)
INTEGRALS = (unknown_noise, hierarchy, one_scalar, one_scalar, shared_rate, curved, separate_arms)
EASY_FOR_NUTS = (probabilities, rates, categories, regression, unknown_noise, one_scalar, shared_rate)


def generate(rng, tame):
    """`tame` asks for a posterior without the funnels, edges and long tails that would bias NUTS."""
    families = EASY_FOR_NUTS if tame else INTEGRALS if rng.random() < 0.1 else CLOSED_FORMS
    return pick(rng, *families)(rng, tame)
