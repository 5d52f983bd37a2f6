"""`exact.explain()`: from the pair that was recognised to the estimates, with this model's numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import NoExactSolution
from .elements import first_elements, quietly, size_of
from .family_steps import FAMILY_STEPS, Group
from .solution_text import evidence_of, is_cheap
from .steps import Step, listed, named
from .wording import number

if TYPE_CHECKING:
    from ..exact.solution import Solution

_MOST_BLOCKS = 6
_MOST_ELEMENTS = 3


@dataclass(frozen=True, repr=False)
class Derivation:
    """Plain text in a terminal, and typeset in Jupyter."""

    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        return "\n\n".join(step.text() for step in self.steps)

    def _repr_markdown_(self) -> str:
        return "\n\n".join(step.markdown() for step in self.steps)


def derive(exact: "Solution") -> Derivation:
    with quietly():
        steps = _closed_form(exact) if exact.method == "conjugate" else _quadrature(exact)
        return Derivation((*steps, Step("Evidence", evidence_of(exact))))


def _closed_form(exact: Any) -> Iterator[Step]:
    blocks = exact._answer.posterior.blocks
    for block in blocks[:_MOST_BLOCKS]:
        names = list(block.parts.priors)
        yield _model(exact, block)
        if all(block.improper(name).all() for name in names):
            yield Step("Posterior", f"It is still improper, and needs {block.needs()}.")
            continue
        if block.family in FAMILY_STEPS:
            yield from FAMILY_STEPS[block.family](block, lambda name, ndim: Group.first_proper(exact, name, ndim))
        yield from _estimates(exact, names)
    if len(blocks) > _MOST_BLOCKS:
        yield Step("The rest", f"{len(blocks) - _MOST_BLOCKS:,} more independent parts are solved in the same way.")


def _model(exact: "Solution", block: Any) -> Step:
    priors = block.parts.priors
    clauses = [
        f"The prior of {named(name)} is {x.distribution_name}{' times a Potential' * (x.exponent is not None)}."
        for name, x in priors.items()
    ]
    observed = exact._problem.description.observed
    likelihoods = [f"{named(name)} is {x.distribution}" for name, x in observed.items() if x.parents & priors.keys()]
    if likelihoods:
        clauses.append(
            f"The observed {' and '.join(likelihoods)}, which keeps the posterior in the {block.family} family."
        )
    return Step("Model", " ".join(clauses))


def _quadrature(exact: Any) -> Iterator[Step]:
    answer = exact._answer
    integrated = list(answer.integrated)
    others = [name for name in exact if name not in integrated]
    yield Step("Model", f"No closed form covers {listed(integrated)}, called η below, so it is integrated numerically.")
    if others:
        sentence = f"Given η, the posterior of {listed(others)}, called β, has a closed form, and so has this integral."
        yield Step("Conjugate part", sentence, ("p(y | η) = ∫ p(y | β, η) p(β | η) dβ",))
    sentence = (
        f"Bayes' rule is normalised on {answer.integral.grid.weights.size:,} nodes, with an estimated error of "
        f"{answer.error:.1g}." + " The other marginals are mixtures over those nodes." * bool(others)
    )
    yield Step("Quadrature", sentence, ("p(η | y) ∝ p(y | η) p(η)",))
    yield from _estimates(exact, [name for name in exact if is_cheap(exact, name)][:_MOST_BLOCKS])


def _estimates(exact: "Solution", names: list[str]) -> Iterator[Step]:
    sentences = []
    for name in names:
        try:
            marginal = exact._marginal(name)
        except NoExactSolution:
            continue
        mle, mode = (np.ravel(estimates.silently(name)) for estimates in (exact.mle, exact.map))
        for element in first_elements(marginal, _MOST_ELEMENTS):
            if element.distribution is None:
                sentences.append(f"{named(element.name)} is still improper.")
                continue
            values = {"MLE": mle[element.position], "MAP": mode[element.position], "mean": element.distribution.mean()}
            sd = element.distribution.std()
            said = (f"no {title}" if np.isnan(x) else f"{title} {number(x, sd)}" for title, x in values.items())
            sentences.append(f"{named(element.name)}: {', '.join(said)}.")
        if size_of(marginal) > _MOST_ELEMENTS:
            sentences.append(f"The summary has all {size_of(marginal):,} elements of {named(name)}.")
    yield Step("Estimates", " ".join(sentences))
