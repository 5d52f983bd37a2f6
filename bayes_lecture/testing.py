"""The cross-check in the form that pytest expects."""

import pymc as pm

from .arguments import RandomSeed
from .checking.check import check
from .diagnostics.draws import SamplerOutput
from .solution.solution import Solution


def assert_matches_exact(
    model: pm.Model | Solution | None = None,
    idata: SamplerOutput | None = None,
    false_alarm_rate: float = 0.001,
    random_seed: RandomSeed = None,
) -> None:
    """Assert that draws pass `bl.check`.

    Parameters
    ----------
    model : pm.Model or Solution, optional
        The model that was sampled. It can be left out inside a ``with model:`` block.
    idata : DataTree, Dataset, dict or path, optional
        The draws, in any form that `bl.check` takes. By default the model is sampled.
    false_alarm_rate : float, default 0.001
        The most often that correct draws may fail.
    random_seed : int or Generator, optional
        Seeds the sampler, if no draws are given.

    Raises
    ------
    AssertionError
        With the report, if the verdict is "fail" or "inconclusive".

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> model = coin.example()
    >>> idata = bl.solve(model).draw(random_seed=0)
    >>> bl.testing.assert_matches_exact(model, idata)
    """
    __tracebackhide__ = True
    report = check(model, idata, false_alarm_rate, random_seed)
    if not report.passed:
        raise AssertionError(str(report))
