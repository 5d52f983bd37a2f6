"""How often `bl.check` fails correct NUTS runs, and how often it catches wrong ones.

    python benchmarks/error_rates.py [PART ...] [--seed N] [--runs N]

Beside it stand the usual rule, every R-hat at most 1.01 and every ESS at least 400, and a plain
Kolmogorov-Smirnov test of each marginal, at the same level as `check` after Bonferroni's correction.
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import pymc as pm
from error_rate_extras import EXTRAS
from error_rate_faults import FAULTS
from error_rate_models import CORRECT, Sampler
from error_rate_rules import RULES, shifted
from scipy import stats

import bayes_lecture as bl

LEVEL = 0.001
RUNS_PER_FAULT = 60
DATA_SETS = 4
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


def rules(runs: int, rng: np.random.Generator) -> None:
    """`check` under enumeration and cubature. A fifth as many runs have a fault."""
    for name, (make_model, gibbs, unknown) in RULES.items():
        model = make_model()
        print_row(f"{name}, Gibbs", measure(model, partial(gibbs, model), runs, rng))
        print_row(f"{name}, off by 0.15 sd", measure(model, partial(shifted(gibbs, unknown), model), runs // 5, rng))


def calibrated_rules(runs: int, rng: np.random.Generator) -> None:
    """`calibrate` on the same models, with `runs` data sets in all. Its false alarms are counted at 10% too."""
    for name, (make_model, gibbs, unknown) in RULES.items():
        for kind, sampler, count in (("correct", gibbs, runs), ("off by 0.15 sd", shifted(gibbs, unknown), runs // 5)):
            seeds = rng.integers(2**31, size=count // DATA_SETS).tolist()
            reports = [bl.calibrate(make_model(), sampler, DATA_SETS, seed, LEVEL, progressbar=False) for seed in seeds]
            verdicts, at_a_tenth = Counter(x.verdict for x in reports), sum(x.p_value < 0.1 for x in reports)
            print(f"Calibration; {name}, {kind}: {dict(verdicts)}, and {at_a_tenth} with p below 0.1", flush=True)


def main() -> None:
    with_runs = {"rules": rules, "calibrated_rules": calibrated_rules}
    parts = {"correct": correct, "faults": faults} | EXTRAS | with_runs
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="all, if none is given")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=400, help="for each model of `rules` and `calibrated_rules`")
    options = parser.parse_args()
    print(f"| Draws | Runs | {' | '.join(COLUMNS)} |\n{'|---' * (2 + len(COLUMNS))}|")
    for number, (name, part) in enumerate(parts.items()):
        if name in (options.parts or parts):
            rng = np.random.default_rng([options.seed, number])
            part(options.runs, rng) if name in with_runs else part(rng)


if __name__ == "__main__":
    main()
