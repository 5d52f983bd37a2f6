"""A prior that is a mixture of conjugate priors. Each component is updated, and its weight grows with its evidence.

A *choice* gives one component to every element that has such a prior. If the elements are independent, each is a
*group* with weights of its own, and there is one choice for each component. Otherwise there is one group, and every
combination is a choice.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from bayes_lecture.conjugate.blocks import Blocks, Estimate
from bayes_lecture.conjugate.families.base import Uniforms
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.domains import SIMPLEX
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.owners import owners
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.priors import plain_prior
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.text.steps import GroupOf, Step, listed

from . import tables
from .base import Sum, SummingConditional, choose, groups_behind, mixture_of, normalised, of_unknown

_MOST_CHOICES = 256
_MOST_STARTS = 8

type Choice = Mapping[str, np.ndarray]


class ComponentConditional(SummingConditional):
    """Raises `NotConjugate` unless every choice of components leaves a closed form."""

    def __init__(self, submodel: Submodel, mixtures: list[str]) -> None:
        super().__init__(submodel, frozenset())
        self.mixtures = mixtures
        self.prior_weights = {name: _prior_weights(self.problem, name) for name in mixtures}

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> "ComponentSum":
        return ComponentSum(self)

    def choices(self) -> list[Choice]:
        """Every combination."""
        shapes = {name: weights.shape[:-1] for name, weights in self.prior_weights.items()}
        counts = [weights.shape[-1] for weights in self.prior_weights.values() for _ in range(weights[..., 0].size)]
        if math.prod(counts) > _MOST_CHOICES:
            names = " and ".join(self.mixtures)
            raise NotConjugate(f"the components of {names} have more than {_MOST_CHOICES} combinations")
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        rows = (np.split(np.array(row), ends[:-1]) for row in product(*map(range, counts)))
        return [{name: x.reshape(shapes[name]) for name, x in zip(shapes, row, strict=True)} for row in rows]

    def given(self, choice: Choice) -> Conditional:
        """The model whose priors are the chosen components."""
        problem, description = self.problem, self.problem.description
        chosen = {name: _chosen(problem, description.unknowns[name], own) for name, own in choice.items()}
        problem = replace(problem, description=replace(description, unknowns=description.unknowns | chosen))
        return Conditional(Submodel(replace(self.submodel.reduced, problem=problem), self.submodel.names))


def _prior_weights(problem: Problem, name: str) -> np.ndarray:
    """As (..., component), with an axis for each of the unknown's own but those of a vector or a matrix."""
    variable, shape = problem.description.unknowns[name], problem.shapes[name]
    assert variable.mixture is not None
    weights = np.asarray(problem.evaluate(variable.mixture.weights), float)
    SIMPLEX.require(f"w of {name}", weights)
    return np.broadcast_to(weights, (*shape[: len(shape) - variable.event_ndim], weights.shape[-1]))


def _chosen(problem: Problem, variable: Variable, choice: np.ndarray) -> Variable:
    """The variable with the prior of one component for each of its elements."""
    assert variable.mixture is not None
    components, used = variable.mixture.components, np.unique(choice)
    is_stacked = len(components) == 1
    first = components[0 if is_stacked else used[0]]
    if not is_stacked and any(components[k].op != first.op for k in used):
        raise NotConjugate(f"the components of {variable.name} are of different families")
    parameters = []
    for position, own_ndim in enumerate(first.parameter_ndims):
        values = [problem.evaluate(components[k].inputs[position]) for k in ([0] if is_stacked else used)]
        every = values[0] if is_stacked else np.stack(np.broadcast_arrays(*values), axis=-1 - own_ndim)
        index = choice if is_stacked else np.searchsorted(used, choice)
        own_shape = every.shape[every.ndim - own_ndim :]
        length = every.shape[-1 - own_ndim] if every.ndim > own_ndim else 1
        every = np.broadcast_to(every, (*choice.shape, length, *own_shape))
        picked = np.asarray(every[(*np.indices(choice.shape, sparse=True), index % length)])
        parameters.append(Expression("constant", "a constant", picked.ndim, value=picked))
    own = tuple(parameters)
    return replace(
        variable, op=first.op, parameters=own, inputs=own, parameter_ndims=first.parameter_ndims, mixture=None
    )


