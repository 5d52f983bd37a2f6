"""A variable's parameters as arrays and links, validated against its law and its data."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bayes_lecture import domains
from bayes_lecture.caching import remembered
from bayes_lecture.distributions import NegativeBinomial
from bayes_lecture.domains import Domain

from . import laws
from .graph.description import Variable
from .graph.expression import Evaluator, Expression
from .laws import Law
from .links import forms
from .links.forms import Affine, Form, NotConjugate
from .links.interpret import Interpreter
from .problem import Problem

# What NumPy and PyTensor raise when shapes or indices do not fit.
EVALUATION_ERRORS = (ValueError, IndexError, TypeError, AssertionError)


@dataclass(frozen=True)
class Parameters:
    """`forms` holds what could be read. `blocked` holds, for the others, the step that no closed form allows."""

    name: str
    law: Law
    forms: dict[str, Form]
    blocked: dict[str, str]

    @classmethod
    def read(
        cls,
        variable: Variable,
        law: Law,
        interpret: Interpreter,
        given: Mapping[str, np.ndarray] | None = None,
        validate: bool = True,
    ) -> "Parameters":
        read, blocked = dict[str, Any](given or {}), {}
        for (key, domain), expression in zip(law.parameters.items(), variable.parameters or (), strict=True):
            try:
                read[key] = read[key] if key in read else _read(f"{key} of {variable.name}", expression, interpret)
                if not validate:
                    continue
                if key == "scale" and law.rate and expression.name == "reciprocal" and not forms.is_link(read[key]):
                    domain.require(f"{law.rate} of {variable.name}", np.asarray(interpret(expression.inputs[0])))
                _validate(f"{key} of {variable.name}", read[key], domain)
            except NotConjugate as obstacle:
                blocked[key] = str(obstacle)
        return cls(variable.name, law, read, blocked)

    def rows_shape(self) -> tuple[int, ...]:
        """The shape of the rows that the parameters describe."""
        shapes = {key: x.shape[: len(x.shape) - self.law.parameters[key].ndim] for key, x in self.forms.items()}
        try:
            return np.broadcast_shapes(*shapes.values())
        except ValueError:
            sizes = " and ".join(f"{key} has shape {shape}" for key, shape in shapes.items())
            raise ValueError(f"the parameters of {self.name} have different numbers of rows: {sizes}") from None

    def require_valid(self) -> None:
        """For parameters that were read without `validate`."""
        for key, form in self.forms.items():
            _validate(f"{key} of {self.name}", form, self.law.parameters[key])

    def require_fit(self, y: Form, event_ndim: int) -> None:
        rows, own = y.shape[: len(y.shape) - event_ndim], self.rows_shape()
        fits = len(own) <= len(rows) and all(n in (1, m) for n, m in zip(own[::-1], rows[::-1], strict=False))
        events = {x.shape[-1] for key, x in self.forms.items() if self.law.parameters[key].ndim and x.shape}
        if not fits or (event_ndim and events - {y.shape[-1], 1}):
            sizes = ", ".join(f"{key} has shape {x.shape}" for key, x in self.forms.items())
            raise ValueError(f"{self.name} has shape {y.shape}, which does not fit its parameters: {sizes}")

    def require_data(self, y: np.ndarray, missing: np.ndarray | None, event_ndim: int) -> None:
        """Validate every row that is not `missing`, before any is dropped, so that positions are the user's."""

        def check(requirement: str, valid: np.ndarray) -> None:
            valid = np.asarray(valid)
            if missing is not None:
                valid = valid | missing.reshape(missing.shape + (1,) * (valid.ndim - missing.ndim))
            domains.require(self.name, requirement, y, valid)

        if self.law.support is not None:
            check(self.law.support.requirement, self.law.support.contains(y))
        if self.law.agree is not None:
            known = {key: _known_or_nan(self.forms.get(key), domain) for key, domain in self.law.parameters.items()}
            if not any(self.law.parameters[key].ndim for key in self.blocked):
                check(*self.law.agree(y, **known))

    def at(self, rows: np.ndarray) -> "Parameters":
        """The parameters of the rows where a mask holds."""
        picked = {key: select(x, rows, self.law.parameters[key].ndim) for key, x in self.forms.items()}
        return replace(self, forms=picked)


