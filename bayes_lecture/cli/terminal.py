"""Tables, sentences and progress, in which users' labels are never read as markup."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bayes_lecture.text.wording import number

VERDICT_STYLES = {"pass": "green", "fail": "bold red", "inconclusive": "yellow"}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """A control character is shown by its escape, since a terminal would obey it."""
    shown = _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return Text(shown.encode(encoding, "backslashreplace").decode(encoding), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which reads as a verdict of "fail".
        raise BrokenPipeError


def console(piped_width: int) -> Console:
    return _Console(width=None if sys.stdout.isatty() else piped_width)


def table(labels: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    """Cells fold where they do not fit: a number that was cut short would be another number."""
    columns = [Column(_lines(title), overflow="fold") for title in labels]
    columns += [Column(_lines(title), overflow="fold", justify="right") for title in numbers]
    result = Table(*columns, box=None, pad_edge=False, collapse_padding=True, padding=(0, 1))
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return result


def _lines(title: str) -> Text:
    return Text("\n").join(map(plain, title.split("\n")))


def estimate(value: float, sd: float = math.inf) -> str:
    """With enough digits to show a tenth of the `sd`."""
    return "NaN" if math.isnan(value) else number(value, sd)


@contextmanager
def progress(seconds_between_lines: float = 0) -> Iterator[Callable[[str], None]]:
    """Reports on standard error: beside a spinner in a terminal, and as lines in a log."""
    if sys.stderr.isatty():
        with Console(stderr=True).status("") as status:
            yield lambda text: status.update(plain(text))
        return
    last = time.monotonic()

    def log(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= seconds_between_lines:
            print(plain(text), file=sys.stderr, flush=True)
            last = time.monotonic()

    yield log
