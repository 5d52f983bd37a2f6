"""Where the table is in a text file: its delimiter, and the line that names its columns."""

import csv
import re
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SAMPLE_LINES = 200
NO_DELIMITER = "\x1f"  # For a single column, in which a comma is part of the cell.


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: list[str]
    header_line: int  # 1-based; the data begin on the next line.
    has_title: bool


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(lines: Sequence[str]) -> Layout:
    """The layout of a file that begins with these lines."""
    delimiter = _sniff_delimiter(lines)
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        rows = {reader.line_num: cells for cells in reader if not is_blank(cells)}  # noqa: B035
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num} has an unclosed quote or a huge cell: {error}.") from None
    if not rows:
        raise ValueError("The file is empty: it needs a header line that names its columns.")
    line = _header_line(rows)
    columns = [name.strip() for name in rows[line]]
    return Layout(delimiter if len(columns) > 1 else NO_DELIMITER, columns, line, has_title=line > min(rows))


def _sniff_delimiter(lines: Sequence[str]) -> str:
    """DuckDB's choice. Its other guesses (rows to skip, comments, quotes) can drop data, so are not used."""
    if not any(rival in line for line in lines for rival in ";\t|"):
        return ","
    import duckdb  # It takes a tenth of a second and 50 MB.

    query = "SELECT Delimiter, len(Columns) FROM sniff_csv(?, all_varchar = true, ignore_errors = ?)"
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={**offline, "threads": 1}) as connection,
    ):
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(line for line in lines if line.strip()), encoding="utf-8")
        # One ragged row makes a strict sniff settle for a single column. A lenient one sees past that
        # row, so that it can be reported, but not past a title.
        for is_lenient in (False, True):
            try:
                [(delimiter, width)] = connection.execute(query, [str(sample), is_lenient]).fetchall()
            except duckdb.InvalidInputException:
                continue
            if width > 1:
                return str(delimiter)
    return ","


def _header_line(rows: dict[int, list[str]]) -> int:
    """The first row that reaches as far right as most do. A title does not, even when padded with commas."""
    reach = {line: max(i for i, cell in enumerate(cells) if cell.strip()) for line, cells in rows.items()}
    usual = statistics.median_high(reach.values())
    first_full = next(line for line in rows if reach[line] >= usual)
    # A row with a number in it is data, and then the header above it is too short: "y" above "1,5".
    wordy = [line for line in rows if line <= first_full and not any(map(_is_number, rows[line]))]
    return max(wordy, default=first_full)


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*-?[\d.,]+\s*", cell) is not None
