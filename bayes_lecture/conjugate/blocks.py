"""The posterior of all the unknowns that are solved in closed form: a product of independent blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_lecture import distributions as d
from bayes_lecture.distributions.rounding import randomised_cdf
from bayes_lecture.model.links import forms, matrices
from bayes_lecture.model.links.forms import IDENTITY, Affine, Form, Link, Monomial, NotConjugate
from bayes_lecture.model.links.layout import Layout
from bayes_lecture.model.ties import connected, connected_sets

from .families import Block, BlockInputs, GammaBlock, GaussianBlock, Prior, Sparsities, WishartBlock, solve_block
from .families.base import SingleBlock, Uniforms
from .statistics import Statistic
from .statistics.base import Point

type Estimate = dict[str, np.ndarray]


class Blocks:
    """`fixed` holds the outer unknowns. If they have a leading axis of nodes, its shape is `batch`."""

    def __init__(
        self,
        layout: Layout,
        priors: Mapping[str, Prior],
        statistics: Iterable[Statistic],
        fixed: Point,
        batch: tuple[int, ...],
        sparsities: Sparsities,
    ) -> None:
        self.layout, self.priors, self.fixed, self.batch = layout, priors, fixed, batch
        self.statistics = statistics = tuple(statistics)
        ties = [*statistics, *(rows for prior in priors.values() for rows in prior.rows)]
        self._blocks = [
            solve_block(
                BlockInputs(
                    layout,
                    {name: prior for name, prior in priors.items() if name in names},
                    tuple(x for x in statistics if x.unknowns & names),
                    fixed,
                    batch,
                    sparsities,
                )
            )
            for names in connected(priors, [x.unknowns for x in ties])
        ]
        self.block_of = {name: block for block in self._blocks for name in block.inputs.priors}
        self.unattached = [x for x in statistics if not x.unknowns & priors.keys()]

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks)

    @property
    def log_normaliser(self) -> np.ndarray:
        """log ∫ prior × likelihood over the blocks' unknowns, at the fixed ones."""
        attached = sum(block.log_normaliser for block in self._blocks)
        unattached = sum(x.log_likelihood(self.fixed) for x in self.unattached)
        return np.asarray(attached + unattached)[()]

    def log_density(self, point: Point) -> np.ndarray:
        return np.asarray(sum(block.log_density(point) for block in self._blocks))[()]

    def why_improper(self, where: str = "") -> str:
        """What the first improper unknown needs, or "" if there is none. `where` says at which node."""
        for name, block in self.block_of.items():
            if block.improper(name).any():
                return f"the posterior of {name} is improper{where}, and needs {block.needs()}"
        return ""

    def interior(self) -> dict[str, np.ndarray]:
        return {name: value for block in self for name, value in block.interior().items()}

    def mode(self) -> dict[str, np.ndarray]:
        return {name: value for block in self for name, value in block.mode().items()}

    def mle(self) -> dict[str, np.ndarray]:
        return {name: value for block in self for name, value in block.mle().items()}

    def lacks_a_maximum(self, estimates: Estimate) -> bool:
        """Whether some element that has rows is NaN among the `estimates` that `mle` gave."""
        for block in self:
            for name, prior in block.inputs.priors.items():
                rows = sum(x.rows_behind(name) for x in block.inputs.statistics if name in x.unknowns)
                undefined = np.isnan(estimates[name]).any(axis=tuple(range(-prior.space.whole_ndim, 0)))
                if np.any(undefined & (rows > 0)):
                    return True
        return False

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {name: value for block in self._blocks for name, value in block.draw(size, rng).items()}

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator, every: bool = False) -> Uniforms:
        """Independent uniforms for the unknowns whose marginal cdfs are not that already, or for `every` one."""
        joint = {name: x for block in self._blocks for name, x in block.uniforms(draws, tiny, rng).items()}
        for name in [name for name in self.block_of if every and name not in joint]:
            uniforms = randomised_cdf(self.marginal(name), draws[name], tiny, rng)
            joint[name] = np.arange(uniforms[0].size), uniforms.reshape(len(uniforms), -1)
        return joint

    def is_impossible(self, draws: Point) -> np.ndarray:
        """Which draws put a discrete unknown in a state that has no probability."""
        return np.any(np.broadcast_arrays(False, *(block.is_impossible(draws) for block in self)), axis=0)

    def independent_sets(self) -> dict[str, np.ndarray]:
        """A number for each element of each unknown. Elements with different numbers are independent at a node."""
        layout, ties = self.layout, []
        for block in self:
            inputs, spaces = block.inputs, [layout.spaces[name] for name in block.inputs.priors]
            own = layout.joined_columns(inputs.priors)
            if isinstance(block, SingleBlock):
                ties.append(own.reshape(-1, spaces[0].whole_size))
            elif isinstance(block, GaussianBlock) and not any(space.zero_sum_ndim for space in spaces):
                tied = (x.tied_columns() for x in inputs.statistics + inputs.prior_rows)
                ties += [np.where(np.isin(columns, own), columns, -1) for columns in tied]
            else:
                ties.append(own[None])
        sets = connected_sets(ties, layout.size)
        return {name: sets[layout.columns(name)] for name in self.block_of}

    def block(self, *links: Form) -> Any:
        """The one block that the unknowns in some links belong to."""
        names = {name for link in links for name in getattr(link, "unknowns", ()) if name in self.block_of}
        blocks = {self.block_of[name] for name in names}
        if len(blocks) != 1:
            raise NotConjugate("a combination of independent unknowns")
        return blocks.pop()

    def marginal(self, name: str) -> d.Distribution:
        """An unknown's marginal, with NaN parameters where it is improper."""
        block = self.block_of[name]
        return _blanked(block.marginal(name), block, name)

    def at(self, link: Monomial) -> Any:
        """The marginal of the unknown's elements that a link picks, before its view and coefficient."""
        return self._picked(self.marginal(link.name), link)

    def rate(self, link: Link) -> tuple[d.Gamma, np.ndarray]:
        """The Gamma posterior of φ and the coefficient c, for a link cφ."""
        link = forms.monomial(link)
        block = self.block_of[link.name]
        scale = block.scale if isinstance(block, GaussianBlock) else block
        if not isinstance(scale, GammaBlock) or scale.view != link.view:
            raise NotConjugate("another power of the unknown than in the model's own rows")
        return self._picked(_blanked(scale.phi, block, link.name), link), link.coefficient

    def _picked(self, marginal: d.Distribution, link: Monomial) -> Any:
        space = self.layout.spaces[link.name]
        if marginal.event_ndim > space.whole_ndim:
            marginal = marginal.elementwise()
        # A link numbers single elements. A whole vector or matrix is found by its first one.
        rows = link.shape[: len(link.shape) - space.whole_ndim]
        first = forms.padded(link.elements, len(link.shape))
        group = first.reshape(first.shape[: len(rows)]) // space.whole_size
        group_of_row = np.broadcast_to(group, rows)
        start = len(self.batch)
        end = start + len(space.batch_shape)

        def pick(parameter: np.ndarray) -> np.ndarray:
            by_group = parameter.reshape((*parameter.shape[:start], -1, *parameter.shape[end:]))
            return np.take(by_group, group_of_row, axis=start)

        return marginal.map_parameters(pick)

    def of(self, link: Link) -> d.Distribution:
        """The marginal of a link that is Gaussian, or a power, log, exponential or inverse of one unknown."""
        if matrices.is_matrix_valued(link):
            return self._of_matrix(matrices.whole_matrices(link), link)
        blocks = {self.block_of[name] for name in link.unknowns if name in self.block_of}
        if len(blocks) > 1 and all(isinstance(block, GaussianBlock) and block.scale is None for block in blocks):
            return self._sum_of_normals(forms.affine(link), blocks)
        block = self.block(link)
        if isinstance(block, GaussianBlock) and link.unknowns & set(block.members) and not _is_exponential(link):
            if block.scale is not None and block.scale.name in link.unknowns:
                raise NotConjugate("a combination of a mean and its scale")
            marginal: Any = block.predict(link, np.zeros(()))
            _nonzero(marginal.sigma)
            return marginal
        if link.unknowns - self.block_of.keys():
            raise NotConjugate("a combination of several unknowns")
        return transformed(link, self.at)

    def _sum_of_normals(self, link: Affine, blocks: set[Any]) -> d.Distribution:
        """Independent blocks each add their own terms' mean and variance to those of the known terms."""

        def part(block: Any, names: Iterable[str]) -> Any:
            columns = self.layout.joined_columns(names)
            terms = tuple(replace(x, weights=x.weights * np.isin(x.columns, columns)) for x in link.terms)
            return block.predict(replace(link, offset=0 * link.offset, terms=terms), np.zeros(()))

        parts = [part(block, block.members) for block in blocks] + [part(next(iter(blocks)), self.fixed)]
        mean = link.offset + sum(x.mu for x in parts)
        variance = sum(x.sigma**2 for x in parts)
        return d.Normal(mean, _nonzero(np.sqrt(variance)))

    def _of_matrix(self, matrix: Monomial, link: Any) -> d.Distribution:
        block = self.block(link)
        assert isinstance(block, WishartBlock)
        if np.any(matrix.coefficient <= 0):
            raise NotConjugate("a negative multiple of a matrix")
        marginal = block.inverse_marginal() if matrix.view.base == "inverse" else block.posterior
        picked = self._picked(_blanked(marginal, block, link.name), link)
        return type(picked)(picked.nu, picked.V * matrix.coefficient[..., None, None])


