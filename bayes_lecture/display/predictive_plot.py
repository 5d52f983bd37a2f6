"""The distribution of a new observation, drawn over some rows on one axis."""

from typing import Any

import numpy as np
from arviz_base import rcParams
from matplotlib.axes import Axes

from bayes_lecture.distributions import Categorical, Distribution
from bayes_lecture.distributions.blend import WithAtoms
from bayes_lecture.distributions.elements import Element, name_of, size_of
from bayes_lecture.text.wording import percent

from .canvas import BLUE, ORANGE, caption, label, legend
from .contour_plot import draw_ellipses
from .density_plot import frame_density
from .window import Curve, Window

_MOST_BARS = 60
_MOST_INTERVALS = 150
_MOST_DOTS = 2000
DATA, PREDICTIVE = "data", "predictive"
_DATA: dict[str, Any] = {"color": ORANGE, "label": DATA}


def draw_shared(ax: Axes, predictive: Distribution, y: np.ndarray) -> bool:
    """One distribution over all the rows. The result is False if they have several, or it has no picture."""
    if predictive.batch_shape:
        return False
    if not predictive.event_ndim:
        draw = _draw_outcomes if predictive.discrete else _draw_density
        draw(ax, predictive, y[~np.isnan(y)])
    elif predictive.shape == (2,) and not predictive.discrete:
        _draw_plane(ax, predictive, y.reshape(-1, 2))
    else:
        return False
    return True


def draw_band(ax: Axes, predictive: Distribution, grid: np.ndarray, y: np.ndarray, x: tuple[str, np.ndarray]) -> None:
    """A line with a band. `predictive` has a marginal at each point of `grid`, and `x` a named value for each row."""
    title, places = x
    prob = rcParams["stats.ci_prob"]
    low, high = predictive.interval(prob)
    ax.plot(grid, predictive.median(), color=BLUE, linewidth=2, label=f"{PREDICTIVE} median")
    ax.fill_between(grid, low, high, color=BLUE, alpha=0.15, linewidth=0, label=f"{percent(prob, digits=10)} interval")
    shown = _evenly_spaced(ax, len(y), _MOST_DOTS)
    ax.plot(places[shown], y[shown], "o", markersize=4.5, **_DATA)
    ax.set(xlabel=label(title), ylabel=label(name_of(predictive)))
    legend(ax)


def _draw_density(ax: Axes, predictive: Distribution, y: np.ndarray) -> None:
    view = Window.of(predictive)
    if len(y):
        view = view.with_context([Window(y.min(), y.max())])
    view = view.padded(*predictive.support())
    curve = Curve.of(predictive, view)
    atoms = np.unique(predictive.atoms() if isinstance(predictive, WithAtoms) else [])
    inside = y[view.holds(y) & ~np.isin(y, atoms)]
    # A value that has a probability has no height among densities, so it is told in words.
    remarks = [
        f"{x:g} itself has a probability of {predictive.pdf(x):.2g}, and {np.sum(y == x):,} of {len(y):,} rows."
        for x in atoms
    ] or list(curve.remarks)
    top = curve.peak
    if len(inside):
        span = Window(inside.min(), inside.max()) if np.ptp(inside) else view
        bins = int(np.clip(len(inside) ** 0.5, 3, 50))
        counts, edges = np.histogram(inside, bins, (span.low, span.high))
        heights = counts / len(y) / np.diff(edges)
        ax.stairs(heights, edges, fill=True, alpha=0.45, **_DATA)
        top = max(top, heights.max())
    if outside := np.count_nonzero(~view.holds(y)):
        remarks.append(f"{outside:,} of {len(y):,} rows are out of view.")
    ax.plot(curve.x, np.where(np.isin(curve.x, atoms), np.nan, curve.y), color=BLUE, linewidth=2, label=PREDICTIVE)
    frame_density(ax, name_of(predictive), view, top, remarks)


