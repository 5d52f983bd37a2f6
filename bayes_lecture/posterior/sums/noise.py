"""Gaussian rows whose noise is integrated. One decomposition of each state then serves every node.

Turn the coordinates so that the prior is a standard Normal and the rows are independent, with slopes d and responses
c. With φ for the noise's precision, each c is then Normal with variance d² + 1/φ.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.factors.base import as_columns
from bayes_lecture.conjugate.families import BlockInputs
from bayes_lecture.conjugate.families.square_root import GaussianSystem
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.distributions import Distribution, Normal
from bayes_lecture.distributions.mixture import Mixture
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.links.forms import NotConjugate, View
from bayes_lecture.model.problem import is_gaussian
from bayes_lecture.posterior.conditional import Conditional

from .base import gathered
from .joint import JointConditional, JointSum
from .states import States

_MOST_COORDINATES = 32


class Spectra(NamedTuple):
    """For each state. `squares` are c², `gains` are d² and `pulls` are cd, on a last axis.

    `constant` and `rows` make the rows' normalising factor, and `log_prior_peak` is the prior's highest density.
    The unknowns are `centre` + `loadings` @ the turned coordinates.
    """

    squares: np.ndarray
    gains: np.ndarray
    pulls: np.ndarray
    centre: np.ndarray
    loadings: np.ndarray
    constant: np.ndarray
    rows: np.ndarray
    log_prior_peak: np.ndarray


class NoiseConditional(JointConditional):
    """Raises `NotConjugate` unless one outer scalar is the noise of all rows, and no other bears on the blocks."""

    def __init__(self, given: Conditional, states: States, typical: NamedArrays) -> None:
        super().__init__(given, states)
        spaces, inner = self.problem.layout.spaces, given.inner
        are_plain = (is_gaussian(x) and not x.zero_sum_ndim and not x.parents & self.outer for x in inner.values())
        if given.numeric or given.submodel.maybe_improper & inner.keys() or not inner or not all(are_plain):
            raise NotConjugate("no Gaussian prior that is the same at every node")
        first = next((x for x in given.at({**typical, **states.one(0)}).blocks.statistics), None)
        if sum(spaces[name].size for name in inner) > _MOST_COORDINATES or not isinstance(first, LinearRows):
            raise NotConjugate("no small Gaussian system")
        if first.view is None or len(first.scale_names & self.outer) != 1 or spaces[min(first.scale_names)].shape:
            raise NotConjugate("no integrated noise")
        self.noise, self.view, self.typical = min(first.scale_names), first.view, typical
        self.spectra = self._spectra()
        self._likely_phi = self._rough_precision()
        self._require_accuracy()

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> JointSum:
        return NoiseSum(self, point, batch)

    def plain_sum(self, phi: float) -> JointSum:
        """At one precision, with a block solved for each state."""
        return JointSum(self, {**self.typical, self.noise: self.view.inverse(np.array(phi))}, ())

    @np.errstate(all="ignore")
    def _spectra(self) -> Spectra:
        count = self.states.count
        nodes = {name: np.broadcast_to(x, (count, *x.shape[1:])) for name, x in self.plain_sum(1.0).nodes.items()}
        slices = self.given.slices(nodes | self.states.every)
        found = gathered(
            count, slices, lambda piece: _decomposed(piece.blocks, self.noise, self.view, self.outer)._asdict()
        )
        if not found:
            raise NotConjugate("no valid state")
        return Spectra(**found)

    def _rough_precision(self) -> float:
        """From the responses that no slope explains."""
        squares, gains = self.spectra.squares, self.spectra.gains
        unexplained = np.median(np.sum(squares, axis=1, where=gains <= 1e-24 * gains[:, :1]))
        return float(self.spectra.rows.max() / unexplained) if unexplained > 1e-24 * squares.max() else 1.0

    @np.errstate(all="ignore")
    def _require_accuracy(self) -> None:
        """Slopes of very different sizes cost the decomposition digits that the blocks keep."""
        plain = self.plain_sum(self._likely_phi)
        own, expected = NoiseSum(self, plain.nodes, (1,)).log_likelihoods, plain.log_likelihoods
        if not np.allclose(own, expected, rtol=1e-11, atol=1e-9):
            raise NotConjugate("a decomposition that loses digits")

    @cached_property
    def least_squares(self) -> np.ndarray:
        """Of each state's residuals, which do not depend on the noise."""
        phi, spectra = self._likely_phi, self.spectra
        return (2 * (spectra.constant - self.plain_sum(phi)._peak_likelihoods[0]) + spectra.rows * np.log(phi)) / phi


