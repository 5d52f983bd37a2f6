"""Hashes by which a model is known again, in another process and on another day.

They cover each operation and every number, and nothing that depends on the process, such as an address. Stored files
hold them, so a change to what is hashed makes those files unreadable.
"""

import hashlib
from functools import partial

import numpy as np
from pymc.distributions.transforms import Chain, Transform
from pytensor.graph.basic import Apply
from pytensor.graph.op import HasInnerGraph, Op

from bayes_lecture.caching import remembered

from .description import COLUMNS_OF_GROUPS, Description, Variable
from .expression import Expression
from .translate import Translator


@remembered
def digests(description: Description) -> dict[str, str]:
    """One hash for each variable, Potential and Deterministic, and for each dimension's labels."""
    hasher = _Hasher(description)
    found = {}
    for name, variable in (description.unknowns | description.observed).items():
        found[name] = hasher.of_variable(variable)
    for name, expression in description.potentials.items():
        found[name] = _hash("potential", hasher.of_expression(expression))
    # A Deterministic counts too: one that picks a group by its position decides where new groups are put.
    for name, expression in description.deterministics.items():
        found[name] = _hash("deterministic", hasher.of_expression(expression))
    for dim, labels in description.coords.items():
        # These only say how new rows are read. The groups that they make are hashed.
        if dim != COLUMNS_OF_GROUPS:
            found[f"the labels of {dim}"] = _hash(*labels)
    return found


class _Hasher:
    """Hashes each node once, from the leaves up."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.done: dict[Expression, str] = {}

    def of_variable(self, variable: Variable) -> str:
        name, source = variable.name, self.description.source
        parameters = variable.parameters
        if parameters is None or not variable.op:
            # A compound distribution, or a user's own, shows what it is only in its density.
            parameters = (source.log_density(name, variable.value.ndim),)
        expressions = map(self.of_expression, (variable.value, *parameters))
        dims = self.description.dims.get(name, ())
        transform = _of_transform(source.transforms.get(name))
        return _hash(variable.distribution, transform, *variable.shape, *dims, *expressions)

    def of_expression(self, node: Expression) -> str:
        if node not in self.done:
            self.done[node] = self._of_node(node)
        return self.done[node]

    def _of_node(self, node: Expression) -> str:
        if node.kind == "constant":
            return _of_value(node.compute(node.value))
        if node.kind == "data":
            return _hash("data", node.name, _of_value(self.description.data.get(node.name)))
        inputs = [self.of_expression(x) for x in node.inputs]
        if node.is_step("identity"):
            # Whether a number was written as 2 or as 2.0 is no difference.
            return inputs[0]
        return _hash(node.kind, node.name, *self._settings(node), *inputs)

    def _settings(self, node: Expression) -> list[str]:
        """What tells operations of one name apart, such as the axis of a sum or the layout of an index."""
        if node.kind == "elementwise" or not isinstance(node.compute, partial):
            return []
        return [self._of_setting(x) for x in (*node.compute.args, *node.compute.keywords.values())]

    def _of_setting(self, setting: object) -> str:
        if isinstance(setting, Apply):
            return self._of_setting(setting.op)
        if isinstance(setting, tuple | list):
            return _hash(*map(self._of_setting, setting))
        if isinstance(setting, HasInnerGraph):
            return self._of_inner_graph(setting)
        if isinstance(setting, Op):
            properties = [getattr(setting, key) for key in getattr(setting, "__props__", ())]
            return _hash(type(setting).__name__, self._of_setting(properties))
        return _of_value(setting)

    def _of_inner_graph(self, op: HasInnerGraph) -> str:
        """The body of a loop, with its inputs known by their positions."""
        inputs = enumerate(op.inner_inputs)
        leaves = {x: Expression("other", f"input {position}", getattr(x, "ndim", 0)) for position, x in inputs}
        translate = Translator(leaves, self.description.source.snapshot)
        body = [self.of_expression(translate(output)) for output in op.inner_outputs]
        # A scan's `info` says which earlier steps each input is.
        return _hash(getattr(op, "info", None), *body)


def _of_transform(transform: Transform | None) -> str:
    """A transform can be part of the prior, as `ordered` is. Its switches say in which direction."""
    if isinstance(transform, Chain):
        return _hash(*map(_of_transform, transform.transform_list))
    attributes = vars(transform) if transform else {}
    switched_on = sorted(key for key, value in attributes.items() if value is True)
    return _hash(type(transform).__name__, *switched_on)


def _of_value(value: object) -> str:
    """Numbers by their values alone, whatever their type. Any other object is known only by its class."""
    if value is None or isinstance(value, str | slice):
        return _hash(value)
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        return _hash(type(value).__name__)
    # Zero and NaN each have several bit patterns.
    canonical = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype("<f8")
    return _hash(*numbers.shape, hashlib.sha256(canonical.tobytes()).hexdigest())


def _hash(*parts: object) -> str:
    texts = (str(part).encode(errors="backslashreplace") for part in parts)
    return hashlib.sha256(b"".join(len(text).to_bytes(8) + text for text in texts)).hexdigest()[:32]
