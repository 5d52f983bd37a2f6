"""The two shapes that a conjugate link can take, and their algebra.

Arrays stay as small as broadcasting allows: a scalar unknown behind a million rows is one column.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from types import ModuleType
from typing import Literal, TypeGuard, cast

import numpy as np

from bayes_lecture.caching import remembered

from .layout import Layout

type Base = Literal["value", "exp", "inverse", "determinant"]
type Function = Literal["value", "log", "logdet"]

# More have too many joint states to be summed.
_MOST_INDICATORS = 20
# More cannot be integrated.
_MOST_COEFFICIENTS = 20


class NotConjugate(Exception):
    """Why no closed form applies, in the user's terms."""


@dataclass(frozen=True)
class View:
    """φ = θ^power, or exp(θ)^power. The other two bases stand for a matrix's inverse and determinant."""

    power: float = 1.0
    base: Base = "value"

    def __call__(self, theta: np.ndarray, xp: ModuleType = np) -> np.ndarray:
        return xp.exp(self.power * theta) if self.base == "exp" else theta**self.power

    def inverse(self, phi: np.ndarray) -> np.ndarray:
        return np.log(phi) / self.power if self.base == "exp" else phi ** (1 / self.power)


IDENTITY = View()


@dataclass(frozen=True, eq=False)
class Monomial:
    """coefficient × view(θ[columns]), element by element.

    A probability vector or a positive-definite matrix is held whole, by its first column.
    `indexed_by` names the `pm.Data` that picked the columns.
    """

    layout: Layout
    unknowns: frozenset[str]
    shape: tuple[int, ...]
    columns: np.ndarray
    coefficient: np.ndarray
    view: View = IDENTITY
    indexed_by: frozenset[str] = frozenset()

    @property
    def whole_ndim(self) -> int:
        """How many trailing axes are held whole."""
        if self.view.base == "determinant":
            return 0
        return max(self.layout.spaces[name].whole_ndim for name in self.unknowns)

    @property
    def positive(self) -> bool:
        """Whether view(θ) is a number that is never negative, without which √(θ²) is not θ."""
        if self.whole_ndim:
            return False
        return self.view.base != "value" or all(self.layout.spaces[name].lower >= 0 for name in self.unknowns)

    @property
    def name(self) -> str:
        """The one unknown that the columns belong to."""
        names = [x for x in self.unknowns if len(self.unknowns) == 1 or self.layout.holds(x, self.columns).any()]
        if len(names) != 1:
            raise NotConjugate("a mix of several unknowns")
        return names[0]

    @property
    def elements(self) -> np.ndarray:
        """The columns as flat positions in that unknown."""
        start = self.layout.starts[self.name]
        return self.columns - start if start else self.columns

    def __pow__(self, exponent: float) -> "Monomial":
        if not self.positive:
            raise NotConjugate("a power of an unknown that can be negative")
        with np.errstate(all="ignore"):
            coefficient = self.coefficient**exponent
        return replace(self, coefficient=coefficient, view=replace(self.view, power=self.view.power * exponent))


@dataclass(frozen=True, eq=False)
class Term:
    """Σ over the leading *slot* axis of weights × function(θ[columns]).

    `factor` is a column and a view of it that multiply the whole term, as τ does in μ + τz.
    """

    columns: np.ndarray
    weights: np.ndarray
    function: Function = "value"
    factor: tuple[int, View] | None = None

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Term":
        return replace(self, columns=change(self.columns), weights=change(self.weights))


@dataclass(frozen=True, eq=False)
class Affine:
    """offset + Σ terms."""

    layout: Layout
    unknowns: frozenset[str]
    shape: tuple[int, ...]
    offset: np.ndarray
    terms: tuple[Term, ...]


type Link = Monomial | Affine
type Form = np.ndarray | Link


def is_link(form: object) -> TypeGuard[Link]:
    return isinstance(form, Monomial | Affine)


@remembered
def unknown(layout: Layout, name: str) -> Monomial:
    space = layout.spaces[name]
    columns = layout.first_columns(name)
    columns = columns.reshape(columns.shape + (1,) * space.whole_ndim)
    return Monomial(layout, frozenset([name]), space.shape, columns, np.ones((1,) * len(space.shape)))


def of_only(link: Monomial, name: str) -> Monomial:
    """A link whose columns are known to lie in one of its unknowns."""
    # A link that has no rows left still holds the one column that all its rows shared.
    columns = np.where(link.layout.holds(name, link.columns), link.columns, link.layout.starts[name])
    return replace(link, unknowns=frozenset([name]), columns=columns)


