"""Densities of single numbers: one with its prior and likelihood, or several side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import Element, size_of
from bayes_lecture.text.wording import number

from .canvas import BLUE, GREY, LINE_STYLES, ORANGE, PALETTE, caption, label, legend, mark
from .subject import Subject
from .window import Curve, Window

# Marks the curves that `plot` has drawn, so that a later call on the same axis can make room beside them.
_CURVE = "density"


def curves_on(ax: Axes) -> int:
    return sum(str(line.get_gid()).startswith(_CURVE) for line in ax.lines)


def draw_density(ax: Axes, subject: Subject, element: Element) -> None:
    if subject.label is not None or curves_on(ax) or subject.what == "prior":
        _draw_alone(ax, subject, element)
    else:
        _draw_with_its_parts(ax, subject, element)


def _draw_alone(ax: Axes, subject: Subject, element: Element) -> None:
    earlier = curves_on(ax)
    name = subject.label or subject.what + (f" {earlier + 1}" if earlier else "")
    view = _with_range_of(ax, _view(element.proper, None, np.nan))
    curve = Curve.of(element.proper, view)
    top = _with_earlier_curves(ax, curve.peak)
    # Orange is the likelihood's, which an earlier call may have drawn.
    colours = [colour for colour in PALETTE if colour != ORANGE]
    colour, style = colours[earlier % len(colours)], LINE_STYLES[earlier % len(LINE_STYLES)]
    ax.plot(curve.x, curve.y, style, color=colour, linewidth=2, label=label(name), gid=f"{_CURVE} {earlier}")
    _shade_interval(ax, element, curve, view, colour)
    frame_density(ax, element.name, view, top, curve.remarks)


def _with_range_of(ax: Axes, view: Window) -> Window:
    """Widened to any range that the user or an earlier call has set, so that a curve does not end in mid-air."""
    return view if ax.get_autoscalex_on() else Window.around([view, Window(*ax.get_xlim())])


def _with_earlier_curves(ax: Axes, top: float) -> float:
    return max(top, ax.get_ylim()[1] / _room_for_legend(ax)) if curves_on(ax) else top


def _draw_with_its_parts(ax: Axes, subject: Subject, element: Element) -> None:
    posterior = element.proper
    prior = None if subject.prior is None else Element.of(subject.prior, element.position).distribution
    estimates = {title: values[element.position] for title, values in subject.estimates.items()}
    view = _with_range_of(ax, _view(posterior, prior, estimates["MLE"]))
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
    ax.plot(curve.x, curve.y, color=BLUE, linewidth=2, label="posterior", gid=f"{_CURVE} 0")

    _shade_interval(ax, element, curve, view, BLUE)

    # A joint mode need not lie under the peak of a marginal, and the legend should not suggest that it does.
    is_only_number = len(subject.posterior.names) == size_of(subject.marginal) == 1
    is_joint = not (is_only_number or subject.has_own_likelihood)
    for title, value in (estimates | {"mean": posterior.mean()}).items():
        name = "joint MAP" if title == "MAP" and is_joint else title
        shown = "none" if np.isnan(value) else number(value, view.width / 5)
        place = value if view.holds(value) else np.nan
        mark(ax, title, place, 0, f"{name}: {shown}", clip_on=False, in_layout=False)
    frame_density(ax, element.name, view, top, remarks)


def _shade_interval(ax: Axes, element: Element, curve: Curve, view: Window, colour: ColorType) -> None:
    low, high, name = element.interval()
    inside = curve.x[(low < curve.x) & (curve.x < high)]
    ends = np.clip([low, high], view.low, view.high)
    x = np.union1d(inside, ends)
    # One entry in the legend serves all the curves on an axis.
    entry = None if name in ax.get_legend_handles_labels()[1] else name
    ax.fill_between(x, np.interp(x, curve.x, curve.y), color=colour, alpha=0.15, linewidth=0, label=entry)


def draw_densities(
    ax: Axes, name: str, distributions: dict[str, Distribution], colours: Sequence[ColorType] = PALETTE
) -> None:
    """Several densities on one axis, by their labels."""
    view = _with_range_of(ax, _shared_view(list(distributions.values())))
    curves = [Curve.of(x, view) for x in distributions.values()]
    top = _with_earlier_curves(ax, max(curve.peak for curve in curves))
    for count, (text, curve) in enumerate(zip(distributions, curves, strict=True), curves_on(ax)):
        colour, style = colours[count % len(colours)], LINE_STYLES[count % len(LINE_STYLES)]
        ax.plot(curve.x, curve.y, style, color=colour, linewidth=2, label=label(text), gid=f"{_CURVE} {count}")
    frame_density(ax, name, view, top)


def _room_for_legend(ax: Axes) -> float:
    """The legend gets room of its own above the curves, since a peak can be anywhere."""
    entries = len(ax.get_legend_handles_labels()[0])
    return 1.08 + 0.11 * math.ceil(entries / 2)


def frame_density(ax: Axes, name: str, view: Window, top: float, remarks: Sequence[str] = ()) -> None:
    ax.set(xlim=(view.low, view.high), ylim=(0, _room_for_legend(ax) * top), xlabel=label(name), ylabel="density")
    ax.locator_params(axis="x", nbins=6)
    caption(ax, " ".join(remarks))
    legend(ax, loc="upper center", ncols=2)


def _shared_view(distributions: list[Distribution]) -> Window:
    """The middle of each, and as much more as fits. A very wide one does not get to squeeze the rest."""
    narrowest_first = sorted(map(Window.of, distributions), key=lambda window: window.width)
    reach = narrowest_first[0].width / 2
    medians = [x.median() for x in distributions]
    middles = Window.around([Window.between(median - reach, median + reach) for median in medians])
    support = Window.around([Window.between(*x.support()) for x in distributions])
    view = middles.with_context([*narrowest_first, support]).padded()
    margin = 0.02 * view.width
    return Window(max(view.low, support.low - margin), min(view.high, support.high + margin))


def _view(posterior: Distribution, prior: Distribution | None, mle: float) -> Window:
    """The posterior, with as much of the likelihood, the prior and the support as fits beside it."""
    own = Window.of(posterior)
    lower, upper = map(float, posterior.support())
    # A lower end that is not 0 was set by the data, and the prior and the likelihood carry on below it.
    lower = min(lower, 0) if upper == np.inf else lower
    context = []
    if np.isfinite(mle):
        reach = own.width / 2
        context.append(Window(max(mle - reach, lower), min(mle + reach, upper)))
    if prior is not None:
        context.append(Window.between(*prior.interval(0.9)))
    return own.with_context([*context, Window(lower, upper)]).padded(lower, upper)
