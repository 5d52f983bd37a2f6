"""`report.plot()`: the draws against the exact posterior, the worst elements first."""

from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special, stats

from bayes_lecture.diagnostics.conclusion import Conclusion
from bayes_lecture.diagnostics.contrasts import Finding
from bayes_lecture.diagnostics.examination import Examination
from bayes_lecture.distributions.elements import Element, quietly
from bayes_lecture.errors import NoExactSolution

from .calibration_plot import draw_calibration
from .canvas import BLUE, ORANGE, axes_for, caption, finished, say
from .density_plot import frame_density
from .ecdf_plot import LOOKS, draw_ecdf, draw_p_values
from .report_text import headline, is_calibration, worst_first
from .window import Curve, Window

_MOST_ELEMENTS = 4
_QUANTILES = np.linspace(0, 1, 101)
# Fewer different values than this are drawn one by one, since a smooth curve through them would be invented.
_LEAST_FOR_KDE = 30


def plot_report(report: Conclusion, var_names: str | list[str] | None = None, ax: Any = None) -> Figure:
    wanted = [var_names] if isinstance(var_names, str) else var_names
    with quietly():
        axes, remark = (draw_calibration if is_calibration(report) else _draw_check)(report, wanted, ax)
    figure = finished(axes[0])
    if ax is None:
        figure.suptitle(f"{headline(report)}{remark}")
    return figure


def _draw_check(report: Any, wanted: list[str] | None, ax: Any) -> tuple[list[Axes], str]:
    """A row for each element. With a single `ax`, only the first panel."""
    examination, rows = report.evidence, worst_first(report)
    layout = examination.posterior.problem.layout
    # Only the lower triangle of a symmetric matrix is tested, and the rest would repeat it.
    for name, space in layout.spaces.items():
        if space.positive_definite:
            rows = rows[~np.isin(rows, layout.columns(name)[..., ~np.tri(space.shape[-1], dtype=bool)])]
    if wanted is not None:
        if not wanted or any(name not in layout.spaces for name in wanted):
            raise KeyError(f"var_names must be among: {', '.join(layout.spaces)}")
        rows = rows[np.any([layout.holds(name, rows) for name in wanted], axis=0)]
    columns = 1 if isinstance(ax, Axes) or examination.contrasts is None else 3
    shown = rows[: _MOST_ELEMENTS if ax is None else max(np.size(ax) // columns, 1)]
    axes = axes_for(ax, len(shown) * columns, 3 if columns == 3 else 2, height=2.7)
    for place, row in enumerate(shown):
        density, *others = axes[place * columns : (place + 1) * columns]
        _draw_draws(density, examination, row)
        if others:
            _draw_tests(others, examination, row)
    return axes, f". The worst {len(shown)} of {len(rows):,} elements" if len(shown) < len(rows) else ""


def _draw_draws(ax: Axes, examination: Examination, row: int) -> None:
    layout = examination.posterior.problem.layout
    name = next(name for name in layout.spaces if layout.holds(name, np.array(row)))
    try:
        element = Element.of(examination.posterior.proper_marginal(name), row - layout.starts[name])
    except NoExactSolution as reason:
        say(ax, f"{name}: {reason}")
        return
    draws = examination.values[row].ravel()
    finite = draws[np.isfinite(draws)]
    view = Window.of(element.distribution)
    if len(finite):
        view = view.with_context([Window(*np.quantile(finite, ends)) for ends in ([0.25, 0.75], [0.02, 0.98])])
    view = view.padded(*element.distribution.support())
    curve, inside = Curve.of(element.distribution, view), finite[view.holds(finite)]

    top, remarks = curve.peak, []
    if len(np.unique(inside)) >= _LEAST_FOR_KDE:
        # On the unit interval, since ArviZ's bandwidth underflows for tiny numbers.
        x, y, _ = array_stats.kde((inside - view.low) / view.width)
        x, y = view.low + x * view.width, y / view.width * len(inside) / len(draws)
        ax.fill_between(x, y, color=ORANGE, alpha=0.45, linewidth=0, label="draws")
        top = max(top, min(np.nanmax(y), 3 * top))
    elif len(inside):
        ax.plot(inside, np.full(len(inside), 0.04 * top), "|", color=ORANGE, markersize=14, label="draws")
    ax.plot(curve.x, curve.y, color=BLUE, linewidth=2, label="exact")
    if len(finite) < len(draws):
        remarks.append(f"{len(draws) - len(finite):,} of {len(draws):,} draws are not finite.")
    if len(finite) - len(inside) > 0.02 * len(draws):
        remarks.append(f"{(len(finite) - len(inside)) / len(draws):.0%} of the draws are out of view.")
    frame_density(ax, element.name, view, top, remarks)


def _findings(examination: Examination, row: int) -> list[Finding]:
    """The worst finding about an element for each aspect, including any that decided the verdict."""
    contrasts, uniforms = examination.contrasts, examination.uniforms
    assert contrasts is not None
    assert uniforms is not None
    own = uniforms.element == row
    largest: dict[str, int] = {}
    for number, (family, columns) in enumerate(contrasts.index):
        best = largest.get(family.aspect)
        if own[columns].any() and (best is None or abs(contrasts.means[number]) > abs(contrasts.means[best])):
            largest[family.aspect] = number
    worst = {aspect: contrasts.finding(number) for aspect, number in largest.items()}
    for finding in examination.findings:
        if own[finding.columns].any() and finding.p_value < worst[finding.aspect].p_value:
            worst[finding.aspect] = finding
    return list(worst.values())


def _draw_tests(axes: list[Axes], examination: Examination, row: int) -> None:
    if not (findings := _findings(examination, row)):
        say(axes[0], "This element follows from the others, which are tested.")
        axes[1].set_axis_off()
        return
    inside = _draw_gap(axes[0], examination, row, [finding for finding in findings if len(finding.columns) == 1])
    draw_p_values(axes[1], {finding.aspect: finding.p_value for finding in findings}, examination.level)
    worst = min(findings, key=lambda finding: finding.p_value)
    if inside and worst.p_value < examination.level:
        caption(axes[0], f"Inside the band, but fails on {worst.aspect}.")
    elif not inside and worst.p_value >= examination.level:
        caption(axes[0], "Leaves the band, but fails no test.")


def _draw_gap(ax: Axes, examination: Any, row: int, findings: list[Finding]) -> bool:
    """Returns whether the ECDF stays inside its band."""
    uniforms, level = examination.uniforms, examination.level
    worst = min(findings, key=lambda x: (x.p_value, bool(uniforms.conditional[x.columns[0]])))
    [column] = worst.columns
    u = np.sort(uniforms.values[column].ravel())
    gap = np.searchsorted(u, _QUANTILES, "right") / len(u) - _QUANTILES
    gap[0] = 0
    # The verdict's own threshold, which allows for the number of tests, applied to a count of effective draws.
    ess = worst.ess if worst.p_value < level else min(finding.ess for finding in findings)
    ess = max(int(np.nan_to_num(ess)), 1)
    chance = max(special.ndtr(-examination.contrasts.critical_z(level, ess)) / LOOKS, 1e-15)
    low, high = (stats.binom.ppf(p, ess, _QUANTILES) / ess - _QUANTILES for p in (chance, 1 - chance))
    name = examination.names[row] + " given the others" * bool(uniforms.conditional[column])
    draw_ecdf(ax, name, _QUANTILES, gap, low, high, "range of chance")
    return bool(np.all((low <= gap) & (gap <= high)))
