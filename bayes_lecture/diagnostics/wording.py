"""What a failed contrast means, in the user's terms.

Sizes are read on the scale where the exact posterior is standard Normal, so no moment has to exist.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from .contrasts import TAIL, Finding
from .uniforms import Uniforms

_MOST_SENTENCES = 5
_FAR = 6


def profile(u: np.ndarray) -> np.ndarray:
    """For each column of uniforms, the means that describe a fault. Those of several runs can be averaged."""
    z = special.ndtri(np.clip(u, 1e-15, 1 - 1e-15))
    series = (z, z * z, u < TAIL, u > 1 - TAIL, z < -_FAR, z > _FAR)
    return np.column_stack([x.mean(axis=(1, 2)) for x in series])


def explain(
    findings: Sequence[Finding],
    uniforms: Uniforms,
    names: Sequence[str],
    profile_of: Callable[[np.ndarray], np.ndarray],
) -> list[str]:
    """One sentence for each element that is wrong. `profile_of` gives the `profile` of some columns."""

    def plainest_first(finding: Finding) -> tuple[bool, bool, float]:
        # A wrong marginal explains wrong conditionals and a wrong dependence.
        return len(finding.columns) > 1, bool(uniforms.conditional[finding.columns].any()), finding.p_value

    sentences, blamed = [], set[int]()
    for finding in sorted(findings, key=plainest_first):
        elements = uniforms.element[finding.columns].tolist()
        if blamed.isdisjoint(elements):
            conditional = bool(uniforms.conditional[finding.columns].any())
            means = profile_of(finding.columns).mean(axis=0)
            sentences.append(_sentence(finding, [names[i] for i in elements[:2]], conditional, means))
        blamed.update(elements)
    if (more := len(sentences) - _MOST_SENTENCES) > 0:
        return [*sentences[:_MOST_SENTENCES], f"At least {more} more of the quantities are wrong."]
    return sentences


def _sentence(finding: Finding, names: list[str], conditional: bool, means: np.ndarray) -> str:
    first, second, variable = names[0], names[-1], names[0].partition("[")[0]
    if finding.aspect == "correlation":
        # From Spearman's correlation to that of two Normals.
        amount = 2 * np.sin(np.pi / 6 * min(abs(finding.mean), 1))
        which = "partial correlation" if conditional else "correlation"
        return f"The {which} of {first} and {second} is about {amount:.2f} too {_way(finding.mean)}."
    if finding.aspect == "funnel":
        way = "grows" if finding.mean > 0 else "shrinks"
        return f"The spread of {second} {way} with {first} more than it should."
    if finding.aspect == "shared correlation":
        return f"The elements of {variable} move together too {'much' if finding.mean > 0 else 'little'}."
    subject = f"On average over its elements, {variable}" if len(names) > 1 else first
    return f"{subject}{', given the other unknowns,' if conditional else ''} {_fault(finding, means)}."


def _fault(finding: Finding, means: np.ndarray) -> str:
    shift, square, lower, upper, far_below, far_above = means
    if far_below + far_above > 0.5:
        side = "wide" if min(far_below, far_above) > 0.1 else _way(shift)
        return f"is far too {side}: most draws lie more than {_FAR} sd from the exact centre"
    ratio, count = max(square - shift**2, 1e-18) ** 0.5, finding.ess * len(finding.columns)
    moved = f"{abs(shift):.2g} sd too {_way(shift)}"
    scaled = f"{abs(ratio - 1):.0%} too {'wide' if ratio > 1 else 'narrow'}"
    if not 0.5 < ratio < 2:
        scaled = f"{ratio:.2g} times as wide as it should be"
    # Both are in standard errors at one draw. The lesser is named only if it is of the same order.
    sizes = {moved: abs(shift), scaled: 2**0.5 * abs(np.log(ratio))}
    least = max(3 / count**0.5, max(sizes.values()) / 2)
    plain = " and ".join(text for text, size in sizes.items() if size > least)

    # Under a plain shift or scaling, this much would be left in each tail.
    due = special.ndtr((special.ndtri(TAIL) + np.array([-shift, shift])) / ratio)
    seen = np.array([lower, upper])
    if (empty := (seen < due / 5) & (due * count > 5)).any():
        tails = "both tails" if empty.all() else f"its {'lower' if empty[0] else 'upper'} tail"
        missed = f"misses {tails}: {seen[empty].sum():.1%} of the draws lie where {empty.sum() * TAIL:.0%} should"
        return f"is {plain}, and {missed}" if plain else missed
    if plain:
        return f"is {plain}"
    aspect = finding.aspect.removeprefix("shared ")
    if aspect.endswith(" tail"):
        return f"has {seen[int(aspect == 'upper tail')]:.1%} of its draws in the {aspect}, where {TAIL:.0%} belong"
    return f"has the wrong shape: the {aspect} is too {_way(finding.mean)}"


def _way(error: float) -> str:
    return "high" if error > 0 else "low"
