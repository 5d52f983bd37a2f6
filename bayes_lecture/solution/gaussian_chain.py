"""A Gaussian block as a chain of conditionals: its first unknown, the second given the first, and so on.

Each unknown then stays a variable of its own, under its own name. Coordinates that depend on each other make a
component, and all matrices here are (component, place, place), padded with the identity.
"""

from collections.abc import Iterator

import numpy as np

from bayes_lecture import limits
from bayes_lecture.conjugate.families import GaussianBlock
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.declaring import Gaussian, Picked

# A correlation that is only rounding.
_NO_CORRELATION = 1e-12
# A covariance matrix keeps six digits of a variance that is this share of its diagonal's.
_LEAST_SHARE = 1e-10


class GaussianChain:
    """`root` is lower triangular, and root × (u − mean) × √φ is standard Normal."""

    def __init__(self, block: GaussianBlock) -> None:
        self.block, self.component, sizes = block, block.sparsity.component, block.sparsity.sizes
        width, count = int(sizes.max()), len(self.component)
        limits.require_within("numbers in this prior", len(sizes) * width**2, limits.MOST_NUMBERS // 10)
        # The groups of a hierarchy are independent once what they share is given, so the small unknowns come first.
        self.numbers = dict(sorted(block.coordinates.split(np.arange(count)).items(), key=lambda x: x[1].size))
        order = np.concatenate([x.ravel() for x in self.numbers.values()])
        order = order[np.argsort(self.component[order], kind="stable")]
        self.place = np.empty(count, int)
        self.place[order] = np.arange(count) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.table = np.full((len(sizes), width), -1)
        self.table[self.component, self.place] = np.arange(count)

        factor = np.tile(np.eye(width), (len(sizes), 1, 1))
        factor[self.component, self.place] = block.system.factor.times(np.eye(width)[:, self.place]).T
        self.root = np.linalg.qr(factor[..., ::-1], mode="r")[..., ::-1, ::-1]
        self._position = np.empty(count, int)

    def declarations(self) -> Iterator[Gaussian]:
        names = list(self.numbers)
        for position, name in enumerate(names):
            yield self._given(name, names[:position])

    def _holds(self, name: str) -> np.ndarray:
        return np.isin(self.table, self.numbers[name])

    def _given(self, name: str, earlier: list[str]) -> Gaussian:
        block, is_own = self.block, self._holds(name)
        own_root = np.where(is_own[:, :, None] & is_own[:, None, :], self.root, np.eye(is_own.shape[1]))
        loadings = np.linalg.inv(own_root.mT).mT
        cov = loadings @ loadings.mT
        if np.any(np.linalg.diagonal(loadings) ** 2 < _LEAST_SHARE * np.linalg.diagonal(cov)):
            raise NoExactSolution(
                f"The elements of {name} are so closely correlated that a covariance matrix would lose their digits. "
                "Centre the covariates, or use update()."
            )
        numbers, are_vectors = self._arranged(name, cov)
        self._position[numbers] = np.arange(numbers.size).reshape(numbers.shape)
        component, place = self.component[numbers], self.place[numbers]
        variance = cov[component, place, place]
        if are_vectors:
            is_shared = component[..., :, None] == component[..., None, :]
            variance = cov[component[..., None], place[..., :, None], place[..., None, :]] * is_shared

        slopes = {}
        for other in earlier:
            is_other = self._holds(other)
            columns = np.flatnonzero(is_other.any(axis=0))
            weights = -(loadings @ (self.root * is_own[:, :, None] * is_other[:, None, :])[..., columns])
            positions = self._position[np.where(is_other, self.table, self.numbers[other].flat[0])[:, columns]]
            slopes[other] = Picked(positions[component], weights[component, place])
        scales = block.sparsity.scale_of[component[..., 0] if are_vectors else component]
        scale = (block.scale.name, np.asarray(scales)) if block.scale else None
        mean = np.asarray(block.system.mean[numbers])
        return Gaussian(name, mean, np.asarray(variance), slopes, scale, self._elements(name, numbers))

    def _arranged(self, name: str, cov: np.ndarray) -> tuple[np.ndarray, bool]:
        """An unknown's coordinates as independent elements, or else as independent vectors that each have one scale."""
        numbers, sd = self.numbers[name], np.sqrt(np.linalg.diagonal(cov))
        component, *places = np.nonzero(np.triu(np.abs(cov) > _NO_CORRELATION * sd[:, :, None] * sd[:, None, :], 1))
        if not component.size:
            return numbers, False
        first, second = (self.table[component, place] for place in places)
        flat = numbers.ravel()
        by_component = flat[np.argsort(self.component[flat], kind="stable")]
        size = np.count_nonzero(self.component[flat] == component[0])
        for vectors in (numbers, by_component.reshape(-1, size) if flat.size % size == 0 else flat, flat):
            vector_of = np.empty(len(self.component), int)
            vector_of[vectors] = np.arange(flat.size).reshape(vectors.shape) // vectors.shape[-1]
            scales = self.block.sparsity.scale_of[self.component[vectors]]
            if np.array_equal(vector_of[first], vector_of[second]) and np.all(scales == scales[..., :1]):
                limits.require_within("numbers in this prior", flat.size * vectors.shape[-1], limits.MOST_NUMBERS // 10)
                return vectors, True
        raise NoExactSolution(
            f"The elements of {name} have several noise levels, in sets of unequal size. Use update()."
        )

    def _elements(self, name: str, numbers: np.ndarray) -> Picked | None:
        coordinates = self.block.coordinates
        if np.array_equal(numbers, self.numbers[name]) and not coordinates.spaces[name].zero_sum_ndim:
            return None
        terms = coordinates.of_column[coordinates.layout.columns(name)]
        return Picked(self._position[np.where(terms >= 0, terms, numbers.flat[0])], coordinates.signs * (terms >= 0))
