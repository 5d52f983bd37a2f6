"""Λ ~ Wishart(ν, V) and μ | Λ ~ MvNormal(m, (κΛ)⁻¹). Rows add their count to ν and their scatter to V⁻¹.

A mean's prior is one more row, of weight κ, and integrating a mean out takes one row's worth from ν.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse, special

from bayes_lecture.conjugate.factors import Dense, is_dependent
from bayes_lecture.conjugate.statistics import Scatter
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.conjugate.statistics.scatter import inverse_of_unknown, whole_vectors
from bayes_lecture.conjugate.statistics.triangular import triangularise
from bayes_lecture.conjugate.target import Target, from_entries
from bayes_lecture.distributions import Distribution, InverseWishart, MvStudentT, Wishart
from bayes_lecture.domains import require
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Form, Link, NotConjugate, padded
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted, number, numbers

from .base import Block, BlockInputs, Uniforms, inverse_key, ratio


class _Pooled:
    """Some Scatter statistics, by precision matrix (`count`, `root`) and by mean vector (`mean`, `weight`)."""

    def __init__(self, statistics: list[Scatter], matrices: int, vectors: int, size: int) -> None:
        self.count, self.weight = np.zeros(matrices), np.zeros(vectors)
        self.mean, self.matrix = np.zeros((vectors, size)), np.full(vectors, -1)
        rows, groups = [np.zeros((0, size))], [np.zeros(0, int)]
        with_means = [x for x in statistics if x.mean is not None]
        merged = [reduce(Scatter.merge, with_means)] if with_means else []
        for x in merged + [x for x in statistics if x.mean is None]:
            self.count += np.bincount(x.matrices, x.moments.count, matrices)
            about = x.moments.rows_about(0.0) if x.mean is None else x.moments.factor[:, 1:, 1:]
            rows.append(about.reshape(-1, size))
            groups.append(np.repeat(x.matrices, about.shape[1]))
        for x in merged:
            if len(np.unique(x.vectors)) < len(x.vectors):
                raise NotConjugate(f"{x.mean} is shared by rows with different precision matrices")
            self.mean[x.vectors], self.weight[x.vectors], self.matrix[x.vectors] = (
                x.moments.mean,
                x.moments.weight,
                x.matrices,
            )
        self.means = np.bincount(self.matrix[self.matrix >= 0], minlength=matrices)
        self.root = triangularise(np.concatenate(rows).T, np.concatenate(groups), matrices)


def _singular(root: np.ndarray) -> np.ndarray:
    return is_dependent(Dense(root), np.linalg.norm(root, axis=-2)).any(axis=-1)


class WishartBlock(Block):
    """Internally the matrices and the mean vectors each lie along one axis. `root`ᵀ`root` is V⁻¹."""

    family = "Normal-Wishart"
    prior_laws = (laws.WISHART, laws.MV_NORMAL, laws.FLAT)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        matrices = [x for x in inputs.priors.values() if x.space.positive_definite]
        means = [x for x in inputs.priors.values() if not x.space.positive_definite]
        return (
            len(matrices) == 1
            and len(means) <= 1
            and all(x.law in (laws.MV_NORMAL, laws.FLAT) and x.exponent is None for x in means)
            and inputs.all_are(Scatter)
            and all(x.unknowns <= inputs.priors.keys() for x in inputs.statistics + inputs.prior_rows)
        )

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        self.prior = prior = next(x for x in inputs.priors.values() if x.space.positive_definite)
        self.mean_name = next((name for name in inputs.priors if name != prior.name), None)
        self.size = size = prior.space.shape[-1]
        self.groups = prior.space.shape[:-2]
        self.mean_shape = inputs.layout.spaces[self.mean_name].shape if self.mean_name else (0, size)
        self.counts = (math.prod(self.groups), math.prod(self.mean_shape[:-1]), size)
        self.statistics: list[Any] = [*inputs.statistics, *inputs.prior_rows]
        self.pooled = pooled = _Pooled(self.statistics, *self.counts)

        # A flat density is det(Λ)^((ν − D − 1)/2) with ν = D + 1.
        nu = size + 1.0 if prior.flat else prior.distribution.nu
        require(
            f"nu of {prior.name}",
            f"more than {size - 1}, one less than its size",
            nu,
            np.asarray(nu > size - 1),
        )
        nu = nu + (0.0 if prior.exponent is None else 2 * prior.exponent)
        root = np.zeros((size, size)) if prior.flat else np.linalg.inv(np.linalg.cholesky(prior.distribution.V))
        self.prior_nu = np.broadcast_to(nu, inputs.batch + self.groups).reshape((*inputs.batch, -1))
        self.prior_root = np.broadcast_to(root, inputs.batch + prior.space.shape).reshape(
            (*inputs.batch, -1, size, size)
        )
        root = np.linalg.qr(np.concatenate(np.broadcast_arrays(self.prior_root, pooled.root), axis=-2), mode="r")
        nu = self.prior_nu + pooled.count - pooled.means
        self._improper = (nu <= size - 1) | (prior.flat & _singular(root))
        self.nu = np.where(self._improper, size + 2.0, nu)
        self.root = np.where(self._improper[..., None, None], np.eye(size), root)
        self.spread = np.linalg.inv(self.root)
        self.weight = np.where(pooled.weight > 0, pooled.weight, 1.0)
        self.posterior = Wishart(self._matrices(self.nu, 0), self._matrices(self.spread @ self.spread.mT))

    def _matrices(self, values: np.ndarray, ndim: int = 2) -> np.ndarray:
        axis = values.ndim - ndim - 1
        return values.reshape(values.shape[:axis] + self.groups + values.shape[axis + 1 :])

    def _point(self, precision: np.ndarray, mean: np.ndarray) -> dict[str, np.ndarray]:
        means = {self.mean_name: mean.reshape(mean.shape[:-2] + self.mean_shape)} if self.mean_name else {}
        return means | {self.prior.name: self._matrices(precision)}

    def _parts_of(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The precision matrices, and each mean's distance from its centre."""
        precision = np.asarray(point[self.prior.name])
        precision = precision.reshape((*precision.shape[: -len(self.prior.space.shape)], -1, self.size, self.size))
        mean = np.asarray(point[self.mean_name]) if self.mean_name else self.pooled.mean
        return precision, mean.reshape(mean.shape[: -len(self.mean_shape)] + self.pooled.mean.shape) - self.pooled.mean

    @property
    def _improper_means(self) -> np.ndarray:
        return (self.pooled.matrix < 0) | self._improper[..., self.pooled.matrix]

    def improper(self, name: str) -> np.ndarray:
        if name == self.prior.name:
            return self._matrices(self._improper, 0)
        return np.broadcast_to(
            self._improper_means.reshape((*self.inputs.batch, *self.mean_shape[:-1], 1)),
            self.inputs.batch + self.mean_shape,
        )

    def needs(self) -> str:
        flat_mean = self.mean_name is not None and self.inputs.priors[self.mean_name].flat
        rows = max(math.floor(self.size - 1 - self.prior_nu.min()) + 1, self.size * self.prior.flat, 0) + flat_mean
        return f"at least {counted(rows, 'row')}" + (
            ", with no column constant or collinear" if self.prior.flat else ""
        )

    def _student(self, mean: np.ndarray, matrix: np.ndarray, factor: np.ndarray) -> Distribution:
        nu = self.nu[..., matrix] - self.size + 1
        return MvStudentT(nu, mean, (self.root.mT @ self.root)[..., matrix, :, :] * (factor / nu)[..., None, None])

    def marginal(self, name: str) -> Distribution:
        if name == self.prior.name:
            return self.posterior
        batch = self.mean_shape[:-1]
        return self._student(
            self.pooled.mean.reshape(self.mean_shape),
            self.pooled.matrix.reshape(batch),
            1 / self.weight.reshape(batch),
        )

    def inverse_marginal(self) -> Distribution:
        return InverseWishart(self.posterior.nu, self._matrices(self.root.mT @ self.root))

    def predict(self, mu: Form, cov: Link) -> Distribution:
        """A new row's distribution, with a NaN mean where its group is improper."""
        precision, (vectors, offset) = inverse_of_unknown(cov), whole_vectors(mu, self.size)
        ndim = max(len(mu.shape) - 1, len(precision.shape))
        matrix, factor = padded(precision.elements // self.size**2, ndim), precision.coefficient
        bad = self._improper[..., matrix]
        if vectors is not None:
            vector = padded(vectors.elements // self.size, ndim)
            bad = bad | self._improper_means[..., vector]
            if np.any((self.pooled.matrix[vector] != matrix) & ~bad):
                raise NotConjugate("the new rows pair a mean with another group's precision")
            offset, factor = offset + self.pooled.mean[vector], factor + 1 / self.weight[vector]
        return self._student(
            np.where(
                bad[..., None],
                np.nan,
                np.broadcast_to(offset, np.broadcast_shapes(offset.shape, (self.size,))),
            ),
            matrix,
            factor,
        )

    def log_density(self, point: Point) -> np.ndarray:
        precision, gap = self._parts_of(point)
        own = np.asarray(self.posterior.log_density(point[self.prior.name]))
        own = own.reshape((*own.shape[: own.ndim - len(self.groups)], -1))
        of_mean = precision[..., self.pooled.matrix, :, :]
        squares = np.einsum("...i,...ij,...j->...", gap, of_mean, gap)
        means = np.linalg.slogdet(of_mean)[1] + self.size * np.log(self.weight / (2 * math.pi)) - self.weight * squares
        return (
            np.where(self._improper, 0.0, own).sum(axis=-1)
            + np.where(self._improper_means, 0.0, means).sum(axis=-1) / 2
        )

    def interior(self) -> dict[str, np.ndarray]:
        return self._point(self.nu[..., None, None] * (self.spread @ self.spread.mT), self.pooled.mean)

    def mode(self) -> dict[str, np.ndarray]:
        exponent = self.nu - self.size - 1 + self.pooled.means
        exponent = np.where(exponent > 0, exponent, np.nan)[..., None, None]
        return self._point(exponent * (self.spread @ self.spread.mT), self.pooled.mean)

    def mle(self) -> dict[str, np.ndarray]:
        seen = _Pooled(list(self.inputs.statistics), *self.counts)  # type: ignore[arg-type]
        singular = ((seen.count - seen.means < self.size) | _singular(seen.root))[:, None, None]
        spread = np.where(singular, np.nan, np.linalg.inv(np.where(singular, np.eye(self.size), seen.root)))
        count = seen.count[:, None, None]
        point = self._point(count * (spread @ spread.mT), np.where(seen.matrix[:, None] >= 0, seen.mean, np.nan))
        return point | {inverse_key(self.prior.name): self._matrices(ratio(seen.root.mT @ seen.root, count))}

    # Bartlett's coordinates: Λ = S A Aᵀ Sᵀ, with S the `spread` and A lower triangular. Then Aᵢᵢ² ~ χ²(ν − i),
    # and the rest of A and z = √κ AᵀSᵀ(μ − m) are standard Normal, all independently.

    @property
    def _degrees(self) -> np.ndarray:
        return self.nu[..., None] - np.arange(self.size)

    def _assemble(self, bartlett: np.ndarray, z: np.ndarray) -> dict[str, np.ndarray]:
        factor = self.spread @ bartlett
        standard = np.linalg.solve(bartlett[..., self.pooled.matrix, :, :].mT, z[..., None])
        gap = (self.root[..., self.pooled.matrix, :, :].mT @ standard)[..., 0] / np.sqrt(self.weight)[:, None]
        return self._point(factor @ factor.mT, self.pooled.mean + gap)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        diagonal = np.sqrt(np.maximum(rng.chisquare(self._degrees, size + self._degrees.shape), np.finfo(float).tiny))
        bartlett = np.tril(rng.standard_normal(size + self.root.shape), -1) + diagonal[..., None] * np.eye(self.size)
        return self._assemble(bartlett, rng.standard_normal(size + self.inputs.batch + self.pooled.mean.shape))

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        precision, gap = self._parts_of(draws)
        # A Cholesky factor by way of the eigenvalues, which survives a draw that rounding has made singular.
        values, vectors = np.linalg.eigh(self.root @ precision @ self.root.mT)
        upper = np.linalg.qr((vectors * np.sqrt(np.maximum(values, 0))[..., None, :]).mT, mode="r")
        bartlett = upper.mT * np.where(np.diagonal(upper, axis1=-2, axis2=-1) < 0, -1.0, 1.0)[..., None, :]
        uniforms, diagonal = special.ndtr(bartlett), np.arange(self.size)
        uniforms[..., diagonal, diagonal] = special.chdtr(self._degrees, bartlett[..., diagonal, diagonal] ** 2)
        lower = np.flatnonzero(np.broadcast_to(np.tri(self.size), self.prior.space.shape))
        result = {self.prior.name: (lower, uniforms.reshape(len(uniforms), -1)[:, lower])}
        if self.mean_name:
            z = (gap[..., None, :] @ (self.spread @ bartlett)[..., self.pooled.matrix, :, :])[..., 0, :]
            z = special.ndtr(z * np.sqrt(self.weight)[:, None]).reshape(len(z), -1)
            result[self.mean_name] = (np.arange(z.shape[1]), z)
        return result

    def target(self) -> Target:
        """Each row w of the prior and the likelihood leaves the residuals wᵀSA, which are linear in A and z."""
        (matrices, vectors, size), (i, j) = self.counts, np.tril_indices(self.size)
        first_z = matrices * len(i)
        groups = [(self.prior_root, np.arange(matrices), None)]
        for x in self.statistics:
            groups.append((x.moments.rows_about(0.0 if x.mean is None else self.pooled.mean[x.vectors]), x.matrices, x))
        pieces = []
        for rows, matrix, x in groups:
            number = np.arange(rows.size).reshape(rows.shape)
            columns = matrix[:, None, None] * len(i) + np.arange(len(i))
            entries = [((rows @ self.spread[matrix])[..., i], number[..., j], columns)]
            if x is not None and x.mean is not None:
                slope = -x.moments.factor[:, :1, 0] / np.sqrt(self.weight[x.vectors, None])
                entries.append((slope, number[:, 0], first_z + x.vectors[:, None] * size + np.arange(size)))
            pieces.append(from_entries(entries, (rows.size, first_z + vectors * size)))

        def coordinates(on_diagonal: Any, elsewhere: Any) -> np.ndarray:
            of_matrices = np.where(i == j, np.broadcast_to(on_diagonal, (matrices, size))[:, i], elsewhere)
            return np.concatenate([of_matrices.ravel(), np.full(vectors * size, elsewhere)])

        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            lead = u.shape[:-1]
            bartlett = np.zeros((*lead, matrices, size, size))
            packed = u[..., :first_z].reshape((*lead, matrices, len(i)))
            bartlett[..., i, j] = np.where(i == j, np.exp(np.where(i == j, packed, 0)), packed)
            return self._assemble(bartlett, u[..., first_z:].reshape((*lead, vectors, size)))

        # det(Λ) gives ν₀ − D − 1 + rows; the Jacobians give D + 1 − i for A, and −1 for each mean.
        linear = (self.prior_nu + self.pooled.count - self.pooled.means)[:, None] - np.arange(size)
        centre = coordinates((special.digamma(self._degrees / 2) + math.log(2)) / 2, 0.0)
        width = coordinates(np.sqrt(special.polygamma(1, self._degrees / 2)) / 2, 1.0)
        matrix = sparse.vstack(pieces)
        zeros, offset = np.zeros(len(centre)), np.zeros(matrix.shape[0])
        return Target(
            centre,
            width,
            coordinates(linear, 0.0),
            zeros,
            coordinates(True, False),
            matrix,
            offset,
            constrain,
        )

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        at, pooled = group_of(self.prior.name, 2), self.pooled
        i = at.position
        scatter, before, after = (numbers(x[i].T @ x[i]) for x in (pooled.root, self.prior_root, self.root))
        rows, means = number(pooled.count[i]), number(pooled.means[i])
        sentence = (
            f"Write Λ for {at.name}. There are n rows, counting a mean's Normal prior as one, and k unknown mean "
            "vectors. S is the scatter matrix of the rows about their weighted mean, or about a known one."
        )
        yield Step("Statistics", sentence, (f"n = {rows}; k = {means}; S = {scatter}",))
        equations = [
            "Λ | y ~ Wishart(ν, V)",
            f"ν = ν₀ + n − k = {number(self.prior_nu[i])} + {rows} − {means} = {number(self.nu[i])}",
            f"V⁻¹ = V₀⁻¹ + S = {before} + S = {after}",
        ]
        for vector in np.flatnonzero(pooled.matrix == i)[:1]:
            centre, weight = numbers(pooled.mean[vector]), number(pooled.weight[vector])
            equations.append(f"μ | Λ, y ~ Normal(m, (κ Λ)⁻¹); m = {centre}; κ = {weight}")
        yield Step(
            "Update", "Rows add to the degrees of freedom, and their scatter to the inverse scale.", tuple(equations)
        )

    def are_independent(self, name: str) -> bool:
        return False
