"""`bl.check`."""

import math
from typing import Any

import numpy as np

from ..exact.solution import Solution, solve
from ..mcmc.sample import sample
from .draws import read_draws
from .examination import Examination
from .identity import verify
from .report import Report

# When `check` samples by itself, it aims to catch a mean that is off by this many sds.
SMALLEST_SHIFT = 0.05
_FIRST_DRAWS, _MOST_DRAWS = 8_000, 50_000
_MOST_NUMBERS = 50_000_000


def check(model: Any = None, idata: Any = None, false_alarm_rate: float = 0.001, random_seed: Any = None) -> Report:
    """Hold draws against the exact posterior of a model or a `Solution`, sampling them first if none are given.

    `idata` is a DataTree, a Dataset, a dict of (chain, draw, ...) arrays, or the path of a netCDF file. Correct
    draws fail with a probability of at most `false_alarm_rate`, however many parameters there are.
    """
    exact = checkable(model, false_alarm_rate)
    # The same draws must get the same verdict twice.
    rng = np.random.default_rng(0 if random_seed is None and idata is not None else random_seed)
    if idata is None:
        examination = _sample_enough(model, exact, false_alarm_rate, rng)
    else:
        examination = Examination(exact, read_draws(idata, exact._problem), false_alarm_rate, rng)
    identity = verify(exact, rng)

    verdict = examination.verdict if identity.holds else "fail"
    reasons = [] if identity.holds else [str(identity)]
    reasons += examination.faults + examination.doubts
    if verdict == "pass" and examination.contrasts is not None:
        shift, spread = examination.contrasts.smallest_errors(false_alarm_rate)
        reasons.append(
            f"The draws match the exact posterior. A mean off by {shift:.2g} sd, or an sd off by {spread:.0%}, "
            "would have been caught nine times in ten."
        )
        if count := examination.draws.divergences:
            reasons.append(f"{count:,} of the transitions diverged, too few to matter here.")
    reasons += [str(identity)] if identity.holds else []
    return Report(
        verdict,
        float(examination.p_value),
        reasons,
        examination.table(),
        false_alarm_rate,
        _evidence=examination,
    )


def checkable(model: Any, false_alarm_rate: float) -> Solution:
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"false_alarm_rate must be between 0 and 1, but is {false_alarm_rate!r}")
    exact = model if isinstance(model, Solution) else solve(model)
    if not exact._problem.layout.size:
        raise ValueError("the model has no unknowns to check")
    exact._require_proper()
    return exact


def _sample_enough(model: Any, exact: Solution, level: float, rng: np.random.Generator) -> Examination:
    """A second, longer run depends on the first one's ESS alone, and so leaves the error rate as it is."""
    most = int(np.clip(_MOST_NUMBERS // (4 * exact._problem.layout.size), 1000, _MOST_DRAWS))

    def run(draws: int) -> Examination:
        # Nothing is learnt here from a sampler's failure, so one that has to take the model as written steps with care.
        source, options = (exact, {}) if exact.method == "conjugate" else (model, {"target_accept": 0.95})
        tree = sample(source, draws, random_seed=rng, progressbar=False, var_names=list(exact), **options)  # type: ignore[arg-type]
        return Examination(exact, read_draws(tree, exact._problem), level, rng)

    draws = min(_FIRST_DRAWS, most)
    first = run(draws)
    if first.contrasts is None or draws == most or not np.all(first.ess > 10):
        return first
    shortfall = (first.contrasts.smallest_errors(level)[0] / SMALLEST_SHIFT) ** 2
    return run(min(math.ceil(1.25 * shortfall * draws), most)) if shortfall > 1 else first
