"""Why draws that show no fault may still not be trusted, and what to do about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .contrasts import TAIL
from .draws import Draws
from .figures import percent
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
    """What is known of a sampler's run. Each array has one entry for each element, and `names` names those."""

    names: list[str]
    draws: Draws
    ess: np.ndarray
    r_hat: np.ndarray
    independent_draws: np.ndarray
    stuck: np.ndarray
    has_faults: bool


def too_few_draws(chains: int, length: int) -> str:
    if chains * length >= LEAST_ESS:
        return f"Each chain has only {length} draws. If they are independent, pass them as one chain."
    return f"There are only {chains * length} draws. Draw enough for an ESS of {LEAST_ESS}."


def doubts_about(run: Run, uniforms: Uniforms) -> list[str]:
    if uniforms.blurred.any():
        name = run.names[uniforms.element[uniforms.blurred.argmax()]]
        advice = "Sample in float64" if run.draws.single else "Centre the data, or narrow the prior"
        return [f"Rounding leaves too few digits in the draws of {name} to judge them. {advice}."]
    return (
        [*_poor_mixing(run), *_divergences(run)] or [*_unexplored_tail(run, uniforms)] or [*_thin_tail(run, uniforms)]
    )


def _poor_mixing(run: Run) -> Iterator[str]:
    names, r_hat, ess = run.names, run.r_hat, np.nan_to_num(run.ess, nan=1.0).round()
    if run.stuck.any():
        yield f"A chain never moves in {names[run.stuck.argmax()]}. Check its start and its step size."
        return
    if np.any(r_hat > MOST_R_HAT):
        worst = int(np.nanargmax(r_hat))
        yield (
            f"The chains disagree about {names[worst]} (R-hat {r_hat[worst]:#.3g}). "
            "Tune and sample for longer, or reparametrise."
        )
    if ess.min() < LEAST_ESS:
        yield (
            f"{names[ess.argmin()]} has an ESS of only {ess.min():.0f}, and a pass needs {LEAST_ESS}."
            # More draws would not mend a fault.
            + (
                ""
                if run.has_faults
                else f" Draw about {np.ceil(1.5 * LEAST_ESS / max(ess.min(), 1)):.0f} times as many."
            )
        )
    elif run.independent_draws.min().round() < LEAST_ESS:
        yield (
            f"The chains move together in {names[run.independent_draws.argmin()]}, so its ESS is "
            "overstated. Give each chain its own seed, drop the warm-up, or sample for longer."
        )


def _divergences(run: Run) -> Iterator[str]:
    count, total = run.draws.divergences or 0, math.prod(run.draws.shape)
    if count > MOST_DIVERGENT * total:
        yield f"{count:,} of {total:,} transitions diverged. Raise target_accept, or reparametrise."


def _unexplored_tail(run: Run, uniforms: Uniforms) -> Iterator[str]:
    """A sampler that cannot enter a funnel's neck mixes well everywhere else, so no ESS shows it."""
    u = uniforms.values
    gaps = np.stack([u.min(axis=(1, 2)), 1 - u.max(axis=(1, 2))])
    # A visit to a far tail lasts a few draws in the fastest chain, and a slow chain leaves it sooner than it mixes.
    tries = np.minimum(u[0].size / 4, 3 * run.independent_draws[uniforms.element])
    chance = gaps.size * (1 - gaps) ** tries
    side, column = np.unravel_index(chance.argmin(), chance.shape)
    if chance[side, column] < _GAP_LEVEL:
        gap, name = float(gaps[side, column]), run.names[uniforms.element[column]]
        part = (
            f"{'upper' if side else 'lower'} half"
            if gap >= 0.5
            else f"{'highest' if side else 'lowest'} {percent(gap)}"
        )
        yield f"No draw of {name} reaches the {part} of its posterior. Sample for longer, or reparametrise."


def _thin_tail(run: Run, uniforms: Uniforms) -> Iterator[str]:
    """A slow chain may enter a funnel's neck once, and still be short of it by less than its ESS can prove."""
    slow = np.flatnonzero(run.ess[uniforms.element] < _SLOW * uniforms.values[0].size)
    u = uniforms.values[slow]
    shares = np.stack([np.mean(u < TAIL, axis=(1, 2)), np.mean(u > 1 - TAIL, axis=(1, 2))])
    if np.any(shares < TAIL / 2):
        side, column = np.unravel_index(shares.argmin(), shares.shape)
        yield (
            f"{run.names[uniforms.element[slow[column]]]} mixes slowly, and only {percent(shares.min())} "
            f"of its draws lie in its {'highest' if side else 'lowest'} {TAIL:.0%}. "
            "Sample for longer, or reparametrise."
        )
