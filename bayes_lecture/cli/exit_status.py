"""What the command tells the shell."""

from collections.abc import Collection

PASS, FAIL, NO_ANSWER, INCONCLUSIVE = 0, 1, 2, 3
INTERRUPTED, BROKEN_PIPE = 130, 141

OF_VERDICT = {"fail": FAIL, "inconclusive": INCONCLUSIVE, "pass": PASS}


def worst(verdicts: Collection[str]) -> str:
    return next(verdict for verdict in OF_VERDICT if verdict in verdicts)
