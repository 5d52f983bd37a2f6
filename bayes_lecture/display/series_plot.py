"""A long series, as a line with a band."""

import numpy as np
from arviz_base import rcParams
from matplotlib.axes import Axes

from bayes_lecture.distributions.elements import size_of
from bayes_lecture.text.wording import percent

from .canvas import LINE_STYLES, PALETTE, caption, label, legend
from .forest_plot import MOST_ROWS
from .subject import Subject

_MOST_TIMES = 1000


def lines_of(subject: Subject, positions: np.ndarray) -> np.ndarray | None:
    """The flat positions as (line, time), if they are those of a few long series."""
    marginal, axis = subject.marginal, _axis_of_time(subject)
    if axis is None or (marginal.improper is not None and marginal.improper.any()):
        return None
    by_time = np.moveaxis(np.arange(size_of(marginal)).reshape(marginal.shape), axis, -1)
    is_chosen = np.isin(by_time, positions)
    lines = by_time[is_chosen].reshape(np.count_nonzero(is_chosen.any(axis=-1)), -1)
    return lines if len(lines) <= len(LINE_STYLES) and lines.size > MOST_ROWS else None


def _axis_of_time(subject: Subject) -> int | None:
    """A Deterministic of a series, or with a cumulative sum in it, is taken to run along its longest axis."""
    description = subject.posterior.problem.description
    series = {name: x for name, x in description.unknowns.items() if (x.pieces and not x.zero_sum_ndim) or x.gaps_of}
    if subject.name in series:
        return -series[subject.name].event_ndim
    expression = description.deterministics.get(subject.name)
    if expression and (expression.unknowns & series.keys() or any(x.kind == "cumsum" for x in expression.walk())):
        return int(np.argmax(subject.marginal.shape))
    return None


def draw_series(ax: Axes, subject: Subject, lines: np.ndarray) -> None:
    marginal, axis, length = subject.marginal, _axis_of_time(subject), lines.shape[1]
    assert axis is not None
    if length > _MOST_TIMES:
        caption(ax, f"{_MOST_TIMES:,} of {length:,} are shown, evenly spaced.")
        lines = lines[:, np.linspace(0, length - 1, _MOST_TIMES).round().astype(int)]
    index, dim = np.unravel_index(lines, marginal.shape), marginal.dims[axis]
    shown = marginal.elementwise().map_parameters(lambda x: x[index])
    prob = rcParams["stats.ci_prob"]
    means, (lows, highs) = np.asarray(shown.mean()), np.asarray(shown.interval(prob))

    times = np.asarray(marginal.coords[dim])[index[axis][0]]
    if times.dtype.kind not in "iufM":
        times = index[axis][0]
    for line, (color, style) in enumerate(zip(PALETTE, LINE_STYLES[: len(lines)], strict=False)):
        others = [str(marginal.coords[x][at[line, 0]]) for x, at in zip(marginal.dims, index, strict=True) if x != dim]
        band = None if line else f"{percent(prob, digits=10)} interval"
        ax.fill_between(times, lows[line], highs[line], color=color, alpha=0.25, linewidth=0, label=band)
        ax.plot(times, means[line], color=color, linestyle=style, label=label(", ".join(["mean", *others])))
    ax.set(xlabel=label(dim), ylabel=label(subject.name), xmargin=0)
    legend(ax, ncols=2)
