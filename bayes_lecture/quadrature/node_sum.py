"""The weighted sum of closed forms over some nodes, which is where a mixture spends its time."""

import numpy as np

from bayes_lecture.distributions import Univariate
from bayes_lecture.distributions.special import log_weighted_sum

# So few stay in the processor's cache.
_NUMBERS_AT_ONCE = 2**16
WEIGHTLESS = 1e-30
"""A node below this weight counts for nothing, not even in a density."""


class NodeSum:
    """Over some `nodes` of a `NodeMixture`. Its arrays have them last, so that each element's lie side by side."""

    def __init__(self, flat: Univariate, weights: np.ndarray, groups: np.ndarray, nodes: np.ndarray) -> None:
        self._groups, self._weights = groups, (weights[nodes] / weights[nodes].sum(axis=0)).T.copy()
        self._twins = _twins(flat, groups, nodes)
        kept, self._rows = np.unique(self._twins, return_inverse=True)
        self._components = flat.map_parameters(lambda array: array[nodes, kept[:, None]])

    def __call__(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """The "cdf", the "sf" or the "log_density" of each of the `elements` at its own x."""
        if self._components.shape[0] == len(self._groups):
            return self._summed(method, x, elements)
        bits = np.asarray(x, float).view(np.int64)
        _, first, places = np.unique([self._twins[elements], bits], axis=1, return_index=True, return_inverse=True)
        return self._summed(method, x[first], elements[first])[places]

    @np.errstate(all="ignore")
    def _summed(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        result, is_log = np.empty(len(x)), method == "log_density"
        step = _NUMBERS_AT_ONCE // self._weights.shape[1] + 1
        for part in (slice(start, start + step) for start in range(0, len(x), step)):
            terms = getattr(self._components._at(self._rows[elements[part]]), method)(x[part, None])
            weights = self._weights
            if len(weights) > 1:
                weights = weights[self._groups[elements[part]]]
                # Another group may have brought a node in, at which this one is far out.
                terms = np.where(weights > WEIGHTLESS, terms, -np.inf if is_log else 0.0)
            result[part] = log_weighted_sum(weights, terms) if is_log else np.vecdot(weights, terms)
        return result


def _twins(flat: Univariate, groups: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """For each element, the first that has the same mixture. Pooled groups with small counts are mostly repeats."""
    parameters, elements = list(flat.arrays()), np.arange(len(groups))
    # Those that are alike at one node are then compared at all.
    at_one = np.column_stack([groups, *(x[nodes[len(nodes) // 2]].reshape(len(groups), -1) for x in parameters)])
    _, first, places = np.unique(at_one, axis=0, return_index=True, return_inverse=True)
    twins = first[places]
    later = elements[twins != elements]
    for x in parameters:
        differs = x[nodes, later[:, None]] != x[nodes, twins[later, None]]
        own = later[differs.any(axis=tuple(range(1, differs.ndim)))]
        twins[own] = own
    return twins
