"""From a `pm.Model` to its `Description`. Nothing is compiled, and the model is left as it was."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Shape_i

from bayes_lecture.errors import NoExactSolution

from .coordinates import is_ordered
from .description import Description, MixturePrior, Variable, placeholder
from .expression import LAG_TERM, Evaluator, Expression, NamedArrays
from .formulas import is_bambi, with_reported_intercepts
from .gaps import cannot_fill, gaps_in
from .missing import imputed_variables
from .pieces import is_compound, pieces_of, zero_sum_ndim
from .snapshot import Snapshot
from .source import Source
from .states import changing_shape, first_state, is_discrete, require_fixed_shapes, span_of
from .transforms import is_flat_probability, support
from .translate import Translator


def describe(model: pm.Model | None) -> Description:
    """Read a model, or the one of the enclosing `with` block."""
    if is_bambi(model):
        model = with_reported_intercepts(model)
    if not isinstance(model, pm.Model | None):
        raise TypeError(f"expected a pm.Model, but got {type(model).__name__}")
    model = pm.modelcontext(model).root
    for variable in model.basic_RVs + model.potentials + model.deterministics:
        _refuse_foreign(variable)

    imputed = imputed_variables(model)
    marginalised = {part for x in imputed.values() for part in (x.observed, x.unobserved)}
    free = {rv.name: rv for rv in model.free_RVs if rv not in marginalised}
    observed = {rv.name: (rv, model.rvs_to_values[rv]) for rv in model.observed_RVs if rv not in marginalised}
    observed |= {name: (x.whole, x.values) for name, x in imputed.items()}
    gaps = gaps_in(model)
    free |= {x.missing.name: x.missing for x in gaps.values()}
    observed |= {x.present.name: (x.present, observed[x.present.name][1]) for x in gaps.values()}
    stand_ins = {old: new for x in gaps.values() for old, new in x.stand_ins.items()}
    snapshot = Snapshot(model)
    data = snapshot.data()

    leaves = {x: Expression("data", name, x.ndim) for name, x in snapshot.data_variables.items()}
    leaves |= {rv: Expression("unknown", name, rv.ndim) for name, rv in free.items()}
    translate = Translator(leaves, snapshot)
    for rv, value in observed.values():
        # Wherever an observed variable is used, it stands for its data.
        translate.add_leaf(rv, translate(_before_cast(value)))
    for old, new in stand_ins.items():
        translate.add_leaf(old, translate(new))

    values = dict(data)
    evaluate = Evaluator(values)
    unknowns = {}
    for name, rv in free.items():
        transform = model.rvs_to_transforms.get(rv)
        bounds, definite = support(rv, transform, translate, evaluate)
        variable = replace(_variable(name, rv, translate(rv), translate), ordered=is_ordered(transform))
        if is_flat_probability(rv, transform):
            variable = replace(variable, op="FlatProbabilityRV")
        if not variable.ordered:
            variable = _with_pieces(variable, rv, translate(rv), translate)
        shape = _shape(rv, variable, translate, evaluate)
        if variable.discrete:
            span = None if variable.ordered else span_of(rv, translate)
            variable = replace(variable, span=span, first_state=first_state(span, evaluate))
        elif variable.op == "MixtureRV" and not (variable.parents or variable.ordered):
            variable = replace(variable, mixture=_mixture(rv, variable, translate))
        unknowns[name] = replace(variable, shape=shape, bounds=bounds, positive_definite=definite)
        values[name] = placeholder(unknowns[name], shape)

    for name, own in gaps.items():
        unknowns[own.missing.name] = replace(unknowns[own.missing.name], gaps_of=name)

    deterministics = {x.name: translate(x) for x in model.deterministics if x.name not in imputed}
    description = Description(
        unknowns=unknowns,
        observed={name: _observed(name, rv, translate) for name, (rv, _) in observed.items()},
        potentials={x.name: translate(x) for x in model.potentials},
        deterministics={name: x for name, x in deterministics.items() if _randomness(x) is None},
        data=data,
        dims=dict(model.named_vars_to_dims),
        coords={dim: labels for dim, labels in model.coords.items() if labels is not None},
        source=Source(model, free, observed, snapshot, stand_ins),
    )
    for name, own in gaps.items():
        if not description.observed[own.present.name].pieces:
            raise cannot_fill(name)
    _refuse_randomness(description)
    refuse_changing_shapes(description, _roots(description), values)
    return description


def _refuse_foreign(variable: TensorVariable) -> None:
    if not isinstance(variable, TensorVariable):
        raise NoExactSolution(
            f"{variable.name} is written with pymc.dims, which is not supported. "
            "The nearest model that works uses the pm distribution of the same name, with dims=."
        )
    if variable.owner and type(variable.owner.op).__name__ == "MinibatchRandomVariable":
        raise NoExactSolution(
            f"{variable.name} uses minibatches or total_size, which rescale its likelihood. The nearest model "
            "that works observes the data whole; exact.update() streams what does not fit in memory."
        )


def _before_cast(value: TensorVariable) -> TensorVariable:
    """Data as given, so that 0.9 is reported and not read as 0."""
    scalar_op = getattr(value.owner.op, "scalar_op", None) if value.owner else None
    return value.owner.inputs[0] if type(scalar_op).__name__ == "Cast" else value


def _before_broadcast(parameter: Expression) -> Expression:
    """Without the leading axes that NumPy's broadcasting would add anyway."""
    while parameter.kind == "transpose" and parameter.only_adds_leading_axes:
        parameter = parameter.inputs[0]
    return parameter


