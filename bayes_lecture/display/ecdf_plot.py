"""The panels that the plots of `check` and `calibrate` share."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from .canvas import BLUE, GREY, RED, label, legend

LEAST_P_VALUE = 1e-12
# A curve has many chances to stray. Counted as this many tests, right draws leave the band about as often as they fail.
LOOKS = 8


def draw_ecdf(
    ax: Axes, name: str, quantiles: np.ndarray, gap: np.ndarray, low: np.ndarray, high: np.ndarray, band: str
) -> None:
    """The share of draws below each exact quantile, less the share that belongs there."""
    ax.fill_between(quantiles, low, high, color=GREY, alpha=0.25, linewidth=0, label=band)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(quantiles, gap, color=BLUE)
    if (outside := (gap < low) | (gap > high)).any():
        ax.plot(quantiles[outside], gap[outside], ".", color=RED, label="beyond")
    reach = max(np.abs([gap, low, high]).max(), 1e-6)
    ax.set(xlim=(0, 1), ylim=(-1.15 * reach, 1.7 * reach))
    ax.set(xlabel=f"exact quantile of {label(name)}", ylabel="ECDF difference")
    legend(ax, loc="upper center", ncols=2, handlelength=1)


def draw_p_values(ax: Axes, p_values: Mapping[str, float], level: float) -> None:
    """The tests themselves: the verdict is a failure exactly when one of them lies beyond the line."""
    values, rows = np.maximum(list(p_values.values()), min(LEAST_P_VALUE, level / 10)), np.arange(len(p_values))
    ax.hlines(rows, 1, values, color=GREY, linewidth=1)
    ax.plot(values[values >= level], rows[values >= level], "o", color=BLUE)
    ax.plot(values[values < level], rows[values < level], "X", color=RED, markersize=8)
    ax.axvline(level, color=RED, linestyle="--")
    ax.set_yticks(rows, [label(name) for name in p_values], fontsize="small")
    ax.set(xscale="log", xlim=(2, min(values.min(), level) / 10), ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlabel("p-value; fails beyond the line")
    ax.minorticks_off()
