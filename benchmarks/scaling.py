"""Times every public call on every family and rule, and `fit` on every lecture, at one size and at ten times that size.

    python benchmarks/scaling.py [FAMILY ...] [--calls CALL ...] [--limit SECONDS]

A ratio well above 10 means that some call grows faster than its job. Each call is the first on a newly solved model,
in a process of its own, which is stopped at the limit. Times are the processor's and leave out imports, and memory is
what the call adds to the process at its peak.
"""

import argparse
import contextlib
import io
import multiprocessing
import resource
import signal
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scaling_models
from measure import duration
from scaling_models import FAMILIES, INTEGRALS, ROWS_PER_GROUP

import bayes_lecture as bl
from bayes_lecture import cli
from bayes_lecture.solution.solution import posterior_of

SIZES, SIZES_OF_INTEGRALS = (3_000, 30_000), (30, 300)
COMMANDS = {
    "coin": "coin --column flip",
    "dice": "dice --column face",
    "word_counts": "word_counts --column count --column flip",
    "uniform": "uniform --column x",
    "gaussian_mean": "gaussian_mean --column y --prior sigma=1",
    "gaussian": "gaussian --column y",
    "multivariate_gaussian": "multivariate_gaussian --column x --column y",
    "regression": "regression --column y --x x",
    "poisson": "poisson --column count --exposure x",
    "pooled_coin": "coin --column flip --pooled",
    "pooled_poisson": "poisson --column count --pooled",
    "pooled_gaussian": "gaussian --column y --pooled",
}


class Cost(NamedTuple):
    seconds: float = np.nan
    megabytes: float = np.nan
    why_none: str = ""

    def __str__(self):
        return self.why_none or f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def cost_of(call, limit):
    """Of the call in a copy of this process, so that it leaves nothing cached and can be stopped anywhere."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def measure():
        signal.setitimer(signal.ITIMER_PROF, limit)
        start, resident = time.process_time(), peak_megabytes()
        try:
            call()
        except (ValueError, bl.NoExactSolution):
            sender.send(Cost(why_none="refused"))
        else:
            sender.send(Cost(time.process_time() - start, peak_megabytes() - resident))

    child = multiprocessing.get_context("fork").Process(target=measure)
    child.start()
    child.join()
    if receiver.poll():
        return receiver.recv()
    return Cost(why_none=f"over {limit:g} s" if child.exitcode == -signal.SIGPROF else "FAILED")


def questions(exact, rows):
    """The calls on a solved model. Those on one variable take the largest."""
    inputs = {key: value for key, value in rows.items() if key != "y"}
    name = max(exact, key=lambda name: np.prod(posterior_of(exact).problem.shapes[name]))
    return {
        "summary": exact.summary,
        "hdi": lambda: exact[name].hdi(0.9),
        "mode": lambda: exact[name].mode(),
        "rank": lambda: exact.rank(name),
        "draw": lambda: exact.draw(100, 1, random_seed=0),
        "predictive": lambda: exact.predictive("y", **inputs).mean(),
        "score": lambda: exact.score(**rows),
        "loo": exact.loo,
        "update": lambda: exact.update(**rows)[name],
        "explain": lambda: str(exact.explain()),
        "display": exact._repr_html_,
        "plot": lambda: plt.close(exact.plot()),
    }


def write_table(path, size):
    rng, rows = np.random.default_rng(0), size * ROWS_PER_GROUP
    columns = {"by": rng.permutation(np.arange(rows) % size), "x": rng.uniform(1, 2, rows), "y": rng.normal(size=rows)}
    columns |= {"flip": rng.integers(0, 2, rows), "face": rng.integers(1, 7, rows), "count": rng.poisson(3, rows)}
    pd.DataFrame(columns).to_csv(path, index=False)


def fit(family, path):
    lecture, *options = COMMANDS[family].split()
    with contextlib.redirect_stdout(io.StringIO()):
        if status := cli.main(["fit", lecture, str(path), "--by", "by", *options]):
            raise ValueError(status)


def costs(family, size, wanted, limit, folder):
    """By call. The questions are left out if the model cannot be solved within the limit."""
    scaling_models.RNG = np.random.default_rng(0)
    build, rows = (FAMILIES | INTEGRALS)[family](size)
    model = build()
    calls = {"model": build}
    found = {"solve": cost_of(partial(bl.solve, model), limit)}
    if not found["solve"].why_none:
        calls |= questions(bl.solve(model), rows)
    if family in COMMANDS:
        path = Path(folder, f"{size}.csv")
        if not path.exists():
            write_table(path, size)
        calls["fit"] = partial(fit, family, path)
    return found | {name: cost_of(call, limit) for name, call in calls.items() if not wanted or name in wanted}


def warm_up(folder):
    """Imports and compiled loops are paid for once, here."""
    for family in ("coin", "walk", "one_scale"):
        build, rows = (FAMILIES | INTEGRALS)[family](200 if family == "walk" else 3)
        for call in questions(bl.solve(build()), rows).values():
            call()
    write_table(path := Path(folder, "small.csv"), 3)
    fit("coin", path)


def report(family, wanted, limit, folder):
    sizes = SIZES_OF_INTEGRALS if family in INTEGRALS else SIZES
    small, large = (costs(family, size, wanted, limit, folder) for size in sizes)
    print(f"{family}, at {sizes[0]:,} and {sizes[1]:,} groups or categories")
    for name, before in small.items():
        after = large.get(name, Cost(why_none="not solved"))
        ratio = "" if before.why_none or after.why_none else f"{after.seconds / before.seconds:.1f}×"
        print(f"  {name:<12}{before!s:>18}{after!s:>20}{ratio:>8}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", choices=FAMILIES | INTEGRALS, metavar="FAMILY")
    parser.add_argument("--calls", nargs="+", metavar="CALL", help="by the names that the report gives them")
    parser.add_argument("--limit", type=float, default=10, metavar="SECONDS", help="for one call (default: 10)")
    arguments = parser.parse_args()
    matplotlib.use("agg")
    warnings.simplefilter("ignore", bl.UndefinedEstimateWarning)
    with tempfile.TemporaryDirectory() as folder:
        warm_up(folder)
        for family in arguments.families or FAMILIES | INTEGRALS:
            report(family, arguments.calls, arguments.limit, folder)
