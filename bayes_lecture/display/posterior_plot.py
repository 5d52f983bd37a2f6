"""`exact.plot()`: chooses the form that suits each variable."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_lecture.distributions.elements import Element, positions_at, quietly, size_of
from bayes_lecture.distributions.printing import notes
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.posterior import Posterior

from . import forest_plot
from .canvas import axes_for, finished, say
from .contour_plot import draw_ellipses, draw_pair, draw_triangle
from .density_plot import draw_densities, draw_density
from .subject import Subject

_MOST_PANELS = 9
_MOST_OVERLAID = 4


@dataclass(frozen=True)
class Panel:
    draw: Callable[[Axes], None]
    height: float = 3.4
    most_columns: int = 3


def plot_posterior(posterior: Posterior, var_name: str | None, ax: Any, coords: Mapping[str, Any]) -> Figure:
    names = posterior.names if var_name is None else [var_name]
    subjects = [Subject(posterior, name) for name in names[:_MOST_PANELS]]
    with quietly():
        require_dimensions(subjects, coords)
        panels = [panel_for(subject, coords) for subject in subjects]
        if _are_a_pair(subjects):
            joint = Panel(partial(draw_pair, subjects=subjects))
            panels = [joint] if isinstance(ax, Axes) else [*panels, joint]
        axes = draw_panels(panels or [Panel(partial(say, text="This model has no unknowns."))], ax)
    if len(names) > _MOST_PANELS:
        finished(axes[0]).suptitle(f"{_MOST_PANELS} of the {len(names):,} unknowns are shown.")
    return finished(axes[0])


def draw_panels(panels: list[Panel], ax: Any) -> list[Axes]:
    columns = min(2 if len(panels) == 4 else 3, *(panel.most_columns for panel in panels))
    axes = axes_for(ax, len(panels), columns, max(panel.height for panel in panels))
    for panel, own in zip(panels, axes, strict=True):
        panel.draw(own)
    return axes


def require_dimensions(subjects: list[Subject], coords: Mapping[str, Any]) -> None:
    for dim in coords:
        if dim not in (known := {x for subject in subjects for x in subject.marginal.dims}):
            raise KeyError(f"there is no dimension {dim!r} to select from; there are {sorted(known)}")


def panel_for(subject: Subject, coords: Mapping[str, Any]) -> Panel:
    try:
        marginal = subject.marginal
    except NoExactSolution as reason:
        if subject.name not in subject.posterior.names:
            raise
        return Panel(partial(say, text=f"{subject.name}: {reason}"))
    positions = positions_at(marginal, coords)
    improper = marginal.improper is not None and marginal._per_element(marginal.improper).flat[positions]
    if not len(positions):
        return Panel(partial(say, text=f"{subject.name} has no elements to show."))
    if improper is not False and improper.all():
        return Panel(partial(say, text=" ".join(notes(marginal, size_of(marginal)))))
    if len(positions) == 1:
        return Panel(partial(draw_density, subject=subject, element=Element.of(marginal, positions[0])))
    if marginal.event_shape == marginal.shape == (len(positions),):
        on_simplex = type(marginal).__name__ == "Dirichlet"
        if on_simplex and len(positions) == 3:
            return Panel(partial(draw_triangle, subject=subject), 4.0)
        if not on_simplex and len(positions) == 2:
            return Panel(partial(draw_ellipses, vector=marginal, what="posterior", estimates=subject.estimates))
    if len(positions) <= _MOST_OVERLAID and marginal.improper is None and subject.has_own_likelihood:
        elements = (Element.of(marginal, position) for position in positions)
        return Panel(
            partial(draw_densities, name=subject.name, distributions={x.name: x.distribution for x in elements})
        )
    height = 1.2 + 0.22 * min(max(len(positions), 8), forest_plot.MOST_ROWS)
    longest = max(len(forest_plot.row_label(marginal.labels.element(x))) for x in positions[: forest_plot.MOST_ROWS])
    columns = 1 if longest > 36 else 2 if longest > 16 else 3
    return Panel(partial(forest_plot.draw_forest, subject=subject, positions=positions), height, columns)


def _are_a_pair(subjects: list[Subject]) -> bool:
    """Two single numbers with a joint density in closed form, that is more than a product of their own."""
    if len(subjects) != 2:
        return False
    first, second = (subject.posterior.named_blocks.get(subject.name) for subject in subjects)
    is_one_block = first is not None and first is second
    return is_one_block and all(size_of(x.marginal) == 1 and x.marginal.improper is None for x in subjects)