def known_where(link: Link) -> tuple[np.ndarray, np.ndarray]:
    """Where no unknown has any weight in a link, and its value there."""
    if isinstance(link, Monomial):
        return np.broadcast_to(link.coefficient == 0, link.shape), np.zeros(link.shape)
    is_known = np.ones(link.shape, bool)
    for term in link.terms:
        is_known &= ~term.weights.any(axis=0)
    return is_known, np.broadcast_to(link.offset, link.shape)


def narrowed(link: Link) -> Form:
    """Without the unknowns that no element picks, and an array if none has any weight."""
    is_known, values = known_where(link)
    if not is_known.size:
        return link
    if is_known.all():
        return values
    if isinstance(link, Monomial) and len(link.unknowns) > 1:
        return replace(link, unknowns=frozenset(x for x in link.unknowns if link.layout.holds(x, link.columns).any()))
    return link


def padded(array: np.ndarray, ndim: int, lead: int = 0) -> np.ndarray:
    """`array` with new axes after the first `lead`, so that `ndim` follow them."""
    return array.reshape(array.shape[:lead] + (1,) * (ndim + lead - array.ndim) + array.shape[lead:])


def blank(link: Link) -> np.ndarray:
    return np.broadcast_to(False, link.shape)


def map_arrays[L: Link](link: L, change: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> L:
    """The link with `change` applied to each of its arrays, which it receives with one leading axis."""
    if isinstance(link, Monomial):
        columns, coefficient = (change(x[None])[0, ...] for x in (link.columns, link.coefficient))
        return cast(L, replace(link, shape=shape, columns=columns, coefficient=coefficient))
    terms = tuple(term.map(change) for term in link.terms)
    offset = change(link.offset[None])[0, ...]
    return cast(L, replace(link, shape=shape, offset=offset, terms=terms))


def broadcast[L: Link](link: L, shape: tuple[int, ...]) -> L:
    shape = np.broadcast_shapes(link.shape, shape)
    if len(shape) == len(link.shape):
        return link if shape == link.shape else cast(L, replace(link, shape=shape))
    return map_arrays(link, lambda x: padded(x, len(shape), lead=1), shape)


def gather(link: Link, pick: Callable[[np.ndarray], np.ndarray]) -> Link:
    """The link with elements picked as `pick` picks them from an array with one leading axis."""
    whole = link.whole_ndim if isinstance(link, Monomial) else 0
    batch = link.shape[: len(link.shape) - whole]
    picked = pick(np.broadcast_to(False, (1, *batch, *(1,) * whole))).shape[1:]

    def change(array: np.ndarray) -> np.ndarray:
        if all(n == 1 for n in array.shape[1:]):
            return array.reshape(array.shape[:1] + (1,) * len(picked))
        return pick(np.broadcast_to(array, array.shape[:1] + batch + array.shape[1 + len(batch) :]))

    return _without_empty_slots(map_arrays(link, change, picked[: len(picked) - whole] + link.shape[len(batch) :]))


def affine(form: Form, like: Link | None = None) -> Affine:
    """Any form as an affine one; a known value takes its layout from `like`."""
    if isinstance(form, Affine):
        return form
    if not isinstance(form, Monomial):
        assert like is not None
        return Affine(like.layout, frozenset(), np.shape(form), np.asarray(form, float), ())
    if form.whole_ndim:
        raise NotConjugate("arithmetic on a probability vector or a matrix")
    if form.view != IDENTITY:
        raise NotConjugate("a sum with a power, exponential or inverse of an unknown in it")
    term = Term(form.columns[None], form.coefficient[None])
    return Affine(form.layout, form.unknowns, form.shape, np.zeros((1,) * len(form.shape)), (term,))


def single_term(link: Affine) -> Term:
    """The link's terms as one slot, if every element depends on one unknown element only."""
    first = link.terms[0]
    if len(link.terms) == len(first.columns) == 1 and not first.factor:
        return first
    for term in link.terms:
        if term.factor or term.function != first.function or np.any(term.columns != first.columns[:1]):
            raise NotConjugate("a combination of several unknowns")
    weights = sum(_slot_weights(term).sum(axis=0, keepdims=True) for term in link.terms)
    return replace(first, columns=first.columns[:1], weights=np.asarray(weights))


def _slot_weights(term: Term) -> np.ndarray:
    return np.broadcast_to(term.weights, term.columns.shape[:1] + term.weights.shape[1:])


def monomial(link: Link) -> Monomial:
    if isinstance(link, Monomial):
        return link
    term = single_term(link)
    if term.function != "value":
        raise NotConjugate("a logarithm")
    if np.any(link.offset):
        raise NotConjugate("an added constant")
    return Monomial(link.layout, link.unknowns, link.shape, term.columns[0, ...], term.weights[0, ...])


def add(a: Form, b: Form) -> Link:
    if isinstance(a, Monomial) and isinstance(b, Monomial) and _always_alike(a, b):
        return replace(broadcast(a, b.shape), coefficient=np.asarray(a.coefficient + b.coefficient))
    like = next(x for x in (a, b) if is_link(x))
    x, y = broadcast(affine(a, like), b.shape), broadcast(affine(b, like), a.shape)
    return Affine(x.layout, x.unknowns | y.unknowns, x.shape, np.asarray(x.offset + y.offset), x.terms + y.terms)


def scale(link: Link, by: np.ndarray | float) -> Link:
    link = broadcast(link, np.shape(by))
    if isinstance(link, Monomial):
        return replace(link, coefficient=np.asarray(_times(link.coefficient, by)))
    terms = tuple(replace(term, weights=_times(term.weights, by)) for term in link.terms)
    offset = link.offset if not np.any(link.offset) else np.asarray(link.offset * by)
    return replace(link, offset=offset, terms=terms)


def _times(weights: np.ndarray, by: np.ndarray | float) -> np.ndarray:
    # Spares a copy of the design matrix in X @ beta.
    if weights.size == 1 and weights.item() == 1:
        return padded(np.asarray(by, float), weights.ndim)
    return weights * by


def multiply(a: Form, b: Form) -> Form:
    if not isinstance(b, Monomial | Affine):
        return scale(a, b) if isinstance(a, Monomial | Affine) else a * b
    if not isinstance(a, Monomial | Affine):
        return scale(b, a)
    for factor, rest in ((a, b), (b, a)):
        if not all(a.layout.spaces[x].linear for x in rest.unknowns):
            continue
        if _is_spread(factor) and not _is_spread(rest):
            return with_factor(affine(rest), monomial(factor))
        if is_cholesky_factor(factor):
            every = a.layout.joined_columns(sorted(factor.unknowns))
            return _with_each_factor(affine(rest), affine(factor), every)
        if are_indicators(factor):
            return reduce(add, _one_by_one(affine(rest), monomial(factor)))
    x, y = monomial(a), monomial(b)
    if not (_alike(x, y) and x.positive):
        raise NotConjugate("a product of unknowns")
    product = monomial(scale(broadcast(x, y.shape), y.coefficient))
    if (power := x.view.power + y.view.power) == 0:
        return np.broadcast_to(product.coefficient, product.shape)
    return replace(product, view=replace(x.view, power=power))


def _alike(a: Monomial, b: Monomial) -> bool:
    """Whether both are views of the same elements. With no rows, only the unknowns can tell."""
    same_kind = a.view.base == b.view.base and a.whole_ndim == b.whole_ndim == 0
    return same_kind and a.unknowns == b.unknowns and bool(np.all(a.columns == b.columns))


def _always_alike(a: Monomial, b: Monomial) -> bool:
    """The two indexes of `skill[home] - skill[away]` may agree in one batch of rows, and must not shape its form."""
    return a.view == b.view and a.indexed_by == b.indexed_by and _alike(a, b)


def _is_spread(link: Link) -> bool:
    return isinstance(link, Monomial) and link.positive and link.columns.size == 1


def are_indicators(form: Form) -> bool:
    """Whether it picks elements of a short discrete vector, as `included` does in `included * slopes`."""
    if not isinstance(form, Monomial) or form.view != IDENTITY or not form.columns.size:
        return False
    spaces = [form.layout.spaces[name] for name in form.unknowns]
    return all(space.discrete and 1 < space.size <= _MOST_INDICATORS for space in spaces)


def _one_by_one(link: Affine, indicators: Monomial) -> Iterator[Link]:
    """For each indicator, its product with those elements of the link that it multiplies."""
    link = broadcast(link, indicators.shape)
    for column in np.unique(indicators.columns):
        is_own, terms = indicators.columns == column, []
        for term in link.terms:
            columns, mask = np.broadcast_arrays(term.columns, is_own)
            own = columns[:, mask[0]]
            # If they all have one column, a sum over them takes one slot.
            is_shared = own.size and np.all(own == own[:, :1])
            terms.append(replace(term, columns=padded(own[:, 0], len(link.shape), lead=1)) if is_shared else term)
        alone = replace(indicators, columns=np.full((1,) * is_own.ndim, column))
        yield with_factor(replace(link, terms=tuple(terms)), monomial(scale(alone, is_own)))


def is_cholesky_factor(form: Form) -> bool:
    """Whether it is made of the elements of an `LKJCholeskyCov` alone."""
    return is_link(form) and all(form.layout.spaces[name].packed_root for name in form.unknowns)


def with_coefficient(coefficient: Form, link: Form) -> Form:
    """A product whose `coefficient` will be fixed at each node, whatever its sign."""
    if not (is_link(coefficient) and is_link(link)) or _is_spread(coefficient):
        return multiply(coefficient, link)
    own = slots(affine(coefficient))
    columns = np.unique(np.concatenate([columns.ravel() for columns, _, _ in own]))
    if len(columns) > _MOST_COEFFICIENTS or any(factor for *_, factor in own):
        raise NotConjugate("a product of unknowns")
    return _with_each_factor(affine(link), affine(coefficient), columns)


def _with_each_factor(link: Affine, root: Affine, numbers: np.ndarray) -> Link:
    """The product with a link in a few `numbers`, given by their columns, as one term for each of those."""
    parts = [scale(link, root.offset)] if np.any(root.offset) else []
    for column in numbers:
        weights = np.asarray(sum(own * (columns == column) for columns, own, _ in slots(root)))
        element = Monomial(root.layout, root.unknowns, (), np.array(column), np.ones(()))
        parts.append(scale(with_factor(link, element), weights))
    return _without_empty_slots(broadcast(reduce(add, parts), root.shape))


def _without_empty_slots(link: Link) -> Link:
    """Each element of a Cholesky factor reaches few elements of a product, and would cost the rest a slot each."""
    if isinstance(link, Monomial) or not any(link.layout.spaces[name].packed_root for name in link.unknowns):
        return link
    terms = []
    for term in link.terms:
        weights = _slot_weights(term)
        used = weights.any(axis=tuple(range(1, weights.ndim))) | (term.factor is None)
        terms += [replace(term, columns=term.columns[used], weights=weights[used])] if used.any() else []
    return replace(link, terms=tuple(terms) or link.terms)


def with_factor(link: Affine, spread: Monomial) -> Link:
    """The product with one element of an unknown, which will be fixed at each node."""
    if spread.view.base == "determinant" or any(term.factor for term in link.terms):
        raise NotConjugate("a product of unknowns")
    terms = tuple(replace(term, factor=(int(spread.columns.item()), spread.view)) for term in link.terms)
    product = replace(link, unknowns=link.unknowns | spread.unknowns, offset=np.zeros_like(link.offset), terms=terms)
    scaled = scale(broadcast(product, spread.shape), spread.coefficient)
    return add(scaled, scale(spread, link.offset)) if np.any(link.offset) else scaled


def summed(link: Link, axis: int) -> Affine:
    """The sum over one axis, counted from the end, whose positions become slots."""
    link = affine(link)
    length = link.shape[axis]

    def total(array: np.ndarray) -> np.ndarray:
        return np.asarray(array.sum(axis) * (length if array.shape[axis] == 1 else 1))

    def into_slots(array: np.ndarray, slots: int) -> np.ndarray:
        shape = [slots, *array.shape[1:]]
        shape[axis] = length
        moved = np.moveaxis(np.broadcast_to(array, shape), axis, 1)
        return moved.reshape(slots * length, *moved.shape[2:])

    terms = [
        replace(term, columns=term.columns.squeeze(axis), weights=total(_slot_weights(term)))
        if term.columns.shape[axis] == 1
        else _without_repeats(term.map(partial(into_slots, slots=len(term.columns))))
        for term in link.terms
    ]
    shape = tuple(np.delete(link.shape, axis).tolist())
    return affine(_without_empty_slots(replace(link, shape=shape, offset=total(link.offset), terms=tuple(terms))))


def _without_repeats(term: Term) -> Term:
    if term.columns.size != len(term.columns):
        return term
    columns, slot = np.unique(term.columns.ravel(), return_inverse=True)
    if len(columns) == len(slot):
        return term
    weights = np.zeros(columns.shape + term.weights.shape[1:])
    np.add.at(weights, slot, term.weights)
    return replace(term, columns=padded(columns, weights.ndim - 1, lead=1), weights=weights)


def slots(link: Affine) -> list[tuple[np.ndarray, np.ndarray, tuple[int, View] | None]]:
    """The columns, weights and factor of each slot of a link that is linear in its unknowns."""
    if any(term.function != "value" for term in link.terms):
        raise NotConjugate("a logarithm")
    return [
        (term.columns[slot, ...], _slot_weights(term)[slot, ...], term.factor)
        for term in link.terms
        for slot in range(len(term.columns))
    ]
