"""A distribution in a notebook, and the table of elements that a solution shows too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_lecture.text.page import Page
from bayes_lecture.text.wording import number

from .base import Distribution
from .elements import Element, first_elements, quietly, size_of

MOST_ROWS = 8


class Printable(Distribution):
    """Jupyter asks a distribution itself for its HTML."""

    def _repr_html_(self) -> str:
        return _as_html(self)


def _as_html(distribution: Distribution) -> str:
    name = f"{distribution.labels.name} ~ " if distribution.labels else ""
    heading = f"{name}{distribution!r}"
    if getattr(distribution, "categories", None) is not None:
        return _categories(heading, distribution).html()
    columns, rows = table(first_elements(distribution, MOST_ROWS))
    return Page(heading, (), columns, rows, notes(distribution, len(rows))).html()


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


def notes(marginal: Any, shown: int) -> list[str]:
    """What a table of the first few elements leaves unsaid."""
    name, size = marginal.labels.name if marginal.labels else "it", size_of(marginal)
    found = [f"{shown} of the {size:,} elements of {name} are shown."] if shown < size else []
    if marginal.improper is not None:
        found.append(f"The posterior of {marginal._name(marginal.improper)} is improper: {marginal.reason}.")
    return found


def _categories(heading: str, distribution: Any) -> Page:
    """Labels have no mean, so their probabilities are shown instead."""
    if distribution.batch_shape:
        return Page(heading)
    likeliest = np.sort(np.argsort(-distribution.p, kind="stable")[:MOST_ROWS])
    rows = [[str(distribution.categories[k]), number(distribution.p[k])] for k in likeliest]
    cut = [f"The likeliest {len(rows)} of {len(distribution.p):,} are shown."] * (len(rows) < len(distribution.p))
    return Page(heading, (), ["probability"], rows, cut)
