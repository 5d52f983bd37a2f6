"""A Poisson count for each site, of which every visit sees a Binomial share: the N-mixture model.

Its endless sum has a finite form. Let K be the number of individuals that some visit saw, which lies between the
largest of the site's counts and their total. Those that none saw are Poisson, whatever K is. So the states are of K.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse, special

from bayes_lecture.conjugate.blocks import Blocks, Estimate
from bayes_lecture.conjugate.families.base import Uniforms
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.distributions import Binomial, Distribution, Finite
from bayes_lecture.distributions.counts import ShiftedPoisson
from bayes_lecture.distributions.discrete import first_integer
from bayes_lecture.distributions.mixture import CountMixture
from bayes_lecture.domains import is_whole, require
from bayes_lecture.model import laws
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.quadrature import by_group
from bayes_lecture.text.steps import GroupOf, Step

from . import tables
from .base import LEVEL, Sum, SummingConditional, choose, normalised

_MOST_SIGHTINGS = 2000
# Stands for the log of a chance that has rounded to zero, so that it can be subtracted again.
_LEAST_LOG = -750.0


def counts_in(submodel: Submodel) -> str:
    """The only discrete unknown if it is such a count, unless a sum that is cut short serves as well. Otherwise ""."""
    name, *others = [name for name, x in submodel.unknowns.items() if x.discrete] or [""]
    if not name or others or law_of(variable := submodel.unknowns[name]) is not laws.POISSON:
        return ""
    if not variable.parents and submodel.problem.layout.spaces[name].size <= 2:
        return ""
    if any(name in x.parents for x in submodel.unknowns.values()) or any(
        name in x.unknowns for x in submodel.potentials.values()
    ):
        return ""
    readers = [x for x in submodel.observed.values() if name in x.parents]
    are_visits = (
        law_of(x) is laws.BINOMIAL and _picks(x.inputs[0], name) and name not in x.inputs[1].unknowns for x in readers
    )
    return name if all(are_visits) else ""


def _picks(node: Expression, name: str) -> bool:
    """Whether each element of an expression is one of the unknown's."""
    while node.kind in ("transpose", "gather", "broadcast") and not any(x.unknowns for x in node.inputs[1:]):
        node = node.inputs[0]
    return node.kind == "unknown" and node.name == name