@remembered
def prior_parameters(problem: Problem, variable: Variable) -> Parameters:
    """Those of an unknown that has a law, with every other unknown as a symbol."""
    return Parameters.read(variable, laws.LAWS[variable.op], problem.interpreter())


def plugged_in(
    variable: Variable, evaluate: Evaluator, ndim: int, given: Mapping[str, np.ndarray] | None = None
) -> tuple[Any, np.ndarray]:
    """A variable's distribution at values of all its unknowns, and where its parameters are valid.

    It has `ndim` axes of rows, after any axis of nodes. Invalid parameters are replaced by harmless ones.
    """
    law, arguments, valid = laws.LAWS[variable.op], dict(given or {}), np.array(True)
    roots = dict(zip(law.parameters, variable.parameters or (), strict=True))

    def read(root: Expression, event_ndim: int) -> np.ndarray:
        lead = int(bool(root.unknowns & evaluate.batched))
        return forms.padded(np.asarray(evaluate(root), float), ndim + event_ndim, lead)

    for key, domain in law.parameters.items():
        values = arguments[key] if key in arguments else read(roots[key], domain.ndim)
        allowed = np.asarray(domain.contains(values))
        stand_in = np.eye(values.shape[-1]) if domain.ndim == 2 else 1 / values.shape[-1] if domain.ndim else 1.0
        arguments[key] = np.where(
            allowed.reshape(allowed.shape + (1,) * (values.ndim - allowed.ndim)), values, stand_in
        )
        valid = valid & allowed.all(axis=tuple(range(values.ndim - domain.ndim, allowed.ndim)))
    if law is laws.NEGATIVE_BINOMIAL and roots["p"].name == "expit":
        # PyMC turns mu and alpha into p = sigmoid(log alpha − log mu), and 1 − p is what matters once alpha is large.
        log_odds = read(roots["p"].inputs[0], 0)
        return NegativeBinomial(arguments["n"], special.expit(log_odds), q=special.expit(-log_odds)), valid
    assert law.distribution is not None
    return law.distribution(**arguments), valid


def select(form: Any, rows: np.ndarray, event_ndim: int) -> Any:
    shape = rows.shape + form.shape[len(form.shape) - event_ndim :]
    if forms.is_link(form):
        return forms.gather(forms.broadcast(form, shape), lambda x: x[:, rows])
    return form if form.ndim == event_ndim and shape != form.shape else np.broadcast_to(form, shape)[rows]


def _read(subject: str, expression: Expression, interpret: Interpreter) -> Form:
    try:
        form = interpret(expression)
    except EVALUATION_ERRORS as error:
        raise ValueError(f"{subject} cannot be evaluated: {error}") from None
    return form if forms.is_link(form) else np.asarray(form, float)


def _known_or_nan(form: Form | None, domain: Domain) -> np.ndarray:
    if isinstance(form, np.ndarray):
        return form
    whole = form.shape[-1:] if form is not None and domain.ndim else ()
    return np.full(whole, np.nan)


def _validate(subject: str, form: Form, domain: Domain) -> None:
    if isinstance(form, np.ndarray):
        domain.require(subject, form)
        return
    factor = f"the known factor in {subject}"
    if isinstance(form, Affine):
        for array in (form.offset, *(np.moveaxis(term.weights, 0, -1) for term in form.terms)):
            domains.require_finite(f"each input to {subject}", array)
    else:
        domains.require_finite(factor, form.coefficient)
    if domain in (domains.POSITIVE, domains.NON_NEGATIVE, domains.POSITIVE_DEFINITE):
        with suppress(NotConjugate):
            link = forms.monomial(form)
            if link.whole_ndim == 2 and np.all(link.coefficient == link.coefficient[..., :1, :1]):
                domains.POSITIVE.require(factor, link.coefficient[..., 0, 0])
            elif link.positive and not domain.ndim:
                domain.require(factor, link.coefficient)