def _decomposed(blocks: Blocks, noise: str, view: View, outer: frozenset[str]) -> Spectra:
    """From blocks at a precision of 1."""
    data = [x for x in blocks.statistics if isinstance(x, LinearRows)]
    priors = [x for prior in blocks.priors.values() for x in prior.rows if isinstance(x, LinearRows)]
    is_alike = all(x.scale_names == {noise} and x.view == view and not x.mean_names & outer for x in data)
    if len(data) < len(blocks.statistics) or not is_alike or any(x.view for x in priors):
        raise NotConjugate("rows with another noise")
    inputs = BlockInputs(blocks.layout, blocks.priors, blocks.statistics, blocks.fixed, blocks.batch)
    system = GaussianSystem(inputs, list(blocks.priors), None, data + priors, may_lack_rank=False)
    size, equations = system.coordinates.size, system.equations()

    def triangle(some: slice) -> np.ndarray:
        rows = as_columns(equations[some], size, blocks.batch).T
        return np.linalg.qr(np.pad(rows, ((0, 0), (0, size + 1), (0, 0))), mode="r")

    of_data, of_prior = triangle(slice(len(data))), triangle(slice(len(data), None))[:, :-1]
    prior_root = np.linalg.inv(of_prior[..., :-1])
    centre = np.matvec(prior_root, of_prior[..., -1])
    of_rows, slopes, of_coordinates = np.linalg.svd(of_data[..., :-1] @ prior_root)
    responses = np.vecmat(of_data[..., -1] - np.matvec(of_data[..., :-1], centre), of_rows)
    squares = responses**2
    for x in data:
        # Cells with a known mean are in no equation.
        is_known = np.all(system.coordinates.of_column[x.columns] < 0, axis=(1, 2))
        squares[:, -1] += x.squares(system.theta)[..., is_known].sum(axis=-1)
    zeros = np.zeros(blocks.batch)
    return Spectra(
        squares,
        np.pad(slopes**2, ((0, 0), (0, 1))),
        slopes * responses[:, :-1],
        centre,
        prior_root @ of_coordinates.mT,
        zeros + sum(x.constant for x in data),
        zeros + sum(x.moments.count.sum(axis=-1) for x in data),
        np.log(np.abs(np.diagonal(of_prior, axis1=1, axis2=2)) / np.sqrt(2 * np.pi)).sum(axis=1),
    )


class NoiseSum(JointSum):
    """Blocks are solved only for a predictive, a draw or the best state."""

    conditional: NoiseConditional

    @cached_property
    def _phi(self) -> np.ndarray:
        return self.conditional.view(self.nodes[self.conditional.noise])[:, None]

    def _log_likelihood(self, squares: np.ndarray) -> np.ndarray:
        """As (node, state), given each state's sum of squares."""
        spectra = self.conditional.spectra
        return spectra.constant + (spectra.rows * np.log(self._phi) - self._phi * squares) / 2

    @cached_property
    @np.errstate(all="ignore")
    def _at_modes(self) -> tuple[np.ndarray, np.ndarray]:
        """As (node, state): log(likelihood × prior / the prior's peak), and log(the posterior's peak / the prior's)."""
        spectra, phi = self.conditional.spectra, self._phi
        squares, logs = np.zeros((2, self.count, self.states.count))
        for own_squares, gains in zip(spectra.squares.T, spectra.gains.T, strict=True):
            narrowing = 1 + phi * gains
            squares += own_squares / narrowing
            logs += np.log(narrowing)
        return self._log_likelihood(squares), logs / 2

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        return np.where(self.log_priors == -np.inf, -np.inf, np.subtract(*self._at_modes).ravel())

    def marginal(self, name: str) -> Distribution:
        if name in self.states.names:
            return super().marginal(name)
        spectra, phi = self.conditional.spectra, self._phi[:, 0]
        own = self.problem.layout.split(np.arange(spectra.centre.shape[1]), self.given.inner)[name]
        # As (state, coordinate, node), so that each state is one product of matrices.
        shrinkage, loadings = 1 / (1 + spectra.gains[:, :-1, None] * phi), spectra.loadings[:, own.ravel()]
        mean = spectra.centre[:, own.ravel(), None] + loadings @ (spectra.pulls[..., None] * phi * shrinkage)
        sd = np.sqrt(loadings**2 @ shrinkage)
        components = Normal(*(x.T.reshape(self.count, *own.shape, -1) for x in (mean, sd)))
        weights = self.counted_weights.reshape(self.count, *(1,) * own.ndim, -1)
        return Mixture(weights, components).map_parameters(self.by_node)

    def _peak_densities(self) -> np.ndarray:
        return self.log_weights + self._at_modes[1] + self.conditional.spectra.log_prior_peak

    @cached_property
    def _peak_likelihoods(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where(self.log_weights == -np.inf, -np.inf, self._log_likelihood(self.conditional.least_squares))
