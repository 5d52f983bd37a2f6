"""The lines of a derivation. Users' names appear only in sentences, so none can be read as LaTeX."""

import re
from dataclasses import dataclass

from .typeset import to_ascii, to_latex

# Encloses a name inside a sentence. No name can hold it, since `named` takes it out.
_FENCE = "\0"


def named(name: str) -> str:
    return f"{_FENCE}{' '.join(name.replace(_FENCE, '').split())}{_FENCE}"


def listed(names: list[str]) -> str:
    return " and ".join(map(named, names))


@dataclass(frozen=True)
class Step:
    title: str
    sentence: str
    equations: tuple[str, ...] = ()

    def text(self) -> str:
        parts = self.sentence.split(_FENCE)
        sentence = "".join(part if odd % 2 else to_ascii(part) for odd, part in enumerate(parts))
        # Spelt out, a symbol may be the unknown's own name.
        sentence = re.sub(r"^Write (\w+) for \1\. ", "", sentence)
        lines = [f"{self.title}. {sentence}", *(f"    {_plain(x)}" for x in self.equations)]
        return "\n".join(lines)

    def markdown(self) -> str:
        parts = self.sentence.split(_FENCE)
        sentence = "".join(_code(part) if odd % 2 else part for odd, part in enumerate(parts))
        equations = (rf"$\displaystyle\qquad {to_latex(x).strip()}$" for x in self.equations)
        return "\n\n".join([f"**{self.title}.** {sentence}", *equations])


def _plain(equation: str) -> str:
    return to_ascii(re.sub(r"\^\((\w+)\)", r"^\1", equation).replace("; ", ",   "))


def _code(name: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    return f"`{name}`" if len(ticks) == 1 else f"{ticks} {name} {ticks}"
