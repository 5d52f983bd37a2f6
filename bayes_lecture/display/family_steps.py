"""Each family's update as equations. Every number is read from the solved block, never worked out again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..labels import Labels
from .steps import Step, listed, named
from .wording import number, numbers

if TYPE_CHECKING:
    from ..exact.solution import Solution

# A linear system with more elements than this is described without its matrices.
_WIDEST = 8


@dataclass(frozen=True)
class Group:
    """The one group whose numbers are filled in. Calling it gives its entry of an array, as text."""

    labels: Labels
    position: int

    @classmethod
    def first_proper(cls, exact: "Solution", name: str, own_ndim: int) -> "Group":
        """`own_ndim` is the number of the unknown's last axes that belong to one group."""
        labels = exact._problem.labels(name)
        rank = len(labels.shape) - own_ndim
        position = int(np.argmin(exact._answer.improper(name)[0]))
        return cls(Labels(name, labels.dims[:rank], labels.coords[:rank]), position)

    @property
    def name(self) -> str:
        count = int(np.prod(self.labels.shape))
        return named(self.labels.element(self.position)) + f", one of {count:,} groups" * (count > 1)

    def __call__(self, values: Any) -> str:
        index = np.unravel_index(self.position, self.labels.shape)
        return numbers(np.asarray(values)[index] if np.ndim(values) else values)


type GroupOf = Callable[[str, int], Group]


def _beta(block: Any, group_of: GroupOf) -> Iterator[Step]:
    at = group_of(block.name, 0)
    h, t = at(block.counts[..., 0]), at(block.counts[..., 1])
    sentence = f"Write θ for {at.name}. The likelihood needs only the h successes and the t failures."
    yield Step("Statistics", sentence, (f"p(y | θ) ∝ θ^(h) (1 − θ)^(t); h = {h}; t = {t}",))
    result = f"Beta({at(block.posterior.alpha)}, {at(block.posterior.beta)})"
    update = f"θ | y ~ Beta(α + h, β + t) = Beta({at(block.alpha)} + {h}, {at(block.beta)} + {t}) = {result}"
    formulas = "MLE = h / (h + t); MAP = (α + h − 1) / (α + β + h + t − 2); mean = (α + h) / (α + β + h + t)"
    sentence = "The counts add to the prior's. The MAP's formula holds while both sums are above 1."
    yield Step("Update", sentence, (update, formulas))


def _dirichlet(block: Any, group_of: GroupOf) -> Iterator[Step]:
    at = group_of(block.name, 1)
    sentence = f"Write θ for {at.name}. The likelihood needs only the count of each category."
    yield Step("Statistics", sentence, (f"p(y | θ) ∝ ∏ θₖ^(nₖ); n = {at(block.counts)}",))
    update = f"θ | y ~ Dirichlet(a + n) = Dirichlet({at(block.posterior.a)})"
    yield Step("Update", "The counts add to the prior's.", (f"a = {at(block.a)}", update))


def _gamma(block: Any, group_of: GroupOf) -> Iterator[Step]:
    at = group_of(block.name, 0)
    events, exposure = at(block.events), at(block.exposure)
    sentence = f"Write θ for {at.name}. The likelihood needs only the events e and the exposure x."
    yield Step("Statistics", sentence, (f"p(y | θ) ∝ φ^(e) exp(−x φ); {_view(block)}; e = {events}; x = {exposure}",))
    sums = f"Gamma({at(block.prior_shape)} + {events}, {at(block.prior_rate)} + {exposure})"
    update = f"φ | y ~ Gamma(α + e, β + x) = {sums} = Gamma({at(block.phi.alpha)}, {at(block.phi.beta)})"
    yield Step("Update", "Events add to the prior's shape, and exposure to its rate.", (update,))


def _view(block: Any) -> str:
    base = "exp(θ)" if block.view.base == "exp" else "θ"
    return f"φ = {base}" if block.view.power == 1 else f"φ = {base}^({number(block.view.power)})"


def _pareto(block: Any, group_of: GroupOf) -> Iterator[Step]:
    at = group_of(block.name, 0)
    rows, maximum = at(block.rows), at(block.maximum)
    sentence = f"Write θ for {at.name}. The likelihood needs only the number of rows N and their maximum x."
    yield Step("Statistics", sentence, (f"p(y | θ) ∝ θ^(−N); θ ≥ x; N = {rows}; x = {maximum}",))
    lowest = at(block.posterior.m)
    result = f"Pareto({at(block.alpha)} + {rows}, {lowest}) = Pareto({at(block.posterior.alpha)}, {lowest})"
    sentence = "Rows add to the prior's shape, and the bound cannot lie below the data."
    yield Step("Update", sentence, (f"θ | y ~ Pareto(α + N, max(m, x)) = {result}",))


def _gaussian(block: Any, group_of: GroupOf) -> Iterator[Step]:
    described = [x.describe() for x in block.likelihood]
    independent = all(len(x.factors) == 1 for x in block.parts.prior_rows)
    if len(block.members) == len(described) == 1 and "mean" in described[0] and independent:
        yield from _gaussian_mean(block, group_of(block.members[0], 0), described[0])
    elif block.members:
        yield _linear_system(block)
    if block.scale is not None:
        yield _gaussian_scale(block, group_of(block.scale.name, 0))


