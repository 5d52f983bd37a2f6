"""`report.plot()` for `calibrate`: the ECDF difference over many data sets, and each data set's p-value."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from bayes_lecture.diagnostics.conclusion import Conclusion
from bayes_lecture.diagnostics.pooling import ECDF_POINTS, Measurements

from .canvas import BLUE, GREY, RED, GivenAxes, axes_for, count_of, legend, say
from .ecdf_plot import LEAST_P_VALUE, LOOKS, draw_ecdf, require_unknowns, worst_of

_MOST_COLUMNS = 5


def draw_calibration(
    report: Conclusion, measured: Measurements | None, wanted: list[str] | None, ax: GivenAxes
) -> tuple[list[Axes], str]:
    """The axes, and a remark for the title. With a single `ax`, only the first panel is drawn."""
    if measured is None or len(measured.ecdfs) < 2:
        axes = axes_for(ax, 1)
        say(axes[0], " ".join(["Too few data sets could be tested to draw a picture.", *report.reasons[-1:]]))
        return axes, ""
    gap, band = _mean_gap_and_band(measured, report.false_alarm_rate)
    furthest_out = np.nanmax(np.abs(gap) / band, axis=1)
    columns = np.argsort(-furthest_out).tolist()
    uniforms = measured.first.uniforms
    if wanted is not None:
        unknowns = [measured.element_names[element].partition("[")[0] for element in uniforms.element]
        require_unknowns(wanted, dict.fromkeys(unknowns))
        columns = [column for column in columns if unknowns[column] in wanted]

    room = _MOST_COLUMNS if ax is None else max(count_of(ax) - 1, 1)
    shown = columns[:room]
    has_last_panel = not isinstance(ax, Axes)
    axes = axes_for(ax, len(shown) + has_last_panel, height=3.0)
    band_name = f"chance over {len(measured.ecdfs):,} data sets"
    for own, column in zip(axes, shown, strict=False):
        title = uniforms.title(column, measured.element_names)
        draw_ecdf(own, title, ECDF_POINTS, gap[column], -band[column], band[column], band_name)
    if has_last_panel:
        _draw_replications(axes[-1], report.table, report.false_alarm_rate)
    return axes, worst_of(len(shown), len(columns), "quantities")


def _mean_gap_and_band(measured: Measurements, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Data sets are independent, so the spread between them gives the band with no need of an ESS."""
    count = len(measured.ecdfs)
    gaps = measured.ecdfs - ECDF_POINTS
    least_variance = measured.least_variance * ECDF_POINTS * (1 - ECDF_POINTS)
    variance = np.maximum(gaps.var(axis=0, ddof=1), least_variance)
    chance = level * measured.first.contrasts.shares[0] / LOOKS / 2
    critical_t = -special.stdtrit(count - 1, chance)
    return gaps.mean(axis=0), critical_t * np.sqrt(variance / count)


def _draw_replications(ax: Axes, table: pd.DataFrame, level: float) -> None:
    """A bias that changes sign with the data cancels in the average, and shows here."""
    p_values = table["p_value"].fillna(1.0).clip(lower=LEAST_P_VALUE)
    for verdict, marker, colour in (("pass", ".", BLUE), ("inconclusive", "+", GREY), ("fail", "x", RED)):
        chosen = table["verdict"] == verdict
        if chosen.any():
            ax.plot(p_values[chosen], marker, color=colour, label=f"{verdict}: {chosen.sum():,}")
    ax.axhline(level, color=RED, linestyle="--")
    ax.set(yscale="log", xlabel="data set", ylabel="its own p-value")
    ax.locator_params(axis="x", integer=True)
    ax.invert_yaxis()
    legend(ax)
