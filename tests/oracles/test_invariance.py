"""The quick slice of the oracle for invariance, and proof that it can fail."""

from dataclasses import replace

import numpy as np
import pytest

from oracles import assert_sound, invariance
from oracles.invariance_models import rates, robust
from oracles.invariance_study import answers_of
from oracles.invariance_wording import Wording

CHUNKS = 4
SEEDS = range(6 * len(invariance.TURNS))


@pytest.mark.parametrize("chunk", range(CHUNKS))
def test_rewording_changes_nothing(chunk):
    assert_sound(invariance, SEEDS[chunk::CHUNKS])


def written_twice(kind):
    wording = Wording(0)
    wording.renames = wording.relabels = wording.reorders = wording.rescales = True
    return kind(np.random.default_rng(0), Wording()), kind(np.random.default_rng(0), wording)


@pytest.mark.parametrize(("kind", "slip"), [(rates, 1e-7), (robust, 1e-4)])
def test_a_slightly_wrong_unit_is_caught(kind, slip):
    plain, reworded = written_twice(kind)
    invariance.assert_alike(answers_of(plain), answers_of(reworded))
    reworded.quantities[0].unit *= 1 + slip
    with pytest.raises(AssertionError, match="of quantity 0"):
        invariance.assert_alike(answers_of(plain), answers_of(reworded))


def test_swapped_labels_are_caught():
    plain, reworded = written_twice(rates)
    swapped = replace(reworded, labels={dim: labels[::-1] for dim, labels in reworded.labels.items()})
    with pytest.raises(AssertionError, match="the mean"):
        invariance.assert_alike(answers_of(plain), answers_of(swapped))


def test_a_slip_in_any_one_answer_is_caught():
    plain, reworded = map(answers_of, written_twice(rates))
    assert {"the log Bayes factor", "the chance of being best", "the predictive", "the score"} <= plain.keys()
    for what, answer in reworded.items():
        with pytest.raises(AssertionError, match=what):
            invariance.assert_alike(plain, reworded | {what: replace(answer, value=answer.value + 1e-4)})
