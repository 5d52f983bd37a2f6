"""`bl.calibrate`: the check, over many data sets simulated from the prior."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from rich.console import Console
from rich.progress import track

from bayes_lecture.data.reading import read
from bayes_lecture.diagnostics.draws import read_draws
from bayes_lecture.diagnostics.examination import Examination
from bayes_lecture.diagnostics.identity import verify
from bayes_lecture.diagnostics.pooling import Calibration
from bayes_lecture.domains import require_counts
from bayes_lecture.mcmc.sample import sample
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.solution import Solution

from .check import CAREFUL_STEPS, checkable
from .interrupts import stopping_on_interrupt
from .report import Report
from .simulation import Data, observing, simulations

type Sampler = Callable[[pm.Model, int], Any]


def calibrate(
    model: pm.Model | None = None,
    sampler: Sampler | None = None,
    replications: int = 200,
    random_seed: Any = None,
    false_alarm_rate: float = 0.001,
    progressbar: bool = True,
) -> Report:
    """Simulate data sets from the prior, run `sampler(model, random_seed)` on each, and pool the checks.

    The default sampler is `bl.sample`. The report's table has one row for each data set.
    """
    require_counts(replications=replications)
    if isinstance(model, Solution):
        raise TypeError("calibrate simulates new data for a pm.Model, and cannot take a Solution")
    posterior, rng = _with_proper_prior(model, false_alarm_rate), np.random.default_rng(random_seed)
    root = pm.modelcontext(model).root

    def draws_at(data: Data, solved: Posterior, seed: int) -> Any:
        if sampler is not None:
            return sampler(observing(root, posterior.problem, data), seed)
        settings: dict[str, Any] = {"random_seed": seed, "progressbar": False, "var_names": solved.names}
        if solved.is_all_named:
            return sample(Solution(solved), **settings)
        return sample(observing(root, posterior.problem, data), target_accept=CAREFUL_STEPS, **settings)

    calibration, console = Calibration(false_alarm_rate), Console(stderr=True)
    quiet = not progressbar or not (console.is_terminal or console.is_jupyter)
    data_sets = simulations(posterior, replications, rng)
    for data, solved in track(data_sets, "Calibrating", replications, console=console, transient=True, disable=quiet):
        with stopping_on_interrupt():
            draws = read_draws(draws_at(data, solved, int(rng.integers(2**31))), solved.problem)
        calibration.add(Examination(solved, draws, false_alarm_rate, rng))

    verdict, p_value, reasons = calibration.conclusion()
    if not (identity := verify(posterior, rng)).holds:
        verdict, reasons = "fail", [str(identity)]
    return Report(verdict, p_value, reasons, calibration.table(), false_alarm_rate, evidence=calibration)


def _with_proper_prior(model: pm.Model | None, false_alarm_rate: float) -> Posterior:
    reduced = read(model)
    if not reduced.problem.has_proper_prior:
        raise ValueError("calibrate simulates from the prior, so it needs a proper one, with no Flat and no Potential")
    return checkable(Solution(Posterior(reduced)), false_alarm_rate)
