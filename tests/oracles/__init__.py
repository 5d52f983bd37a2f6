"""Generated cases, held against references that share no code with the solver.

An oracle is a module of this package with two names:

- `examine(seed)` builds one case and returns its `Outcome`. Whatever it raises is a fault.
- `LEAST_SOLVED` is the share of its cases that must be solved, so that refusing everything does not pass.
"""

from collections import Counter
from enum import StrEnum


class Outcome(StrEnum):
    SOLVED = "solved"
    REFUSED = "refused"  # by the library, with a reason
    UNCHECKED = "unchecked"  # the reference could not vouch for its own answer
    BEYOND = "beyond their stated error"  # which a statistical bound may be in 1% of cases, by a small factor


def assert_sound(oracle, seeds):
    """The quick form of an audit, for the tests."""
    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[oracle.examine(seed)] += 1
        except Exception as fault:
            fault.add_note(f"{oracle.__name__}, seed {seed}")
            raise
    assert outcomes[Outcome.SOLVED] >= oracle.LEAST_SOLVED * len(seeds), outcomes
