"""`exact.plot_predictive()`: a panel for each group, in the form that suits what differs between its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import EllipsisType

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_lecture.data.keywords import column_labels
from bayes_lecture.data.reduced import ReducedModel, has_rows, own_rows
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.model.rows.schema import schema_of

from .canvas import GivenAxes, axes_for, count_of, finished, label
from .predictive_plot import DATA, PREDICTIVE, draw_band, draw_rows, draw_shared

_MOST_PANELS = 9
_POINTS_OF_A_BAND = 60

type Inputs = Mapping[str, np.ndarray]

type Predict = Callable[[str, Inputs, bool], Distribution]
"""From an observed variable and the inputs of some rows to their predictive. No inputs mean the model's own rows.

The last argument drops the axis of rows if there is only one.
"""


def plot_predictive(
    reduced: ReducedModel, predict: Predict, observed_name: str | None, x: str | None, ax: GivenAxes
) -> Figure:
    data = reduced.problem.data
    if x is not None and x not in data:
        raise ValueError(f"x must name a pm.Data, one of: {', '.join(data)}")
    observed = _Observed(reduced, predict, _name(reduced, observed_name), x)

    labels = observed.group_labels
    shown = labels[:_MOST_PANELS]
    with quietly():
        if len(shown) and (ax is None or count_of(ax) >= len(shown)):
            axes = axes_for(ax, len(shown), columns=2 if len(shown) == 4 else 3)
            for position, (own, title) in enumerate(zip(axes, shown, strict=True)):
                observed.draw(own, position)
                own.set_title(label(title), loc="left", fontsize="medium")
            if len(labels) > len(shown):
                finished(axes[0]).suptitle(f"{len(shown)} of the {len(labels):,} groups are shown.")
        else:
            axes = axes_for(ax, 1)
            observed.draw(axes[0], None)
    for own in axes:
        _reword_legend(own, reduced)
    return finished(axes[0])


def _name(reduced: ReducedModel, name: str | None) -> str:
    observed = reduced.problem.description.observed
    if name is None and len(observed) == 1:
        [name] = observed
    if name is None or name not in observed:
        raise ValueError(f"name an observed variable: {', '.join(observed) or 'there is none'}")
    return name


def _reword_legend(ax: Axes, reduced: ReducedModel) -> None:
    """The artists are renamed too, so the words stay if the user draws the legend again."""
    for artist, text in zip(*ax.get_legend_handles_labels(), strict=True):
        artist.set_label(_reworded(text, reduced))
    key = ax.get_legend()
    for entry in key.get_texts() if key else []:
        entry.set_text(_reworded(entry.get_text(), reduced))


def _reworded(text: str, reduced: ReducedModel) -> str:
    # Rows that were added later have shaped the predictive, but were not kept.
    if reduced.later and text == DATA:
        return "data, before any update"
    return f"prior {text}" if text.startswith(PREDICTIVE) and not has_rows(reduced) else text


@dataclass(frozen=True)
class _Observed:
    """The model's own rows of one observed variable. `x` names the `pm.Data` that the user wants along the axis."""

    reduced: ReducedModel
    predict: Predict
    name: str
    x: str | None

    @cached_property
    def y(self) -> np.ndarray:
        return own_rows(self.reduced.problem)[self.name].values

    @cached_property
    def inputs(self) -> dict[str, np.ndarray]:
        """All that tells one row from another. It is empty unless the model is proven to take new rows by them."""
        problem = self.reduced.problem
        needs = schema_of(problem).needs[self.name]
        if needs.to_predict.obstacle or needs.own_unknowns or needs.by_position or needs.predicts_by_position:
            return {}
        return {key: problem.data[key] for key in needs.to_predict.per_row}

    @cached_property
    def index(self) -> str | None:
        """The input that gives each row its group, if there is exactly one."""
        indexes = schema_of(self.reduced.problem).indexes
        found = [key for key in self.inputs if key in indexes]
        return found[0] if len(found) == 1 and found[0] != self.x and self.inputs[found[0]].ndim == 1 else None

    @property
    def group_labels(self) -> np.ndarray:
        """Those that can have a panel. A group with no rows to show has none, unless it needs no other input."""
        if self.index is None:
            return np.array([])
        problem = self.reduced.problem
        axis = schema_of(problem).indexes[self.index]
        labels = problem.index(axis.dim).to_numpy() if axis.dim in problem.coords else np.arange(axis.length)
        have_inputs = len(self.inputs) == 1 or np.isin(range(len(labels))[:_MOST_PANELS], self.inputs[self.index]).all()
        return labels if have_inputs else labels[:0]

    def draw(self, ax: Axes, group: int | None) -> None:
        is_own = ... if group is None else self.inputs[str(self.index)] == group
        y, inputs = self.y[is_own], {key: values[is_own] for key, values in self.inputs.items()}
        varying = [key for key, values in inputs.items() if np.any(values != values[:1])]
        first_row = {key: values[:1] for key, values in inputs.items()}
        if group is not None:
            first_row[str(self.index)] = np.array([group])

        if len(varying) == 1 and self._is_a_covariate(varying[0]):
            self._draw_band(ax, y, first_row, varying[0], inputs[varying[0]])
            return
        are_alike = self.x is None and not varying and all(map(len, first_row.values()))
        predictive = self.predict(self.name, first_row if are_alike else inputs, are_alike)
        if self.x is not None or not draw_shared(ax, predictive, y):
            draw_rows(ax, predictive, y, self._along_the_axis(is_own))

    def _along_the_axis(self, is_own: np.ndarray | EllipsisType) -> tuple[str, np.ndarray] | None:
        if self.x is None:
            return None
        places = self.reduced.problem.data[self.x]
        if places.shape != self.y.shape:
            raise ValueError(f"{self.x} has shape {places.shape}, but the observed values have {self.y.shape}")
        return self.x, places[is_own]

    def _is_a_covariate(self, key: str) -> bool:
        """One number for each row, on which the mean of a continuous number depends, and that can lie in between."""
        problem = self.reduced.problem
        variable, values = problem.description.observed[self.name], self.inputs[key]
        is_one_number = self.y.ndim == 1 and values.size == len(values) and values.dtype.kind != "b"
        is_wanted = key == self.x or (self.x is None and any(key in x.data and x.unknowns for x in variable.inputs))
        return is_one_number and is_wanted and not variable.discrete and key not in schema_of(problem).in_indexes

    def _draw_band(self, ax: Axes, y: np.ndarray, first_row: Inputs, key: str, places: np.ndarray) -> None:
        grid = np.linspace(places.min(), places.max(), _POINTS_OF_A_BAND)
        inputs = {name: np.repeat(values, len(grid), axis=0) for name, values in first_row.items()}
        inputs[key] = grid.reshape(inputs[key].shape)
        columns = column_labels(self.reduced.problem, key)
        title = key if columns is None else columns[0]
        draw_band(ax, self.predict(self.name, inputs, False), grid, y, (title, places.ravel()))