def _variable(name: str, rv: TensorVariable, value: Expression, translate: Translator) -> Variable:
    op = rv.owner.op
    library = type(op).__module__.split(".")[0] in ("pymc", "pytensor")
    plain = isinstance(op, RandomVariable) or type(op).__name__ in ("WishartRV", "WeibullBetaRV")
    if plain:
        inputs = tuple(_before_broadcast(translate(x)) for x in op.dist_params(rv.owner))
        if type(op).__name__ == "MvNormalRV" and inputs[0].kind == "broadcast":
            # PyMC broadcasts the mean against the covariance, which would cost a matrix for every row.
            inputs = (_before_broadcast(inputs[0].inputs[0]), inputs[1])
    else:
        leaves = translate.leaves.keys() - {rv}
        inputs = tuple(translate(x) for x in ancestors(rv.owner.inputs, blockers=leaves) if x in leaves)
    known = isinstance(op, RandomVariable | SymbolicRandomVariable)
    return Variable(
        name=name,
        op=type(op).__name__ if library else "",
        distribution=type(op).__name__.removesuffix("RV"),
        parameters=inputs if plain else None,
        parameter_ndims=tuple(op.ndims_params) if plain else (),
        inputs=inputs,
        value=value,
        discrete=is_discrete(rv),
        event_ndim=(op.ndim_supp or 0) if known else 0,
        shape=(),
    )


def _observed(name: str, rv: TensorVariable, translate: Translator) -> Variable:
    variable = _variable(name, rv, translate(rv), translate)
    # Observed values need not sum to zero, which PyMC's own density checks.
    return variable if zero_sum_ndim(rv) else _with_pieces(variable, rv, Expression("data", name, rv.ndim), translate)