class AbundanceConditional(SummingConditional):
    """Every unknown but the counts, `name`, is outer. The rows that are not missing are laid end to end in `y`."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], name: str) -> None:
        super().__init__(submodel, outer)
        if self.inner.keys() != {name}:
            raise NotConjugate(f"{name} has no upper end, and is summed only with every other unknown integrated")
        self.name, self.shape, self.size = name, self.problem.shapes[name], self.problem.layout.spaces[name].size
        self.numbered = {name: np.arange(self.size).reshape(self.shape)}
        self.others = [x for x in submodel.statistics if name not in x.unknowns]
        self.batches, y, sites = [], [np.zeros(0)], [np.zeros(0, int)]
        for kept in (x for x in submodel.statistics if name in x.unknowns):
            if not isinstance(kept, KeptRows) or any(rows.implied for rows in kept.batches):
                raise NotConjugate("rows that cannot be told apart by site")
            trials, chance = kept.variable.inputs
            for rows in kept.batches:
                values, is_present = rows.values, ~np.isnan(rows.values)
                require(kept.variable.name, "a count", values, ~is_present | (is_whole(values) & (values >= 0)))
                if not chance.unknowns and np.any(self.problem.evaluate(chance, rows.inputs) == 1):
                    raise NotConjugate(f"a visit that cannot miss any of {name}")
                site = self.problem.evaluate(trials, {**rows.inputs, **self.numbered})
                y.append(values[is_present])
                sites.append(np.broadcast_to(site, values.shape)[is_present])
                self.batches.append((chance, rows))
        self.y, self.sites = np.concatenate(y), np.concatenate(sites).astype(int)
        rows_and_sites = np.arange(len(self.y)), self.sites
        self.by_site = sparse.coo_array((np.ones(len(self.y)), rows_and_sites), (len(self.y), self.size)).tocsr()
        self.seen, self.log_ways = _ways(self.y.astype(int), self.sites, self.size)

    def some_states(self) -> list[NamedArrays]:
        return [{self.name: self.seen[:, 0].reshape(self.shape)}]

    def log_weights_by_state(self, nodes: NamedArrays) -> list[np.ndarray]:
        """Neighbouring states overlap, so none has a peak of its own."""
        return []

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> "AbundanceSum":
        return AbundanceSum(self, point, batch)


def _ways(y: np.ndarray, sites: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """As (site, state): each K, and the log of the number of ways in which the visits see K individuals in all.

    Sightings are added one by one. Each is of a new individual, or of a known one that this visit has yet to see.
    """
    totals = np.bincount(sites, y, size).astype(int)
    if totals.max(initial=0) > _MOST_SIGHTINGS:
        raise NotConjugate(f"more than {_MOST_SIGHTINGS:,} sightings at one site")
    counts = y[np.argsort(sites, kind="stable")]
    earlier_in_visit = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    k, starts = np.arange(totals.max(initial=0) + 1), np.cumsum(totals) - totals
    logs = np.tile(np.where(k == 0, 0.0, -np.inf), (size, 1))
    for step in k[:-1]:
        own = np.flatnonzero(totals > step)
        with np.errstate(divide="ignore"):
            of_known = logs[own] + np.log(np.maximum(k - earlier_in_visit[starts[own] + step, None], 0))
        logs[own] = np.logaddexp(of_known, np.roll(logs[own], 1, axis=1))
    least = np.argmax(logs > -np.inf, axis=1)
    seen = least[:, None] + np.arange((totals - least).max(initial=0) + 1)
    logs = np.where(seen <= totals[:, None], np.take_along_axis(logs, np.minimum(seen, k[-1]), axis=1), -np.inf)
    # The order of a visit's sightings does not matter.
    return seen, logs - np.bincount(sites, special.gammaln(y + 1), size)[:, None]


class AbundanceSum(Sum):
    """`rate` and `unseen`, the mean number that no visit saw, are (node, site). Weights are (node, site, state)."""

    def __init__(self, conditional: AbundanceConditional, point: NamedArrays, batch: tuple[int, ...]) -> None:
        super().__init__(conditional, point, batch)
        self.conditional, self.name = conditional, conditional.name
        [mu] = self.problem.description.unknowns[self.name].inputs
        self.rate = self._at_nodes(mu, {}, conditional.shape).reshape(self.count, -1)
        chances = [self._at_nodes(p, x.inputs, x.values.shape)[:, ~np.isnan(x.values)] for p, x in conditional.batches]
        self.chance = np.hstack([np.zeros((self.count, 0)), *chances])
        log_miss = np.maximum(np.log1p(-self.chance), _LEAST_LOG)
        self._log_odds = (special.xlogy(conditional.y, self.chance) - conditional.y * log_miss) @ conditional.by_site
        self._log_never_seen = log_miss @ conditional.by_site
        self.unseen = self.rate * np.exp(self._log_never_seen)

    def _at_nodes(self, expression: Expression, inputs: NamedArrays, shape: tuple[int, ...]) -> np.ndarray:
        values = np.asarray(self.problem.evaluate(expression, {**inputs, **self.nodes}, frozenset(self.nodes)), float)
        values = forms.padded(values if expression.unknowns else values[None], len(shape), lead=1)
        return np.broadcast_to(values, (self.count, *shape))

    @cached_property
    @np.errstate(all="ignore")
    def log_weights(self) -> np.ndarray:
        conditional = self.conditional
        of_site = self._log_odds + self.rate * np.expm1(self._log_never_seen)
        powers = (
            special.xlogy(conditional.seen, self.rate[..., None]) + conditional.seen * self._log_never_seen[..., None]
        )
        is_valid = np.all((self.chance >= 0) & (self.chance <= 1), axis=1, keepdims=True) & (self.rate >= 0)
        is_valid &= self.rate < np.inf
        return np.where(is_valid[..., None], conditional.log_ways + powers + of_site[..., None], -np.inf)

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        of_other_rows = sum(x.log_likelihood(self.nodes) for x in self.conditional.others)
        return self.by_node(normalised(self.log_weights)[0].sum(axis=1) + of_other_rows)

    @property
    def numbers_per_node(self) -> int:
        return self.conditional.seen.size + len(self.conditional.y)

    def are_independent(self, name: str) -> bool:
        return True

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return self.by_node(values.reshape((self.count, *self.conditional.shape)))

    def marginal(self, name: str) -> Distribution:
        return self._of_sites(self.conditional.numbered[name])

    def _of_sites(self, sites: np.ndarray) -> Distribution:
        return self._mixture(self.weights[:, sites], self.conditional.seen[sites], self.unseen[:, sites])

    def _mixture(self, weights: np.ndarray, least: np.ndarray, mean: np.ndarray) -> Distribution:
        components = ShiftedPoisson(*np.broadcast_arrays(least.astype(float), mean[..., None]))
        return CountMixture(weights, components).map_parameters(self.by_node)

    def averaged(self, quantity: Quantity) -> Distribution:
        """Of a quantity that does not depend on the counts, that picks some of them, or that is a new visit."""
        (first, _), *others = quantity.sources
        numbered = self.conditional.numbered[self.name]
        fixed = self.nodes | {self.name: np.broadcast_to(numbered, (self.count, *numbered.shape))}
        # Where each count is the number of its site, the quantity shows which one it picks.
        own = quantity.given(Blocks(self.problem.layout, {}, (), fixed, (self.count,), {}))
        if not any(self.name in expression.unknowns for expression, _ in quantity.sources):
            return own.map_parameters(self.by_node)
        if _picks(first, self.name) and not any(self.name in expression.unknowns for expression, _ in others):
            if isinstance(own, Finite) and not others:
                return self._of_sites(own.values[0, ..., 0].astype(int))
            if isinstance(own, Binomial):
                return self._of_visits(np.asarray(own.n, int)[0], np.asarray(own.p))
        raise NotConjugate(f"a function of {self.name}, which has no upper end")

    def _of_visits(self, sites: np.ndarray, chance: np.ndarray) -> Distribution:
        """A Binomial share of those that were seen before, and a Poisson number of the others."""
        seen, weights = self.conditional.seen[sites], self.weights[:, sites]
        again = np.arange(self.conditional.seen[self.conditional.log_ways > -np.inf].max() + 1)
        total = np.zeros((len(again), *chance.shape))
        # By Horner's rule: each step adds one individual, to the states that have that many.
        for step, count in enumerate(again[::-1]):
            moved = chance * total[:step]
            total[:step] -= moved
            total[1 : step + 1] += moved
            total[0] += np.sum(weights, axis=-1, where=seen == count)
        return self._mixture(np.moveaxis(total, 0, -1), again, self.unseen[:, sites] * chance)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        """Sites are independent, so each gains or loses one visit at a time, and its total changes by that row's."""
        conditional, submodel, (visits, *others) = self.conditional, self.conditional.submodel, rows.variables
        if not any(self.name in x.variable.parents for x in rows.variables):
            return rows.power * rows.at(self.nodes)[:, rows.chosen]
        if others or visits.size != rows.count:
            raise NotConjugate("a row of several visits")
        sites = self.problem.evaluate(visits.variable.inputs[0], {**visits.rows.inputs, **conditional.numbered})
        sites = np.broadcast_to(sites, visits.shape).ravel().astype(int)[rows.chosen]
        ranks, found = by_group.ranks(sites), np.empty((self.count, len(rows)))
        for is_next in ranks == np.unique(ranks)[:, None]:
            is_moved, reduced = np.isin(np.arange(rows.count), rows.chosen[is_next]), submodel.reduced
            moved = (
                reduced.merge(visits.only(is_moved).reduced())
                if rows.power > 0
                else visits.left_out_of(reduced, is_moved)
            )
            other = AbundanceConditional(Submodel(moved, submodel.names), conditional.outer, self.name)
            totals = normalised(AbundanceSum(other, self.inputs.fixed, self.batch).log_weights)[0]
            found[:, is_next] = (totals - normalised(self.log_weights)[0])[:, sites[is_next]]
        return found

    def log_densities(self, points: NamedArrays) -> np.ndarray:
        return self.log_density(points)

    def log_density(self, point: Point) -> np.ndarray:
        terms = np.asarray(self.marginal(self.name).log_density(point[self.name]))
        return terms.sum(axis=tuple(range(-len(self.conditional.shape), 0)))

    def is_impossible(self, draws: Point) -> np.ndarray:
        counts = np.reshape(draws[self.name], (len(draws[self.name]), -1))
        return np.any((counts < self.conditional.seen[:, 0]) | (counts % 1 != 0), axis=1)

    @np.errstate(all="ignore")
    def _peak(self, log_step: np.ndarray, of_prior: bool) -> tuple[np.ndarray, np.ndarray]:
        """The count from which the next is less likely, as (node, site), and whether it is the only such peak."""
        conditional = self.conditional

        def log_ratio(count: np.ndarray) -> np.ndarray:
            of_visits = -np.log1p(-conditional.y / (count[:, conditional.sites] + 1)) @ conditional.by_site
            return log_step + of_visits - of_prior * np.log(count + 1)

        least = np.broadcast_to(conditional.seen[:, 0], log_step.shape).astype(float)
        # Only at a node with no mass to speak of is it out of reach.
        peak = first_integer(lambda count: ~(log_ratio(np.asarray(count)) > LEVEL), least, least + 2.0**50)
        return np.asarray(peak, int), log_ratio(np.asarray(peak)) < -LEVEL

    def _estimate(self, peak: np.ndarray, is_single: np.ndarray) -> Estimate:
        return {self.name: self._shaped(peak if self.batch or is_single.all() else np.where(is_single, peak, np.nan))}

    def interior(self) -> Estimate:
        return {self.name: self._shaped(self._peak(np.log(self.unseen), of_prior=True)[0])}

    def mode(self) -> Estimate:
        with np.errstate(divide="ignore"):
            return self._estimate(*self._peak(np.log(self.unseen), of_prior=True))

    def mle(self) -> Estimate:
        return self._estimate(*self._peak(self._log_never_seen, of_prior=False))

    def hides_its_mle(self) -> bool:
        return True

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Estimate:
        counts = self.conditional.seen[:, 0] + choose(self.weights, size, rng)
        counts += rng.poisson(self.unseen, counts.shape)
        return {self.name: counts.reshape(size + self.batch + self.conditional.shape)}

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        """Randomised ranks."""
        own, counts = self.marginal(self.name), draws[self.name]
        ranks = own.cdf(counts) - rng.random(counts.shape) * np.exp(own.log_density(counts))
        return {self.name: (np.arange(self.conditional.size), np.clip(ranks, 0, 1).reshape(len(counts), -1))}

    def derivation(self, group_of: GroupOf | None = None) -> Iterator[Step]:
        first = self.problem.labels(self.name).element(0)
        yield Step(
            "Model",
            f"The elements of {self.name} are independent. {first} is the number that some visit saw, plus a Poisson "
            f"number with mean {self.unseen[0, 0]:.5g} that none saw. This is the table of the number seen.",
        )
        seen, weights = self.conditional.seen[0], self.weights[0, 0]
        possible = self.log_weights[0, 0] > -np.inf
        mean = self.rate[0, 0] - self.unseen[0, 0]
        log_priors = np.asarray(ShiftedPoisson(0.0, mean).log_density(seen))[possible]
        log_likelihoods, shown = self.log_weights[0, 0, possible] - log_priors, tables.likeliest(weights[possible])
        columns = {"seen": [str(x) for x in seen[possible][shown]]}
        yield tables.bayes_table(columns, shown, log_priors, log_likelihoods, weights[possible])
