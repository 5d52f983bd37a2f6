"""Puts back together an observed variable that PyMC split because its data hold NaN."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from ..errors import NoExactSolution


@dataclass(frozen=True)
class Imputed:
    """`whole` is the variable as its author wrote it; `values` are its data, NaN where missing."""

    observed: TensorVariable
    unobserved: TensorVariable
    whole: TensorVariable
    values: TensorVariable


def imputed_variables(model: pm.Model) -> dict[str, Imputed]:
    """The variables whose missing values feed nothing else, so that leaving them out marginalises them."""
    found = {}
    for joined in model.deterministics:
        observed, unobserved = (model.named_vars.get(f"{joined.name}_{part}") for part in ("observed", "unobserved"))
        if observed is None or unobserved is None or _present_mask(joined, observed) is None:
            continue
        if not isinstance(observed.owner.op, RandomVariable):
            raise NoExactSolution(
                f"{joined.name} has missing values inside a row, or in a compound distribution. "
                "The nearest model that works leaves those rows out."
            )
        others = [x for x in model.basic_RVs + model.potentials if x is not observed and x is not unobserved]
        if not {observed, unobserved} & set(ancestors(others)):
            found[joined.name] = _rejoin(joined, observed, unobserved, model.rvs_to_values[observed].data)
    return found


def _present_mask(joined: TensorVariable, observed: TensorVariable) -> np.ndarray | None:
    node = joined.owner.inputs[0].owner
    if node is None or len(node.inputs) != 3 or node.inputs[1] is not observed:
        return None
    return getattr(node.inputs[2], "data", None)


def _rejoin(joined: TensorVariable, observed: TensorVariable, unobserved: TensorVariable, data: np.ndarray) -> Imputed:
    present = _present_mask(joined, observed)
    assert present is not None
    values = np.full(present.shape + data.shape[1:], np.nan)
    values[present] = data.reshape(-1, *data.shape[1:])
    op = observed.owner.op
    parameters = [_unmasked(x, present) for x in op.dist_params(observed.owner)]
    whole = op.make_node(observed.owner.inputs[0], None, *parameters).outputs[1]
    return Imputed(observed, unobserved, whole, pt.as_tensor(values))


def _unmasked(parameter: TensorVariable, present: np.ndarray) -> TensorVariable:
    """A parameter before PyMC indexed it with the mask; PyMC leaves broadcast ones alone."""
    node = parameter.owner
    if node is not None and len(node.inputs) == 2 and np.array_equal(getattr(node.inputs[1], "data", ()), present):
        return node.inputs[0]
    return parameter
