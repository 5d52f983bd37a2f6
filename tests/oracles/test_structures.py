"""The quick slice of the oracle for correlated slopes, sparse groups and far tails. Loops have tests of their own."""

from oracles import assert_sound, structures


def test_generated_models_are_within_their_error():
    assert_sound(structures, [0, 2, 4, 5, 9])
