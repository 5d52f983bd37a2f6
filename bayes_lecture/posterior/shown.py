"""Which variables a table or a plot shows when it is given no names."""

from bayes_lecture.errors import ImproperPosterior, NoExactSolution

from .posterior import Posterior

# An element that has no named distribution costs an integral, or many draws.
_MOST_COMPUTED = 30


def shown_by_default(posterior: Posterior) -> tuple[list[str], dict[str, str]]:
    """The unknowns and the Deterministics that are quick, and why each of the others is left out."""
    problem = posterior.problem
    names, left_out = [], {}
    for name, space in problem.layout.spaces.items():
        if space.size > _MOST_COMPUTED and any(part.rule.is_costly(name) for part in posterior.parts):
            left_out[name] = _too_many(space.size)
        else:
            names.append(name)
    for name, expression in problem.description.deterministics.items():
        size = problem.evaluate(expression).size
        try:
            if size <= _MOST_COMPUTED or (size <= problem.layout.size and posterior.in_named_form(expression)):
                posterior.marginal(name)
                names.append(name)
            else:
                left_out[name] = _too_many(size)
        except (NoExactSolution, ImproperPosterior) as reason:
            left_out[name] = str(reason)
    return names, left_out


def _too_many(size: int) -> str:
    return f"it has {size:,} elements, which summary gives if it is named"
