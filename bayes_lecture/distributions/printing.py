"""A distribution in a notebook, and the table of elements that a solution shows too."""

from collections.abc import Sequence

import numpy as np

from bayes_lecture.text.page import Page
from bayes_lecture.text.wording import number

from .base import Distribution
from .elements import Element, first_elements, name_of, quietly, size_of

MOST_ROWS = 8


class Printable(Distribution):
    """Jupyter asks a distribution itself for its HTML."""

    def _repr_html_(self) -> str:
        name = f"{self.labels.name} ~ " if self.labels else ""
        return self._page(f"{name}{self!r}").html()

    def _page(self, heading: str) -> Page:
        columns, rows = table(first_elements(self, MOST_ROWS))
        return Page(heading, (), columns, rows, notes(self, len(rows)))


def table(elements: Sequence[Element]) -> tuple[list[str], list[list[str]]]:
    """The columns and rows for each element's mean, sd and interval."""
    rows, interval_names = [], set()
    for element in elements:
        if element.distribution is None:
            rows.append([element.name, "improper", "", ""])
            continue
        with quietly():
            low, high, interval_name = element.interval()
            mean, sd = element.distribution.mean(), element.distribution.std()
        interval_names.add(interval_name)
        width = max(high - low, np.nan_to_num(sd, posinf=0))
        error = element.distribution.error * (sd if np.isfinite(sd) else high - low)
        centre, start, end = (number(value, width, error) for value in (mean, low, high))
        rows.append([element.name, centre, number(sd, error=error), f"{start} to {end}"])
    return ["mean", "sd", " or ".join(sorted(interval_names)) or "interval"], rows


def notes(marginal: Distribution, shown: int) -> list[str]:
    """What a table of the first few elements leaves unsaid."""
    name, size = name_of(marginal), size_of(marginal)
    found = [f"{shown} of the {size:,} elements of {name} are shown."] if shown < size else []
    if marginal.improper is not None:
        found.append(f"The posterior of {marginal._name(marginal.improper)} is improper: {marginal.reason}.")
    return found
