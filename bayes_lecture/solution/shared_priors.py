"""The proof that the unknown constant of an improper prior is the same in several models, and cancels between them.

It is, if each flat unknown has the same density in all of them, and means the same. One name does not show that: 1/s
on an sd and 1/s on a variance differ by a factor of two. An unknown's meaning is its role: how it enters a parameter of
the likelihood, where no other unknown has a say in that. Its other uses, such as scaling an effect, may differ.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import IDENTITY, Affine, Link, NotConjugate
from bayes_lecture.model.parameters import EVALUATION_ERRORS
from bayes_lecture.model.potentials import is_jeffreys_prior, powers_in
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.posterior import Posterior

type Roles = dict[Hashable, set[tuple[float, int]]]
"""For each kind of parameter: what the unknown gives to its rows at one arbitrary point."""


def with_one_constant(posteriors: Mapping[str, Posterior]) -> np.ndarray:
    """Each model's log evidence, up to a constant that they share. Raises `ValueError` unless that can be shown."""
    densities = {model: _improper_density(model, x.problem) for model, x in posteriors.items()}
    first = next(iter(posteriors))
    for model, posterior in posteriors.items():
        for name in sorted(densities[model][0].keys() | densities[first][0].keys()):
            own, other = (densities[x][0].get(name) for x in (model, first))
            if own is None or other is None:
                raise _refusal(first if own is None else model, f"not every model has one on {name}")
            if own != other:
                raise _refusal(model, f"that of {name} differs from the one in {first!r}, in its form or its labels")
        posterior.require_proper()
    for name in densities[first][0]:
        _require_same_meaning(name, posteriors)
    return np.array([x.log_normaliser - densities[model][1] for model, x in posteriors.items()])


def _refusal(model: str, reason: str) -> ValueError:
    return ValueError(
        f"{model!r} has an improper prior or a Potential, so its evidence is defined only up to a constant. That "
        f"cannot be shown to cancel, since {reason}. Give it a proper prior."
    )


def _improper_density(model: str, problem: Problem) -> tuple[dict[str, tuple[object, ...]], float]:
    """All that describes each flat unknown's prior, and the constant that the Potentials happen to add."""
    powers, constant = defaultdict[str, np.ndarray](lambda: np.zeros(())), 0.0
    for name, expression in problem.description.potentials.items():
        if not is_jeffreys_prior(problem, expression):
            raise _refusal(model, f"the Potential {name} is not a power of a flat unknown")
        own_powers, own_constant = powers_in(problem, expression)
        constant += own_constant
        for unknown, power in own_powers.items():
            powers[unknown] = powers[unknown] + power
    found: dict[str, tuple[object, ...]] = {}
    for name in problem.unnormalised_unknowns:
        if (law := law_of(problem.description.unknowns[name])) is None:
            raise _refusal(model, f"{name} is ordered, or a series with a flat start")
        labels = [x.tolist() for x in problem.labels(name).coords]
        rounded = np.round(powers[name], 12).tolist() if powers[name].any() else 0
        found[name] = law, problem.layout.spaces[name], labels, rounded
    return found, constant


def _require_same_meaning(name: str, posteriors: Mapping[str, Posterior]) -> None:
    """Every element must have a role that is the same in all the models."""
    (first, (roles, elements)), *others = ((model, _roles(name, x)) for model, x in posteriors.items())
    shared = [kind for kind in roles if all(own.get(kind) == roles[kind] for _, (own, _) in others)]
    space = posteriors[first].problem.layout.spaces[name]
    if len(set[int]().union(*(elements[kind] for kind in shared))) < space.size // space.whole_size:
        reason = f"{name} is not seen to enter the same parameter of the same likelihood in the same way in every model"
        if any(x.reduced.later for x in posteriors.values()):
            reason += " (the pm.Data of rows that update added are not kept)"
        raise _refusal(first, reason)


def _roles(name: str, posterior: Posterior) -> tuple[Roles, dict[Hashable, set[int]]]:
    """An unknown's roles, and the elements that take part in each."""
    roles: Roles = defaultdict(set)
    layout, elements = posterior.problem.layout, defaultdict[Hashable, set[int]](set)
    point = np.random.default_rng(0).uniform(1, 2, layout.spaces[name].size)
    for kind, link in _links(name, posterior):
        with suppress(NotConjugate), np.errstate(all="ignore"):
            if layout.spaces[name].linear and (isinstance(link, Affine) or link.view == IDENTITY):
                # A flat prior over all numbers does not see a shift.
                slots = forms.slots(forms.affine(link))
                used = [(columns - layout.starts[name], weights) for columns, weights, *_ in slots]
                values = sum(weights * point[positions] for positions, weights in used)
            else:
                link = forms.monomial(link)
                used, kind = [(link.elements, link.coefficient)], (kind, link.view.base)
                values = link.coefficient * point[link.elements] ** link.view.power
            if np.isfinite(values).all():
                digits, exponents = np.frexp(np.unique(np.extract(values, values)))
                roles[kind].update(zip(digits.round(9).tolist(), exponents.tolist(), strict=True))
                for positions, weights in (np.broadcast_arrays(*pair) for pair in used):
                    elements[kind].update(np.unique(positions[weights != 0]).tolist())
    return roles, elements


def _links(name: str, posterior: Posterior) -> Iterator[tuple[Hashable, Link]]:
    """The parameters that are links in this unknown, with NaN wherever another one has a say."""
    problem = posterior.problem
    others = frozenset(problem.shapes) - {name}
    blank = {x: np.full(problem.shapes[x], np.nan) for x in others if not problem.layout.spaces[x].discrete}
    interpret = problem.interpreter(blank, others)
    for variable in problem.description.observed.values():
        law = law_of(variable)
        for key, expression in zip(law.parameters, variable.inputs, strict=True) if law else ():
            if name in expression.unknowns and not (expression.data and posterior.reduced.later):
                steps, inner = (
                    _behind_link_function(expression) if problem.layout.spaces[name].linear else ((), expression)
                )
                with suppress(NotConjugate, *EVALUATION_ERRORS):
                    if forms.is_link(link := interpret(inner)):
                        yield (law, key, steps), link


def _behind_link_function(expression: Expression) -> tuple[tuple[str, ...], Expression]:
    """The linear predictor of a log or a logit link, with the name of the step that it goes through."""
    if expression.is_step("exp", "expit"):
        return (expression.name,), expression.inputs[0]
    return (), expression
