"""What only rounding decides. A probability vector sums to 1, and yet as floats its sum is now above, now below.

Such an answer changes when the unknowns move in their last few bits, and a real one hardly ever does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .terms import Term
from .ties import too_close

_NUDGE = 8 * np.finfo(float).eps
_MOST_CHANGED = 1e-3
# A node may be repeated a few times, so a value is an atom only if it occurs more often than this.
MOST_REPEATS = 24


def nudged(draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Atoms stay where they are, since a tie with one is real."""
    _, which, repeats = np.unique(draws, return_inverse=True, return_counts=True)
    moved = draws * (1 + rng.uniform(-_NUDGE, _NUDGE, draws.shape))
    return np.where(repeats[which] > MOST_REPEATS, draws, moved)


@dataclass(frozen=True)
class Nudges:
    """`values` gives a term at some draws and again after a nudge, as (2, draw)."""

    values: Callable[[Term], np.ndarray]
    weights: np.ndarray

    def require_steady_steps(self, term: Term) -> None:
        """Of every comparison, rounding or other step from continuous numbers to discrete ones."""
        for step in term.walk():
            if step.is_discrete and not all(x.is_discrete for x in step.inputs):
                before, after = self.values(step)
                self._require_few((before < after) | (before > after))

    def require_steady_sides(self, term: Term, levels: np.ndarray) -> None:
        """Of the side of each level on which the term lies."""
        low, high = np.sort(self.values(term), axis=0)
        crossings = np.searchsorted(np.sort(low), levels, "right") - np.searchsorted(np.sort(high), levels, "right")
        for level in np.unique(levels[crossings > MOST_REPEATS]):
            self._require_few((low <= level) & (level < high))

    def _require_few(self, is_changed: np.ndarray) -> None:
        if np.count_nonzero(is_changed) > MOST_REPEATS and self.weights @ is_changed > _MOST_CHANGED:
            raise too_close()
