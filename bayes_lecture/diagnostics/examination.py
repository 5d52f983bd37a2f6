"""One set of draws against one exact posterior. Start at `examine`."""

from dataclasses import dataclass, field

import numpy as np

from bayes_lecture.posterior.posterior import Posterior

from .contrasts import Contrasts, Finding
from .doubts import LEAST_DRAWS_PER_CHAIN, Run, doubts_about, too_few_draws
from .drawn_elements import DrawnElements
from .draws import Draws
from .impossible import impossible_values
from .mixing import Mixing, mixing_of
from .uniforms import Uniforms, to_uniforms
from .wording import explain, profile


@dataclass(frozen=True, eq=False)
class Tests:
    """The tests that were made. `findings` has the one with the least p-value first."""

    uniforms: Uniforms
    contrasts: Contrasts
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class Examination:
    """What was found. `faults` make the verdict fail, and `doubts` make it inconclusive."""

    elements: DrawnElements
    level: float
    """The false-alarm rate."""
    p_value: float = np.nan
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    mixing: Mixing | None = None
    """None for draws that are impossible, or too few."""
    tests: Tests | None = None
    """None for those too, and where the exact posterior is itself in doubt."""

    @property
    def verdict(self) -> str:
        if self.faults:
            return "fail"
        return "inconclusive" if self.doubts else "pass"


def examine(posterior: Posterior, draws: Draws, level: float, rng: np.random.Generator) -> Examination:
    """Test the draws, at a false-alarm rate of `level`."""
    elements = DrawnElements(posterior, draws)
    chains, length = draws.shape
    if elements.values.size and (impossible := impossible_values(posterior, draws)):
        return Examination(elements, level, p_value=0.0, faults=impossible)
    if chains == 0 or length < LEAST_DRAWS_PER_CHAIN:
        return Examination(elements, level, doubts=[too_few_draws(chains, length)])

    uniforms = to_uniforms(posterior, draws, rng)
    mixing = mixing_of(elements.values, uniforms, elements.start_probabilities)
    contrasts = Contrasts(uniforms, mixing.independent_draws[uniforms.element], posterior.error)
    tests = Tests(uniforms, contrasts, contrasts.findings(level))
    p_value = tests.findings[0].p_value
    faults = _in_words(tests, elements) if p_value < level else []
    doubts = doubts_about(Run(elements.names, draws, uniforms, mixing, has_faults=bool(faults)))

    if (faults or doubts) and (suspicion := _missed_mass(posterior, draws)):
        # Tests against a posterior that is itself wrong say nothing about the draws.
        return Examination(elements, level, doubts=[suspicion], mixing=mixing)
    return Examination(elements, level, p_value, faults, doubts, mixing, tests)


def _in_words(tests: Tests, elements: DrawnElements) -> list[str]:
    def profile_of(columns: np.ndarray) -> np.ndarray:
        return profile(tests.uniforms.values[columns])

    return explain(tests.findings, tests.uniforms, elements.names, profile_of, elements.error_of)


def _missed_mass(posterior: Posterior, draws: Draws) -> str | None:
    """A sentence that says where the exact posterior lacks mass, if the draws show such a place."""
    for part in posterior.parts:
        place = part.rule.missed_mass(part.nodes.flat(draws.pooled))
        if place is not None:
            return (
                f"The draws reach mass that the integral missed, near {part.nodes.in_words(place)}. "
                "Do not trust the exact posterior for this model. The sampler may well be right."
            )
    return None
