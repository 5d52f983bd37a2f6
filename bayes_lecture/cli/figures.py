"""Saving a figure on a machine that may have no screen."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def save_figure(draw: Callable[[], Any], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = draw()
    figure.savefig(path, dpi=150)
    plt.close(figure)
