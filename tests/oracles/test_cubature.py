"""The quick slice of the oracle for cubature, and proof that it can fail."""

from dataclasses import replace

import bayes_lecture as bl
from oracles import assert_sound, cubature


def test_generated_models_are_within_their_error():
    assert_sound(cubature, [30, 31, 32, 23, 34, 35, 66, 47, 49])  # a small case of each kind


def test_a_slightly_wrong_answer_is_caught():
    model, truths, log_evidence = cubature.case_of(23)
    exact = bl.solve(model)
    shifted = [replace(truth, mean=truth.mean + 0.02 * truth.sd) for truth in truths["p"]]
    errors = cubature.errors_of(exact, {"p": shifted}, log_evidence + 0.02)
    assert min(errors["log evidence"], errors["mean of p[0]"]) > cubature.MOST_EXCESS * exact.error
