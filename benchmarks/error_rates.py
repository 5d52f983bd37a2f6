"""How often `bl.check` fails correct NUTS runs, and how often it catches wrong ones.

    python benchmarks/error_rates.py [PART ...] [--seed N]

Beside it stand the usual rule, every R-hat at most 1.01 and every ESS at least 400, and a plain
Kolmogorov-Smirnov test of each marginal, at the same level as `check` after Bonferroni's correction.
"""

import argparse
from collections import Counter

import numpy as np
import pymc as pm
from error_rate_extras import EXTRAS
from error_rate_faults import FAULTS
from error_rate_models import CORRECT, Sampler
from scipy import stats

import bayes_lecture as bl

LEVEL = 0.001
RUNS_PER_FAULT = 60
COLUMNS = ("fail", "inconclusive", "R-hat and ESS", "plain KS")


def alarms(report: bl.Report) -> list[str]:
    """The columns that this run counts under."""
    raised = [] if report.passed else [report.verdict]
    if (report.table["r_hat"] > 1.01).any() or (report.table["ess_bulk"] < 400).any():
        raised.append("R-hat and ESS")
    if report.evidence.tests is not None:
        uniforms = report.evidence.tests.uniforms
        # A Wishart has no cheap marginals, so there the test is given the conditionals.
        columns = uniforms.values if uniforms.conditional.all() else uniforms.values[~uniforms.conditional]
        p_values = stats.ks_1samp(columns.reshape(len(columns), -1), lambda u: u, axis=1, method="asymp").pvalue
        raised += ["plain KS"] if p_values.min() * len(columns) < LEVEL else []
    return raised


def measure(model: pm.Model, sampler: Sampler, runs: int, rng: np.random.Generator) -> Counter[str]:
    exact, counts = bl.solve(model), Counter(runs=runs)
    for seed in rng.integers(2**31, size=runs).tolist():
        counts.update(alarms(bl.check(exact, sampler(seed), LEVEL, random_seed=seed)))
    return counts


def print_row(name: str, counts: Counter[str]) -> None:
    cells = (f"{counts[column]} ({counts[column] / counts['runs']:.1%})" for column in COLUMNS)
    print(f"| {name} | {counts['runs']:,} | {' | '.join(cells)} |", flush=True)


def correct(rng: np.random.Generator) -> None:
    total = Counter[str]()
    for name, (make_model, make_sampler, runs) in CORRECT.items():
        model = make_model()
        counts = measure(model, make_sampler(model), runs, rng)
        print_row(name, counts)
        total += counts
    print_row("All correct runs", total)


def faults(rng: np.random.Generator) -> None:
    for name, make in FAULTS.items():
        print_row(name, measure(*make(), RUNS_PER_FAULT, rng))


def main() -> None:
    parts = {"correct": correct, "faults": faults} | EXTRAS
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="all, if none is given")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"| Draws | Runs | {' | '.join(COLUMNS)} |\n{'|---' * (2 + len(COLUMNS))}|")
    for number, (name, part) in enumerate(parts.items()):
        if name in (options.parts or parts):
            part(np.random.default_rng([options.seed, number]))


if __name__ == "__main__":
    main()
