"""`exact.plot()`: chooses the form that suits each variable."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from arviz_base import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_lecture.arguments import Column
from bayes_lecture.distributions import Dirichlet, Distribution
from bayes_lecture.distributions.elements import Element, element_name, positions_at, quietly, size_of
from bayes_lecture.distributions.printing import notes
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.labels import first_few
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.shown import shown_by_default

from . import forest_plot
from .bar_plot import draw_bars
from .canvas import GivenAxes, axes_for, finished, literal, say
from .contour_plot import draw_ellipses, draw_pair, draw_triangle
from .density_plot import curves_on, draw_densities, draw_density
from .series_plot import draw_series, lines_of
from .subject import Subject

_MOST_PANELS = 9
_MOST_OVERLAID = 4


@dataclass(frozen=True)
class Panel:
    draw: Callable[[Axes], None]
    height: float = 3.4
    most_columns: int = 3


def plot_posterior(
    posterior: Posterior,
    var_name: str | None,
    ax: GivenAxes,
    coords: Mapping[str, Column],
    ci_prob: float | None,
    label: str | None,
) -> Figure:
    if ci_prob is not None and not 0 < ci_prob < 1:
        raise ValueError(f"ci_prob must be between 0 and 1, but is {ci_prob!r}")
    names, left_out = _names_to_plot(posterior, ax) if var_name is None else ([var_name], [])
    subjects = [Subject(posterior, name, label) for name in names[:_MOST_PANELS]]
    with quietly(), rc_context({"stats.ci_prob": ci_prob or rcParams["stats.ci_prob"]}):
        require_dimensions(subjects, coords)
        panels = [panel_for(subject, coords) for subject in subjects]
        unknowns = [subject for subject in subjects if subject.name in posterior.names]
        if _are_a_pair(unknowns):
            joint = Panel(partial(draw_pair, subjects=unknowns))
            panels = [joint] if isinstance(ax, Axes) else [*panels[:2], joint, *panels[2:]]
        axes = draw_panels(panels or [_sentence("This model has no unknowns.")], ax)
    for own in axes:
        # A form that has no curve to name is named as a whole.
        if label is not None and not curves_on(own):
            own.set_title(literal(label), loc="left", fontsize="medium")
    if len(names) > _MOST_PANELS:
        finished(axes[0]).suptitle(f"{_MOST_PANELS} of the {len(names):,} unknowns are shown.")
    if left_out:
        remark = f"Not shown: {first_few(left_out, len(left_out), most=4)}. Plot one by its name."
        finished(axes[0]).supxlabel(literal(remark), fontsize="small")
    return finished(axes[0])


def _names_to_plot(posterior: Posterior, ax: GivenAxes) -> tuple[list[str], list[str]]:
    """With the Deterministics that are left out. Axes that are given are for the unknowns."""
    has_room = ax is None and len(posterior.names) < _MOST_PANELS
    names = shown_by_default(posterior)[0][:_MOST_PANELS] if has_room else posterior.names
    return names, [name for name in posterior.problem.description.deterministics if name not in names]


def draw_panels(panels: list[Panel], ax: GivenAxes) -> list[Axes]:
    columns = min(2 if len(panels) == 4 else 3, *(panel.most_columns for panel in panels))
    axes = axes_for(ax, len(panels), columns, max(panel.height for panel in panels))
    for panel, own in zip(panels, axes, strict=True):
        panel.draw(own)
    return axes


def require_dimensions(subjects: list[Subject], coords: Mapping[str, Column]) -> None:
    for dim in coords:
        known = {own for subject in subjects for own in subject.marginal.dims}
        if dim not in known:
            raise KeyError(f"there is no dimension {dim!r} to select from; there are {sorted(known)}")


def panel_for(subject: Subject, coords: Mapping[str, Column]) -> Panel:
    try:
        marginal = subject.marginal
    except NoExactSolution as reason:
        if subject.name not in subject.posterior.names:
            raise
        return _sentence(f"{subject.name}: {reason}")
    positions = positions_at(marginal, coords)
    if not len(positions):
        return _sentence(f"{subject.name} has no elements to show.")
    if _are_all_improper(marginal, positions):
        return _sentence(" ".join(notes(marginal, size_of(marginal))))
    if len(positions) == 1:
        draw = draw_bars if marginal.discrete else draw_density
        return Panel(partial(draw, subject=subject, element=Element.of(marginal, positions[0])))

    is_one_whole_vector = marginal.event_shape == marginal.shape == (len(positions),)
    if is_one_whole_vector:
        on_simplex = isinstance(marginal, Dirichlet)
        if on_simplex and len(positions) == 3:
            return Panel(partial(draw_triangle, subject=subject), height=4.0)
        if not on_simplex and len(positions) == 2:
            return Panel(partial(draw_ellipses, vector=marginal, what=subject.what, estimates=subject.estimates))
    can_overlay = len(positions) <= _MOST_OVERLAID and marginal.improper is None and not marginal.discrete
    if can_overlay and subject.has_own_likelihood:
        elements = [Element.of(marginal, position) for position in positions]
        prefix = "" if subject.label is None else f"{subject.label}: "
        by_name = {prefix + element.name: element.proper for element in elements}
        return Panel(partial(draw_densities, name=subject.name, distributions=by_name))
    if (lines := lines_of(subject, positions)) is not None:
        return Panel(partial(draw_series, subject=subject, lines=lines), most_columns=1)
    return _forest(subject, positions)


def _sentence(text: str) -> Panel:
    return Panel(partial(say, text=text))


def _forest(subject: Subject, positions: np.ndarray) -> Panel:
    """Taller with more rows, and wider with longer labels."""
    shown = positions[: forest_plot.MOST_ROWS]
    height = 1.2 + 0.22 * max(len(shown), 8)
    names = [element_name(subject.marginal, position) for position in shown]
    longest = max(len(forest_plot.row_label(name)) for name in names)
    columns = 1 if longest > 36 else 2 if longest > 16 else 3
    return Panel(partial(forest_plot.draw_forest, subject=subject, positions=positions), height, columns)


def _are_all_improper(marginal: Distribution, positions: np.ndarray) -> bool:
    if marginal.improper is None:
        return False
    groups = positions // math.prod(marginal.event_shape)
    return bool(marginal.improper.flat[groups].all())


def _are_a_pair(subjects: list[Subject]) -> bool:
    """Two single numbers with a joint density in closed form, that is more than a product of their own."""
    if len(subjects) != 2:
        return False
    first, second = (subject.posterior.named_blocks.get(subject.name) for subject in subjects)
    is_one_block = first is not None and first is second
    return is_one_block and all(size_of(x.marginal) == 1 and x.marginal.improper is None for x in subjects)
