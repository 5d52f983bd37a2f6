"""`report.plot()`: the draws against the exact posterior, the worst elements first."""

from itertools import batched

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special, stats

from bayes_lecture.arguments import VarNames, as_names
from bayes_lecture.diagnostics.conclusion import Conclusion
from bayes_lecture.diagnostics.contrasts import Finding
from bayes_lecture.diagnostics.drawn_elements import DrawnElements
from bayes_lecture.diagnostics.examination import Examination, Tests
from bayes_lecture.diagnostics.pooling import Calibration
from bayes_lecture.distributions.elements import Element, quietly
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.links.layout import Layout

from .bar_plot import draw_frequencies
from .calibration_plot import draw_calibration
from .canvas import BLUE, ORANGE, GivenAxes, axes_for, caption, count_of, finished, say
from .density_plot import frame_density
from .ecdf_plot import LOOKS, draw_ecdf, draw_p_values, require_unknowns, worst_of
from .report_text import headline, worst_first
from .window import Curve, Window

_MOST_ELEMENTS = 4
_QUANTILES = np.linspace(0, 1, 101)
# Fewer different values than this are drawn one by one, since a smooth curve through them would be invented.
_LEAST_FOR_KDE = 30


def plot_report(report: Conclusion, var_names: VarNames = None, ax: GivenAxes = None) -> Figure:
    wanted = as_names(var_names)
    with quietly():
        if isinstance(report.evidence, Calibration):
            axes, remark = draw_calibration(report, report.evidence.measurements, wanted, ax)
        else:
            rows = _rows_to_show(worst_first(report), report.evidence.elements.posterior.problem.layout, wanted)
            axes, remark = _draw_check(report.evidence, rows, ax)
    figure = finished(axes[0])
    if ax is None:
        figure.suptitle(f"{headline(report)}{remark}")
    return figure


def _rows_to_show(rows: np.ndarray, layout: Layout, wanted: list[str] | None) -> np.ndarray:
    for name, space in layout.spaces.items():
        if space.positive_definite:
            # Only the lower triangle of a symmetric matrix is tested, and the rest would repeat it.
            is_upper = ~np.tri(space.shape[-1], dtype=bool)
            rows = rows[~np.isin(rows, layout.columns(name)[..., is_upper])]
    if wanted is None:
        return rows
    require_unknowns(wanted, layout.spaces)
    is_wanted = np.any([layout.holds(name, rows) for name in wanted], axis=0)
    return rows[is_wanted]


def _draw_check(examination: Examination, rows: np.ndarray, ax: GivenAxes) -> tuple[list[Axes], str]:
    """A row of panels for each element, and a remark for the title. With a single `ax`, only the first panel."""
    tests = None if isinstance(ax, Axes) else examination.tests
    panels_each = 3 if tests else 1
    room = _MOST_ELEMENTS if ax is None else max(count_of(ax) // panels_each, 1)
    shown = rows[:room]
    axes = axes_for(ax, len(shown) * panels_each, columns=3 if tests else 2, height=2.7)
    for row, (density, *others) in zip(shown, batched(axes, panels_each), strict=True):
        _draw_draws(density, examination.elements, row)
        if tests:
            _draw_tests(others, examination, tests, row)
    return axes, worst_of(len(shown), len(rows), "elements")


def _draw_draws(ax: Axes, elements: DrawnElements, row: int) -> None:
    layout = elements.posterior.problem.layout
    name = next(name for name in layout.spaces if layout.holds(name, np.array(row)))
    try:
        element = Element.of(elements.posterior.proper_marginal(name), row - layout.starts[name])
    except NoExactSolution as reason:
        say(ax, f"{name}: {reason}")
        return
    draws = elements.values[row].ravel()
    finite = draws[np.isfinite(draws)]
    if element.proper.discrete:
        draw_frequencies(ax, element, finite)
        return
    view = Window.of(element.proper)
    if len(finite):
        middle_half = Window(*np.quantile(finite, [0.25, 0.75]))
        nearly_all = Window(*np.quantile(finite, [0.02, 0.98]))
        view = view.with_context([middle_half, nearly_all])
    view = view.padded(*element.proper.support())
    curve = Curve.of(element.proper, view)
    inside = finite[view.holds(finite)]

    top, remarks = curve.peak, []
    if len(np.unique(inside)) >= _LEAST_FOR_KDE:
        # On the unit interval, since ArviZ's bandwidth underflows for tiny numbers.
        x, y, _ = array_stats.kde((inside - view.low) / view.width)
        x = view.low + x * view.width
        y = y / view.width * len(inside) / len(draws)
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


def _findings(tests: Tests, row: int) -> list[Finding]:
    """The worst finding about an element for each aspect, including any that decided the verdict."""
    is_own = tests.uniforms.element == row
    sizes = np.abs(tests.contrasts.means)
    largest: dict[str, int] = {}
    for number, (aspect, columns) in enumerate(tests.contrasts.index):
        so_far = largest.get(aspect.name)
        if is_own[columns].any() and (so_far is None or sizes[number] > sizes[so_far]):
            largest[aspect.name] = number
    worst = {aspect: tests.contrasts.finding(number) for aspect, number in largest.items()}
    for finding in tests.findings:
        if is_own[finding.columns].any() and finding.p_value < worst[finding.aspect].p_value:
            worst[finding.aspect] = finding
    return list(worst.values())


def _draw_tests(axes: list[Axes], examination: Examination, tests: Tests, row: int) -> None:
    gap_ax, p_value_ax = axes
    level = examination.level
    findings = _findings(tests, row)
    if not findings:
        say(gap_ax, "This element follows from the others, which are tested.")
        p_value_ax.set_axis_off()
        return

    of_one_column = [finding for finding in findings if len(finding.columns) == 1]
    column, low, high = _column_and_band(tests, of_one_column, level)
    gap = tests.uniforms.ecdf(column, _QUANTILES) - _QUANTILES
    gap[0] = 0
    title = tests.uniforms.title(column, examination.elements.names)
    draw_ecdf(gap_ax, title, _QUANTILES, gap, low, high, "range of chance")
    draw_p_values(p_value_ax, {finding.aspect: finding.p_value for finding in findings}, level)

    is_inside = np.all((low <= gap) & (gap <= high))
    worst = min(findings, key=lambda finding: finding.p_value)
    if is_inside and worst.p_value < level:
        caption(gap_ax, f"Inside the band, but fails on {worst.aspect}.")
    elif not is_inside and worst.p_value >= level:
        caption(gap_ax, "Leaves the band, but fails no test.")


def _column_and_band(tests: Tests, findings: list[Finding], level: float) -> tuple[int, np.ndarray, np.ndarray]:
    """The column of the worst finding, and the least and the greatest ECDF difference that chance explains."""
    is_conditional = tests.uniforms.conditional
    worst = min(findings, key=lambda x: (x.p_value, bool(is_conditional[x.columns[0]])))
    # The verdict's own threshold, which allows for the number of tests, applied to a count of effective draws.
    ess = worst.ess if worst.p_value < level else min(finding.ess for finding in findings)
    count = max(int(np.nan_to_num(ess)), 1)
    critical_z = tests.contrasts.critical_z(level, count)
    chance = max(special.ndtr(-critical_z) / LOOKS, 1e-15)
    low = stats.binom.ppf(chance, count, _QUANTILES) / count
    high = stats.binom.ppf(1 - chance, count, _QUANTILES) / count
    return worst.columns[0], low - _QUANTILES, high - _QUANTILES
