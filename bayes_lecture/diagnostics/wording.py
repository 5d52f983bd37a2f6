"""What a failed contrast means, in the user's terms.

A fault is recognised on the scale where the exact posterior is standard Normal, so no moment has to exist. Where the
report's table has a mean and an sd for it, the sentence gives the size that those show, or else speaks of quantiles.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_lecture.text.wording import percent, rounded

from .aspects import TAIL
from .contrasts import Finding
from .uniforms import Uniforms

_MOST_SENTENCES = 5
# Beyond this many sds, a Normal has a billionth of its mass.
_FAR = 6
_QUANTILES = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


class Sizes(NamedTuple):
    """How far off draws are: their `shift` in exact sds, and the `ratio` of their sd to the exact one."""

    shift: float
    ratio: float

    @property
    def errors(self) -> np.ndarray:
        """Both, in standard errors at one draw."""
        return np.array([self.shift, 2**0.5 * np.log(max(self.ratio, 1e-300))])


def profile(u: np.ndarray) -> np.ndarray:
    """For each column of uniforms, the means that describe a fault. Those of several runs can be averaged."""
    z = special.ndtri(np.clip(u, 1e-15, 1 - 1e-15))
    series = (z, z * z, u < TAIL, u > 1 - TAIL, z < -_FAR, z > _FAR, *(u < q for q in _QUANTILES))
    return np.column_stack([x.mean(axis=(1, 2)) for x in series])


def explain(
    findings: Sequence[Finding],
    uniforms: Uniforms,
    names: Sequence[str],
    profile_of: Callable[[np.ndarray], np.ndarray],
    as_tabled: Callable[[int], Sizes] | None = None,
) -> list[str]:
    """One sentence for each element that is wrong.

    `profile_of` gives the `profile` of some columns, and `as_tabled` an element's error as the table shows it.
    """

    def plainest_first(finding: Finding) -> tuple[bool, bool, float]:
        # A wrong marginal explains wrong conditionals and a wrong dependence.
        return len(finding.columns) > 1, bool(uniforms.conditional[finding.columns].any()), finding.p_value

    sentences = []
    blamed: set[int] = set()
    for finding in sorted(findings, key=plainest_first):
        elements = uniforms.element[finding.columns].tolist()
        if blamed.isdisjoint(elements):
            conditional = bool(uniforms.conditional[finding.columns].any())
            means = profile_of(finding.columns).mean(axis=0)
            is_a_row = len(elements) == 1 and not conditional
            tabled = as_tabled(elements[0]) if as_tabled and is_a_row else None
            sentences.append(_sentence(finding, [names[i] for i in elements[:2]], conditional, means, tabled))
        blamed.update(elements)
    if (more := len(sentences) - _MOST_SENTENCES) > 0:
        return [*sentences[:_MOST_SENTENCES], f"At least {more} more of the quantities are wrong."]
    return sentences


def _sentence(finding: Finding, names: list[str], conditional: bool, means: np.ndarray, tabled: Sizes | None) -> str:
    first, second = names[0], names[-1]
    variable = first.partition("[")[0]
    if finding.aspect == "correlation":
        # From Spearman's correlation to that of two Normals.
        amount = 2 * np.sin(np.pi / 6 * min(abs(finding.mean), 1))
        which = "partial correlation" if conditional else "correlation"
        return f"The {which} of {first} and {second} is about {rounded(amount)} too {_way(finding.mean)}."
    if finding.aspect == "funnel":
        way = "grows" if finding.mean > 0 else "shrinks"
        return f"The spread of {second} {way} with {first} more than it should."
    if finding.aspect == "shared correlation":
        return f"The elements of {variable} move together too {'much' if finding.mean > 0 else 'little'}."
    subject = f"On average over its elements, {variable}" if len(names) > 1 else first
    if conditional:
        subject += ", given the other unknowns,"
    return f"{subject} {_fault(finding, means, tabled)}."


def _fault(finding: Finding, means: np.ndarray, tabled: Sizes | None) -> str:
    shift, square, lower, upper, far_below, far_above = means[: -len(_QUANTILES)]
    if far_below + far_above > 0.5:
        side = "wide" if min(far_below, far_above) > 0.1 else _way(shift)
        return f"is far too {side}: most draws lie in a tail that holds less than a billionth of its posterior"
    variance = max(square - shift**2, 1e-18)
    scores = Sizes(shift, ratio=variance**0.5)
    count = finding.ess * len(finding.columns)
    plain = _shift_and_spread(scores, tabled or scores, count)

    # Under a plain shift or scaling, this much would be left in each tail.
    due = special.ndtr((special.ndtri(TAIL) + np.array([-shift, shift])) / scores.ratio)
    seen = np.array([lower, upper])
    empty = (seen < due / 5) & (due * count > 5)
    if empty.any():
        tails = "both tails" if empty.all() else f"its {'lower' if empty[0] else 'upper'} tail"
        share = percent(seen[empty].sum())
        belongs = percent(empty.sum() * TAIL)
        missed = f"misses {tails}: {share} of the draws lie where {belongs} should"
        return f"is {plain}, and {missed}" if plain else missed
    if plain:
        return f"is {plain}"
    aspect = finding.aspect.removeprefix("shared ")
    if aspect.endswith(" tail"):
        share = percent(seen[int(aspect == "upper tail")])
        return f"has {share} of its draws in the {aspect}, where {percent(TAIL)} belong"
    return f"has the wrong shape: {_largest_gap(means[-len(_QUANTILES) :])}"


def _shift_and_spread(scores: Sizes, tabled: Sizes, count: float) -> str:
    """A fault as a shift or a scaling, in the table's figures. Empty unless those agree with the Normal scores."""
    moved = f"{rounded(abs(tabled.shift))} sd too {_way(tabled.shift)}"
    scaled = _scaling(tabled.ratio)
    # An error is named if it is three standard errors, and at least half as large as the other.
    least = max(3 / count**0.5, np.abs(scores.errors).max() / 2)
    named = np.abs(scores.errors) > least
    with np.errstate(all="ignore"):
        agree = np.isfinite(tabled.errors) & (tabled.errors / scores.errors > 0.5)
    if not agree[np.abs(scores.errors).argmax()]:
        return ""
    return " and ".join(compress([moved, scaled], named & agree))


def _scaling(ratio: float) -> str:
    if not 0.5 < ratio < 2:
        return f"{rounded(ratio)} times as wide as it should be"
    change = abs(ratio - 1)
    if change >= 0.01:
        change = round(change, 2)
    return f"{percent(change)} too {'wide' if ratio > 1 else 'narrow'}"


def _largest_gap(shares_below: np.ndarray) -> str:
    """The plot's ECDF difference, where it is furthest from 0 for its standard error."""
    standard_errors = np.sqrt(_QUANTILES * (1 - _QUANTILES))
    worst = np.argmax(np.abs(shares_below - _QUANTILES) / standard_errors)
    share, due = shares_below[worst], _QUANTILES[worst]
    end = "lowest"
    if due > 0.5:
        end, share, due = "highest", 1 - share, 1 - due
    return f"{rounded(100 * share, 3)}% of the draws lie in the {end} {percent(due)} of its posterior"


def _way(error: float) -> str:
    return "high" if error > 0 else "low"
