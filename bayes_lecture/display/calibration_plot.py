"""`report.plot()` for `calibrate`: the ECDF difference over many data sets, and each data set's p-value."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from .canvas import BLUE, GREY, RED, axes_for, legend, say
from .ecdf_plot import LEAST_P_VALUE, LOOKS, draw_ecdf

_MOST_COLUMNS = 5


def draw_calibration(report: Any, wanted: list[str] | None, ax: Any) -> tuple[list[Axes], str]:
    """With a single `ax`, only the first panel."""
    calibration = report.evidence
    count = len(calibration.ecdfs)
    if count < 2:
        axes = axes_for(ax, 1)
        say(axes[0], " ".join(["Too few data sets could be tested to draw a picture.", *report.reasons[-1:]]))
        return axes, ""
    quantiles = np.linspace(0, 1, calibration.ecdfs[0].shape[1])
    gaps = np.array(calibration.ecdfs) - quantiles
    # Data sets are independent, so the spread between them gives the band with no need of an ESS.
    variance = np.maximum(gaps.var(axis=0, ddof=1), calibration.least_variance * quantiles * (1 - quantiles))
    chance = report.false_alarm_rate * calibration.first.contrasts.shares[0] / LOOKS / 2
    mean, band = gaps.mean(axis=0), -special.stdtrit(count - 1, chance) * np.sqrt(variance / count)

    order = np.argsort(-np.nanmax(np.abs(mean) / band, axis=1)).tolist()
    if wanted is not None:
        variables = [name.removesuffix(" given the others").partition("[")[0] for name in calibration.names]
        if not wanted or set(wanted) - set(variables):
            raise KeyError(f"var_names must be among: {', '.join(dict.fromkeys(variables))}")
        order = [column for column in order if variables[column] in wanted]
    shown = order[: _MOST_COLUMNS if ax is None else max(np.size(ax) - 1, 1)]
    axes = axes_for(ax, len(shown) + (not isinstance(ax, Axes)), height=3.0)
    for own, column in zip(axes, shown, strict=False):
        name, text = calibration.names[column], f"chance over {count:,} data sets"
        draw_ecdf(own, name, quantiles, mean[column], -band[column], band[column], text)
    if len(axes) > len(shown):
        _draw_replications(axes[-1], report)
    return axes, f". The worst {len(shown)} of {len(order):,} quantities" if len(shown) < len(order) else ""


def _draw_replications(ax: Axes, report: Any) -> None:
    """A bias that changes sign with the data cancels in the average, and shows here."""
    table = report.table
    p_values = table["p_value"].fillna(1.0).clip(lower=LEAST_P_VALUE)
    for verdict, marker, colour in (("pass", ".", BLUE), ("inconclusive", "+", GREY), ("fail", "x", RED)):
        if (chosen := table["verdict"] == verdict).any():
            ax.plot(p_values[chosen], marker, color=colour, label=f"{verdict}: {chosen.sum():,}")
    ax.axhline(report.false_alarm_rate, color=RED, linestyle="--")
    ax.set(yscale="log", xlabel="data set", ylabel="its own p-value")
    ax.locator_params(axis="x", integer=True)
    ax.invert_yaxis()
    legend(ax)