class ComponentSum(Sum):
    """`log_priors`, `log_evidences` and `weights` are (group, choice)."""

    def __init__(self, conditional: ComponentConditional) -> None:
        super().__init__(conditional, {}, ())
        self.conditional = conditional
        self.is_by_element = len(self.names) == 1 and self._solve_by_element(self.names[0])
        if not self.is_by_element:
            self._solve(conditional.choices())
            self.log_priors = np.array([[self._log_prior(choice) for choice in self.choices]])
            self.log_evidences = self._normalisers[None]
        self.log_totals = normalised(self.log_weights)[0]

    @cached_property
    def log_weights(self) -> np.ndarray:
        return self.log_priors + self.log_evidences

    def independent_sets(self, name: str) -> np.ndarray:
        return self.blocks[0].block_of[name].independent_sets(name) * self.is_by_element

    def _solve(self, choices: list[Choice]) -> None:
        self.choices, self.given = choices, [self.conditional.given(choice) for choice in choices]
        solved = [given.at({}) for given in self.given]
        self.blocks = [piece.blocks for piece in solved]
        self._normalisers = np.array(
            [x.log_prior({}) + y.log_likelihood for x, y in zip(self.given, solved, strict=True)]
        )
        for name, block in (item for blocks in self.blocks for item in blocks.block_of.items()):
            if block.improper(name).any():
                raise NotConjugate(f"the posterior of {name} is improper, and needs {block.needs()}")

    def _log_prior(self, choice: Choice) -> float:
        weights = self.conditional.prior_weights
        return sum(np.log(np.take_along_axis(weights[name], k[..., None], -1)).sum() for name, k in choice.items())

    def _solve_by_element(self, name: str) -> bool:
        """False if the elements depend on each other."""
        weights, submodel = self.conditional.prior_weights[name], self.conditional.submodel
        if submodel.unknowns[name].event_ndim or submodel.potentials:
            return False
        self._solve([{name: np.full(weights.shape[:-1], k)} for k in range(weights.shape[-1])])
        if not all(blocks.block_of[name].are_independent(name) for blocks in self.blocks):
            return False
        self.log_priors = np.log(weights.reshape(-1, weights.shape[-1]))
        self.log_evidences = self._normalisers[None]
        if len(self.log_priors) > 1:
            evidences = np.stack([self._by_element(name, k) for k in range(len(self.choices))], axis=-1)
            # They lack a constant, which no component changes. It is shared out evenly.
            best = self._normalisers.argmax()
            self.log_evidences = evidences + (self._normalisers[best] - evidences[:, best].sum()) / len(evidences)
        return True

    def _by_element(self, name: str, choice: int) -> np.ndarray:
        """Each element's log evidence up to a constant: prior × likelihood / posterior, at any point."""
        layout, blocks, prior = self.problem.layout, self.blocks[choice], plain_prior(self.given[choice].problem, name)
        assert prior is not None
        block = blocks.block_of[name]
        found = np.zeros(layout.spaces[name].size)
        for values, columns in block.log_normaliser_terms():
            found += np.bincount(np.ravel(columns) - layout.starts[name], np.ravel(values), len(found))
        if block.inputs.priors[name].rows:
            # The terms of a Normal prior leave out its constant, which differs between components.
            found += np.ravel(prior.log_density(prior.mean()))
        return found

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        return self.log_totals.sum()

    def marginal(self, name: str) -> Distribution:
        return self.averaged(of_unknown(name, self.problem))

    def averaged(self, quantity: Quantity) -> Distribution:
        pieces = [quantity.given(blocks).map_parameters(lambda x: np.asarray(x)[None]) for blocks in self.blocks]
        weights = self.counted_weights[0]
        if len(self.weights) > 1:
            [name] = self.names
            own = np.arange(len(self.weights)).reshape(self.problem.shapes[name])
            groups = groups_behind(quantity, self.problem, {name: own})
            weights = self.counted_weights[np.broadcast_to(groups, pieces[0].shape[1:])]
        return mixture_of(pieces, np.arange(len(pieces)), weights)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        log_shares = self.log_weights - self.log_totals[:, None]
        if len(log_shares) > 1:
            own = {name: np.arange(len(log_shares)).reshape(self.problem.shapes[name]) for name in self.names}
            log_shares = log_shares[rows.groups(lambda x, inputs: owners(x, self.problem.values | dict(inputs), own))]
            log_shares = log_shares[rows.chosen]
        return normalised(log_shares + np.stack([rows.log_means(blocks) for blocks in self.blocks], axis=-1))[0]

    def log_density(self, point: Point) -> np.ndarray:
        if self.is_by_element:
            [name] = self.names
            terms = np.asarray(self.marginal(name).log_density(point[name]))
            return terms.sum(axis=tuple(range(-len(self.problem.shapes[name]), 0)))
        return np.logaddexp.reduce(self._log_shares(point), axis=-1)

    def log_densities(self, points: NamedArrays) -> np.ndarray:
        return self.log_density(points)

    def _log_shares(self, point: Point) -> np.ndarray:
        """log p(choice, point | data), along a last axis."""
        log_weights = self.log_weights[0] - self.log_totals[0]
        return log_weights + np.stack([blocks.log_density(point) for blocks in self.blocks], axis=-1)

    def _merged(self, chosen: np.ndarray, each: Iterator[Estimate]) -> Estimate:
        """From values under `each` choice, those of the one that is `chosen`, which is (..., group)."""
        merged: Estimate = {}
        for choice, found in enumerate(each):
            for name, values in found.items():
                shape = self.problem.shapes[name]
                own = chosen.reshape(chosen.shape[:-1] + (shape if self.is_by_element else (1,) * len(shape)))
                merged[name] = np.where(own == choice, values, merged.get(name, 0.0))
        return merged

    def interior(self) -> Estimate:
        return self._merged(self.weights.argmax(axis=1), (blocks.interior() for blocks in self.blocks))

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Estimate:
        return self._merged(choose(self.weights, size, rng), (blocks.draw(size, rng) for blocks in self.blocks))

    def mle(self) -> Estimate:
        return self.blocks[0].mle()

    def mode(self) -> Estimate:
        if self.is_by_element:
            with quietly():
                return {name: np.asarray(self.marginal(name).mode()) for name in self.names}
        starts = [
            (blocks.mode(), blocks) for blocks, weight in zip(self.blocks, self.weights[0], strict=True) if weight
        ]
        heights = np.array([self.log_density(start) for start, _ in starts])
        peaks = [self._climb(*starts[k]) for k in np.argsort(-heights)[:_MOST_STARTS] if np.isfinite(heights).all()]
        peaks.sort(key=lambda peak: -peak[0])
        level = [x for height, x, _ in peaks if height > peaks[0][0] - 1e-9]
        if (
            not level
            or np.isnan([height for height, *_ in peaks]).any()
            or np.any(np.ptp(level, 0) > peaks[0][2] / 100)
        ):
            return {name: np.full(self.problem.shapes[name], np.nan) for name in self.names}
        return self._point(level[0])

    def _point(self, x: np.ndarray) -> Estimate:
        """Elements laid end to end, put back onto any simplex and made symmetric where they must be."""
        point, spaces = self.problem.layout.split(x, self.names), self.problem.layout.spaces
        for name, values in point.items():
            if spaces[name].simplex:
                point[name] = values / values.sum(axis=-1, keepdims=True)
            elif spaces[name].positive_definite:
                point[name] = (values + values.mT) / 2
        return point

    def _climb(self, start: Estimate, blocks: Blocks) -> tuple[float, np.ndarray, np.ndarray]:
        """The height and the place of the peak above a component's mode, and that component's widths."""
        origin = np.concatenate([np.ravel(start[name]) for name in self.names])
        widths = np.concatenate([np.ravel(np.diff(blocks.marginal(name).interval(0.5), axis=0)) for name in self.names])
        steps = 1e-4 * np.eye(len(origin))

        def depth_and_slope(z: np.ndarray) -> tuple[float, np.ndarray]:
            depths = -self.log_density(self._point(origin + widths * np.vstack([z, z + steps, z - steps])))
            ahead, behind = np.split(depths[1:], 2)
            return depths[0], (ahead - behind) / 2e-4

        found = scipy.optimize.minimize(depth_and_slope, 0 * origin, jac=True, method="BFGS", tol=1e-7)
        peak = np.concatenate([np.ravel(x) for x in self._point(origin + widths * found.x).values()])
        return -found.fun if np.abs(found.jac).max() < 1e-4 else np.nan, peak, widths

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        """Each draw is given a choice by its probability there, and is then held against that choice."""
        if self.is_by_element:
            return {}
        with np.errstate(all="ignore"):
            chosen = choose(normalised(self._log_shares(draws))[1], (), rng)
        found: Uniforms = {}
        for choice in np.unique(chosen):
            own = {name: draws[name][chosen == choice] for name in self.names}
            for name, (elements, values) in self.blocks[choice].uniforms(own, tiny, rng, every=True).items():
                found.setdefault(name, (elements, np.empty((len(chosen), len(elements)))))[1][chosen == choice] = values
        return found

    def derivation(self, group_of: GroupOf | None = None) -> Iterator[Step]:
        mixtures, shown = self.conditional.mixtures, tables.likeliest(self.weights[0])
        sentence = f"The prior of {listed(mixtures)} is a mixture of conjugate priors, so each component is updated."
        if len(self.weights) > 1:
            sentence += f" Each of the {len(self.weights):,} elements has weights of its own. These are the first's."
        yield Step("Model", f"{sentence} A component's likelihood is the evidence under it.")

        def first_element(choice: int) -> str:
            marginal = self.blocks[choice].marginal(mixtures[0])
            return repr(marginal.map_parameters(lambda x: x[(0,) * len(marginal.batch_shape)]))

        length = 1 if self.is_by_element else None
        picked = (np.concatenate([k.ravel() for k in self.choices[choice].values()])[:length] for choice in shown)
        columns = {
            "component": [" ".join(map(str, row)) for row in picked],
            f"{self.problem.labels(mixtures[0]).element(0)} given it": [first_element(choice) for choice in shown],
        }
        yield tables.bayes_table(columns, shown, self.log_priors[0], self.log_evidences[0], self.weights[0])
