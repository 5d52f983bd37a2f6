"""Which structure some equations have. `ties` are the coordinates of each one, as (row, slot), with −1 for none."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayes_lecture.model.ties import connected_sets

from .banded import BandedStructure
from .base import Structure
from .crossed import CrossedStructure
from .dense import DenseStructure
from .grouped import GroupedStructure

# Up to these widths, it does not pay to look for groups, and for a chain.
_SMALL = 12
_SHORT = 16
_FEW_SHARED = 32
# Each must narrow the rows to this share, to make up for its slower steps.
_GAIN_OF_GROUPS = 0.6
_GAIN_OF_A_CHAIN = 0.25


def cheapest_structure(ties: Sequence[np.ndarray], component: np.ndarray, variable_size: np.ndarray) -> Structure:
    """Given each coordinate's connected set, and the size of its variable. The smaller variables may be shared."""
    sizes = np.bincount(component)
    best: Structure = DenseStructure(len(component)) if len(sizes) == 1 else GroupedStructure(component)
    if best.across > _SMALL:
        for is_shared in _smaller_variables(variable_size, among=component == sizes.argmax()):
            grouped = GroupedStructure(_leaves(ties, is_shared))
            best = grouped if grouped.across < _GAIN_OF_GROUPS * best.across else best
    if best.across > _SHORT:
        wanted = _GAIN_OF_A_CHAIN * best.across
        nothing = np.zeros(len(component), bool)
        for is_shared in (nothing, *_smaller_variables(variable_size, among=sizes[component] > _SHORT)):
            if max(is_shared.sum(), _most_in_a_row(ties)) < wanted:
                banded = BandedStructure(ties, is_shared)
                best = banded if banded.across < min(wanted, best.across) else best
    if (
        isinstance(best, GroupedStructure)
        and best.width == 1
        and best.across > max(_FEW_SHARED, 4 * _most_in_a_row(ties))
    ):
        return CrossedStructure(best.leaf)
    return best


def _smaller_variables(variable_size: np.ndarray, among: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of the smallest variables, then of the next smallest too, and so on, but never of the largest."""
    for limit in np.unique(variable_size[among])[:-1]:
        yield among & (variable_size <= limit)


def _leaves(ties: Sequence[np.ndarray], is_shared: np.ndarray) -> np.ndarray:
    """The connected sets without the shared coordinates, which get −1."""
    is_left_out = np.append(is_shared, True)
    sets = connected_sets([np.where(is_left_out[x], -1, x) for x in ties], len(is_shared))
    leaf = np.full(len(is_shared), -1)
    leaf[~is_shared] = np.unique(sets[~is_shared], return_inverse=True)[1]
    return leaf


def _most_in_a_row(ties: Sequence[np.ndarray]) -> int:
    return max((int((x >= 0).sum(axis=-1).max(initial=0)) for x in ties), default=0)
