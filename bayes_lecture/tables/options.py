"""What a user can say about a file, where the file itself leaves a doubt."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Reading:
    """How to read a file. None leaves a question to the file, and then any doubt is an error.

    `missing` are labels that stand for a missing cell, besides the usual ones. The names of the `wanted` columns,
    and the `known_labels` that their cells may hold, help to tell a header from a row.
    """

    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    keep_totals: bool = False
    similar_labels: Literal["merge", "keep"] | None = None
    missing: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()
    known_labels: tuple[str, ...] = ()


DEFAULT_READING = Reading()


def needs_option(message: str) -> ValueError:
    """An error that names an option of `fit`. Its note, which only a traceback shows, is for callers of `update`."""
    error = ValueError(message)
    error.add_note("In Python, read the file with pandas, settle this there, and pass the DataFrame.")
    return error
