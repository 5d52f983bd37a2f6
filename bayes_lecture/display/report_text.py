"""A report in a terminal and in a notebook."""

import math

import numpy as np
import pandas as pd

from bayes_lecture.diagnostics.conclusion import Conclusion
from bayes_lecture.diagnostics.pooling import Calibration
from bayes_lecture.text.page import Page
from bayes_lecture.text.wording import number

VERDICT_COLOURS = {"fail": "#D55E00", "inconclusive": "#E69F00", "pass": "#009E73"}
_MOST_ROWS, _MOST_REPLICATIONS = 12, 3
_FORMATS = {"error_in_mcse": "+z.1f", "ess_bulk": ".0f", "least_ess": ".0f", "r_hat": ".2f", "p_value": ".2g"}
# `error_in_mcse` already shows the MCSE, and the reasons are printed above the table.
_LEFT_OUT = ("mcse_mean", "reason")


def as_text(report: Conclusion) -> str:
    return _page(report).text()


def as_html(report: Conclusion) -> str:
    return _page(report).html()


def headline(report: Conclusion) -> str:
    if math.isnan(report.p_value):
        return report.verdict.upper()
    p_value = "p < 1e-15" if report.p_value < 1e-15 else f"p = {report.p_value:.2g}"
    return f"{report.verdict.upper()} ({p_value}; fails below {report.false_alarm_rate:g})"


def is_calibration(report: Conclusion) -> bool:
    return isinstance(report.evidence, Calibration)


def worst_first(report: Conclusion) -> np.ndarray:
    """The positions of the table's rows: by verdict, and then by how far off they are."""
    table = report.table
    by_verdict = table["verdict"].map(list(VERDICT_COLOURS).index)
    # The last key of a lexsort decides first.
    if is_calibration(report):
        return np.lexsort((table["p_value"], by_verdict))
    has_mean = table["sampled_mean"].notna()
    return np.lexsort((-table["error_in_mcse"].abs(), has_mean, by_verdict))


def _page(report: Conclusion) -> Page:
    table, calibration = report.table, is_calibration(report)
    most = _MOST_REPLICATIONS if calibration else _MOST_ROWS
    notes = []
    if len(table) > most:
        notes = [f"The worst {most} of {len(table):,} rows are shown. The report's table has them all."]
        table = table.iloc[worst_first(report)[:most]]
    columns = [column for column in table if column not in _LEFT_OUT]
    rows = [
        [f"replication {name}" if calibration else str(name), *(cell(row, column) for column in columns)]
        for name, row in table.iterrows()
    ]
    return Page(headline(report), report.reasons, columns, rows, notes, VERDICT_COLOURS[report.verdict])


def cell(row: pd.Series, column: str) -> str:
    value = row[column]
    if isinstance(value, str):
        return value
    if column in _FORMATS and math.isfinite(value):
        return format(value, _FORMATS[column])
    return number(value, row["exact_sd"] if column.endswith("_mean") else math.inf)
