"""PyMC's own log density on the natural scale, evaluated at many points at once."""

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.mode import Mode
from pytensor.graph import rewrite_graph, vectorize_graph
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.special import LogSumExp

POINTS_AT_ONCE = 20_000


def log_densities(model, names):
    """The log joint density and the log likelihood. Each takes one array for each name, and broadcasts them."""
    unknowns = {model[name]: model[name].type(name) for name in names}
    values = unknowns | {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
    terms = conditional_logp(values)
    priors = [terms.pop(value) for value in unknowns.values()]
    likelihood = pt.add(0.0, *(term.sum() for term in [*terms.values(), *clone_replace(model.potentials, values)]))
    inputs = list(unknowns.values())
    return _compiled(inputs, pt.add(likelihood, *priors)), _compiled(inputs, likelihood)


def _compiled(inputs, total):
    # Stabilising turns log(sigmoid(x)) into a softplus, which rounding does not make infinite.
    total = rewrite_graph(total, include=["stabilize"], custom_rewrite=in2out(local_check_parameter_to_ninf_switch))
    total = rewrite_graph(total, include=[], custom_rewrite=in2out(_in_numpy_terms))
    vectors = [pt.vector() for _ in inputs]
    total = vectorize_graph(total, dict(zip(inputs, vectors, strict=True)))
    # The Python linker needs no compiler, which would take longer than the whole case.
    function = pytensor.function(vectors, total, mode=Mode("py", None), on_unused_input="ignore")

    def log_density(*coordinates):
        coordinates = np.broadcast_arrays(*coordinates)
        points = np.reshape(coordinates, (len(vectors), -1))
        batches = np.array_split(points, 1 + points.shape[1] // POINTS_AT_ONCE, axis=1)
        with np.errstate(all="ignore"):
            heights = np.concatenate([function(*batch) for batch in batches])
        # NaN comes of overflow far out in a tail. Where there is mass, it leaves a cliff that no grid agrees on.
        return np.where(np.isnan(heights), -np.inf, heights).reshape(coordinates[0].shape)

    return log_density


@node_rewriter([pt.softplus, pt.identity, pt.second, LogSumExp])
def _in_numpy_terms(fgraph, node):
    """The same value from ops that NumPy has. The Python linker would loop over the elements of these."""
    x = node.inputs[-1]
    if isinstance(node.op, LogSumExp):
        top = pt.maximum(x.max(node.op.axis, keepdims=True), -1e300)
        return [pt.log(pt.exp(x - top).sum(node.op.axis)) + top.sum(node.op.axis)]
    if node.op == pt.softplus:
        return [pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))]
    if node.op == pt.second:
        return [pt.switch(pt.isnan(node.inputs[0]), x, x)]
    return [x]
