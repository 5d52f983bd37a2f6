"""Reports as one table of 80 columns, followed by their reasons."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rich.text import Text

from . import terminal
from .terminal import VERDICT_STYLES, plain

if TYPE_CHECKING:
    from bayes_lecture.checking.report import Report

MOST_ROWS = 30
_TITLES = {
    "exact_mean": "exact\nmean",
    "sampled_mean": "sampled\nmean",
    "exact_sd": "exact\nsd",
    "sampled_sd": "sampled\nsd",
    "error_in_mcse": "error\n/MCSE",
    "ess_bulk": "ESS",
    "r_hat": "R-hat",
}


def print_reports(reports: Mapping[str, "Report"]) -> None:
    console = terminal.console(piped_width=80)
    rows = (row for name, report in reports.items() for row in _rows(name, report))
    console.print(terminal.table([""], [*_TITLES.values(), "verdict"], rows))
    for name, report in reports.items():
        console.print()
        console.print(plain(f"{name}: ", "bold") + _verdict(report.verdict))
        for reason in report.reasons:
            for line in textwrap.wrap(str(plain(reason)), console.width - 2):
                console.print(plain(f"  {line}"))
    if len(reports) > 1:
        tally = Counter(report.verdict for report in reports.values())
        console.print()
        console.print(plain(f"{len(reports)} models: {', '.join(f'{n} {x}' for x, n in tally.items())}."))


def _rows(name: str, report: "Report") -> Iterator[list[str | Text]]:
    from bayes_lecture.display.report_text import cell, worst_first  # pandas is slow to import.

    yield [plain(name, "bold")]
    table = report.table
    if len(table) > MOST_ROWS:
        # What went wrong must not be among the rows that are left out.
        table = table.iloc[sorted(worst_first(report)[:MOST_ROWS])]
    for element, row in table.iterrows():
        yield [f" {element}", *(cell(row, column) for column in _TITLES), _verdict(row.verdict)]
    if len(table) < len(report.table):
        yield [f" and {len(report.table) - len(table):,} more"]


def _verdict(verdict: str) -> Text:
    return plain(verdict, VERDICT_STYLES[verdict])
