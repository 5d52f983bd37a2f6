"""A `RowLikelihood` at the nodes of an integral."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_lecture.conjugate.left_out import LEFT_OUT
from bayes_lecture.model import laws
from bayes_lecture.model.graph.expression import MONOTONE, Expression
from bayes_lecture.model.potentials import is_jeffreys_prior
from bayes_lecture.model.problem import law_of

from .row_likelihood import RowLikelihood
from .rule import Rule
from .sums.base import log_means

# A node far out may keep few digits of a row's density. Its weight is small, and the integral's error shows the noise.
_LEAST_SHARE = 1e-14
# A row with less of the curvature than this leaves a trace of any other peak, which the search has then found.
_MOST_LEVERAGE = 0.08
_DIRECTIONS, _MOST_AXES = 32, 20
# In logs. A row that falls less than this hides nothing that the rule would have passed over.
_LEAST_FALL = 3.0
_SIZES = ("power", "square", "abs", "sign")
# Laws with an edge that moves.
_CLIFFS = (laws.UNIFORM, laws.PARETO)


class Survey(NamedTuple):
    """Nodes that a rule has seen: `zeros` with no density, `peaks` with next to no mass, and others `far` and wide."""

    zeros: np.ndarray
    peaks: np.ndarray
    far: np.ndarray


def at_nodes(rule: Rule, rows: RowLikelihood, x: np.ndarray) -> np.ndarray:
    """log E[likelihood ** power] given each node, as (node, row)."""
    rows, found = replace(rows, least_share=_LEAST_SHARE), np.full((len(x), len(rows)), np.nan)
    # Nodes that are equivalent for the model's own rows need not be so for others.
    slices = rule.slices if rows.are_own else rule.nodes.slices
    for some in rows.in_pieces(np.arange(len(x))):
        for piece in slices(x[some]):
            found[some[piece.nodes]] = log_means(rows, piece.blocks)
    return found


def is_plain(rule: Rule, rows: RowLikelihood) -> bool:
    """Whether each row is smooth in the outer unknowns and has one peak, as an exponential family of monotone links."""
    submodel = rule.nodes.conditional.submodel
    variables = [*submodel.observed.values(), *(x.variable for x in rows.variables)]
    are_families = all(law_of(x) in LEFT_OUT and law_of(x) not in _CLIFFS for x in variables)
    are_single = not any(x.discrete or x.mixture for x in submodel.unknowns.values())
    are_powers = all(is_jeffreys_prior(submodel.problem, x) for x in submodel.potentials.values())
    return are_families and are_single and are_powers and not _may_turn(rule)


def _may_turn(rule: Rule) -> bool:
    """Whether some link may have the same value at two distant places, as a square or a product of two signs does."""
    nodes = rule.nodes
    spaces, outer = nodes.problem.layout.spaces, frozenset(nodes.names)

    def has_sign(x: Expression) -> bool:
        return any(spaces[name].lower < 0 for name in x.unknowns & outer)

    def turns(step: Expression) -> bool:
        if step.name == "multiply":
            return sum(map(has_sign, step.inputs)) > 1
        return step.name not in MONOTONE and not is_of_positives(step)

    def is_of_positives(step: Expression) -> bool:
        """A power or a size of a positive unknown itself."""
        below = (x for x in step.inputs[0].walk() if x.kind == "elementwise" and x.unknowns)
        keeps_sign = all(x.name in (*_SIZES, "multiply", "sqrt") for x in below)
        return step.name in _SIZES and keeps_sign and not has_sign(step)

    submodel = nodes.conditional.submodel
    roots = (root for x in (submodel.observed | submodel.unknowns).values() for root in x.inputs)
    return any(
        turns(x) for root in roots for x in root.walk() if (x.kind == "elementwise" or x.body) and x.unknowns & outer
    )


def is_beyond_nodes(rule: Rule, rows: RowLikelihood, survey: Survey, groups: np.ndarray | None = None) -> np.ndarray:
    """The rows without which there may be mass where the rule has not looked."""
    if rows.power > 0:
        return np.zeros(len(rows), bool)
    # Too few digits at the heaviest node may also mean that the posterior without the row is improper.
    found = np.isnan(log_means(rows, rule.blocks_at(rule.heaviest))[0])
    groups = np.zeros(len(rows), int) if groups is None else groups
    for some in rows.in_pieces(survey.zeros):
        found |= rows.vetoes(rule.nodes.point(some), groups).any(axis=0)
    # A scale grows to take in a row that misfits, so a peak can be far lower than that row's own fall explains.
    found |= _falls_most(rule, rows, survey.peaks, groups, least_share=0)
    if not is_plain(rule, rows):
        # A row can also be so steep that it leaves no peak at all.
        found |= _falls_most(rule, rows, survey.far, groups, least_share=0.5)
    if _may_turn(rule):
        found |= _leverages(rule, rows, groups) > _MOST_LEVERAGE
    return found


def _falls_most(rule: Rule, rows: RowLikelihood, x: np.ndarray, groups: np.ndarray, least_share: float) -> np.ndarray:
    """The rows that, on the way to some node, lose more likelihood than any other of their group, and this share."""
    found, at_top = np.zeros(len(rows), bool), at_nodes(rule, rows, rule.heaviest[None])
    for some in rows.in_pieces(x):
        falls = pd.DataFrame(np.maximum(at_nodes(rule, rows, some) - at_top, 0).T)
        of_group = falls.groupby(groups)
        # Of rows that fall alike, the others still hold the place down.
        is_most = falls == of_group.transform("max")
        is_alone = is_most & (is_most.groupby(groups).transform("sum") == 1)
        # A wider scale costs all rows alike.
        excess = (falls - of_group.transform("median")).clip(lower=0)
        is_large = (falls > _LEAST_FALL) & ~(excess < least_share * excess.groupby(groups).transform("sum"))
        found |= (is_alone & is_large).to_numpy().any(axis=1)
    return found


def _leverages(rule: Rule, rows: RowLikelihood, groups: np.ndarray) -> np.ndarray:
    """Roughly each row's share of the likelihood's curvature, added up over the axes."""
    top = rule.heaviest
    steps = (rule.draw(_DIRECTIONS, np.random.default_rng(0)) - top) / 4
    here, (ahead, behind) = (
        at_nodes(rule, rows, top[None]),
        np.split(at_nodes(rule, rows, top + np.vstack([steps, -steps])), 2),
    )
    bends = np.nan_to_num(np.abs(ahead + behind - 2 * here), posinf=0).sum(axis=0)
    return min(len(top) // rule.nodes.groups, _MOST_AXES) * bends / np.bincount(groups, bends)[groups]
