"""`bl.check`."""

import math
from typing import Any

import numpy as np

from bayes_lecture.diagnostics.contrasts import TRUSTED_ESS
from bayes_lecture.diagnostics.draws import read_draws
from bayes_lecture.diagnostics.examination import Examination
from bayes_lecture.diagnostics.figures import percent, rounded
from bayes_lecture.diagnostics.identity import verify
from bayes_lecture.mcmc.sample import sample
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.solution import Solution, posterior_of

from .interrupts import stopping_on_interrupt
from .report import Report

# When `check` samples by itself, it aims to catch a mean off by this many sds nine times in ten, and so 0.05 sd
# nearly always.
SMALLEST_SHIFT = 0.04
_FIRST_DRAWS, _MOST_DRAWS = 8_000, 50_000
_MOST_NUMBERS = 50_000_000
# The default step size is a little too long for many a model as written, which would prove nothing about it.
CAREFUL_STEPS = 0.95


def check(model: Any = None, idata: Any = None, false_alarm_rate: float = 0.001, random_seed: Any = None) -> Report:
    """Hold draws against the exact posterior of a model or a `Solution`, sampling them first if none are given.

    `idata` is a DataTree, a Dataset, a dict of (chain, draw, ...) arrays, or the path of a netCDF file. Correct
    draws fail with a probability of at most `false_alarm_rate`, however many parameters there are.
    """
    posterior = checkable(model, false_alarm_rate)
    # The same draws must get the same verdict twice.
    rng = np.random.default_rng(0 if random_seed is None and idata is not None else random_seed)
    if idata is None:
        examination = _sample_enough(model, posterior, false_alarm_rate, rng)
    else:
        examination = Examination(posterior, read_draws(idata, posterior.problem), false_alarm_rate, rng)
    identity = verify(posterior, rng)

    if identity.holds:
        verdict, reasons = examination.verdict, [*_reasons(examination), str(identity)]
    else:
        # What the draws were held against is wrong, so there is nothing to say about them.
        verdict, reasons = "fail", [str(identity)]
    p_value = float(examination.p_value)
    return Report(verdict, p_value, reasons, examination.table(), false_alarm_rate, evidence=examination)


def checkable(model: Any, false_alarm_rate: float) -> Posterior:
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"false_alarm_rate must be between 0 and 1, but is {false_alarm_rate!r}")
    posterior = posterior_of(model)
    if not posterior.problem.layout.size:
        raise ValueError("the model has no unknowns to check")
    posterior.require_proper()
    return posterior


def _reasons(examination: Examination) -> list[str]:
    if examination.verdict != "pass" or examination.contrasts is None:
        return examination.faults + examination.doubts
    shift, spread = examination.contrasts.smallest_errors(examination.level)
    reasons = [
        f"The draws match the exact posterior. A mean off by {rounded(shift)} sd, or an sd off by "
        f"{percent(spread)}, would have been caught nine times in ten."
    ]
    if count := examination.draws.divergences:
        reasons.append(f"{count:,} of the transitions diverged, too few to matter here.")
    return reasons


def _sample_enough(model: Any, posterior: Posterior, level: float, rng: np.random.Generator) -> Examination:
    """A second, longer run depends on the first one's ESS alone, and so leaves the error rate as it is."""
    most = int(np.clip(_MOST_NUMBERS // (4 * posterior.problem.layout.size), 1000, _MOST_DRAWS))

    def run(draws: int) -> Examination:
        source, steps = (Solution(posterior), None) if posterior.is_all_named else (model, CAREFUL_STEPS)
        with stopping_on_interrupt():
            tree = sample(
                source, draws, random_seed=rng, progressbar=False, target_accept=steps, var_names=posterior.names
            )
        return Examination(posterior, read_draws(tree, posterior.problem), level, rng)

    draws = min(_FIRST_DRAWS, most)
    first = run(draws)
    if first.contrasts is None or draws == most or first.independent_draws.min() < TRUSTED_ESS:
        return first
    shortfall = (first.contrasts.smallest_errors(level)[0] / SMALLEST_SHIFT) ** 2
    return run(min(math.ceil(1.25 * shortfall * draws), most)) if shortfall > 1 else first
