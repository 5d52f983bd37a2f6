"""The long run of the oracles: `python tests/audit.py [ORACLE ...] [--cases N] [--first SEED] [--jobs N]`."""

import argparse
import importlib
import os
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from oracles import Outcome

ORACLES = ("integrals", "groups", "splitting", "draws", "invariance", "cubature", "enumeration", "left_out")
ORACLES += ("draws_predictions", "splitting_priors", "structures")
FAULT = "faults"
MOST_BEYOND = 0.01


def outcome_of(name, seed):
    try:
        return importlib.import_module(f"oracles.{name}").examine(seed)
    except Exception as fault:
        print(f"{name}, seed {seed}: {''.join(traceback.format_exception_only(fault))}", flush=True)
        return FAULT


def is_sound(name, seeds, pool):
    start = time.perf_counter()
    outcomes = Counter(pool.map(partial(outcome_of, name), seeds))
    counts = ", ".join(f"{outcomes[kind]:,} {kind}" for kind in (*Outcome, FAULT))
    print(f"{name}: {counts}, in {time.perf_counter() - start:.0f} s", flush=True)
    least = importlib.import_module(f"oracles.{name}").LEAST_SOLVED * len(seeds)
    if outcomes[Outcome.SOLVED] < least:
        print(f"{name}: at least {least:,.0f} cases must be solved")
        return False
    if outcomes[Outcome.BEYOND] > MOST_BEYOND * len(seeds):
        print(f"{name}: at most {MOST_BEYOND:.0%} of the cases may be beyond their stated error")
        return False
    return not outcomes[FAULT]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oracles", nargs="*", default=ORACLES, help=f"any of {', '.join(ORACLES)}")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.cases)
    with ProcessPoolExecutor(options.jobs) as pool:
        verdicts = [is_sound(name, seeds, pool) for name in options.oracles]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