def _gaussian_mean(block: Any, at: Group, described: Any) -> Iterator[Step]:
    system, [name] = block.system, block.members
    # The statistics leave the weight out where it equals the number of rows.
    rows, weight = at(described["rows"][0]), at(described.get("weight", described["rows"])[0])
    mean = at(np.nan_to_num(described["mean"][0]))
    unit = "the sum of their precisions" + (", in units of the unknown precision φ" if block.scale else "")
    sentence = f"Write μ for {at.name}. The N rows have the mean ȳ and the weight w, which is {unit}."
    yield Step("Statistics", sentence, (f"N = {rows}; ȳ = {mean}; w = {weight}",))

    prior_weight = prior_mean = "0"
    for prior in block.parts.prior_rows:
        [cell] = np.flatnonzero(prior.columns[:, 0] == block.parts.layout.starts[name] + at.position)
        slope, response = prior.moments.mean[cell]
        prior_weight, prior_mean = number(prior.moments.weight[cell]), number(response / slope)
    total = at(system.point(np.exp(2 * system.log_diagonal))[name])
    mixed = f"({prior_weight} × {prior_mean} + {weight} × {mean}) / {total}"
    equations = (
        f"κ = κ₀ + w = {prior_weight} + {weight} = {total}",
        f"m = (κ₀ μ₀ + w ȳ) / κ = {mixed} = {at(system.point(system.mean)[name])}",
        "μ | φ, y ~ Normal(m, σ² = 1 / (κ φ))" if block.scale else "μ | y ~ Normal(m, σ² = 1 / κ)",
    )
    yield Step("Update", "Precisions add, and each mean counts by its own. The prior's are κ₀ and μ₀.", equations)


def _linear_system(block: Any) -> Step:
    system = block.system
    sentence = (
        f"Write β for the elements of {listed(block.members)}. Each row of data, and each Normal prior, is one "
        "equation for β, divided by its known sd. Stacked as Xβ = z, they are solved by least squares."
    )
    covariance = "(φ Λ)⁻¹" if block.scale else "Λ⁻¹"
    equations = [f"β | {'φ, ' * bool(block.scale)}y ~ Normal(m, {covariance}); Λ = XᵀX; m = Λ⁻¹ Xᵀz"]
    if len(system.mean) <= _WIDEST and not system.deficient.any():
        root = system.whiten(np.eye(len(system.mean)))
        equations.append(f"Λ = {numbers(root @ root.T)}; m = {numbers(system.mean)}")
    return Step("Update", sentence, tuple(equations))


def _gaussian_scale(block: Any, at: Group) -> Step:
    scale, system = block.scale, block.system
    sentence = (
        f"Write θ for {at.name}. There are n equations, counting any Normal prior's, and k unknown means. "
        "Q is the sum of their squared residuals."
    )
    shape, rate = at(scale.prior_shape + scale.events), at(scale.prior_rate + scale.exposure)
    rows, means, squares = at(system.row_counts()), at(block.ranks), at(system.residual_squares())
    equations = (
        f"{_view(scale)}; φ | y ~ Gamma(a, b)",
        f"a = a₀ + (n − k) / 2 = {shape} + ({rows} − {means}) / 2 = {at(scale.phi.alpha)}",
        f"b = b₀ + Q / 2 = {rate} + {squares} / 2 = {at(scale.phi.beta)}",
    )
    return Step("Noise", sentence + " Averaging over φ makes the means Student-t." * bool(block.members), equations)


def _wishart(block: Any, group_of: GroupOf) -> Iterator[Step]:
    at, pooled = group_of(block.prior.name, 2), block.pooled
    i = at.position
    scatter, before, after = (numbers(x[i].T @ x[i]) for x in (pooled.root, block.prior_root, block.root))
    rows, means = number(pooled.count[i]), number(pooled.means[i])
    sentence = (
        f"Write Λ for {at.name}. There are n rows, counting a mean's Normal prior as one, and k unknown mean vectors. "
        "S is the scatter matrix of the rows about their weighted mean, or about a known one."
    )
    yield Step("Statistics", sentence, (f"n = {rows}; k = {means}; S = {scatter}",))
    equations = [
        "Λ | y ~ Wishart(ν, V)",
        f"ν = ν₀ + n − k = {number(block.prior_nu[i])} + {rows} − {means} = {number(block.nu[i])}",
        f"V⁻¹ = V₀⁻¹ + S = {before} + S = {after}",
    ]
    for vector in np.flatnonzero(pooled.matrix == i)[:1]:
        centre, weight = numbers(pooled.mean[vector]), number(pooled.weight[vector])
        equations.append(f"μ | Λ, y ~ Normal(m, (κ Λ)⁻¹); m = {centre}; κ = {weight}")
    yield Step(
        "Update", "Rows add to the degrees of freedom, and their scatter to the inverse scale.", tuple(equations)
    )


FAMILY_STEPS: dict[str, Callable[[Any, GroupOf], Iterator[Step]]] = {
    "Beta": _beta,
    "Dirichlet": _dirichlet,
    "Gamma": _gamma,
    "Pareto": _pareto,
    "linear-Gaussian": _gaussian,
    "Normal-Wishart": _wishart,
}
