"""The linear-Gaussian update as equations."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.conjugate.statistics.base import Described
from bayes_lecture.text.steps import Group, Step, listed
from bayes_lecture.text.wording import number, numbers

from .gamma import GammaBlock
from .square_root import GaussianSystem

# A linear system with more elements than this is described without its matrices.
_WIDEST = 8


def of_mean(system: GaussianSystem, has_scale: bool, at: Group, described: Described) -> Iterator[Step]:
    [name] = system.members
    # The statistics leave the weight out where it equals the number of rows.
    rows, weight = at(described["rows"][0]), at(described.get("weight", described["rows"])[0])
    mean = at(np.nan_to_num(described["mean"][0]))
    unit = "the sum of their precisions" + (", in units of the unknown precision φ" if has_scale else "")
    sentence = f"Write μ for {at.name}. The N rows have the mean ȳ and the weight w, which is {unit}."
    yield Step("Statistics", sentence, (f"N = {rows}; ȳ = {mean}; w = {weight}",))

    prior_weight = prior_mean = "0"
    for prior in (rows for rows in system.inputs.prior_rows if isinstance(rows, LinearRows)):
        [cell] = np.flatnonzero(prior.columns[:, 0] == system.inputs.layout.starts[name] + at.position)
        slope, response = prior.moments.mean[cell]
        prior_weight, prior_mean = number(prior.moments.weight[cell]), number(response / slope)
    total = at(system.coordinates.point(system.factor.diagonal**2)[name])
    mixed = f"({prior_weight} × {prior_mean} + {weight} × {mean}) / {total}"
    equations = (
        f"κ = κ₀ + w = {prior_weight} + {weight} = {total}",
        f"m = (κ₀ μ₀ + w ȳ) / κ = {mixed} = {at(system.coordinates.point(system.mean)[name])}",
        "μ | φ, y ~ Normal(m, variance = 1 / (κ φ))" if has_scale else "μ | y ~ Normal(m, variance = 1 / κ)",
    )
    yield Step("Update", "Precisions add, and each mean counts by its own. The prior's are κ₀ and μ₀.", equations)


def of_system(system: GaussianSystem, has_scale: bool) -> Step:
    sentence = (
        f"Write β for the elements of {listed(list(system.members))}. Each row of data, and each Normal prior, is one "
        "equation for β, divided by its known sd. Stacked as Xβ = z, they are solved by least squares."
    )
    covariance = "(φ Λ)⁻¹" if has_scale else "Λ⁻¹"
    equations = [f"β | {'φ, ' * has_scale}y ~ Normal(m, {covariance}); Λ = XᵀX; m = Λ⁻¹ Xᵀz"]
    if len(system.mean) <= _WIDEST and system.coordinates.are_elements and not system.deficient.any():
        root = system.factor.times(np.eye(len(system.mean)))
        equations.append(f"Λ = {numbers(root @ root.T)}; m = {numbers(system.mean)}")
    return Step("Update", sentence, tuple(equations))


def of_scale(system: GaussianSystem, scale: GammaBlock, ranks: np.ndarray, at: Group) -> Step:
    sentence = (
        f"Write θ for {at.name}. There are n equations, counting any Normal prior's, and k unknown means. "
        "Q is the sum of their squared residuals."
    )
    shape, rate = at(scale.prior_shape + scale.events), at(scale.prior_rate + scale.exposure)
    rows, means, squares = at(system.row_counts()), at(ranks), at(system.residual_squares())
    equations = (
        f"{scale.view_in_words}; φ | y ~ Gamma(a, b)",
        f"a = a₀ + (n − k) / 2 = {shape} + ({rows} − {means}) / 2 = {at(scale.phi.alpha)}",
        f"b = b₀ + Q / 2 = {rate} + {squares} / 2 = {at(scale.phi.beta)}",
    )
    return Step("Noise", sentence + " Averaging over φ makes the means Student-t." * bool(system.members), equations)


def of_variance_mle(scale: GammaBlock, mle: np.ndarray, at: Group) -> Step:
    with np.errstate(all="ignore"):
        variance = 1 / scale.view(mle)
    sentence = "With no prior, the variance is the mean square of the N rows' residuals, whose squares add up to S."
    return Step("Maximum likelihood", sentence, (f"σ² = 1 / φ = S / N = {at(variance)}",))
