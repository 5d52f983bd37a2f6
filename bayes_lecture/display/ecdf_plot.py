"""The parts that the plots of `check` and `calibrate` share."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes

from .canvas import BLUE, GREY, RED, label, legend

LEAST_P_VALUE = 1e-12
# A curve has many chances to stray. Counted as this many tests, right draws leave the band about as often as they fail.
LOOKS = 8


def require_unknowns(wanted: list[str], unknowns: Collection[str]) -> None:
    if not wanted or any(name not in unknowns for name in wanted):
        raise KeyError(f"var_names must be among: {', '.join(unknowns)}")


def worst_of(shown: int, total: int, noun: str) -> str:
    """What to add to the figure's title when it leaves some out."""
    return f". The worst {shown} of {total:,} {noun}" if shown < total else ""


def draw_ecdf(
    ax: Axes, name: str, quantiles: np.ndarray, gap: np.ndarray, low: np.ndarray, high: np.ndarray, band: str
) -> None:
    """The share of draws below each exact quantile, less the share that belongs there."""
    ax.fill_between(quantiles, low, high, color=GREY, alpha=0.25, linewidth=0, label=band)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(quantiles, gap, color=BLUE)
    outside = (gap < low) | (gap > high)
    if outside.any():
        ax.plot(quantiles[outside], gap[outside], ".", color=RED, label="beyond")
    reach = max(np.abs([gap, low, high]).max(), 1e-6)
    ax.set(xlim=(0, 1), ylim=(-1.15 * reach, 1.7 * reach))
    ax.set(xlabel=f"exact quantile of {label(name)}", ylabel="ECDF difference")
    legend(ax, loc="upper center", ncols=2, handlelength=1)


def draw_p_values(ax: Axes, p_values: Mapping[str, float], level: float) -> None:
    """The tests themselves: the verdict is a failure exactly when one of them lies beyond the line."""
    floor = min(LEAST_P_VALUE, level / 10)
    values = np.maximum(list(p_values.values()), floor)
    rows = np.arange(len(p_values))
    passes, fails = values >= level, values < level
    ax.hlines(rows, 1, values, color=GREY, linewidth=1)
    ax.plot(values[passes], rows[passes], "o", color=BLUE)
    ax.plot(values[fails], rows[fails], "X", color=RED, markersize=8)
    ax.axvline(level, color=RED, linestyle="--")
    ax.set_yticks(rows, [label(name) for name in p_values], fontsize="small")
    ax.set(xscale="log", xlim=(2, min(values.min(), level) / 10), ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlabel("p-value; fails beyond the line")
    ax.minorticks_off()
