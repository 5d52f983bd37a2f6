"""Any quantity, mixed over the joint states."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.left_out import PartlySummed
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Slice
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.quadrature import by_group

from .base import (
    ByState,
    Sum,
    SummingConditional,
    averaged,
    log_means,
    mixture_of,
    normalised,
    of_unknown,
)
from .joint_terms import JointTerms
from .regimes import Regimes
from .states import LEFT_OUT

# The share of a variance that the last state of a sum that was cut short may have.
_NEGLIGIBLE = 1e-12
# A term this small may only be the stand-in for a weight that has underflowed.
_UNDERFLOW = 1e-200


class JointMixtures(JointTerms):
    """Marginals, predictives and the densities of rows."""

    def marginal(self, name: str) -> Distribution:
        if name in self.states.names:
            return self.states.marginal(name, self.counted_weights).map_parameters(self.by_node)
        return self.averaged(of_unknown(name, self.problem))

    def averaged(self, quantity: Quantity) -> Distribution:
        if self.batch:
            self._require_no_growth(quantity)
        is_possible = np.ravel(self.log_weights > -np.inf)
        pairs, pieces = self._at_possible_pairs(quantity)
        # An impossible state borrows the distribution of the heaviest one.
        source = np.full(self.weights.shape, -1)
        source.flat[pairs] = np.arange(len(pairs))
        heaviest = np.take_along_axis(source, self.weights.argmax(axis=1, keepdims=True), axis=1)
        source = np.where(source < 0, np.maximum(heaviest, 0), source)
        if self.batch:
            mixture = mixture_of(pieces, source, self.counted_weights)
        else:
            mixture = mixture_of(pieces, source[0, is_possible], self.counted_weights[0, is_possible])
        if self.batch or not self.states.reach or not isinstance(mixture, PartlySummed):
            return mixture
        known = self._known_moments(mixture, pieces, pairs)
        return mixture._with(left_out=LEFT_OUT, bounds=_open_where_moving(pieces), known_moments=known)

    @property
    def weight_at_end(self) -> float:
        return self.weights[:, self.states.is_last(np.arange(self.states.count))].max(initial=0)

    def _at_possible_pairs(self, quantity: Quantity) -> tuple[np.ndarray, list[Distribution]]:
        is_possible = np.ravel(self.log_weights > -np.inf)
        with suppress(NotConjugate):
            regimes = Regimes.of_quantity(self.given, quantity, int(is_possible.sum()))
            return _evaluated(partial(regimes.distribution, quantity), self._possible_slices(is_possible))
        with suppress(NotConjugate):
            return _evaluated(partial(averaged, quantity), self._possible_slices(is_possible))
        # A link may be conjugate only once the discrete unknowns are numbers.
        return _evaluated(partial(averaged, quantity), self._state_by_state(np.flatnonzero(is_possible)))

    def tail_weights(self) -> np.ndarray:
        inner = self._inner_sum()
        return self.log_weights if inner is None else self._with_priors(inner.tail_weights())

    def along_tails(self, quantity: Quantity) -> ByState:
        if (inner := self._inner_sum()) is None:
            return ByState(self.log_weights, *self._at_possible_pairs(quantity))
        log_weights, pairs, pieces = inner.along_tails(quantity)
        return ByState(self._with_priors(log_weights), pairs, pieces)

    def _inner_sum(self) -> Sum | None:
        """The sum over any labels, with a node for each pair."""
        if not isinstance(self.given, SummingConditional):
            return None
        return self.given.sum_at(self._values(np.arange(len(self.log_priors))), self.log_priors.shape)

    def _with_priors(self, log_weights: np.ndarray) -> np.ndarray:
        """From (pair, inner state, ...) to (node, both states, ...)."""
        return (self.log_priors + log_weights.T).T.reshape(self.count, -1, *log_weights.shape[2:])

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        with suppress(NotConjugate):
            return self._log_means(rows, self._at_pairs, log_means)
        with suppress(NotConjugate):
            return self._log_means(rows, self._at_pairs, Regimes.of_rows(self.given, rows).log_means)
        return self._log_means(rows, self._state_by_state, log_means)

    def _log_means(
        self,
        rows: RowLikelihood,
        slices: Callable[[np.ndarray], Iterator[Slice]],
        under: Callable[[RowLikelihood, Blocks], np.ndarray],
    ) -> np.ndarray:
        log_shares = np.ravel(self.log_weights - normalised(self.log_weights)[0][:, None])
        found, of_last = np.full((2, self.count, len(rows)), -np.inf)
        # In the order of their states, so that a piece has few of those.
        possible = np.flatnonzero(log_shares > -np.inf)
        possible = possible[np.argsort(possible % self.states.count, kind="stable")]
        for piece in (x for some in rows.in_pieces(possible) for x in slices(some)):
            nodes, states = np.divmod(piece.nodes, self.states.count)
            terms = log_shares[piece.nodes, None] + under(rows, piece.blocks)
            for total, some in ((found, slice(None)), (of_last, self.states.is_last(states))):
                own, groups = np.unique(nodes[some], return_inverse=True)
                total[own] = np.logaddexp(total[own], by_group.log_sums(terms[some], groups, len(own)))
        if self.states.reach:
            # A row may owe its density to the states past the end, also if it has none before.
            found[of_last >= found + np.log(_NEGLIGIBLE)] = np.nan

        # Under other labels than the typical ones, a row may be the only one to rule out a state.
        alone = np.arange(rows.count) if isinstance(self.given, SummingConditional) else None
        for some in rows.in_pieces(np.flatnonzero((log_shares == -np.inf) & (self.log_priors > -np.inf))):
            pairs, vetoing = np.nonzero(rows.vetoes(self._values(some), alone))
            found[some[pairs] // self.states.count, vetoing] = np.nan
        return found

    def _require_no_growth(self, quantity: Quantity) -> None:
        """At one node of an integral the tail need not be light, so nothing may depend on it but through the data."""
        unknowns = frozenset[str]().union(*(expression.unknowns for expression, _ in quantity.sources))
        if unbounded := self.states.reach.keys() & frozenset[str]().union(*map(self.problem.ancestors, unknowns)):
            raise NotConjugate(f"{min(unbounded)}, which has no upper end and is summed inside an integral")

    @np.errstate(all="ignore")
    def _known_moments(self, mixture: Distribution, pieces: list[Distribution], pairs: np.ndarray) -> int:
        """The tail has no mass to speak of, but a quantity that grows fast enough could owe its moments to it."""
        is_last, weights = self.states.is_last(pairs), self.counted_weights.ravel()[pairs]
        means, variances = np.concatenate([x.mean() for x in pieces]), np.concatenate([x.var() for x in pieces])
        squares = (means - mixture.mean()) ** 2

        def is_heavy(terms: np.ndarray) -> bool:
            of_last = np.tensordot(weights[is_last], terms[is_last], axes=1)
            return bool(np.any(of_last > _NEGLIGIBLE * np.tensordot(weights, terms, axes=1) + _UNDERFLOW))

        if is_heavy(np.abs(means)):
            return 0
        has_overflowed = np.any(np.isinf(squares) & np.isfinite(mixture.mean()))
        return 1 if has_overflowed or is_heavy(squares + variances) else 2


def _open_where_moving(pieces: list[Distribution]) -> tuple[float, float]:
    """Bounds on the states that were left out. An end of the support that differs between states may go on moving."""
    low, high = (np.concatenate(ends) for ends in zip(*(x.elementwise().support() for x in pieces), strict=True))
    return np.inf if np.all(low == low[0]) else -np.inf, -np.inf if np.all(high == high[0]) else np.inf


@np.errstate(all="ignore")
def _evaluated(
    given: Callable[[Blocks], Distribution], slices: Iterator[Slice]
) -> tuple[np.ndarray, list[Distribution]]:
    if not (found := [(piece.nodes, given(piece.blocks)) for piece in slices]):
        raise NotConjugate("no state that is possible")
    return np.concatenate([pairs for pairs, _ in found]), [distribution for _, distribution in found]