def _draw_outcomes(ax: Axes, predictive: Distribution, y: np.ndarray) -> None:
    """Probabilities against frequencies, in bins of several counts where there are too many to show."""
    categories = predictive.categories if isinstance(predictive, Categorical) else None
    numbered = _numbered(predictive)
    low, high = map(float, numbered.support())
    if high - low >= _MOST_BARS and categories is None:
        ends = list(numbered.ppf([0.002, 0.998]))
        if len(y):
            ends += [float(y.min()), float(y.max())]
        low, high = min(ends), min(max(ends), 1e300)
    elif high - low >= _MOST_BARS and categories is not None:
        high = _MOST_BARS - 1
        caption(ax, f"The first {_MOST_BARS} of {len(categories):,} categories are shown.")
    outcomes = high - low + 1
    step = np.ceil(outcomes / _MOST_BARS)
    bars = np.ceil(outcomes / step)
    edges = low - 0.5 + step * np.arange(bars + 1)
    centres = edges[:-1] + step / 2
    if len(y) == 1:
        # Its frequency of 1 would dwarf the probabilities.
        ax.axvline(y[0], linestyle="--", linewidth=2, zorder=1, **_DATA)
    elif len(y):
        ax.bar(centres, np.histogram(y, edges)[0] / len(y), 0.8 * step, alpha=0.45, **_DATA)
    ax.plot(centres, np.diff(numbered.cdf(edges)), "o", color=BLUE, label=PREDICTIVE)
    if categories is None:
        ax.locator_params(axis="x", integer=True)
    else:
        names = [label(category, 16) for category in categories[: len(centres)]]
        ax.set_xticks(centres, names, rotation=90 if len(centres) > 10 else 0)
    per_bin = f" per {step:,.0f} values" if step > 1 else ""
    ax.set(xlabel=label(name_of(predictive)), ylabel=f"probability{per_bin}")
    ax.set_ylim(0, 1.2 * ax.get_ylim()[1])
    legend(ax, ncols=2)


def _draw_plane(ax: Axes, predictive: Distribution, y: np.ndarray) -> None:
    shown = y[_evenly_spaced(ax, len(y), _MOST_DOTS)]
    ax.plot(*shown.T, ".", markeredgecolor="k", markeredgewidth=0.3, markersize=8, **_DATA)
    draw_ellipses(ax, predictive, PREDICTIVE, {})
    # An outlier is the point that a reader most needs to see.
    ax.autoscale()


def draw_rows(ax: Axes, predictive: Distribution, y: np.ndarray, x: tuple[str, np.ndarray] | None) -> None:
    """An interval for each observed number, against `x` or in order."""
    marginals = np.broadcast_to(np.arange(size_of(predictive)).reshape(predictive.shape), y.shape)
    title, places = x or ("observed value, in order", np.arange(y.size).reshape(y.shape))
    shown = _evenly_spaced(ax, y.size, _MOST_INTERVALS)
    numbered = _numbered(predictive)
    if len(shown):
        intervals = [Element.of(numbered, position).interval() for position in marginals.flat[shown]]
        low, high, names = zip(*intervals, strict=True)
        ax.vlines(
            places.flat[shown], low, high, color=BLUE, alpha=0.5, linewidth=2.5, label=f"{PREDICTIVE}, {names[0]}"
        )
    ax.plot(places.flat[shown], y.flat[shown], "o", markersize=4.5, **_DATA)
    ax.locator_params(axis="x", integer=x is None)
    ax.set(xlabel=label(title), ylabel=label(name_of(predictive)))
    legend(ax)


def _numbered(predictive: Distribution) -> Distribution:
    """With categories counted from 0, as the model's own rows hold them."""
    return predictive.numbered() if isinstance(predictive, Categorical) else predictive


def _evenly_spaced(ax: Axes, count: int, most: int) -> np.ndarray:
    if count > most:
        caption(ax, f"{most:,} of {count:,} are shown, evenly spaced.")
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
