"""What all plots share: their axes, their colours, and text that stays text."""

import math
import textwrap
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette. Line styles and markers differ too, so no meaning rests on colour alone.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
GREY = "#888888"
LINE_STYLES = ("-", "--", "-.", ":")
ESTIMATES: dict[str, dict[str, Any]] = {
    "MLE": {"marker": "^", "color": ORANGE},
    "MAP": {"marker": "D", "color": GREEN, "markersize": 5.5},
    "mean": {"marker": "o", "color": BLUE, "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.5},
}


def axes_for(ax: Any, count: int, columns: int = 3, height: float = 3.4) -> list[Axes]:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        given = np.ravel(ax).tolist()
        if len(given) < count:
            raise ValueError(
                f"this plot has {count} panels, but ax has {len(given)}. Give more axes, or name one variable."
            )
        return given[:count]
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    # Panels that take fewer columns than they could have labels that need the room.
    width = 11.5 if rows > 1 and columns == 1 else max(6.4, min(4.2 * columns, 11.5))
    size = (width, height * rows + 0.4)
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def finished(ax: Axes) -> Figure:
    """The figure, which Jupyter will show once whether or not it is a cell's result."""
    figure: Any = ax.get_figure(root=True)
    if "inline" in plt.get_backend():
        # Jupyter shows a cell's result, and then every figure that is still open.
        figure._repr_mimebundle_ = partial(_close, figure)
    return figure


def _close(figure: Figure, **formats: Any) -> None:
    plt.close(figure)


def literal(text: Any) -> str:
    """Matplotlib reads dollars as mathematics, and keeps a leading underscore out of a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label(text: Any, most: int = 40) -> str:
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


def mark(ax: Axes, estimate: str, x: Any, y: Any, text: str | None = None, **options: Any) -> None:
    style: dict[str, Any] = {"markersize": 7, "linestyle": "none", "zorder": 5} | ESTIMATES[estimate]
    ax.plot(x, y, label=text or estimate, **style | options)


def legend(ax: Axes, **options: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", framealpha=0.7, columnspacing=1, handletextpad=0.5, **options)
