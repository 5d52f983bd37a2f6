"""The lines of a derivation. Users' names appear only in sentences, so none can be read as LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.labels import Labels

from .page import aligned
from .typeset import to_ascii, to_latex
from .wording import numbers

# Encloses a name inside a sentence. No name can hold it, since `named` takes it out.
_FENCE = "\0"


def named(name: str) -> str:
    """A user's name, marked so that it is never read as mathematics."""
    one_line = " ".join(name.replace(_FENCE, "").split())
    return f"{_FENCE}{one_line}{_FENCE}"


def listed(names: list[str]) -> str:
    return " and ".join(map(named, names))


@dataclass(frozen=True)
class Step:
    title: str
    sentence: str
    equations: tuple[str, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()
    """Rows of cells, of which the first is the heading."""

    def text(self) -> str:
        sentence = self._sentence(name_as=str, rest_as=to_ascii)
        # Spelt out, a symbol may be the unknown's own name.
        sentence = re.sub(r"^Write (\w+) for \1\. ", "", sentence)
        lines = [f"{self.title}. {sentence}", *(f"    {_plain(x)}" for x in self.equations)]
        lines += [f"    {row}" for row in aligned(self.table)] if self.table else []
        return "\n".join(lines)

    def markdown(self) -> str:
        sentence = self._sentence(name_as=_code, rest_as=str)
        equations = (rf"$\displaystyle\qquad {to_latex(x).strip()}$" for x in self.equations)
        return "\n\n".join([f"**{self.title}.** {sentence}", *equations, *_markdown_table(self.table)])

    def _sentence(self, name_as: Callable[[str], str], rest_as: Callable[[str], str]) -> str:
        # Split at the fences, every second part is a name.
        parts = self.sentence.split(_FENCE)
        return "".join(write(part) for part, write in zip(parts, cycle([rest_as, name_as])))


@dataclass(frozen=True)
class Group:
    """The one group whose numbers are filled in. Calling it gives its entry of an array, as text."""

    labels: Labels
    position: int

    @property
    def name(self) -> str:
        count = int(np.prod(self.labels.shape))
        name = named(self.labels.element(self.position))
        return f"{name}, one of {count:,} groups" if count > 1 else name

    def __call__(self, values: ArrayLike) -> str:
        index = np.unravel_index(self.position, self.labels.shape)
        return numbers(np.asarray(values)[index] if np.ndim(values) else values)


type GroupOf = Callable[[str, int], Group]
"""From an unknown, and the number of its last axes that belong to one group, to the group that is shown."""


def _markdown_table(table: tuple[tuple[str, ...], ...]) -> list[str]:
    if not table:
        return []
    heading, *rows = (
        [_code(" ".join(cell.split())).replace("|", r"\|") if cell else "" for cell in row] for row in table
    )
    return ["\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---:"] * len(heading), *rows])]


def _plain(equation: str) -> str:
    return to_ascii(re.sub(r"\^\((\w+)\)", r"^\1", equation).replace("; ", ",   "))


def _code(name: str) -> str:
    """Markdown's code span, which needs more backticks than any run of them inside it."""
    longest_run = max(map(len, re.findall("`+", name)), default=0)
    ticks = "`" * (longest_run + 1)
    return f"`{name}`" if len(ticks) == 1 else f"{ticks} {name} {ticks}"
