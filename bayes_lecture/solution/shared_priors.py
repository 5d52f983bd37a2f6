"""The proof that the unknown constant of an improper prior is the same in several models, and cancels between them.

It is, if each flat unknown has the same density in all of them, and means the same. One name does not show that: 1/s
on an sd and 1/s on a variance differ by a factor of two. An unknown's meaning is its role: how it enters a parameter of
the likelihood, where no other unknown has a say in that. Its other uses, such as scaling an effect, may differ.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayes_lecture.data.reduced import own_rows
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import IDENTITY, Affine, Link, NotConjugate
from bayes_lecture.model.parameters import EVALUATION_ERRORS
from bayes_lecture.model.potentials import is_jeffreys_prior, powers_in
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.posterior import Posterior


@dataclass
class _Role:
    """What an unknown gives to one kind of parameter, at one arbitrary point.

    `pairing` is a hash of which observed value gets which of the `values`, in whatever order the rows come.
    """

    values: set[tuple[float, int]] = field(default_factory=set)
    elements: set[int] = field(default_factory=set)
    pairing: int = 0

    def is_same(self, other: "_Role", has_rows: bool) -> bool:
        is_paired = not has_rows or len(self.values) == 1 or self.pairing == other.pairing
        return self.values == other.values and is_paired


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
    has_rows = not any(x.reduced.later for x in posteriors.values())
    (first, roles), *others = ((model, _roles(name, x, has_rows)) for model, x in posteriors.items())
    shared = [x for kind, x in roles.items() if all(x.is_same(own[kind], has_rows) for _, own in others)]
    space = posteriors[first].problem.layout.spaces[name]
    if len(set[int]().union(*(x.elements for x in shared))) < space.size // space.whole_size:
        reason = f"{name} is not seen to enter the same parameter of the same likelihood in the same way in every model"
        if not has_rows:
            reason += " (the pm.Data of rows that update added are not kept)"
        raise _refusal(first, reason)


def _roles(name: str, posterior: Posterior, has_rows: bool) -> dict[Hashable, _Role]:
    """An unknown's role in each kind of parameter. If a model `has_rows`, none were added by `update`."""
    roles, layout = defaultdict[Hashable, _Role](_Role), posterior.problem.layout
    point = np.random.default_rng(0).uniform(1, 2, layout.spaces[name].size)
    for kind, link, observed in _links(name, posterior):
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
                _add(roles[kind], np.asarray(values), observed if has_rows else None)
                for positions, weights in (np.broadcast_arrays(*pair) for pair in used):
                    roles[kind].elements.update(np.unique(positions[weights != 0]).tolist())
    return roles


def _add(role: _Role, values: np.ndarray, observed: np.ndarray | None) -> None:
    if observed is not None:
        values, observed = np.broadcast_arrays(values, observed)
        values, observed = values[~np.isnan(observed)], observed[~np.isnan(observed)]
        digits, exponents = np.frexp(values)
        pairs = pd.DataFrame({"digits": digits.round(9), "exponents": exponents, "observed": observed}) + 0.0
        role.pairing += int(pd.util.hash_pandas_object(pairs, index=False).to_numpy().sum())
        role.pairing %= 2**64
    digits, exponents = np.frexp(np.unique(values))
    role.values.update(zip(digits.round(9).tolist(), exponents.tolist(), strict=True))


def _links(name: str, posterior: Posterior) -> Iterator[tuple[Hashable, Link, np.ndarray | None]]:
    """The parameters that are links in this unknown, with NaN wherever another one has a say.

    Each comes with the observed values, if it has a number for each of those.
    """
    problem = posterior.problem
    rows = own_rows(problem)
    others = frozenset(problem.shapes) - {name}
    blank = {x: np.full(problem.shapes[x], np.nan) for x in others if not problem.layout.spaces[x].discrete}
    interpret = problem.interpreter(blank, others)
    for variable in problem.description.observed.values():
        law = law_of(variable)
        if law is None:
            continue
        for key, expression in zip(law.parameters, variable.inputs, strict=True):
            if name in expression.unknowns and not (expression.data and posterior.reduced.later):
                steps, inner = (
                    _behind_link_function(expression) if problem.layout.spaces[name].linear else ((), expression)
                )
                with suppress(NotConjugate, *EVALUATION_ERRORS):
                    if forms.is_link(link := interpret(inner)):
                        is_alongside = law.parameters[key].ndim == variable.event_ndim
                        yield (law, key, steps), link, rows[variable.name].values if is_alongside else None


def _behind_link_function(expression: Expression) -> tuple[tuple[str, ...], Expression]:
    """The linear predictor of a log or a logit link, with the name of the step that it goes through."""
    if expression.is_step("exp", "expit"):
        return (expression.name,), expression.inputs[0]
    return (), expression
