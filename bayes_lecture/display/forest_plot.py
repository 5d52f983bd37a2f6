"""Many elements, as one interval each."""

import numpy as np
from matplotlib.axes import Axes

from bayes_lecture.distributions.elements import Element

from .canvas import BLUE, caption, label, legend, mark
from .subject import Subject
from .window import Window

MOST_ROWS = 30


def row_label(element: str) -> str:
    """Each label is shortened by itself, so that rows which differ in any one stay distinct."""
    parts = element.split(", ")
    return ", ".join(label(part, 40 if len(parts) == 1 else 28) for part in parts)


def draw_forest(ax: Axes, subject: Subject, positions: np.ndarray) -> None:
    marginal = subject.marginal
    if marginal.event_ndim == 2:
        # Matrices here are symmetric, so the upper triangle would only repeat the lower.
        *_, down, across = np.unravel_index(positions, marginal.shape)
        is_lower = down >= across
        if is_lower.any():
            positions = positions[is_lower]
    means = np.ravel(marginal.lenient().mean())
    if len(positions) > MOST_ROWS:
        caption(ax, f"The {MOST_ROWS} of {len(positions):,} with the highest means are shown.")
        positions = positions[np.argsort(-means[positions], kind="stable")[:MOST_ROWS]]
    elements = [Element.of(marginal, position) for position in positions]

    spans: list[Window] = []
    for row, element in enumerate(elements):
        if element.distribution is None:
            ax.text(0.5, row, "improper so far", ha="center", va="center", transform=ax.get_yaxis_transform())
            continue
        low, high, interval_name = element.interval()
        ax.plot([low, high], [row, row], color=BLUE, linewidth=2, label=None if spans else interval_name)
        spans.append(Window(low, high))
    rows = np.arange(len(elements))
    mle = subject.estimates["MLE"][positions]
    for title, values in {"mean": means[positions], "MLE": mle}.items():
        if np.isfinite(values).any():
            mark(ax, title, values, rows, markersize=6)
    if spans and (view := Window.around(spans)).width > 0 and np.isfinite(view.width):
        view = view.with_context([Window(x, x) for x in mle]).padded()
        ax.set_xlim(view.low, view.high)
    ax.set_yticks(rows, [row_label(element.name) for element in elements])
    room_for_legend = max(0.15 * min(len(elements), 10), 0.4)
    ax.set(ylim=(len(elements) - 0.4, -0.5 - room_for_legend), xlabel=label(subject.name))
    ax.locator_params(axis="x", nbins=6)
    legend(ax, loc="upper center", ncols=3, handlelength=1)
