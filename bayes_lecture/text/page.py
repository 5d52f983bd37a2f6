"""A heading, some sentences and a table, laid out for a terminal or a notebook."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """The first cell of each row names it, and `columns` name the others."""

    heading: str
    sentences: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    accent: str = "#888888"

    def text(self) -> str:
        table = ["", *aligned([["", *self.columns], *self.rows])] if self.rows else []
        notes = ["", *self.notes] if self.notes else []
        return "\n".join([self.heading, *self.sentences, *table, *notes])

    def html(self) -> str:
        parts = [_tag("b", self.heading), *(_tag("div", sentence) for sentence in self.sentences)]
        if self.rows:
            head = "".join(_tag("th", column) for column in ["", *self.columns])
            body = "".join(
                f"<tr>{_tag('th', name)}{''.join(_tag('td', cell) for cell in cells)}</tr>"
                for name, *cells in self.rows
            )
            parts.append(f'<table style="margin: 0.5em 0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>')
        parts += [_tag("div", note) for note in self.notes]
        return f'<div style="border-left: 4px solid {self.accent}; padding-left: 0.8em">{"".join(parts)}</div>'


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names to the left, and the other cells to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def _tag(name: str, text: str) -> str:
    # Jupyter reads what lies between two of these as mathematics, unless each is in an element of its own.
    safe = html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    return f"<{name}>{safe}</{name}>"
