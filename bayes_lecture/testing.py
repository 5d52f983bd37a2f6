"""The cross-check in the form that pytest expects."""

from typing import Any

from .checking.check import check


def assert_matches_exact(
    model: Any = None, idata: Any = None, false_alarm_rate: float = 0.001, random_seed: Any = None
) -> None:
    """Raise `AssertionError`, with the report, unless the draws pass `bl.check`. Inconclusive is not a pass."""
    __tracebackhide__ = True
    report = check(model, idata, false_alarm_rate, random_seed)
    if not report.passed:
        raise AssertionError(str(report))
