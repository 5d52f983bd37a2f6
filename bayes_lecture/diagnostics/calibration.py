"""`bl.calibrate`: the check, over many data sets simulated from the prior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from rich.console import Console
from rich.progress import track
from scipy import special

from ..errors import NoExactSolution
from ..exact.contribute import observe
from ..exact.problem import distribution_name, law_of
from ..exact.seen import Seen, own_rows
from ..exact.solution import Solution, read
from ..exact.trees import require_counts
from ..exact.unreduced import Rows
from ..mcmc.sample import sample
from .check import checkable
from .draws import read_draws
from .examination import Examination
from .report import Report

type Sampler = Callable[[pm.Model, int], Any]

ECDF_POINTS = np.linspace(0, 1, 51)
MOST_INCONCLUSIVE = 0.2
# The level is shared by a steady bias, a bias that changes with the data, and one bad replication.
_TESTS = 3


@dataclass
class Calibration:
    """What is kept of each replication. `ecdfs` are those of the uniforms at ECDF_POINTS, as (column, point)."""

    names: list[str] = field(default_factory=list)
    contrast_names: list[tuple[str, str]] = field(default_factory=list)
    means: list[np.ndarray] = field(default_factory=list)
    ecdfs: list[np.ndarray] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    least_variance: float = 0.0

    def add(self, examination: Examination) -> None:
        reasons = examination.faults + examination.doubts
        ess = float(np.min(examination.ess))
        self.rows.append(
            {
                "verdict": examination.verdict,
                "p_value": examination.p_value,
                "least_ess": ess,
                "reason": reasons[0] if reasons else "",
            }
        )
        if examination.uniforms is None or examination.contrasts is None:
            return
        uniforms, contrasts = examination.uniforms, examination.contrasts
        if not self.names:
            given = np.where(uniforms.conditional, " given the others", "")
            self.names = [examination.names[i] + suffix for i, suffix in zip(uniforms.element, given, strict=True)]
            self.contrast_names = [
                (x.aspect, " and ".join(self.names[i] for i in row[:2])) for x, row in contrasts.index
            ]
        self.means.append(contrasts.means)
        self.least_variance = 1 / contrasts.draws
        ordered = np.sort(uniforms.values.reshape(len(self.names), -1), axis=1)
        self.ecdfs.append(np.array([np.searchsorted(row, ECDF_POINTS, "right") for row in ordered]) / ordered.shape[1])

    def steady_bias(self) -> tuple[float, str]:
        """Replications are independent, so a t test of each contrast across them needs no ESS."""
        if len(self.means) < 2:
            return 1.0, ""
        means = np.array(self.means)
        t = means.mean(axis=0) / np.sqrt(np.maximum(means.var(axis=0, ddof=1), self.least_variance) / len(means))
        worst = int(np.abs(t).argmax())
        (aspect, name), way = self.contrast_names[worst], "high" if t[worst] > 0 else "low"
        p_value = float(2 * special.stdtr(len(means) - 1, -abs(t[worst])) * len(t))
        size = f", by about {abs(means[:, worst].mean()):.2g} sd" if aspect == "location" else ""
        return p_value, f"Across the data sets, the {aspect} of {name} is steadily too {way}{size}."


def calibrate(
    model: pm.Model | None = None,
    sampler: Sampler | None = None,
    replications: int = 200,
    random_seed: Any = None,
    false_alarm_rate: float = 0.001,
    progressbar: bool = True,
) -> Report:
    """Simulate data sets from the prior, run `sampler(model, random_seed)` on each, and pool the checks.

    The default sampler is `bl.sample`. The report's table has one row for each data set.
    """
    require_counts(replications=replications)
    if isinstance(model, Solution):
        raise TypeError("calibrate simulates new data for a pm.Model, and cannot take a Solution")
    model, rng = pm.modelcontext(model), np.random.default_rng(random_seed)
    exact = _with_proper_prior(model, false_alarm_rate)
    calibration, console = Calibration(), Console(stderr=True)
    quiet = not progressbar or not (console.is_terminal or console.is_jupyter)
    for data in track(
        _simulations(exact, replications, rng),
        "Calibrating",
        replications,
        console=console,
        transient=True,
        disable=quiet,
    ):
        problem, seed = exact._problem, int(rng.integers(2**31))
        observed = problem.description.observed
        statistics = {name: tuple(observe(problem, observed[name], Rows(y))) for name, y in data.items()}
        solved = Solution(Seen(problem, statistics, {name: Rows(y) for name, y in data.items()}))
        if sampler is None:
            source = solved if solved.method == "conjugate" else _observing(model, data)
            draws = sample(source, 500, random_seed=seed, progressbar=False, var_names=list(solved))
        else:
            draws = sampler(_observing(model, data), seed)
        calibration.add(Examination(solved, read_draws(draws, problem), false_alarm_rate, rng))
    return _pooled(calibration, false_alarm_rate)


def _with_proper_prior(model: pm.Model, false_alarm_rate: float) -> Solution:
    seen = read(model)
    if not seen.problem.has_proper_prior:
        raise ValueError("calibrate simulates from the prior, so it needs a proper one, with no Flat and no Potential")
    return checkable(Solution(seen), false_alarm_rate)


def _simulations(exact: Solution, count: int, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
    problem = exact._problem
    observed, own = problem.description.observed, own_rows(problem)
    for name, variable in observed.items():
        if (law := law_of(variable)) is None or law.distribution is None:
            raise NoExactSolution(f"{name} is {distribution_name(variable)}, which calibrate cannot simulate.")
    if feeding := problem.description.source.observed_inputs():
        raise NoExactSolution(
            f"calibrate cannot simulate {feeding[0]}, because other variables are computed from its data."
        )
    truths = exact._without_data._answer.draw(count, rng)
    for i in range(count):
        data, point = {}, {name: x[i, ...] for name, x in truths.items()}
        for name, variable in observed.items():
            y, law = own[name].values, law_of(variable)
            assert law is not None and law.distribution is not None
            given = law.distribution(*(np.asarray(problem.evaluate(x, point), float) for x in variable.inputs))
            drawn = given.broadcast_to(y.shape[: y.ndim - variable.event_ndim]).rvs(None, rng)
            data[name] = np.where(np.isnan(y), np.nan, drawn) if np.isnan(y).any() else np.asarray(drawn)
        yield data


def _observing(model: pm.Model, data: dict[str, np.ndarray]) -> pm.Model:
    """A copy of the model with other observed values."""
    copy, replaced = model.copy(), {}
    for name, y in data.items():
        if model[name] not in model.observed_RVs:
            name, y = (
                f"{name}_observed",
                y[~np.isnan(y)].reshape(model.rvs_to_values[model[f"{name}_observed"]].type.shape),
            )
        value = copy.rvs_to_values[copy[name]]
        if value in copy.data_vars:
            copy.set_data(value.name, y)
        else:
            replaced[name] = y.astype(copy[name].dtype)
    return pm.observe(copy, replaced) if replaced else copy


def _pooled(calibration: Calibration, level: float) -> Report:
    table = pd.DataFrame(calibration.rows).rename_axis("replication")
    p_values, count = table["p_value"].fillna(1.0).to_numpy(), len(table)
    worst = int(p_values.argmin())
    with np.errstate(divide="ignore"):
        combined = float(special.chdtrc(2 * count, -2 * np.log(p_values).sum()))
    failed = int((table["verdict"] == "fail").sum())
    tests = [
        calibration.steady_bias(),
        (combined, f"The data sets fit badly taken together, and {failed} of {count} fail alone."),
        (p_values[worst] * count, f"In replication {worst}: {table['reason'][worst]}"),
    ]
    p_value = min(_TESTS * min(p for p, _ in tests), 1.0)
    unsure = table[table["verdict"] == "inconclusive"]
    if p_value < level:
        verdict, reasons = "fail", [sentence for p, sentence in tests if _TESTS * p < level]
    elif len(unsure) > MOST_INCONCLUSIVE * count:
        verdict, reasons = (
            "inconclusive",
            [f"{len(unsure)} of {count} data sets are inconclusive.", unsure["reason"].iloc[0]],
        )
    else:
        verdict, reasons = (
            "pass",
            [f"The draws match the exact posterior across {count} simulated data sets."],
        )
        reasons += [f"{len(unsure)} of them would be inconclusive alone."] if len(unsure) else []
    return Report(verdict, float(p_value), reasons, table, level, _evidence=calibration)
