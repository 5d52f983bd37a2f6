"""Why draws that show no fault may still not be trusted, and what to do about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_lecture.text.wording import percent

from .aspects import TAIL
from .draws import Draws
from .mixing import Mixing
from .uniforms import Uniforms

LEAST_ESS = 400
LEAST_DRAWS_PER_CHAIN = 8
MOST_R_HAT = 1.05
MOST_DIVERGENT = 0.01
# How often correct draws may leave so wide a gap in a tail.
_GAP_LEVEL = 1e-3
# A chain is slow when its ESS is below this share of its draws.
_SLOW = 0.1


@dataclass(frozen=True)
class Run:
    """What is known of a sampler's run. `names` are those of the elements."""

    names: list[str]
    draws: Draws
    uniforms: Uniforms
    mixing: Mixing
    has_faults: bool


def too_few_draws(chains: int, length: int) -> str:
    if chains * length >= LEAST_ESS:
        return f"Each chain has only {length} draws. If they are independent, pass them as one chain."
    return f"There are only {chains * length} draws. Draw enough for an ESS of {LEAST_ESS}."


def doubts_about(run: Run) -> list[str]:
    """The plainest kind of doubt that there is. A later kind would only follow from an earlier one."""
    for kind in (_rounding, _poor_sampling, _unexplored_tail, _thin_tail):
        if doubts := list(kind(run)):
            return doubts
    return []


def _rounding(run: Run) -> Iterator[str]:
    blurred_elements = run.uniforms.element[run.uniforms.blurred]
    if len(blurred_elements):
        name = run.names[blurred_elements[0]]
        advice = "Sample in float64" if run.draws.single else "Centre the data, or narrow the prior"
        yield f"Rounding leaves too few digits in the draws of {name} to judge them. {advice}."


def _poor_sampling(run: Run) -> Iterator[str]:
    yield from _poor_mixing(run)
    yield from _divergences(run)


def _poor_mixing(run: Run) -> Iterator[str]:
    names, mixing = run.names, run.mixing
    if mixing.stuck.any():
        yield f"A chain never moves in {names[mixing.stuck.argmax()]}. Check its start and its step size."
        return
    if np.any(mixing.r_hat > MOST_R_HAT):
        worst = int(np.nanargmax(mixing.r_hat))
        yield (
            f"The chains disagree about {names[worst]} (R-hat {mixing.r_hat[worst]:#.3g}). "
            "Tune and sample for longer, or reparametrise."
        )
    ess = np.nan_to_num(mixing.ess, nan=1.0).round()
    if ess.min() < LEAST_ESS:
        factor = np.ceil(1.5 * LEAST_ESS / max(ess.min(), 1))
        # More draws would not mend a fault.
        advice = "" if run.has_faults else f" Draw about {factor:.0f} times as many."
        yield f"{names[ess.argmin()]} has an ESS of only {ess.min():.0f}, and a pass needs {LEAST_ESS}.{advice}"
    elif mixing.independent_draws.min().round() < LEAST_ESS:
        yield (
            f"The chains move together in {names[mixing.independent_draws.argmin()]}, so its ESS is "
            "overstated. Give each chain its own seed, drop the warm-up, or sample for longer."
        )


def _divergences(run: Run) -> Iterator[str]:
    count = run.draws.divergences or 0
    total = math.prod(run.draws.shape)
    if count > MOST_DIVERGENT * total:
        yield f"{count:,} of {total:,} transitions diverged. Raise target_accept, or reparametrise."


def _unexplored_tail(run: Run) -> Iterator[str]:
    """A sampler that cannot enter a funnel's neck mixes well everywhere else, so no ESS shows it."""
    u, element_of = run.uniforms.values, run.uniforms.element
    below_every_draw = u.min(axis=(1, 2))
    above_every_draw = 1 - u.max(axis=(1, 2))
    gaps = np.stack([below_every_draw, above_every_draw])
    # How many chances the sampler had to enter a far tail. A visit lasts a few draws even in a fast chain, so there
    # are fewer than the draws. It is over before a slow chain has mixed, so there are more than the ESS.
    tries = np.minimum(u[0].size / 4, 3 * run.mixing.independent_draws[element_of])
    chance = gaps.size * (1 - gaps) ** tries
    is_upper, column = np.unravel_index(chance.argmin(), chance.shape)
    if chance[is_upper, column] < _GAP_LEVEL:
        gap = float(gaps[is_upper, column])
        half, end = ("upper half", "highest") if is_upper else ("lower half", "lowest")
        part = half if gap >= 0.5 else f"{end} {percent(gap)}"
        name = run.names[element_of[column]]
        yield f"No draw of {name} reaches the {part} of its posterior. Sample for longer, or reparametrise."


def _thin_tail(run: Run) -> Iterator[str]:
    """A slow chain may enter a funnel's neck too seldom, while its ESS is too small for a test to show that."""
    element_of = run.uniforms.element
    is_slow = run.mixing.ess[element_of] < _SLOW * math.prod(run.draws.shape)
    u = run.uniforms.values[is_slow]
    in_lower_tail = np.mean(u < TAIL, axis=(1, 2))
    in_upper_tail = np.mean(u > 1 - TAIL, axis=(1, 2))
    shares = np.stack([in_lower_tail, in_upper_tail])
    if np.any(shares < TAIL / 2):
        is_upper, column = np.unravel_index(shares.argmin(), shares.shape)
        name = run.names[element_of[is_slow][column]]
        end = "highest" if is_upper else "lowest"
        yield (
            f"{name} mixes slowly, and only {percent(shares.min())} of its draws lie in its {end} {TAIL:.0%}. "
            "Sample for longer, or reparametrise."
        )
