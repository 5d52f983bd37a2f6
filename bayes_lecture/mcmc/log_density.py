"""The model's log density at the collapsed sampler's draws, as `pm.sample` records it."""

from functools import cached_property

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.posterior.posterior import Posterior

_NUMBERS_AT_ONCE = 2**20


def log_density_on_demand(
    posterior: Posterior, point: NamedArrays, shape: tuple[int, int]
) -> indexing.LazilyIndexedArray:
    """An array that xarray computes when it is first read, since that can take longer than the sampling did."""
    return indexing.LazilyIndexedArray(_LogDensity(posterior, point, shape))


class _LogDensity(BackendArray):
    def __init__(self, posterior: Posterior, point: NamedArrays, shape: tuple[int, int]) -> None:
        self.posterior = posterior
        self.point = point
        self.shape = shape
        self.dtype = np.dtype(float)

    @cached_property
    def values(self) -> np.ndarray:
        step = max(_NUMBERS_AT_ONCE // self.posterior.problem.layout.size, 1)
        starts = range(0, self.shape[0] * self.shape[1], step)
        parts = ({name: x[start : start + step] for name, x in self.point.items()} for start in starts)
        return np.concatenate([_log_density(self.posterior, part) for part in parts]).reshape(self.shape)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self.values.__getitem__
        )

    def __deepcopy__(self, memo: object) -> "_LogDensity":
        return self

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        # A pickle holds the numbers, and not the model behind them.
        return indexing.NumpyIndexingAdapter, (self.values,)


def _log_density(posterior: Posterior, draws: NamedArrays) -> np.ndarray:
    """Prior × likelihood × the Jacobians of PyMC's own transforms, along a leading axis of draws."""
    problem = posterior.problem
    blocks = dict.fromkeys(posterior.named_blocks.values())
    priors = [prior for block in blocks for prior in block.inputs.priors.values()]
    with np.errstate(all="ignore"):
        total = posterior.constant_potentials + sum(part.conditional.log_prior({}) for part in posterior.parts)
        total = total + sum(prior.log_density(draws) for prior in priors)
        total = total + sum(statistic.log_likelihood(draws) for statistic in posterior.reduced)
        for name, x in draws.items():
            jacobian = problem.description.source.log_jacobian(name)
            if jacobian is not None and jacobian.unknowns:
                terms = problem.evaluate(jacobian, draws, frozenset(draws))
                total = total + terms.reshape(len(x), -1).sum(axis=1)
    return np.asarray(total)
