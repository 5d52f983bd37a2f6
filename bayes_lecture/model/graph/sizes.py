"""The shape that a random variable is declared with, whatever data it is given."""

import numpy as np
from pytensor.tensor import TensorVariable

from .description import Description
from .expression import Expression
from .translate import Translator


def declared_lengths(description: Description, name: str) -> list[Expression]:
    """The length of each axis of an unknown or an observed variable, from its `shape`, `dims` or parameters."""
    source = description.source
    variables = {**source.free, **{key: rv for key, (rv, _) in source.observed.items()}}
    rv = variables[name]
    if None not in rv.type.shape:
        return [Expression("constant", "", 0, value=np.array(length)) for length in rv.type.shape]

    described = description.unknowns | description.observed
    leaves = {x: Expression("data", key, x.ndim) for key, x in source.data.items()}
    leaves |= {x: described[key].value for key, x in variables.items()}
    translate = Translator(leaves, source.snapshot)
    input_shapes = [tuple(x.shape) if isinstance(x, TensorVariable) else None for x in rv.owner.inputs]
    return [translate(length) for length in rv.owner.op.infer_shape(rv.owner, input_shapes)[rv.index]]
