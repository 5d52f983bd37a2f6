"""Equations are written once, as plain Unicode, and turned into LaTeX or ASCII here."""

import re

_SYMBOLS = {
    "α": r"\alpha ",
    "β": r"\beta ",
    "η": r"\eta ",
    "θ": r"\theta ",
    "κ": r"\kappa ",
    "μ": r"\mu ",
    "ν": r"\nu ",
    "σ": r"\sigma ",
    "φ": r"\varphi ",
    "Λ": r"\Lambda ",
    "ȳ": r"\bar y ",
    "₀": "_0",
    "ₖ": "_k",
    "²": "^2",
    "ᵀ": r"^\top ",
    "−": "-",
    "×": r"\times ",
    "~": r"\sim ",
    "|": r"\mid ",
    "∝": r"\propto ",
    "∏": r"\prod ",
    "∫": r"\int ",
    "≥": r"\ge ",
    "…": r"\dots ",
    ";": r",\qquad ",
}
# Printed text is ASCII, which every terminal and file can hold.
_LETTERS = {
    "α": "alpha",
    "β": "beta",
    "η": "eta",
    "θ": "theta",
    "κ": "kappa",
    "μ": "mu",
    "ν": "nu",
    "σ": "sigma",
    "φ": "phi",
    "Λ": "Lambda",
    "ȳ": "ybar",
}
_SIGNS = {
    "₀": "0",
    "ₖ": "_k",
    "²": "^2",
    "ᵀ": "'",
    "⁻": "^-",
    "¹": "1",
    "−": "-",
    "×": "*",
    "∝": "is proportional to",
    "∏": "product of",
    "∫": "integral of",
    "≥": ">=",
    "…": "...",
}
_TERM = r"\([^()]*\)|[^\s(),;]+"


def to_ascii(text: str) -> str:
    # A letter that is spelt out needs a space from the factor before it, as in Xβ.
    text = re.sub(f"(?<=[A-Z])(?=[{''.join(_LETTERS)}])", " ", text)
    return text.translate(str.maketrans(_LETTERS | _SIGNS))


def to_latex(equation: str) -> str:
    """A slash with spaces round it is a fraction, ^(…) is an exponent, and [[…], […]] is a matrix."""
    text = re.sub(r"\b(?!inf\b)[A-Za-z]{3,}\b", r"\\mathrm{\g<0>}", equation)
    text = re.sub(rf"({_TERM}) / ({_TERM})", _fraction, text)
    text = re.sub(r"\^\(([^()]*)\)", r"^{\1}", text)
    text = re.sub(r"(\d)e([+-]\d+)", lambda x: rf"{x[1]}{{\cdot}}10^{{{int(x[2])}}}", text)
    text = re.sub(r"\[\[(.*?)\](, …)?\]", _matrix, text)
    text = text.replace("⁻¹", "^{-1}").replace("inf", r"\infty ")
    return text.translate(str.maketrans(_SYMBOLS))


def _fraction(match: re.Match[str]) -> str:
    numerator, denominator = map(_bare, match.groups())
    return rf"\frac{{{numerator}}}{{{denominator}}}"


def _bare(term: str) -> str:
    return term[1:-1] if term.startswith("(") else term


def _matrix(match: re.Match[str]) -> str:
    rows = [row.replace(",", " &") for row in match[1].split("], [")]
    if match[2]:
        rows.append(r"\vdots")
    return r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
