"""Λ ~ Wishart(ν, V) and μ | Λ ~ MvNormal(m, (κΛ)⁻¹). Rows add their count to ν and their scatter to V⁻¹.

A mean's prior is one more row, of weight κ, and integrating a mean out takes one row's worth from ν.
"""

import math
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
from scipy import sparse, special

from bayes_lecture.conjugate.factors import Dense, is_dependent
from bayes_lecture.conjugate.statistics import Scatter, Statistic
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.conjugate.statistics.scatter import inverse_of_unknown, whole_vectors
from bayes_lecture.conjugate.statistics.triangular import triangularise, with_positive_diagonal
from bayes_lecture.conjugate.target import Target, from_entries
from bayes_lecture.distributions import Distribution, InverseWishart, MvStudentT, Wishart
from bayes_lecture.distributions.special import Values
from bayes_lecture.domains import require
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Form, Link, NotConjugate, padded
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted, number, numbers

from .base import Block, BlockInputs, Prior, Uniforms, inverse_key, ratio


class _Pooled:
    """Some Scatter statistics, added up.

    For each precision matrix: the `count` of its rows, the `root` of their scatter, and the number of its `means`.
    For each mean vector: its rows' `mean` and total `weight`, and the number of its `matrix`, or −1 if it has no rows.
    """

    def __init__(self, statistics: list[Scatter], matrices: int, vectors: int, size: int) -> None:
        with_means = [x for x in statistics if x.mean is not None]
        about_known_means = [x for x in statistics if x.mean is None]
        merged = [reduce(Scatter.merge, with_means)] if with_means else []

        self.count = np.zeros(matrices)
        rows, groups = [np.zeros((0, size))], [np.zeros(0, int)]
        for x in merged + about_known_means:
            self.count += np.bincount(x.matrices, x.moments.count, matrices)
            about = x.moments.rows_about(0.0) if x.mean is None else x.moments.factor[:, 1:, 1:]
            rows.append(about.reshape(-1, size))
            groups.append(np.repeat(x.matrices, about.shape[1]))

        self.mean = np.zeros((vectors, size))
        self.weight = np.zeros(vectors)
        self.matrix = np.full(vectors, -1)
        for x in merged:
            if len(np.unique(x.vectors)) < len(x.vectors):
                raise NotConjugate(f"{x.mean} is shared by rows with different precision matrices")
            self.mean[x.vectors] = x.moments.mean
            self.weight[x.vectors] = x.moments.weight
            self.matrix[x.vectors] = x.matrices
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
        self.statistics: list[Scatter] = _scatters([*inputs.statistics, *inputs.prior_rows])
        self.pooled = pooled = _Pooled(self.statistics, *self.counts)

        prior_nu, prior_root = _nu_and_root(prior)
        batch = inputs.batch
        self.prior_nu = np.broadcast_to(prior_nu, batch + self.groups).reshape((*batch, -1))
        self.prior_root = np.broadcast_to(prior_root, batch + prior.space.shape).reshape((*batch, -1, size, size))

        # V⁻¹ = V₀⁻¹ + S, by stacking their roots.
        stacked = np.concatenate(np.broadcast_arrays(self.prior_root, pooled.root), axis=-2)
        root = np.linalg.qr(stacked, mode="r")
        nu = self.prior_nu + pooled.count - pooled.means
        self._improper = (nu <= size - 1) | (prior.flat & _singular(root))
        self.nu = np.where(self._improper, size + 2.0, nu)
        self.root = np.where(self._improper[..., None, None], np.eye(size), root)
        self.spread = np.linalg.inv(self.root)
        self.weight = np.where(pooled.weight > 0, pooled.weight, 1.0)
        self.posterior = Wishart(self._matrices(self.nu, 0), self._matrices(self.spread @ self.spread.mT))

    def _matrices(self, values: np.ndarray, ndim: int = 2) -> np.ndarray:
        """With the one axis of matrices, which comes before the last `ndim`, in the shape of the groups again."""
        axis = values.ndim - ndim - 1
        return values.reshape(values.shape[:axis] + self.groups + values.shape[axis + 1 :])

    def _point(self, precision: np.ndarray, mean: np.ndarray) -> dict[str, np.ndarray]:
        means = {self.mean_name: mean.reshape(mean.shape[:-2] + self.mean_shape)} if self.mean_name else {}
        return means | {self.prior.name: self._matrices(precision)}

    def _parts_of(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The precision matrices, and each mean's distance from its centre."""
        precision = np.asarray(point[self.prior.name])
        lead = precision.shape[: -len(self.prior.space.shape)]
        precision = precision.reshape((*lead, -1, self.size, self.size))
        centre = self.pooled.mean
        mean = np.asarray(point[self.mean_name]) if self.mean_name else centre
        lead = mean.shape[: -len(self.mean_shape)]
        return precision, mean.reshape(lead + centre.shape) - centre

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
        for_nu = math.floor(self.size - 1 - self.prior_nu.min()) + 1
        for_full_rank = self.size if self.prior.flat else 0
        rows = max(for_nu, for_full_rank) + flat_mean
        condition = ", with no column constant or collinear" if self.prior.flat else ""
        return f"at least {counted(rows, 'row')}{condition}"

    def _student(self, mean: np.ndarray, matrix: np.ndarray, factor: np.ndarray) -> Distribution:
        """MvNormal(mean, factor · Λ⁻¹) with Λ integrated out. `matrix` numbers each one's Λ."""
        nu = self.nu[..., matrix] - self.size + 1
        inverse_scale = (self.root.mT @ self.root)[..., matrix, :, :]
        return MvStudentT(nu, mean, inverse_scale * (factor / nu)[..., None, None])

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
        mean, fitted, noise, matrix = self.at_unit_scale(mu, cov)
        return self._student(mean, matrix, fitted + noise)

    def at_unit_scale(self, mu: Form, cov: Form) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The mean of `mu`, its covariance and `cov` as multiples of Λ⁻¹, and the number of each row's Λ."""
        precision = inverse_of_unknown(cov)  # type: ignore[arg-type]
        vectors, offset = whole_vectors(mu, self.size)
        ndim = max(len(mu.shape) - 1, len(precision.shape))
        matrix = padded(precision.elements // self.size**2, ndim)
        fitted = np.zeros(())
        bad = self._improper[..., matrix]
        if vectors is not None:
            vector = padded(vectors.elements // self.size, ndim)
            bad = bad | self._improper_means[..., vector]
            if np.any((self.pooled.matrix[vector] != matrix) & ~bad):
                raise NotConjugate("a mean paired with another group's precision")
            offset = offset + self.pooled.mean[vector]
            fitted = 1 / self.weight[vector]
        mean = np.broadcast_to(offset, np.broadcast_shapes(offset.shape, (self.size,)))
        return np.where(bad[..., None], np.nan, mean), fitted, precision.coefficient, matrix

    def log_density(self, point: Point) -> np.ndarray:
        precision, gap = self._parts_of(point)
        own = np.asarray(self.posterior.log_density(point[self.prior.name]))
        own = own.reshape((*own.shape[: own.ndim - len(self.groups)], -1))
        of_mean = self._of_each_mean(precision)
        squares = np.einsum("...i,...ij,...j->...", gap, of_mean, gap)
        log_determinant = np.linalg.slogdet(of_mean).logabsdet
        log_constant = self.size * np.log(self.weight / (2 * math.pi))
        means = (log_determinant + log_constant - self.weight * squares) / 2
        of_matrices = np.where(self._improper, 0.0, own).sum(axis=-1)
        of_means = np.where(self._improper_means, 0.0, means).sum(axis=-1)
        return of_matrices + of_means

    def interior(self) -> dict[str, np.ndarray]:
        return self._point(self.nu[..., None, None] * (self.spread @ self.spread.mT), self.pooled.mean)

    def mode(self) -> dict[str, np.ndarray]:
        exponent = self.nu - self.size - 1 + self.pooled.means
        exponent = np.where(exponent > 0, exponent, np.nan)[..., None, None]
        return self._point(exponent * (self.spread @ self.spread.mT), self.pooled.mean)

    def mle(self) -> dict[str, np.ndarray]:
        seen = _Pooled(_scatters(self.inputs.statistics), *self.counts)
        too_few_rows = seen.count - seen.means < self.size
        singular = (too_few_rows | _singular(seen.root))[:, None, None]
        invertible = np.where(singular, np.eye(self.size), seen.root)
        spread = np.where(singular, np.nan, np.linalg.inv(invertible))
        count = seen.count[:, None, None]
        precision = count * (spread @ spread.mT)
        covariance = ratio(seen.root.mT @ seen.root, count)
        mean = np.where(seen.matrix[:, None] >= 0, seen.mean, np.nan)
        return self._point(precision, mean) | {inverse_key(self.prior.name): self._matrices(covariance)}

    # Bartlett's coordinates: Λ = S A Aᵀ Sᵀ, with S the `spread` and A lower triangular. Then Aᵢᵢ² ~ χ²(ν − i),
    # and the rest of A and z = √κ AᵀSᵀ(μ − m) are standard Normal, all independently.

    @property
    def _degrees(self) -> np.ndarray:
        return self.nu[..., None] - np.arange(self.size)

    def _of_each_mean(self, matrices: np.ndarray) -> np.ndarray:
        return matrices[..., self.pooled.matrix, :, :]

    def _assemble(self, bartlett: np.ndarray, z: np.ndarray) -> dict[str, np.ndarray]:
        """The unknowns at these values of A and z."""
        factor = self.spread @ bartlett
        standard = np.linalg.solve(self._of_each_mean(bartlett).mT, z[..., None])
        unweighted = (self._of_each_mean(self.root).mT @ standard)[..., 0]
        gap = unweighted / np.sqrt(self.weight)[:, None]
        return self._point(factor @ factor.mT, self.pooled.mean + gap)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        squares = rng.chisquare(self._degrees, size + self._degrees.shape)
        diagonal = np.sqrt(np.maximum(squares, np.finfo(float).tiny))
        below = np.tril(rng.standard_normal(size + self.root.shape), -1)
        bartlett = below + diagonal[..., None] * np.eye(self.size)
        z = rng.standard_normal(size + self.inputs.batch + self.pooled.mean.shape)
        return self._assemble(bartlett, z)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        precision, gap = self._parts_of(draws)
        bartlett = _lenient_cholesky(self.root @ precision @ self.root.mT)
        uniforms = special.ndtr(bartlett)
        diagonal = np.arange(self.size)
        uniforms[..., diagonal, diagonal] = special.chdtr(self._degrees, bartlett[..., diagonal, diagonal] ** 2)
        lower = np.flatnonzero(np.broadcast_to(np.tri(self.size), self.prior.space.shape))
        result = {self.prior.name: (lower, uniforms.reshape(len(uniforms), -1)[:, lower])}
        if self.mean_name:
            factor = self._of_each_mean(self.spread @ bartlett)
            z = (gap[..., None, :] @ factor)[..., 0, :] * np.sqrt(self.weight)[:, None]
            of_means = special.ndtr(z).reshape(len(z), -1)
            result[self.mean_name] = (np.arange(of_means.shape[1]), of_means)
        return result

    def _residuals(self) -> sparse.sparray:
        """Each row w of the prior and the likelihood leaves the residuals wᵀSA, which are linear in A and z.

        This is that linear map. Its columns are the lower triangle of each A, and then each z.
        """
        matrices, vectors, size = self.counts
        i, j = np.tril_indices(size)
        first_z = matrices * len(i)

        def of_rows(rows: np.ndarray, matrix: np.ndarray, statistic: Scatter | None = None) -> sparse.sparray:
            residual = np.arange(rows.size).reshape(rows.shape)
            columns_of_a = matrix[:, None, None] * len(i) + np.arange(len(i))
            weights = (rows @ self.spread[matrix])[..., i]
            entries = [(weights, residual[..., j], columns_of_a)]
            if statistic is not None and statistic.mean is not None:
                # Only the first row of a triangular factor involves the mean.
                root_weight = np.sqrt(self.weight[statistic.vectors, None])
                slope = -statistic.moments.factor[:, :1, 0] / root_weight
                columns_of_z = first_z + statistic.vectors[:, None] * size + np.arange(size)
                entries.append((slope, residual[:, 0], columns_of_z))
            return from_entries(entries, (rows.size, first_z + vectors * size))

        pieces = [of_rows(self.prior_root, np.arange(matrices))]
        for statistic in self.statistics:
            centre = 0.0 if statistic.mean is None else self.pooled.mean[statistic.vectors]
            pieces.append(of_rows(statistic.moments.rows_about(centre), statistic.matrices, statistic))
        return sparse.vstack(pieces)

    def target(self) -> Target:
        """On Bartlett's coordinates, with the diagonal of A in logarithms."""
        matrices, vectors, size = self.counts
        i, j = np.tril_indices(size)
        first_z = matrices * len(i)

        def coordinates(on_diagonal: Values, elsewhere: float) -> np.ndarray:
            of_matrices = np.where(i == j, np.broadcast_to(on_diagonal, (matrices, size))[:, i], elsewhere)
            return np.concatenate([of_matrices.ravel(), np.full(vectors * size, elsewhere)])

        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            lead = u.shape[:-1]
            bartlett = np.zeros((*lead, matrices, size, size))
            packed = u[..., :first_z].reshape((*lead, matrices, len(i)))
            log_diagonal = np.where(i == j, packed, 0)
            bartlett[..., i, j] = np.where(i == j, np.exp(log_diagonal), packed)
            return self._assemble(bartlett, u[..., first_z:].reshape((*lead, vectors, size)))

        # det(Λ) gives ν₀ − D − 1 + rows; the Jacobians give D + 1 − i for A, and −1 for each mean.
        linear = (self.prior_nu + self.pooled.count - self.pooled.means)[:, None] - np.arange(size)
        centre = coordinates((special.digamma(self._degrees / 2) + math.log(2)) / 2, 0.0)
        width = coordinates(np.sqrt(special.polygamma(1, self._degrees / 2)) / 2, 1.0)
        residuals = self._residuals()
        return Target(
            centre=centre,
            width=width,
            linear=coordinates(linear, 0.0),
            softplus=np.zeros(len(centre)),
            exponentiated=coordinates(True, False),
            matrix=residuals,
            offset=np.zeros(residuals.shape[0]),
            constrain=constrain,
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


def _scatters(statistics: Iterable[Statistic]) -> list[Scatter]:
    return [x for x in statistics if isinstance(x, Scatter)]


def _nu_and_root(prior: Prior) -> tuple[Values, np.ndarray]:
    """The prior's ν₀, and a root of its V₀⁻¹."""
    size = prior.space.shape[-1]
    from_potential = 0.0 if prior.exponent is None else 2 * prior.exponent
    if prior.flat:
        # A flat density is det(Λ)^((ν − D − 1)/2) with ν = D + 1.
        return size + 1.0 + from_potential, np.zeros((size, size))
    nu = prior.distribution.nu
    require(f"nu of {prior.name}", f"more than {size - 1}, one less than its size", nu, np.asarray(nu > size - 1))
    return nu + from_potential, np.linalg.inv(np.linalg.cholesky(prior.distribution.V))


def _lenient_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor by way of the eigenvalues, which survives a matrix that rounding has made singular."""
    values, vectors = np.linalg.eigh(matrix)
    root = vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
    return with_positive_diagonal(np.linalg.qr(root.mT, mode="r")).mT
