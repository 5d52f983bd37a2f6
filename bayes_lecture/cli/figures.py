"""Saving a figure on a machine that may have no screen."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(draw: Callable[[], "Figure"], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = draw()
    figure.savefig(path, dpi=150)
    plt.close(figure)
