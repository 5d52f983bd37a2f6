"""The PyMC side of a description: PyMC's own log densities, and the model built again."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.utils import ParameterValueError
from pymc.pytensorf import compile as compile_pymc
from pymc.pytensorf import replace_rng_nodes
from pytensor.compile.mode import Mode
from pytensor.graph.replace import clone_replace, graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution

from . import atoms
from .coordinates import Coordinates, transform_of
from .expression import Expression, NamedArrays
from .formulas import FormulaModel
from .precision import right_mv_normal
from .snapshot import Snapshot
from .translate import Translator

type Variables = Mapping[str, TensorVariable]


class Source:
    """A model's variables as they stood when it was read. Later changes to the model do not reach them."""

    def __init__(
        self,
        model: pm.Model,
        free: Variables,
        observed: Mapping[str, tuple[TensorVariable, TensorVariable]],
        snapshot: Snapshot,
        stand_ins: Mapping[TensorVariable, TensorVariable],
    ) -> None:
        self.free, self.observed, self.stand_ins = free, observed, stand_ins
        self.is_from_formula = isinstance(model, FormulaModel)
        self.potentials = {x.name: x for x in model.potentials}
        self.snapshot, self.data = snapshot, snapshot.data_variables
        self.transforms = {name: model.rvs_to_transforms.get(rv) for name, rv in free.items()}
        self.starts = {name: model.rvs_to_initial_values.get(rv) for name, rv in free.items()}
        self._expressions: dict[tuple[str, int, bool], Expression] = {}

    def log_density(self, name: str, ndim: int, resized: bool = False) -> Expression:
        """PyMC's log density of one variable, per element. An observed value is the data leaf `name`.

        It is `resized` if it will be given another shape than it has in the model.
        """
        if (key := (name, ndim, resized)) not in self._expressions:
            value, unknowns, data, translate = self._stand_ins(name, ndim)
            self._expressions[key] = translate(self._logp(name, value, unknowns, data, resized))
        return self._expressions[key]

    def log_jacobian(self, name: str) -> Expression | None:
        """What PyMC's transform of an unknown adds to the log density that its samplers see, if it has one."""
        if (transform := self.transforms[name]) is None:
            return None
        _, unknowns, data, translate = self._stand_ins(name, self.free[name].ndim, any_length=True)
        inputs = self._substitute(self.free[name], unknowns, data).owner.inputs
        return translate(transform.log_jac_det(transform.forward(unknowns[name], *inputs), *inputs))

    def coordinates(self, name: str, standardised: bool) -> Coordinates:
        """A continuous unknown's, through its transform."""
        transform = transform_of(self.free[name], self.transforms[name], standardised)
        value, unknowns, data, translate = self._stand_ins(name, self.free[name].ndim, any_length=True)
        inputs = self._substitute(self.free[name], unknowns, data).owner.inputs
        position = transform.forward(value, *inputs)
        free = _of_any_length(position)
        translate.add_leaf(free, leaf := Expression("unknown", f"{name} as a coordinate", free.ndim))
        outputs = transform.backward(free, *inputs), transform.log_jac_det(free, *inputs), position
        return Coordinates(leaf.name, *map(translate, outputs))

    @property
    def is_single_precision(self) -> bool:
        """Whether PyMC computes this model's log density in float32."""
        return "float32" in (pytensor.config.floatX, *(rv.dtype for rv in self.free.values()))

    def is_pymcs_own(self, name: str) -> bool:
        """Whether no part of a variable's log density is a user's."""
        return atoms.is_pymcs_own(self._rv(name))

    def on_an_atom(self, name: str, ndim: int) -> list[Expression]:
        """Conditions on the data leaf `name`, under each of which it has a probability instead of a density."""
        value, unknowns, data, translate = self._stand_ins(name, ndim)
        conditions = atoms.on_an_atom(self._rv(name), value)
        return [translate(self._substitute(x, unknowns, data)) for x in conditions]

    def distribution(self, name: str) -> tuple[TensorVariable, Translator]:
        """A variable as a graph of its own, and a translator for what that is built from."""
        _, unknowns, data, translate = self._stand_ins(name, self._rv(name).ndim)
        return self._substitute(self._rv(name), unknowns, data), translate

    def _stand_ins(
        self, name: str, ndim: int, any_length: bool = False
    ) -> tuple[TensorVariable, Variables, Variables, Translator]:
        """Inputs for the value of `name`, the unknowns and the data, and a translator that has them as its leaves."""
        unknowns = {key: _of_any_length(rv) if any_length else rv.type() for key, rv in self.free.items()}
        data = {key: x.type() for key, x in self.data.items()}
        own = {} if name in self.free else {name: pt.tensor(dtype=self._rv(name).dtype, shape=(None,) * ndim)}
        leaves = {x: Expression("unknown", key, x.ndim) for key, x in unknowns.items()}
        leaves |= {x: Expression("data", key, x.ndim) for key, x in (data | own).items()}
        return (unknowns | own)[name], unknowns, data, Translator(leaves, self.snapshot)

    def log_joint_terms(
        self, data: NamedArrays, observations: NamedArrays, resized: Collection[str]
    ) -> Callable[[NamedArrays], dict[str, np.ndarray]]:
        """Each variable's log density and each Potential at a point, evaluated by PyTensor itself.

        This route shares nothing with the solver, which is what makes it an oracle.
        """
        unknowns = {name: _of_any_length(rv) if name in resized else rv.type() for name, rv in self.free.items()}
        constants = self._constants(data)
        terms = {name: self._logp(name, x, unknowns, constants, name in resized) for name, x in unknowns.items()}
        for name, y in observations.items():
            terms[name] = self._observed_logp(name, y, unknowns, constants, name in resized)
        terms |= {name: self._substitute(x, unknowns, constants) for name, x in self.potentials.items()}
        function = pytensor.function(
            [*unknowns.values()], [*terms.values()], mode=Mode("py", None), on_unused_input="ignore"
        )

        def at(point: NamedArrays) -> dict[str, np.ndarray]:
            values = [np.asarray(point[name], x.dtype) for name, x in unknowns.items()]
            try:
                with np.errstate(all="ignore"):
                    return dict(zip(terms, function(*values), strict=True))
            except ParameterValueError:
                return dict.fromkeys(terms, np.array(-np.inf))

        return at

    def simulated(
        self,
        name: str,
        shape: tuple[int, ...],
        data: NamedArrays,
        values: NamedArrays,
        count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """PyMC's own draws of a variable of this shape, one for each of the unknowns' `values` on a first axis."""
        unknowns = {key: _of_any_length(rv) for key, rv in self.free.items()}
        rv = self._substitute(self._rv(name), unknowns, self._constants(data))
        if (event_ndim := getattr(rv.owner.op, "ndim_supp", None)) is not None:
            rv = change_dist_size(rv, shape[: len(shape) - event_ndim])
        # With generators of its own, it leaves the model's as they were.
        [rv] = replace_rng_nodes([rv])
        seed = int(rng.integers(2**63))
        draw = compile_pymc([*unknowns.values()], rv, random_seed=seed, mode=Mode("py", None), on_unused_input="ignore")
        points = ([np.asarray(values[key][i], x.dtype) for key, x in unknowns.items()] for i in range(count))
        try:
            return np.stack([np.array(draw(*point)) for point in points])
        except NotImplementedError:
            raise NoExactSolution(
                f"PyMC cannot simulate {name}. A CustomDist needs random= or dist= for that."
            ) from None

    def observed_inputs(self) -> list[str]:
        """The observed variables on which, or on whose `pm.Data`, the values of other variables depend."""
        variables = [*self.free.values(), *(rv for rv, _ in self.observed.values())]
        # A variable's first two inputs are its random state and its size.
        parameters = [x for variable in variables for x in variable.owner.inputs[2:]]
        used = set(ancestors(parameters, blockers=variables))
        used_data = used & set(self.data.values())
        found = []
        for name, (rv, value) in self.observed.items():
            if rv in used or not used_data.isdisjoint(ancestors([value])):
                found.append(name)
        return found

    def with_likelihood(
        self,
        data: NamedArrays,
        from_statistics: Callable[[Variables], TensorVariable],
        batches: Sequence[tuple[str, NamedArrays, np.ndarray, bool]],
    ) -> pm.Model:
        """A new model with the same unknowns, whose likelihood is a Potential over statistics and kept rows."""
        constants, unknowns = self._constants(data), dict[str, TensorVariable]()
        # Graphs are built on stand-ins, since cloning a graph would also clone the random variables in it.
        standing = {name: rv.type() for name, rv in self.free.items()}
        with pm.Model(model=None) as model:
            for name, rv in self.free.items():
                copy = _standing_for(self._substitute(rv, standing, constants), standing, unknowns)
                unknowns[name] = model.register_rv(
                    copy, name, default_transform=self.transforms[name], initval=self.starts[name]
                )
            terms = [
                self._observed_logp(name, y, standing, self._constants(inputs), resized)
                for name, inputs, y, resized in batches
            ]
            terms += [self._substitute(x, standing, constants) for x in self.potentials.values()]
            total = pt.as_tensor(from_statistics(standing) + sum(term.sum() for term in terms))
            pm.Potential("log likelihood", _standing_for(total, standing, unknowns))
        return model

    def _constants(self, data: NamedArrays) -> Variables:
        """Each `pm.Data` at the given value, and wide enough for it."""
        constants = {}
        for name, x in self.data.items():
            value = np.asarray(data[name])
            constants[name] = pytensor.shared(value.astype(np.result_type(value, x.dtype)), shape=x.type.shape)
        return constants

    def _substitute(self, output: TensorVariable, unknowns: Variables, data: Variables) -> TensorVariable:
        """`output` in terms of the given unknowns and data; an observed variable stands for its values."""
        known = self.snapshot.replacements()
        known |= {self.data[name]: x for name, x in data.items()}
        random = {self.free[name]: x for name, x in unknowns.items()} | dict(self.observed.values())
        random.pop(output, None)
        random |= {old: clone_replace(new, random, rebuild_strict=False) for old, new in self.stand_ins.items()}
        return clone_replace(clone_replace(output, random, rebuild_strict=False), known, rebuild_strict=False)

    def _rv(self, name: str) -> TensorVariable:
        return self.free[name] if name in self.free else self.observed[name][0]

    def _logp(
        self, name: str, value: TensorVariable, unknowns: Variables, data: Variables, resized: bool
    ) -> TensorVariable:
        try:
            rv = self._substitute(self._rv(name), unknowns, data)
            if resized:
                # PyMC broadcasts a log density to the size that the variable was declared with.
                rv = change_dist_size(rv, tuple(value.shape)[: value.ndim - (rv.owner.op.ndim_supp or 0)])
            with right_mv_normal():
                return pm.logp(rv, value, warn_rvs=False)
        except (NotImplementedError, AttributeError, TypeError, RuntimeError):
            at = " at another number of rows" if resized else ""
            raise NoExactSolution(f"PyMC cannot derive the log density of {name}{at}.") from None

    def _observed_logp(
        self, name: str, y: np.ndarray, unknowns: Variables, data: Variables, resized: bool
    ) -> TensorVariable:
        missing = np.isnan(y)
        value = pt.constant(np.where(missing, 1, y).astype(self._rv(name).dtype))
        logp = self._logp(name, value, unknowns, data, resized)
        if not missing.any():
            return logp
        event_axes = tuple(range(logp.ndim, y.ndim))
        return pt.where(missing.any(axis=event_axes), 0.0, logp)


def set_observed(model: pm.Model, variable: TensorVariable, y: np.ndarray) -> None:
    """Give an observed variable other values, in place."""
    value = pt.constant(y.astype(variable.dtype), name=variable.name)
    del model.values_to_rvs[model.rvs_to_values[variable]]
    model.rvs_to_values[variable], model.values_to_rvs[value] = value, variable
    variable.tag.observations = value


def _standing_for(output: TensorVariable, standing: Variables, variables: Variables) -> TensorVariable:
    return graph_replace(output, {standing[name]: rv for name, rv in variables.items()}, strict=False)


def _of_any_length(rv: TensorVariable) -> TensorVariable:
    return pt.tensor(dtype=rv.dtype, shape=tuple(1 if n == 1 else None for n in rv.type.shape))