def _with_pieces(variable: Variable, rv: TensorVariable, leaf: Expression, translate: Translator) -> Variable:
    """`leaf` stands for the variable's value in its pieces."""
    if not is_compound(rv):
        return variable
    whole = pt.tensor(dtype="float64", shape=(None,) * rv.ndim)
    translate.add_leaf(whole, leaf)
    parts = pieces_of(rv, whole)
    for term in (term for x in parts for term in x.lag_terms):
        translate.done[term] = replace(translate(term), name=LAG_TERM)
    pieces = [_variable(variable.name, x.dist, translate(x.value), translate) for x in parts]
    parameters = [x for piece in pieces for x in piece.inputs]
    if not pieces or any(map(_randomness, parameters)):
        return variable
    # Whoever searches the inputs for a switch or a sine must see the formulas, and not only the unknowns in them.
    formulas = [x for root in parameters for x in _free_of(leaf, root) if x.unknowns]
    inputs = tuple(dict.fromkeys([*variable.inputs, *formulas]))
    return replace(variable, inputs=inputs, pieces=tuple(pieces), zero_sum_ndim=zero_sum_ndim(rv))


def _free_of(leaf: Expression, root: Expression) -> list[Expression]:
    """The largest parts of an expression that do not read a leaf."""
    if leaf not in root.walk():
        return [root]
    return [part for operand in root.operands for part in _free_of(leaf, operand)]


def _mixture(rv: TensorVariable, variable: Variable, translate: Translator) -> MixturePrior | None:
    _, weights, *parts = rv.owner.inputs
    components = tuple(_variable(variable.name, part, variable.value, translate) for part in parts)
    is_plain = all(x.op and x.parameters is not None for x in components)
    return MixturePrior(translate(weights), components) if is_plain else None


def _lengths(x: TensorVariable) -> tuple[TensorVariable, ...]:
    """As `tuple(x.shape)`, whose indexing is slow to build."""
    return tuple(Shape_i(axis)(x) for axis in range(x.ndim))


def _symbolic_shape(rv: TensorVariable) -> list[TensorVariable]:
    """Single lengths, or vectors of them, which make up the shape end to end."""
    node = rv.owner
    if isinstance(node.op, RandomVariable) and not node.op.ndim_supp:
        size = node.op.size_param(node)
        if isinstance(size, TensorVariable):
            return [size]
    input_shapes = [_lengths(x) if isinstance(x, TensorVariable) else None for x in node.inputs]
    return node.op.infer_shape(node, input_shapes)[rv.index]


def _shape(rv: TensorVariable, variable: Variable, translate: Translator, evaluate: Evaluator) -> tuple[int, ...]:
    if None not in rv.type.shape:
        return rv.type.shape
    shapes = _symbolic_shape(rv)
    for name in (name for length in shapes for name in translate(length).unknowns):
        raise changing_shape(name)
    try:
        return tuple(int(length) for piece in shapes for length in np.ravel(evaluate(translate(piece))))
    except (ValueError, IndexError, AssertionError) as error:
        raise ValueError(f"the shapes of {variable.name} and its parameters do not fit: {error}") from None


def _roots(description: Description) -> list[Expression]:
    variables = (description.unknowns | description.observed).values()
    roots = [*description.potentials.values(), *description.deterministics.values()]
    return roots + [x for variable in variables for x in (*variable.inputs, variable.value)]


def refuse_changing_shapes(description: Description, roots: list[Expression], values: NamedArrays) -> None:
    spans = {name: x.span for name, x in description.unknowns.items() if x.span}
    require_fixed_shapes(spans, roots, values)


def _randomness(expression: Expression) -> Expression | None:
    return next((node for node in expression.walk() if node.kind == "random"), None)


def _refuse_randomness(description: Description) -> None:
    """Evaluating an expression that holds a stray random variable would silently return one draw."""
    expressions = [*description.potentials.items()]
    for variable in (description.unknowns | description.observed).values():
        expressions += [(variable.name, x) for x in (*(variable.parameters or ()), variable.value)]
    for name, expression in expressions:
        if (node := _randomness(expression)) is not None:
            raise NoExactSolution(
                f"{name} depends on a random input ({node.name}) that is not a variable of the model, such as "
                "a pm.Minibatch or a .dist(). The nearest model that works names it, or observes the data whole."
            )
