"""`exact.plot_updates()`: the posterior after 0, 1, 2, 10, … new rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from bayes_lecture.arguments import Column
from bayes_lecture.data.reduced import has_rows
from bayes_lecture.distributions.elements import Element, positions_at, quietly
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.text.wording import counted

from .bar_plot import draw_probabilities
from .canvas import GivenAxes, axes_for, caption, finished
from .density_plot import draw_densities
from .posterior_plot import draw_panels, panel_for, require_dimensions
from .subject import Subject


def plot_updates(
    posterior: Posterior,
    updated: Callable[[Mapping[str, Column]], Posterior],
    var_name: str | None,
    after: Sequence[int] | None,
    ax: GivenAxes,
    coords: Mapping[str, Column],
    data: Mapping[str, Any],
) -> Figure:
    name = _only_unknown(posterior) if var_name is None else var_name
    stages = {}
    for count in _counts(data, after):
        so_far = updated(_first_rows(data, count)) if count else posterior
        stages[_title(count, has_rows(posterior.reduced))] = Subject(so_far, name)
    with quietly():
        require_dimensions(list(stages.values()), coords)
        positions = {title: positions_at(subject.marginal, coords) for title, subject in stages.items()}
        if any(len(x) != 1 for x in positions.values()):
            axes = draw_panels([panel_for(subject, coords) for subject in stages.values()], ax)
            for title, own in zip(stages, axes, strict=True):
                own.set_title(title, loc="left", fontsize="medium")
            return finished(axes[0])

        elements = {title: Element.of(stages[title].marginal, position) for title, [position] in positions.items()}
        proper = {title: x.distribution for title, x in elements.items() if x.distribution is not None}
        [own] = axes_for(ax, 1)
        if proper:
            colours = colormaps["viridis"](np.linspace(0.85, 0, len(proper)))
            draw = draw_probabilities if next(iter(proper.values())).discrete else draw_densities
            draw(own, next(iter(elements.values())).name, proper, list(colours))
        if improper := [title for title in elements if title not in proper]:
            caption(own, f"Still improper {improper[-1]}.")
    return finished(own)


def _title(count: int, had_rows: bool) -> str:
    if not had_rows:
        return f"after {counted(count, 'row')}"
    return f"after {counted(count, 'more row')}" if count else "at the start"


def _only_unknown(posterior: Posterior) -> str:
    if len(names := posterior.names) != 1:
        raise ValueError(f"name the variable to follow, one of: {', '.join(names)}")
    return names[0]


def _counts(data: Mapping[str, Any], after: Sequence[int] | None) -> list[int]:
    lengths = {len(values) for values in data.values() if np.ndim(values)}
    if len(lengths) != 1:
        raise ValueError("give the rows to follow as for update, in columns of one length: plot_updates(y=[1, 0, 1])")
    [rows] = lengths
    if after is None:
        # A stage that is near the last would look the same.
        most = max(min(2, rows), rows / 3)
        early = [count for count in (0, 1, 2, 10, 100) if count <= most]
        return sorted({*early, rows})
    if not len(after) or any(count != int(count) or not 0 <= count <= rows for count in after):
        raise ValueError(f"after must hold numbers of rows from 0 to {rows:,}, but is {list(after)}")
    return sorted(set(map(int, after)))


def _first_rows(data: Mapping[str, Any], count: int) -> dict[str, Any]:
    return {name: values[:count] if np.ndim(values) else values for name, values in data.items()}
