"""Densities of single numbers: one with its prior and likelihood, or several side by side."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_lecture.distributions.elements import Element, size_of
from bayes_lecture.text.wording import number

from .canvas import BLUE, GREY, LINE_STYLES, ORANGE, PALETTE, caption, label, legend, mark
from .subject import Subject
from .window import Curve, Window


def draw_density(ax: Axes, subject: Subject, element: Element) -> None:
    posterior = element.distribution
    prior = None if subject.prior is None else Element.of(subject.prior, element.position).distribution
    estimates = {title: values[element.position] for title, values in subject.estimates.items()}
    view = _view(posterior, prior, estimates["MLE"])
    curve = Curve.of(posterior, view)
    top, remarks = curve.peak, curve.remarks

    if prior is not None:
        before = Curve.of(prior, view)
        ax.plot(before.x, before.y, ":", color=GREY, linewidth=2, label="prior")
        top = max(top, min(before.peak, 2 * top))
    elif subject.why_not_apart:
        remarks = [f"Only the posterior is drawn: {subject.why_not_apart}.", *remarks]
    elif subject.has_improper_prior:
        remarks = ["The prior is improper, and is not drawn.", *remarks]
    if (likelihood := subject.likelihood(element, curve.x)) is not None:
        ax.plot(curve.x, likelihood * curve.peak, "--", color=ORANGE, zorder=3, label="likelihood (scaled)")
    ax.plot(curve.x, curve.y, color=BLUE, linewidth=2, label="posterior")

    low, high, interval_name = element.interval()
    shaded = np.union1d(curve.x[(low < curve.x) & (curve.x < high)], np.clip([low, high], view.low, view.high))
    ax.fill_between(
        shaded, np.interp(shaded, curve.x, curve.y), color=BLUE, alpha=0.15, linewidth=0, label=interval_name
    )
    alone = len(subject.posterior.names) == size_of(subject.marginal) == 1 or subject.has_own_likelihood
    for title, value in (estimates | {"mean": posterior.mean()}).items():
        # A joint mode need not lie under the peak of a marginal, and the legend should not suggest that it does.
        name = "joint MAP" if title == "MAP" and not alone else title
        text = f"{name}: {'none' if np.isnan(value) else number(value, view.width / 5)}"
        mark(ax, title, value if view.holds(value) else np.nan, 0, text, clip_on=False, in_layout=False)
    frame_density(ax, element.name, view, top, remarks)


def draw_densities(ax: Axes, name: str, distributions: dict[str, Any], colours: Sequence[Any] = PALETTE) -> None:
    """Several densities on one axis, by their labels. A very wide one does not get to squeeze the rest."""
    windows = [Window.of(x) for x in distributions.values()]
    narrowest = min(window.width for window in windows)
    cores = [Window(x.median() - narrowest / 2, x.median() + narrowest / 2) for x in distributions.values()]
    lower, upper = np.array([x.support() for x in distributions.values()]).T
    view = Window.around(cores).with_context(
        [*sorted(windows, key=lambda x: x.width), Window(lower.min(), upper.max())]
    )
    view = view.padded()
    view = Window(max(view.low, lower.min() - 0.02 * view.width), min(view.high, upper.max() + 0.02 * view.width))
    curves = [Curve.of(x, view) for x in distributions.values()]
    for text, curve, colour, style in zip(distributions, curves, cycle(colours), cycle(LINE_STYLES)):
        ax.plot(curve.x, curve.y, style, color=colour, linewidth=2, label=label(text))
    frame_density(ax, name, view, max(curve.peak for curve in curves))


def frame_density(ax: Axes, name: str, view: Window, top: float, remarks: Sequence[str] = ()) -> None:
    # The legend gets room of its own above the curves, since a peak can be anywhere.
    entries = len(ax.get_legend_handles_labels()[0])
    room = 1.08 + 0.11 * math.ceil(entries / 2)
    ax.set(xlim=(view.low, view.high), ylim=(0, room * top), xlabel=label(name), ylabel="density")
    ax.locator_params(axis="x", nbins=6)
    caption(ax, " ".join(remarks))
    legend(ax, loc="upper center", ncols=2)


def _view(posterior: Any, prior: Any, mle: float) -> Window:
    """The posterior, with as much of the likelihood, the prior and the support as fits beside it."""
    own = Window.of(posterior)
    lower, upper = posterior.support()
    # A lower end that is not 0 was set by the data, and the prior and the likelihood carry on below it.
    lower = min(lower, 0) if upper == np.inf else lower
    context = [Window(max(mle - own.width / 2, lower), min(mle + own.width / 2, upper))] if np.isfinite(mle) else []
    if prior is not None:
        context.append(Window(*prior.interval(0.9)))
    return own.with_context([*context, Window(lower, upper)]).padded(lower, upper)
