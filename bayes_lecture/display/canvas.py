"""What all plots share: their axes, their colours, and text that stays text."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

type GivenAxes = Axes | Sequence[Axes] | np.ndarray | None
"""What a user may pass as `ax=`."""

# Okabe and Ito's palette. Line styles and markers differ too, so no meaning rests on colour alone.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GREY = "#888888"
_FULL_WIDTH = 11.5
LINE_STYLES = ("-", "--", "-.", ":")
ESTIMATES: dict[str, dict[str, Any]] = {
    "MLE": {"marker": "^", "color": ORANGE},
    "MAP": {"marker": "D", "color": GREEN, "markersize": 5.5},
    "mean": {"marker": "o", "color": BLUE, "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.5},
}


def count_of(ax: GivenAxes) -> int:
    return np.asarray(ax).size


def axes_for(ax: GivenAxes, count: int, columns: int = 3, height: float = 3.4) -> list[Axes]:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        given = np.asarray(ax).ravel().tolist()
        if len(given) < count:
            raise ValueError(
                f"this plot has {count} panels, but ax has {len(given)}. Give more axes, or name one variable."
            )
        return given[:count]
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    # Panels are stacked in one column when their labels are long, and those need the full width.
    is_stacked = rows > 1 and columns == 1
    width = _FULL_WIDTH if is_stacked else max(6.4, min(4.2 * columns, _FULL_WIDTH))
    size = (width, height * rows + 0.4)
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def finished(ax: Axes) -> Figure:
    """The figure, which Jupyter will show once whether or not it is a cell's result."""
    figure = cast(Figure, ax.get_figure(root=True))
    if "inline" in plt.get_backend():
        # Jupyter shows a cell's result, and then every figure that is still open.
        vars(figure)["_repr_mimebundle_"] = partial(_close, figure)
    return figure


def _close(figure: Figure, **formats: object) -> None:
    plt.close(figure)


def literal(text: object) -> str:
    """Matplotlib reads dollars as mathematics, and keeps a leading underscore out of a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label(text: object, most: int = 40) -> str:
    """A name from the user's data, short enough to leave room for the picture."""
    text = str(text)
    return literal(text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}")


def caption(ax: Axes, text: str) -> None:
    """Small print above a panel, for what the picture leaves out."""
    ax.set_title(literal(textwrap.fill(text, 60)), loc="right", fontsize="small")


def say(ax: Axes, text: str) -> None:
    """A sentence in place of a picture."""
    ax.text(0.5, 0.5, literal(textwrap.fill(text, 42)), ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()


def mark(ax: Axes, estimate: str, x: ArrayLike, y: ArrayLike, text: str | None = None, **options: Any) -> None:
    style: dict[str, Any] = {"markersize": 7, "linestyle": "none", "zorder": 5} | ESTIMATES[estimate]
    ax.plot(x, y, label=text or estimate, **style | options)


def legend(ax: Axes, **options: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", framealpha=0.7, columnspacing=1, handletextpad=0.5, **options)
