"""`exact.explain()`: from the pair that was recognised to the estimates, with this model's numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayes_lecture.conjugate.families import Block, Prior
from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.distributions.elements import first_elements, quietly, size_of
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.labels import Labels
from bayes_lecture.model import laws
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.text.steps import Group, Step, named
from bayes_lecture.text.wording import number

from .solution_text import evidence_of, is_cheap

_MOST_SECTIONS = 6
_MOST_ELEMENTS = 3


@dataclass(frozen=True, repr=False)
class Derivation:
    """Plain text in a terminal, and typeset in Jupyter."""

    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        return "\n\n".join(step.text() for step in self.steps)

    def _repr_markdown_(self) -> str:
        return "\n\n".join(step.markdown() for step in self.steps)


def derive(posterior: Posterior) -> Derivation:
    """Each block in closed form is explained by its family, and each other part by its rule."""
    blocks = dict.fromkeys(posterior.named_blocks.values())
    sections = [_of_block(posterior, block) for block in blocks]
    sections += [_of_part(posterior, part) for part in posterior.parts if not part.rule.is_named]
    with quietly():
        steps = [step for section in sections[:_MOST_SECTIONS] for step in section]
    if (left_out := len(sections) - _MOST_SECTIONS) > 0:
        steps.append(Step("The rest", f"{left_out:,} more independent parts are solved in the same way."))
    return Derivation((*steps, Step("Evidence", evidence_of(posterior))))


def _of_block(posterior: Posterior, block: Block) -> Iterator[Step]:
    names = list(block.inputs.priors)
    yield _model(posterior, block)
    if all(block.improper(name).all() for name in names):
        yield Step("Posterior", f"It is still improper, and needs {block.needs()}.")
        return
    yield from block.derivation(partial(_first_proper_group, posterior))
    yield from _estimates(posterior, names)


def _of_part(posterior: Posterior, part: Part) -> Iterator[Step]:
    yield from part.rule.derivation()
    names = [name for name in posterior.names if name in part.names and is_cheap(posterior, name)]
    yield from _estimates(posterior, names[:_MOST_SECTIONS])


def _first_proper_group(posterior: Posterior, name: str, own_ndim: int) -> Group:
    labels = posterior.problem.labels(name)
    rank = len(labels.shape) - own_ndim
    improper, _ = posterior.improper(name)
    return Group(Labels(name, labels.dims[:rank], labels.coords[:rank]), int(np.argmin(improper)))


def _model(posterior: Posterior, block: Block) -> Step:
    priors = block.inputs.priors
    clauses = [f"The prior of {named(name)} is {_in_words(x, block.symbol(name))}." for name, x in priors.items()]
    observed = posterior.problem.description.observed
    likelihoods = [f"{named(name)} is {x.distribution}" for name, x in observed.items() if x.parents & priors.keys()]
    if likelihoods:
        clauses.append(
            f"The observed {' and '.join(likelihoods)}, which keeps the posterior in the {block.family} family."
        )
    return Step("Model", " ".join(clauses))


def _in_words(prior: Prior, symbol: str) -> str:
    if prior.exponent is None:
        return prior.distribution_name
    base = f"det({symbol})" if prior.space.positive_definite else symbol
    powers = np.unique(prior.exponent)
    if prior.law is laws.FLAT_PROBABILITY:
        base = f"({symbol} (1 − {symbol}))" if len(powers) == 1 else f"{symbol} times one of 1 − {symbol}"
    if len(powers) != 1:
        factor = f"a power of {base}"
    elif powers[0] == -1:
        factor = f"1/{base}"
    else:
        factor = f"{base} to the power {number(powers[0])}"
    return f"proportional to {factor}" if prior.flat else f"{prior.distribution_name} times {factor}"


def _estimates(posterior: Posterior, names: list[str]) -> Iterator[Step]:
    sentences = []
    for name in names:
        try:
            marginal = posterior.marginal(name)
        except NoExactSolution:
            continue
        mle, mode = (np.ravel(estimates.silently(name)) for estimates in (posterior.mle, posterior.map))
        for element in first_elements(marginal, _MOST_ELEMENTS):
            if element.distribution is None:
                sentences.append(f"{named(element.name)} is still improper.")
                continue
            peaks = {"MLE": mle[element.position], "MAP": mode[element.position]}
            said = _each_estimate(peaks, element.distribution, marginal.error)
            sentences.append(f"{named(element.name)}: {', '.join(said)}.")
        if size_of(marginal) > _MOST_ELEMENTS:
            sentences.append(f"The summary has all {size_of(marginal):,} elements of {named(name)}.")
    yield Step("Estimates", " ".join(sentences))


def _each_estimate(peaks: dict[str, float], distribution: Distribution, error: float) -> list[str]:
    """Categories go by their names, and have no mean."""
    if isinstance(distribution, Finite) and (names := distribution.categories) is not None:
        return [f"no {title}" if np.isnan(x) else f"{title} {named(str(names[int(x)]))}" for title, x in peaks.items()]
    sd = distribution.std()
    values = peaks | {"mean": distribution.mean()}
    return [f"no {title}" if np.isnan(x) else f"{title} {number(x, sd, error * sd)}" for title, x in values.items()]
