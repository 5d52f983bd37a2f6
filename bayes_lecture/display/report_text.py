"""A report in a terminal and in a notebook."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..diagnostics.report import Report


def as_text(report: "Report") -> str:
    return "\n".join([report.verdict.upper(), *report.reasons, report.table.head(20).to_string()])
