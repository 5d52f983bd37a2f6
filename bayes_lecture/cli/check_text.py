"""Reports as one table of 80 columns, followed by their reasons."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rich.text import Text

from . import terminal
from .terminal import VERDICT_STYLES, estimate, plain

if TYPE_CHECKING:
    import pandas as pd

    from bayes_lecture.checking.report import Report

MOST_ROWS = 30
_TITLES = ["exact\nmean", "sampled\nmean", "exact\nsd", "sampled\nsd", "error\n/MCSE", "ESS", "R-hat", "verdict"]


def print_reports(reports: Mapping[str, "Report"]) -> None:
    console = terminal.console(piped_width=80)
    rows = (row for name, report in reports.items() for row in _rows(name, report))
    console.print(terminal.table([""], _TITLES, rows))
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
    yield [plain(name, "bold")]
    table = report.table
    if len(table) > MOST_ROWS:
        # What went wrong must not be among the rows that are left out.
        urgency = table["verdict"].map({"fail": 0, "inconclusive": 1, "pass": 2}).to_numpy()
        table = table.iloc[sorted(urgency.argsort(kind="stable")[:MOST_ROWS])]
    for element, row in table.iterrows():
        yield [f" {element}", *_cells(row)]
    if len(table) < len(report.table):
        yield [f" and {len(report.table) - len(table):,} more"]


def _cells(row: "pd.Series") -> list[str | Text]:
    return [
        estimate(row.exact_mean, row.exact_sd),
        estimate(row.sampled_mean, row.exact_sd),
        f"{row.exact_sd:.3g}",
        f"{row.sampled_sd:.3g}",
        f"{row.error_in_mcse:z.1f}",
        f"{row.ess_bulk:.0f}",
        f"{row.r_hat:.3f}",
        _verdict(row.verdict),
    ]


def _verdict(verdict: str) -> Text:
    return plain(verdict, VERDICT_STYLES[verdict])
