"""Puts back together an observed variable that PyMC split because its data hold NaN."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from pytensor.tensor.basic import Nonzero
from pytensor.tensor.random.op import RandomVariable


@dataclass(frozen=True)
class Imputed:
    """`whole` stands for both parts; `values` are its data, and NaN in any row that is missing."""

    observed: TensorVariable
    unobserved: TensorVariable
    whole: TensorVariable
    values: TensorVariable


def imputed_variables(model: pm.Model) -> dict[str, Imputed]:
    """The variables whose missing values feed nothing else, so that leaving them out marginalises them."""
    found = {}
    for joined in model.deterministics:
        observed, unobserved = (model.named_vars.get(f"{joined.name}_{part}") for part in ("observed", "unobserved"))
        if observed is None or unobserved is None or (present := _present_mask(joined, observed)) is None:
            continue
        if not isinstance(observed.owner.op, RandomVariable):
            # These are gaps, which cannot be left out.
            continue
        others = [x for x in model.basic_RVs + model.potentials if x is not observed and x is not unobserved]
        if not {observed, unobserved} & set(ancestors(others)):
            found[joined.name] = _rejoin(joined, observed, unobserved, model.rvs_to_values[observed].data, present)
    return found


def _present_mask(joined: TensorVariable, observed: TensorVariable) -> np.ndarray | None:
    node = joined.owner
    # A Deterministic is a view of its expression, until the model is copied.
    if isinstance(node.op, ViewOp):
        node = node.inputs[0].owner
    if node is None or len(node.inputs) != 3 or node.inputs[1] is not observed:
        return None
    return getattr(node.inputs[2], "data", None)


def _rejoin(
    joined: TensorVariable, observed: TensorVariable, unobserved: TensorVariable, data: np.ndarray, present: np.ndarray
) -> Imputed:
    """Missing rows are put back, so that they can be forecast. What cannot be stays as PyMC flattened it."""
    op = observed.owner.op
    given = op.dist_params(observed.owner)
    if present.ndim == 1:
        parameters = [_unmasked(x, present) for x in given] if data.ndim == joined.ndim else [None]
    else:
        parameters = [None] if any(op.ndims_params) else _unmasked_cells(given, present)
    if any(x is None for x in parameters):
        return Imputed(observed, unobserved, observed, pt.as_tensor(data))
    values = np.full(present.shape + data.shape[1:], np.nan)
    values[present] = data
    whole = op.make_node(observed.owner.inputs[0], None, *parameters).outputs[1]
    return Imputed(observed, unobserved, whole, pt.as_tensor(values))


def _unmasked(parameter: TensorVariable, present: np.ndarray) -> TensorVariable | None:
    """A parameter as it was before PyMC picked the present rows from it, or None if that cannot be told."""
    if _is_picked(parameter, present):
        return parameter.owner.inputs[0]
    # PyMC leaves alone what is the same for every row. But a lone present row has that shape too.
    may_be_lone_row = present.sum() == 1 and any(_is_mask(x, present) for x in ancestors([parameter]))
    return parameter if parameter.type.shape[:1] == (1,) and not may_be_lone_row else None


def _unmasked_cells(parameters: list[TensorVariable], present: np.ndarray) -> list[TensorVariable | None]:
    """The same for the cells of a table. Those that are all alike have no place to be put back in."""
    are_alike = not any(_is_picked(x, present) for x in parameters)
    return [None] if are_alike else [_unmasked(x, present) for x in parameters]


def _is_picked(parameter: TensorVariable, present: np.ndarray) -> bool:
    """By the mask itself, or by its positions along each axis on which the parameter varies."""
    node = parameter.owner
    if node is None or getattr(node.op, "idx_list", None) != tuple(range(len(node.inputs) - 1)):
        return False
    base, *indices = node.inputs
    if len(indices) == 1:
        return _is_mask(indices[0], present)
    varying = [(axis, x) for axis, x in enumerate(indices) if base.type.shape[axis] != 1]
    return all(
        x.owner and isinstance(x.owner.op, Nonzero) and x.index == axis and _is_mask(x.owner.inputs[0], present)
        for axis, x in varying
    )


def _is_mask(index: TensorVariable, present: np.ndarray) -> bool:
    mask = getattr(index, "data", np.zeros(0))
    return np.asarray(mask).dtype == bool and np.array_equal(mask, present)
