"""What a failed contrast means, in the user's terms."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .contrasts import TAIL, Finding
from .uniforms import Uniforms

_MOST_SENTENCES = 5


def explain(findings: Sequence[Finding], uniforms: Uniforms, names: Sequence[str]) -> list[str]:
    """One sentence for each element that is wrong. A wrong marginal explains any wrong dependence, so it goes first."""
    ordered = sorted(
        findings, key=lambda x: (len(x.columns) > 1, bool(uniforms.conditional[x.columns].any()), x.p_value)
    )
    sentences, blamed = [], set[int]()
    for finding in ordered:
        elements = set(uniforms.element[finding.columns].tolist())
        if not elements & blamed:
            sentences.append(_sentence(finding, uniforms, names))
        blamed |= elements if len(elements) <= 2 else set()
    more = len(sentences) - _MOST_SENTENCES
    return sentences[:_MOST_SENTENCES] + ([f"At least {more} more quantities are wrong too."] if more > 0 else [])


def _sentence(finding: Finding, uniforms: Uniforms, names: Sequence[str]) -> str:
    first, *others = (names[i] for i in uniforms.element[finding.columns])
    u = uniforms.values[finding.columns]
    if finding.aspect == "correlation":
        amount = f"{abs(finding.mean):.2f} too {'high' if finding.mean > 0 else 'low'}"
        return f"The correlation between {first} and {others[0]} is about {amount}."
    if finding.aspect == "funnel":
        return f"The spread of {others[0]} changes with {first} in a way that it should not."
    if finding.aspect == "shared correlation":
        return (
            f"The elements of {first.partition('[')[0]} move together too {'much' if finding.mean > 0 else 'little'}."
        )
    subject = f"On average over its elements, {first.partition('[')[0]}" if others else first
    if uniforms.conditional[finding.columns].any():
        subject += ", given the other unknowns,"
    return f"{subject} {_fault(finding, u)}."


def _fault(finding: Finding, u: np.ndarray) -> str:
    """Sizes are read on the scale where the exact posterior is standard Normal, so no moment has to exist."""
    if np.mean((u < 1e-9) | (u > 1 - 1e-9)) > 0.5:
        side = "high" if np.mean(u > 0.5) > 0.9 else "low" if np.mean(u < 0.5) > 0.9 else "wide"
        return f"is far too {side}: most draws lie more than 6 sd from the exact centre"
    z = special.ndtri(np.clip(u, 1e-15, 1 - 1e-15))
    shift, ratio = z.mean(), max(z.std(), 1e-9)
    lower, upper = np.mean(u < TAIL), np.mean(u > 1 - TAIL)
    # Under a plain shift or scaling, this much would be left in each tail.
    expected = special.ndtr((special.ndtri(TAIL) + np.array([-shift, shift])) / ratio)
    if empty := [
        side
        for side, seen, due in zip(("lower", "upper"), (lower, upper), expected, strict=True)
        if seen < due / 4 and due * u.size > 20
    ]:
        share = lower + upper if len(empty) == 2 else lower if empty == ["lower"] else upper
        tails = "both tails" if len(empty) == 2 else f"its {empty[0]} tail"
        return f"misses {tails}: {share:.1%} of the draws lie where {len(empty) * TAIL:.0%} should"
    moved = f"{abs(shift):.2g} sd too {'high' if shift > 0 else 'low'}"
    scaled = f"{abs(ratio - 1):.0%} too {'wide' if ratio > 1 else 'narrow'}"
    sizes, noise = np.array([abs(shift), 2**0.5 * abs(np.log(ratio))]), 3 / (finding.ess * len(u)) ** 0.5
    if said := [text for text, size in zip((moved, scaled), sizes, strict=True) if size > max(noise, sizes.max() / 2)]:
        return f"is {' and '.join(said)}"
    return f"has the wrong shape: the {finding.aspect.removeprefix('shared ')} is off"
