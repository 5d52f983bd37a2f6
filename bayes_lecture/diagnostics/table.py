"""An examination as a table, with a row for each element."""

import warnings

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from .doubts import LEAST_ESS, MOST_R_HAT
from .examination import Examination


def table_of(examination: Examination) -> pd.DataFrame:
    """Each element's exact and sampled moments, ESS, R-hat and verdict."""
    elements, mixing = examination.elements, examination.mixing
    exact_mean, exact_sd = elements.exact_moments
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean = elements.values.mean(axis=(1, 2))
        sd = elements.values.std(axis=(1, 2), ddof=1)
        mcse = array_stats.mcse(elements.values, method="mean") if mixing else np.nan
        # Without a variance there is no central limit theorem, and so no standard error.
        error = np.where(np.isfinite(exact_sd), (mean - exact_mean) / mcse, np.nan)
    columns = {
        "exact_mean": exact_mean,
        "sampled_mean": mean,
        "exact_sd": exact_sd,
        "sampled_sd": sd,
        "error_in_mcse": error,
        "mcse_mean": mcse,
        "ess_bulk": mixing.ess if mixing else np.nan,
        "r_hat": mixing.r_hat if mixing else np.nan,
        "verdict": _verdicts(examination),
    }
    return pd.DataFrame(columns, index=elements.names)


def _verdicts(examination: Examination) -> np.ndarray:
    tests, mixing = examination.tests, examination.mixing
    if tests is None or mixing is None:
        return np.full(len(examination.elements.names), examination.verdict, object)
    element_of = tests.uniforms.element

    unsure = (mixing.r_hat > MOST_R_HAT) | (mixing.independent_draws.round() < LEAST_ESS)
    unsure[element_of[tests.uniforms.blurred]] = True
    if examination.doubts and not unsure.any():
        # A doubt that belongs to no element, such as divergences, falls on them all.
        unsure[:] = True
    verdicts = np.where(unsure, "inconclusive", "pass").astype(object)

    failed = [finding for finding in tests.findings if finding.p_value < examination.level]
    # One wrong element also fails the tests that it shares with right ones.
    failed_alone = [finding for finding in failed if len(finding.columns) == 1]
    for finding in failed_alone or failed:
        verdicts[element_of[finding.columns]] = "fail"
    return verdicts