def transformed(link: Link, marginal: Callable[[Monomial], Any]) -> d.Distribution:
    """The distribution of a monotone function of single elements, given the `marginal` of those."""
    if isinstance(link, Monomial) and link.whole_ndim:
        if np.any(link.coefficient != 1):
            raise NotConjugate("a multiple of a probability vector")
        if link.view != IDENTITY:
            raise NotConjugate("the inverse of a matrix")
        return marginal(link)
    if isinstance(link, Monomial) and link.view != IDENTITY:
        if link.view.base == "determinant":
            raise NotConjugate("a determinant")
        base, coefficient = marginal(link), _nonzero(link.coefficient)
        if link.view.base == "exp":
            return d.exponential(d.affine(base, link.view.power, 0.0), coefficient)
        return d.power(base, link.view.power, coefficient)
    link = forms.affine(link)
    term = forms.single_term(link)
    if term.function == "logdet":
        raise NotConjugate("a determinant")
    elements = Monomial(link.layout, link.unknowns, link.shape, term.columns[0, ...], np.ones(()))
    transform = d.logarithm if term.function == "log" else d.affine
    return transform(marginal(elements), _nonzero(term.weights[0]), link.offset)


def _is_exponential(link: Link) -> bool:
    return isinstance(link, Monomial) and link.view.base == "exp"


def _nonzero(values: np.ndarray) -> np.ndarray:
    if np.any(values == 0):
        raise NotConjugate("a factor of zero, which leaves a constant")
    return values


def _blanked(marginal: d.Distribution, block: Block, name: str) -> d.Distribution:
    """With NaN in place of the stand-in parameters of improper groups."""
    improper = block.improper(name)
    if not improper.any():
        return marginal
    if improper.ndim > len(marginal.shape) - marginal.event_ndim:
        improper = improper.any(axis=-1)
    return marginal.map_parameters(
        lambda x: np.where(improper.reshape(improper.shape + (1,) * (x.ndim - improper.ndim)), np.nan, x)
    )


def nan_groups(distribution: d.Distribution) -> np.ndarray:
    """Which groups have a NaN parameter, as those of an improper posterior have."""
    rank = len(distribution.batch_shape)
    masks = [nan_groups(x) if isinstance(x, d.Distribution) else np.isnan(x) for x in distribution.parameters.values()]
    return np.any([np.any(mask, axis=tuple(range(rank, np.ndim(mask)))) for mask in masks], axis=0)
