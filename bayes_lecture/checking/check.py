"""`bl.check`."""

import math

import numpy as np
import pymc as pm

from bayes_lecture import limits
from bayes_lecture.arguments import RandomSeed
from bayes_lecture.diagnostics.contrasts import TRUSTED_ESS
from bayes_lecture.diagnostics.draws import SamplerOutput, read_draws
from bayes_lecture.diagnostics.examination import Examination, examine
from bayes_lecture.diagnostics.identity import verify
from bayes_lecture.diagnostics.table import table_of
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.solution import Solution, posterior_of
from bayes_lecture.text.wording import percent, rounded

from .interrupts import stopping_on_interrupt
from .own_sampler import own_draws
from .report import Report

# When `check` samples by itself, it aims to catch a mean off by this many sds nine times in ten, and so 0.05 sd
# nearly always.
SMALLEST_SHIFT = 0.04
# Draws in each of the four chains.
_LEAST_DRAWS, _FIRST_DRAWS, _MOST_DRAWS = 1_000, 8_000, 50_000
_FEWEST_TO_PASS = 500
_MOST_NUMBERS = 50_000_000


def check(
    model: pm.Model | Solution | None = None,
    idata: SamplerOutput | None = None,
    false_alarm_rate: float = 0.001,
    random_seed: RandomSeed = None,
) -> Report:
    """Test whether a sampler's draws come from a model's exact posterior.

    Parameters
    ----------
    model : pm.Model, bambi.Model or Solution, optional
        The model that was sampled. It can be left out inside a ``with model:`` block.
    idata : DataTree, Dataset, dict or path, optional
        Draws of every unknown, on its natural scale. A dict holds arrays of shape (chain, draw, ...), and a path
        names a netCDF file. By default the model is sampled, until a mean that is off by 0.04 sd could be caught.
    false_alarm_rate : float, default 0.001
        The most often that correct draws may fail, however many unknowns there are.
    random_seed : int or Generator, optional
        Seeds the sampler. Draws that are given get the same verdict each time, also without a seed.

    Returns
    -------
    Report
        A verdict of "pass", "fail" or "inconclusive", with its reasons. It is true only if the draws pass.

    Raises
    ------
    NoExactSolution
        If the model cannot be solved.
    ValueError
        If the draws lack an unknown or have the wrong shape, or if the posterior is improper.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> exact = bl.solve(coin.example())
    >>> idata = exact.draw(random_seed=0)
    >>> bl.check(exact, idata).verdict
    'pass'

    Draws that are a tenth too small are caught:

    >>> too_low = {"theta": 0.9 * idata["posterior"]["theta"].values}
    >>> bl.check(exact, too_low).verdict
    'fail'
    """
    posterior = checkable(model, false_alarm_rate)
    if idata is not None and random_seed is None:
        # The same draws must get the same verdict twice.
        random_seed = 0
    rng = np.random.default_rng(random_seed)
    if idata is None:
        examination = _sample_enough(model, posterior, false_alarm_rate, rng)
    else:
        draws = read_draws(idata, posterior.problem)
        _require_room(math.prod(draws.shape) * posterior.problem.layout.size, "Thin the draws.")
        examination = examine(posterior, draws, false_alarm_rate, rng)
    identity = verify(posterior, rng)

    if identity.holds:
        verdict, reasons = examination.verdict, [*_reasons(examination), str(identity)]
    else:
        # What the draws were held against is wrong, so there is nothing to say about them.
        verdict, reasons = "fail", [str(identity)]
    p_value = float(examination.p_value)
    return Report(verdict, p_value, reasons, table_of(examination), false_alarm_rate, evidence=examination)


def checkable(model: pm.Model | Solution | None, false_alarm_rate: float) -> Posterior:
    """The model's posterior, once it is clear that draws can be held against it."""
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"false_alarm_rate must be between 0 and 1, but is {false_alarm_rate!r}")
    posterior = posterior_of(model)
    if not posterior.problem.layout.size:
        raise ValueError("the model has no unknowns to check")
    posterior.require_proper()
    return posterior


def _require_room(numbers: int, advice: str) -> None:
    limits.require_within("numbers in the draws to check", numbers, limits.MOST_NUMBERS, advice)


def _reasons(examination: Examination) -> list[str]:
    if examination.verdict != "pass" or examination.tests is None:
        return examination.faults + examination.doubts
    shift, spread = examination.tests.contrasts.smallest_errors(examination.level)
    reasons = [
        f"The draws match the exact posterior. A mean off by {rounded(shift)} sd, or an sd off by "
        f"{percent(spread)}, would have been caught nine times in ten."
    ]
    if count := examination.elements.draws.divergences:
        reasons.append(f"{count:,} of the transitions diverged, too few to matter here.")
    return reasons


def _sample_enough(
    model: pm.Model | Solution | None, posterior: Posterior, level: float, rng: np.random.Generator
) -> Examination:
    """Sample once, and again for longer if a shift of SMALLEST_SHIFT could not have been caught.

    The second run depends on the first one's ESS alone, and so leaves the false-alarm rate as it is.
    """
    in_a_draw = 4 * posterior.problem.layout.size
    _require_room(in_a_draw * _FEWEST_TO_PASS, "The model has too many unknowns for enough draws to pass.")
    wanted = int(np.clip(_MOST_NUMBERS // in_a_draw, _LEAST_DRAWS, _MOST_DRAWS))
    most = min(wanted, limits.MOST_NUMBERS // in_a_draw)

    def run(draws: int) -> Examination:
        with stopping_on_interrupt():
            tree = own_draws(posterior, lambda: model, rng, draws)
        return examine(posterior, read_draws(tree, posterior.problem), level, rng)

    draws = min(_FIRST_DRAWS, most)
    first = run(draws)
    if first.tests is None or first.mixing is None or draws == most:
        return first
    if first.mixing.independent_draws.min() < TRUSTED_ESS:
        return first
    smallest_shift, _ = first.tests.contrasts.smallest_errors(level)
    shortfall = (smallest_shift / SMALLEST_SHIFT) ** 2
    if shortfall > 1:
        with_margin = math.ceil(1.25 * shortfall * draws)
        return run(min(with_margin, most))
    return first
