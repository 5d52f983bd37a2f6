"""Steps whose result jumps at a threshold, and where rounding decides on which side a value falls."""

from collections.abc import Callable
from functools import reduce

import numpy as np

COMPARISONS = ("greater", "greater_equal", "less", "less_equal", "equal", "not_equal")
# The steps whose result jumps where two values meet, or where one is whole.
JUMPS = (*COMPARISONS, "floor", "ceil", "trunc")
SUMS = ("add", "subtract")
_ROUNDING = 16 * np.finfo(float).eps


@np.errstate(all="ignore")
def rounding_decides(jump: Callable[..., np.ndarray], count: int, *values: np.ndarray) -> np.ndarray:
    """Where its inputs are within rounding of the `jump`, and it gives another result exactly there.

    The first `count` values are the inputs. The others were added up to make them, and so bound the rounding.
    """
    inputs = values[:count]
    if all(np.asarray(x).dtype.kind != "f" for x in inputs):
        return np.zeros(np.broadcast_shapes(*map(np.shape, values)), bool)
    edge = inputs[1] if count == 2 else np.rint(inputs[0])
    size = reduce(np.maximum, map(np.abs, values))
    is_close = np.abs(inputs[0] - edge) < _ROUNDING * size
    return is_close & (jump(*inputs) != jump(*[edge] * count))
