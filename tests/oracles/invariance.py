"""Renaming, relabelling, reordering and changes of unit change nothing but what they should.

Each study is written twice: plainly, and in a random wording. The answers to both must mean the same.
"""

import numpy as np

import bayes_lecture as bl

from . import Outcome, invariance_lectures, invariance_models
from .invariance_study import answers_of
from .invariance_wording import Wording

LEAST_SOLVED = 0.85

# The kinds take turns, so the first seeds meet each of them once. Quadrature is dearer, and has fewer turns.
CLOSED_FORMS = invariance_lectures.KINDS + invariance_models.CLOSED_FORMS
TURNS = invariance_models.QUADRATURES + 2 * CLOSED_FORMS


def write(seed, wording):
    return TURNS[seed % len(TURNS)](np.random.default_rng(seed), wording)


def examine(seed):
    wording = Wording([seed, 1])
    try:
        plain = write(seed, Wording())
        try:
            reworded = write(seed, wording)
        except ValueError as refusal:
            if wording.is_ambiguous and "order" in str(refusal):
                return Outcome.REFUSED
            raise
        assert_alike(answers_of(plain), answers_of(reworded))
    except bl.NoExactSolution:
        return Outcome.REFUSED
    except Exception as fault:
        fault.add_note(f"kind: {TURNS[seed % len(TURNS)].__name__}")
        raise
    return Outcome.SOLVED


def assert_alike(plain, reworded):
    assert plain.keys() == reworded.keys(), f"only one wording gives {plain.keys() ^ reworded.keys()}"
    for what, first in plain.items():
        second = reworded[what]
        tolerance = first.tolerance + second.tolerance
        assert np.all(np.isfinite(tolerance)), f"{what} has no finite tolerance"
        is_alike = np.isclose(first.value, second.value, rtol=0, atol=tolerance, equal_nan=True)
        assert np.all(is_alike), f"{what} is {first.value} when written plainly, but {second.value} when reworded"
