"""The MAP and the MLE of a part: the rule searches the outer unknowns, with the inner ones at their own best."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, Estimate
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.domains import BadValue

from . import heights
from .nodes import NodeFunction, Nodes, log_product
from .part import Part


def joint_mode(part: Part) -> Estimate:
    """The highest point of the posterior, with NaN where there is no single one."""
    nodes = part.nodes

    given_outer = heights.at_inner_modes(nodes)
    every_axis = np.ones(len(nodes.axis_names), bool)
    x = part.rule.maximise(lambda x: log_product(nodes.log_prior(x), given_outer(x)), every_axis, within_support=True)
    point = _completed(part, x, Blocks.mode)
    for name in part.conditional.inner:
        improper, _ = part.improper(name)
        by_element = improper.reshape(improper.shape + (1,) * (np.ndim(point[name]) - improper.ndim))
        point[name] = np.where(by_element, np.nan, point[name]) if improper.any() else np.asarray(point[name])
    return point


def maximum_likelihood(part: Part) -> Estimate:
    """The highest point of the likelihood alone, with NaN where there is no single one."""
    nodes = part.nodes

    in_likelihood = frozenset[str]().union(*(x.unknowns for x in part.conditional.submodel.statistics))
    axes = np.array([name in in_likelihood for name in nodes.axis_names], bool)
    x = part.rule.heaviest
    if axes.any() and _tells_apart(part.typical_blocks):
        x = part.rule.maximise(_without_mirror_image(nodes, heights.at_inner_mles(nodes)), axes, within_support=False)
    elif axes.any():
        x = np.full(len(x), np.nan)
    return _completed(part, x, Blocks.mle) | nodes.point(np.where(axes, x, np.nan))


def _without_mirror_image(nodes: Nodes, likelihood: NodeFunction) -> NodeFunction:
    """Gaussian rows take a negative sd for a positive one. A search beyond the prior's support need not go there."""
    statistics, spaces = nodes.conditional.submodel.statistics, nodes.problem.layout.spaces

    def is_only_a_scale(name: str) -> bool:
        users = [x for x in statistics if name in x.unknowns]
        as_scale = [x for x in users if isinstance(x, LinearRows) and name not in x.mean_names]
        return spaces[name].lower >= 0 and sum(bool(x.view and x.view.base == "value") for x in as_scale) == len(users)

    is_scale = np.array([is_only_a_scale(name) for name in nodes.axis_names]) & (nodes.groups == 1)
    return lambda x: np.where((x[:, is_scale] < 0).any(axis=1), -np.inf, likelihood(x).T).T


def _tells_apart(blocks: Blocks) -> bool:
    """Whether the likelihood has a single maximum in every inner element that it involves."""
    return not (any(block.hides_its_mle() for block in blocks) or blocks.lacks_a_maximum(blocks.mle()))


def _completed(part: Part, x: np.ndarray, estimate: Callable[[Blocks], Estimate]) -> Estimate:
    """The outer unknowns at `x`, and the inner ones' estimate given them."""
    nodes, inner = part.nodes, part.conditional.inner
    point = {name: np.full(nodes.problem.shapes[name], np.nan) for name in inner}
    has_none = np.isnan(x).reshape(nodes.groups, -1).any(axis=1)
    if not has_none.all():
        with suppress(BadValue), np.errstate(all="ignore"):
            point = estimate(part.rule.blocks_at(np.where(np.isnan(x), part.rule.heaviest, x)))
        for name in inner if has_none.any() else ():
            point[name] = np.where(np.append(has_none, False)[nodes.groups_of_unknown(name)], np.nan, point[name])
    return point | nodes.point(x)
