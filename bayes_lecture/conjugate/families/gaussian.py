"""The linear-Gaussian family: β | φ ~ Normal(m, (φ RᵀR)⁻¹), where φ is 1 or has a Gamma posterior.

A Normal prior is just more rows, and a flat one is none. So this one update serves the Gaussian mean,
Normal-Inverse-Gamma, Normal-Gamma, regression, and hierarchies with known scales.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from bayes_lecture.conjugate.factors import looked_up
from bayes_lecture.conjugate.statistics import LinearRows, Rates, Statistic
from bayes_lecture.conjugate.statistics.base import Point, Terms
from bayes_lecture.conjugate.target import Target, from_entries
from bayes_lecture.distributions import Distribution, MvNormal, MvStudentT, Normal, StudentT
from bayes_lecture.model import laws
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, Monomial, NotConjugate, View
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted

from . import gaussian_steps
from .base import Block, BlockInputs, Uniforms
from .gamma import GammaBlock
from .projection import project
from .square_root import GaussianSystem


class GaussianBlock(Block):
    family = "linear-Gaussian"
    prior_laws = (laws.NORMAL, laws.MV_NORMAL, laws.FLAT, *GammaBlock.prior_laws)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        gaussian = any(isinstance(x, LinearRows) for x in inputs.statistics + inputs.prior_rows)
        unused = not inputs.statistics and all(prior.space.linear for prior in inputs.priors.values())
        return (gaussian or unused) and inputs.all_are(LinearRows, Rates)

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        self.likelihood = [x for x in inputs.statistics if isinstance(x, LinearRows)]
        rows = [*self.likelihood, *(x for x in inputs.prior_rows if isinstance(x, LinearRows))]
        self.members, scale = _roles(inputs, rows)
        self.has_flat = any(inputs.priors[name].flat for name in self.members)
        self.system = system = GaussianSystem(inputs, self.members, scale, rows, may_lack_rank=self.has_flat)
        self.coordinates, self.sparsity = system.coordinates, system.sparsity
        self.scale: GammaBlock | None = None
        if scale is not None:
            self.ranks = system.by_scale(self.sparsity.sizes, self.sparsity.scale_of)
            rates = tuple(x for x in inputs.statistics if isinstance(x, Rates))
            own = replace(inputs, priors={scale: inputs.priors[scale]}, statistics=rates)
            views = {x.view for x in rows if x.view and scale in x.scale_names}
            # Integrating β out uses up one row for each of its coordinates.
            self.scale = GammaBlock(own, views, (system.row_counts() - self.ranks) / 2, system.residual_squares() / 2)

    def _of_scale(self, values: ArrayLike, elements: np.ndarray) -> np.ndarray:
        """Values in the scale's shape, picked by flat element."""
        assert self.scale is not None
        values, space = np.asarray(values), self.scale.prior.space
        lead = values.shape[: values.ndim - len(space.shape)]
        return values.reshape((*lead, space.size))[..., elements]

    def _phi(self, point: Point) -> np.ndarray:
        """φ for each coordinate."""
        if self.scale is None:
            return np.ones(())
        phi = self.scale.view(np.asarray(point[self.scale.name], float))
        return self._of_scale(phi, self.sparsity.scale_of[self.sparsity.component])

    def _components(self, name: str) -> np.ndarray:
        """The component of each element of a member."""
        return self.coordinates.by_element(self.sparsity.component, name)

    @cached_property
    def _improper(self) -> np.ndarray:
        """By component."""
        if self.scale is None or self.inputs.batch:
            return self.system.deficient
        of_scale = self.scale.improper(self.scale.name)
        return self.system.deficient | self._of_scale(of_scale, self.sparsity.scale_of)

    def improper(self, name: str) -> np.ndarray:
        if self.scale is not None and name == self.scale.name:
            return self.scale.improper(name)
        return np.asarray(self._improper[self._components(name)])

    def needs(self) -> str:
        if any(prior.flat and prior.rows for prior in self.inputs.priors.values()):
            return "rows that determine where each series starts"
        largest = int(self.sparsity.sizes.max(initial=0))
        rows = largest if self.has_flat else 0
        conditions = ["whose covariates are not collinear"] if rows > 1 else []
        if self.scale is not None and self.scale.prior.flat:
            rows += int(max(np.floor(-2 * self.scale.prior_shape.min()) + 1, 1))
            conditions.append("that are not fitted exactly" if largest > 1 else "that are not all equal")
        return " ".join([f"at least {counted(max(rows, 1), 'row')}", " and ".join(conditions)]).strip()

    @property
    def least_nodes(self) -> int:
        # The loop along a chain works on several nodes at once.
        return 16 if self.system.is_chain_at_nodes else 1

    @property
    def numbers_per_node(self) -> int:
        in_rows = sum(x.keys.size * (1 + np.ndim(x.constant) * x.keys.shape[1]) for x in self.system.rows)
        return self.sparsity.numbers_at_a_node + in_rows

    def marginal(self, name: str) -> Distribution:
        if self.scale is not None and name == self.scale.name:
            return self.scale.posterior
        if self.inputs.priors[name].law is laws.MV_NORMAL:
            return self.predict(forms.unknown(self.inputs.layout, name), np.zeros((1, 1)), vector=True, lenient=True)
        scales = self.sparsity.scale_of[self._components(name)]
        return self._location_scale(self._means[name], self.system.variances(name), scales, vector=False)

    @cached_property
    def _means(self) -> dict[str, np.ndarray]:
        return self.coordinates.point(self.system.mean)

    def shape_and_rate(self, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Those of the Gamma posterior of φ at some elements of the scale, if there is one."""
        if self.scale is None:
            return None
        return self._of_scale(self.scale.phi.alpha, scales), self._of_scale(self.scale.phi.beta, scales)

    def _location_scale(self, mean: np.ndarray, variance: np.ndarray, scales: np.ndarray, vector: bool) -> Distribution:
        """Normal(mean, variance / φ), with φ integrated out."""
        if (gamma := self.shape_and_rate(scales)) is None:
            return MvNormal(mean, variance) if vector else Normal(mean, np.sqrt(variance))
        shape, rate = gamma
        if vector:
            return MvStudentT(2 * shape, mean, variance * (rate / shape)[..., None, None])
        return StudentT(2 * shape, mean, np.sqrt(variance * rate / shape))

    def predict(self, mu: Form, noise: Form, vector: bool = False, lenient: bool = False) -> Distribution:
        """The distribution of `mu` plus Gaussian noise whose variance, or covariance for a `vector`, is `noise`.

        Rows that touch an improper group have a NaN mean, unless `lenient`.
        """
        mean, variance, noise, scales = self.at_unit_scale(mu, noise, vector, lenient)
        return self._location_scale(mean, variance + noise, scales, vector)

    def at_unit_scale(
        self, mu: Form, noise: Form, vector: bool = False, lenient: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The mean of `mu`, its variance and the `noise` at φ = 1, and the element of the scale that each row has."""
        system, layout = self.system, self.inputs.layout
        batch = np.broadcast_shapes(mu.shape[: len(mu.shape) - vector], noise.shape[: len(noise.shape) - 2 * vector])
        shape = batch + mu.shape[len(mu.shape) - vector :]
        like = forms.unknown(layout, next(iter(self.inputs.priors)))
        mean, variance, components = project(system, forms.broadcast(forms.affine(mu, like), shape), vector)
        scales = [looked_up(self.sparsity.scale_of, x) for x in components]
        is_improper = np.append(self._improper, False)
        bad = reduce(np.logical_or, (is_improper[x] for x in components), np.array(False))

        if isinstance(noise, Monomial):
            columns = forms.padded(noise.columns[..., 0, 0] if vector else noise.columns, len(batch))
            if self.scale is not None and noise.name == self.scale.name:
                scales.append(columns - layout.starts[noise.name])
                bad = bad | self._of_scale(self.scale.improper(noise.name), scales[-1])
                noise = noise.coefficient
            else:
                level = noise.view(system.theta[..., columns])
                noise = noise.coefficient * (level[..., None, None] if vector else level)
        chosen = reduce(np.maximum, scales, np.full(batch, -1))
        if any(np.any((x >= 0) & (x != chosen)) for x in scales):
            raise NotConjugate("a mix of unknowns that belong to different noise levels")
        if not lenient:
            mean = np.where(np.asarray(bad)[..., None] if vector else bad, np.nan, mean)
        return mean, variance, np.asarray(noise), chosen

    def _standardised(self, point: Point) -> np.ndarray:
        """z = √φ R (u − m)."""
        gap = self.coordinates.gap(point, self.system.mean)
        return self.system.factor.times(gap) * np.sqrt(self._phi(point))

    def _assemble(self, z: np.ndarray, scale: Point) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            gap = self.system.factor.solve(z) / np.sqrt(self._phi(scale))
            return {**self.coordinates.point(self.system.mean + gap), **scale}

    def _by_coordinate(self, point: Point) -> np.ndarray:
        """The terms of the log density given the scale."""
        with np.errstate(all="ignore"):
            standard = (np.log(self._phi(point) / (2 * math.pi)) - self._standardised(point) ** 2) / 2
            return standard + np.log(self.system.factor.diagonal) - self.coordinates.log_stretch

    def log_terms(self, point: Point) -> list[Terms]:
        of_scale = self.scale.log_terms(point) if self.scale else []
        return [Terms(self._by_coordinate(point), self.coordinates.columns), *of_scale]

    def log_density(self, point: Point) -> np.ndarray:
        is_improper = self._improper[self.sparsity.component]
        given_scale = np.where(is_improper, 0.0, self._by_coordinate(point)).sum(axis=-1)
        given_scale = np.where(self.coordinates.can_reach(point), given_scale, -np.inf)
        if self.scale is None:
            return given_scale
        of_scale = self.scale.log_density(point)
        return np.where(of_scale == -np.inf, -np.inf, given_scale + of_scale)

    def interior(self) -> dict[str, np.ndarray]:
        return self._means | (self.scale.interior() if self.scale else {})

    def _at_interior(self) -> tuple[BlockInputs, list[Terms]]:
        system, inputs = self.system, self.inputs
        if not system.is_rough.any():
            return inputs, []

        def fitted(statistics: tuple[Statistic, ...]) -> tuple[Statistic, ...]:
            return tuple(system.fitted(x) if isinstance(x, LinearRows) else x for x in statistics)

        priors = {name: replace(prior, rows=fitted(prior.rows)) for name, prior in inputs.priors.items()}
        component = self.sparsity.component
        shares = (system.least_squares / self.sparsity.sizes)[..., component]
        rest = Terms(-self._phi(self.interior()) * shares / 2, self.coordinates.columns)
        return replace(inputs, priors=priors, statistics=fitted(inputs.statistics)), [rest]

    def mode(self) -> dict[str, np.ndarray]:
        # At β = m, each coordinate's density still holds a factor √φ.
        return self._means | (self.scale.mode(self.ranks / 2) if self.scale else {})

    def mle(self) -> dict[str, np.ndarray]:
        inputs = self.inputs
        # A discrete unknown may switch some slopes off, which leaves the others their estimates.
        has_state = any(inputs.layout.spaces[name].discrete for name in inputs.fixed)
        system = GaussianSystem(
            inputs,
            self.members,
            self.sparsity.scale,
            self.likelihood,
            may_lack_rank=True,
            pins_unused=has_state and bool(inputs.batch),
        )
        is_undetermined = system.deficient[system.sparsity.component] | system.unused
        point = self.coordinates.point(np.where(is_undetermined, np.nan, system.mean))
        if self.scale is None:
            return point
        return point | self.scale.mle(system.row_counts() / 2, system.residual_squares() / 2)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        scale = self.scale.draw(size, rng) if self.scale else {}
        return self._assemble(rng.standard_normal(size + self.system.mean.shape), scale)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        if self.scale is None and self.coordinates.are_elements and np.all(self.sparsity.sizes == 1):
            return {}
        with np.errstate(all="ignore"):
            uniforms = self.coordinates.split(special.ndtr(self._standardised(draws)))
        columns, starts = self.coordinates.split(self.coordinates.columns), self.inputs.layout.starts
        return {name: (columns[name].ravel() - starts[name], x.reshape(len(x), -1)) for name, x in uniforms.items()}

    def independent_sets(self, name: str) -> np.ndarray:
        if self.scale is not None and name == self.scale.name:
            return self.scale.independent_sets(name)
        components = self._components(name)
        return components if self.scale is None else self.sparsity.scale_of[components]

    def are_independent(self, name: str) -> bool:
        sets = self.independent_sets(name)
        return len(np.unique(sets)) == sets.size

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        described = [rows.describe() for rows in self.likelihood]
        prior_rows = self.system.rows[len(self.likelihood) :]
        has_plain_prior = self.coordinates.are_elements and all(len(rows.factors) == 1 for rows in prior_rows)
        has_scale = self.scale is not None
        if len(self.members) == len(described) == 1 and "mean" in described[0] and has_plain_prior:
            yield from gaussian_steps.of_mean(self.system, has_scale, group_of(self.members[0], 0), described[0])
        elif self.members:
            yield gaussian_steps.of_system(self.system, has_scale)
        if self.scale is not None:
            at, mle = group_of(self.scale.name, 0), self.mle()[self.scale.name]
            yield gaussian_steps.of_scale(self.system, self.scale, self.ranks, at)
            has_only_gaussian_rows = not np.any(self.scale.events) and not np.any(self.scale.exposure)
            if has_only_gaussian_rows and np.isfinite(mle.flat[at.position]):
                yield gaussian_steps.of_variance_mle(self.scale, mle, at)

    def symbol(self, name: str) -> str:
        is_variance = self.scale is not None and self.scale.name == name and self.scale.view == View(-1.0)
        return "σ²" if is_variance else super().symbol(name)

    def target(self) -> Target:
        """On z and log √φ, each residual of the prior and the likelihood is linear in R⁻¹z and √φ."""
        system, count = self.system, self.coordinates.size
        scale = self.scale.target() if self.scale else None
        width = count + (len(scale.centre) if scale else 0)
        # The substitutions turn z into R⁻¹z, but for a last division by R's diagonal, which the slopes take over.
        diagonal, above = system.factor.diagonal, system.factor.above_diagonal()
        substitutions = np.column_stack([above.rows, above.columns, above.values / diagonal[above.columns]])

        pieces, offsets = [], []
        for rows, filled, equations in zip(system.rows, self.sparsity.filled, system.equations(), strict=True):
            residuals = rows.moments.combined(rows.coefficients(system.theta))
            number = np.arange(residuals.size).reshape(residuals.shape)
            scales, coordinates = self.sparsity.scale_elements(rows)[:, None], np.maximum(equations.coordinates, 0)
            slopes = equations.slopes * (equations.coordinates >= 0) / diagonal[coordinates]
            entries = [(slopes, number[filled.cell, filled.place, None], coordinates)]
            if scale:
                entries.append((residuals * (scales >= 0), number, count + np.maximum(scales, 0)))
            pieces.append(from_entries(entries, (residuals.size, width)))
            offsets.append((residuals * (scales < 0)).ravel())

        zeros = np.zeros(count)
        vectors = {"centre": zeros, "width": zeros + 1, "linear": zeros, "softplus": zeros, "exponentiated": zeros > 0}
        if scale:
            scale = replace(scale, linear=scale.linear + np.ravel(system.row_counts() - self.ranks))
            vectors = {key: np.concatenate([own, getattr(scale, key)]) for key, own in vectors.items()}
            pieces.append(sparse.hstack([sparse.coo_array((len(scale.offset), count)), scale.matrix]))
            offsets.append(scale.offset)

        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            return self._assemble(u[..., :count], scale.constrain(u[..., count:]) if scale else {})

        matrix, offset = sparse.vstack(pieces), np.concatenate(offsets)
        return Target(matrix=matrix, offset=offset, constrain=constrain, substitutions=substitutions, **vectors)


def _roles(inputs: BlockInputs, rows: list[LinearRows]) -> tuple[list[str], str | None]:
    """The unknowns that enter the means, and the one unknown that sets the noise, if any."""
    free = inputs.priors.keys()
    scales = sorted(free & {name for x in rows for name in x.scale_names})
    members = [name for name in free if name not in scales]
    for name in members:
        prior = inputs.priors[name]
        if not prior.space.linear or prior.exponent is not None:
            raise NotConjugate(f"{name} has a {prior.distribution_name} prior, where a mean needs a Normal or Flat one")
    if len(scales) > 1:
        raise NotConjugate(f"{' and '.join(scales)} are unknown scales of one linear model, which can have only one")
    for x in rows:
        if multiplying := (free & x.factor_names) | (x.mean_names & set(scales)):
            raise NotConjugate(f"{min(multiplying)} is a scale, and also enters a mean")
        if scales and (unscaled := x.mean_names & free) and not x.scale_names & free:
            raise NotConjugate(
                f"{scales[0]} scales the noise of only some of the Normals that involve {min(unscaled)}, "
                "where the closed form needs it to scale the prior as well as the likelihood"
            )
    if others := [x for x in inputs.statistics if isinstance(x, Rates) and x.name not in scales]:
        raise NotConjugate(f"{others[0].name} enters a mean, and also a rate")
    return members, scales[0] if scales else None
