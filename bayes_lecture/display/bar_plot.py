"""The probabilities of one discrete number, as bars."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.distributions.elements import Element
from bayes_lecture.errors import NoExactSolution

from .canvas import BLUE, GREY, ORANGE, caption, label, legend
from .subject import Subject

# More bars than this have no room to stand side by side.
_MOST_APART = 30
_MOST_NAMED = 12
_MOST_BARS = 2000
# A long table is shown without tails that hold this much.
_TAIL = 1e-4


def draw_bars(ax: Axes, subject: Subject, element: Element) -> None:
    series = {subject.what: element.proper}
    if subject.what != "prior" and (prior := _prior_of(subject)) is not None:
        series = {"prior": Element.of(prior, element.position).proper} | series
    draw_probabilities(ax, element.name, series, [GREY, BLUE][-len(series) :])


def _prior_of(subject: Subject) -> Distribution | None:
    """A prior on a few points is often written as a Deterministic, such as grid[k]."""
    posterior = subject.posterior
    if subject.name in posterior.names or not posterior.problem.has_proper_prior:
        return subject.prior
    with suppress(NoExactSolution):
        return posterior.without_data.marginal(subject.name)
    return None


def draw_frequencies(ax: Axes, element: Element, draws: np.ndarray) -> None:
    """How often each value was drawn, beside its exact probability."""
    series: dict[str, Distribution] = {"exact": element.proper}
    if len(draws):
        series = {"draws": Finite.tally(draws, np.array(1 / len(draws))), **series}
    draw_probabilities(ax, element.name, series, [ORANGE, BLUE][-len(series) :])


def draw_probabilities(ax: Axes, name: str, series: Mapping[str, Distribution], colours: Sequence[ColorType]) -> None:
    """The values that are shown are those of the last of the `series`."""
    *_, last = series.values()
    every = np.unique(last.parameters.get("values", [0.0, 1.0]))  # An event has no table.
    values = _in_view(every, list(series.values()))
    if len(values) <= _MOST_APART:
        _side_by_side(ax, values, series, colours)
    else:
        _overlaid(ax, values, series, colours)
    if len(values) > _MOST_BARS:
        caption(ax, "Each bar is the mean over several values.")
    categories = getattr(last, "categories", None)
    if categories is not None and len(values) <= _MOST_APART:
        is_crowded = sum(len(categories[int(k)]) + 2 for k in values) > 40
        ax.set_xticks(values, [label(categories[int(k)], 20) for k in values], rotation=90 * is_crowded)
    elif len(values) <= _MOST_NAMED:
        ax.set_xticks(values, [f"{value:.7g}" for value in values])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel=label(name), ylabel="probability", ylim=(0, 1.15 * ax.get_ylim()[1]))
    legend(ax, loc="upper center", ncols=3)


def _in_view(values: np.ndarray, series: list[Distribution]) -> np.ndarray:
    """The last distribution's bulk, with as much of the others' as leaves it a good share of the picture."""
    if len(values) <= _MOST_NAMED:
        return values
    lows, highs = np.array([x.interval(1 - 2 * _TAIL) for x in series]).T
    first, last = np.searchsorted(values, [lows[-1], highs[-1]])
    room = max(last - first, 5)
    near = values[max(first - room, 0) : last + room + 1]
    return near[(near >= lows.min()) & (near <= highs.max())]


def _side_by_side(
    ax: Axes, values: np.ndarray, series: Mapping[str, Distribution], colours: Sequence[ColorType]
) -> None:
    gap = np.diff(values).min() if len(values) > 1 else 1.0
    width = 0.8 * max(gap, np.ptp(values) / 100) / len(series)
    for place, ((text, distribution), colour) in enumerate(zip(series.items(), colours, strict=True)):
        offset = (place - (len(series) - 1) / 2) * width
        ax.bar(values + offset, distribution.pmf(values), width, color=colour, label=label(text))


def _overlaid(ax: Axes, values: np.ndarray, series: Mapping[str, Distribution], colours: Sequence[ColorType]) -> None:
    middles = (values[1:] + values[:-1]) / 2
    edges = np.concatenate([[2 * values[0] - middles[0]], middles, [2 * values[-1] - middles[-1]]])
    cuts = np.append(np.arange(0, len(values), (len(values) - 1) // _MOST_BARS + 1), len(values))
    for (text, distribution), colour in zip(series.items(), colours, strict=True):
        heights = np.add.reduceat(distribution.pmf(values), cuts[:-1]) / np.diff(cuts)
        ax.stairs(heights, edges[cuts], fill=True, label=label(text), facecolor=to_rgba(colour, 0.45))
