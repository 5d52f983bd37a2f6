"""`bl.calibrate`: the check, over many data sets simulated from the prior."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pymc as pm
from rich.console import Console
from rich.progress import track

from bayes_lecture.arguments import RandomSeed
from bayes_lecture.data.reading import read
from bayes_lecture.diagnostics.draws import SamplerOutput, read_draws
from bayes_lecture.diagnostics.examination import Examination, examine
from bayes_lecture.diagnostics.identity import verify
from bayes_lecture.diagnostics.pooling import pool
from bayes_lecture.domains import require_counts
from bayes_lecture.model.graph.formulas import is_bambi, with_reported_intercepts
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.solution import Solution

from .check import checkable
from .interrupts import stopping_on_interrupt
from .own_sampler import own_draws
from .report import Report
from .simulation import Data, observing, simulations

type Sampler = Callable[[pm.Model, int], SamplerOutput]


def calibrate(
    model: pm.Model | None = None,
    sampler: Sampler | None = None,
    replications: int = 200,
    random_seed: RandomSeed = None,
    false_alarm_rate: float = 0.001,
    progressbar: bool = True,
) -> Report:
    """Check a sampler on many data sets, simulated from a model's prior.

    Parameters
    ----------
    model : pm.Model, optional
        A model with a proper prior. Each data set has its covariates, groups and missing values.
    sampler : callable, optional
        ``sampler(model, random_seed)`` gets a copy of the model that observes one data set. It returns draws in any
        form that `check` takes. The default is `sample`.
    replications : int, default 200
        The number of data sets.
    random_seed : int or Generator, optional
        Seeds the data sets, and the seeds that the sampler gets.
    false_alarm_rate : float, default 0.001
        The most often that a correct sampler may fail, over all the data sets together.
    progressbar : bool, default True
        Whether to show progress in a terminal or a notebook.

    Returns
    -------
    Report
        One verdict. Its table has a row for each data set.

    Raises
    ------
    NoExactSolution
        If the model cannot be solved, or its observations cannot be simulated.
    ValueError
        If the prior is improper, or too vague to simulate from.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> def my_sampler(model, random_seed):
    ...     return bl.solve(model).draw(random_seed=random_seed)
    >>> report = bl.calibrate(coin.example(), my_sampler, replications=10, random_seed=0)
    >>> report.reasons
    ['The draws match the exact posterior across 10 simulated data sets.']
    """
    require_counts(replications=replications)
    if isinstance(model, Solution):
        raise TypeError("calibrate simulates new data for a pm.Model, and cannot take a Solution")
    if is_bambi(model):
        model = with_reported_intercepts(model)
    posterior = _with_proper_prior(model, false_alarm_rate)
    rng = np.random.default_rng(random_seed)
    root = pm.modelcontext(model).root

    def run_sampler(data: Data, solved: Posterior, seed: int) -> SamplerOutput:
        if sampler is not None:
            return sampler(observing(root, posterior.problem, data), seed)
        return own_draws(solved, lambda: observing(root, posterior.problem, data), seed)

    def examinations() -> Iterator[Examination]:
        data_sets = simulations(posterior, replications, rng)
        for data, solved in _with_progress(data_sets, replications, progressbar):
            seed = int(rng.integers(2**31))
            with stopping_on_interrupt():
                draws = read_draws(run_sampler(data, solved, seed), solved.problem)
            yield examine(solved, draws, false_alarm_rate, rng)

    calibration = pool(examinations(), false_alarm_rate)
    verdict, p_value, reasons = calibration.conclusion()
    identity = verify(posterior, rng)
    if not identity.holds:
        verdict, reasons = "fail", [str(identity)]
    return Report(verdict, p_value, reasons, calibration.table(), false_alarm_rate, evidence=calibration)


def _with_progress[T](items: Iterable[T], count: int, is_wanted: bool) -> Iterable[T]:
    console = Console(stderr=True)
    is_shown = is_wanted and (console.is_terminal or console.is_jupyter)
    return track(items, "Calibrating", count, console=console, transient=True, disable=not is_shown)


def _with_proper_prior(model: pm.Model | None, false_alarm_rate: float) -> Posterior:
    reduced = read(model)
    if not reduced.problem.has_proper_prior:
        raise ValueError("calibrate simulates from the prior, so it needs a proper one, with no Flat and no Potential")
    return checkable(Solution(Posterior(reduced)), false_alarm_rate)
