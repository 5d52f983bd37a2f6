"""The case that each seed stands for."""

import numpy as np

from . import integrals_more_unknowns, integrals_one_unknown
from .integrals_draft import Case

CHEAP = integrals_one_unknown.KINDS + integrals_more_unknowns.CHEAP
KINDS = CHEAP + integrals_more_unknowns.DEAR
# The kinds take turns, and the dearer have fewer. The first seeds meet each of `KINDS` once.
TURNS = 3 * (KINDS + 2 * CHEAP) + integrals_more_unknowns.DEAREST


def generate(seed):
    rng = np.random.default_rng(seed)
    write = TURNS[seed % len(TURNS)]
    unit = 10 ** rng.uniform(-9, 12) if rng.random() < 0.6 else 1.0
    # Moles and kilograms reach much further.
    unit = unit**3 if seed % 7 == 3 else unit
    case = Case(write.__name__, rng, unit)
    with case.model:
        write(case)
    return case
