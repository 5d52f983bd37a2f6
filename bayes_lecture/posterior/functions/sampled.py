"""Any function, from the posterior's own nodes and quasi-random draws. The seeds are fixed, so it is repeatable."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_lecture.caching import remembered
from bayes_lecture.cubature.distributions import Smoothed
from bayes_lecture.cubature.integral import SD_ALLOWANCE
from bayes_lecture.cubature.sample import REPLICATES, Sample
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.posterior.part import Part
from bayes_lecture.quadrature.coordinates import Interval

from .line import Line, undefined
from .nudges import MOST_REPEATS, Nudges, nudged
from .quasi import QuasiRandom, Stretched, sobol_points
from .scalars import Scalars
from .tails import Tails
from .terms import Term, names_in
from .ties import broken_ties, false_ties, require_rare

ERROR = 0.005
# Draws come in batches, each with its own scrambling. A round has one batch for each replicate.
_BATCH = 2**11
_MOST_ROUNDS = 32
_MOST_KEPT = 2**24
_MOST_UNKNOWNS = 5000
# The quantiles that are kept of each element.
_LEVELS = np.union1d(np.linspace(0, 1, 4001), special.ndtr(np.linspace(-5, 5, 401)))
_MOST_ROUNDED = 1e-3
# The probability of what even stretched draws may miss.
_UNSEEN = 1e-12
# The parameters at a lighter node may have overflowed.
_LIGHTEST = 1e-60

type Batch = tuple[NamedArrays, np.ndarray]
"""Draws of the unknowns, and their log weights."""


class Drawn(NamedTuple):
    """A part, and whether its inner unknowns are wanted too. They take most of the time."""

    part: Part
    has_inner: bool

    @property
    def size(self) -> int:
        spaces = self.part.nodes.problem.layout.spaces
        return sum(spaces[name].size for name in (self.part.names if self.has_inner else self.part.nodes.names))

    def at(self, x: np.ndarray, generator: QuasiRandom) -> NamedArrays:
        return self.part.draw_at(x, generator.of_rows) if self.has_inner else self.part.nodes.point(x)


class Far(NamedTuple):
    """`values` that reach far into the tails, the probability that each stands for, and a `leap` beyond them.

    That is what the term would change by, past the thresholds that none of them has passed.
    """

    values: np.ndarray
    weights: np.ndarray
    leap: float


class Sampler:
    def __init__(self, scalars: Scalars) -> None:
        self.scalars, self.problem = scalars, scalars.problem
        self._kept: dict[tuple[Drawn, int], Batch] = {}
        self._numbers_kept = 0

    def lines(self, terms: Sequence[Term], tails: Sequence[Tails]) -> list[Line]:
        """Doubles the draws until each term is within the error. Those of one call share the work."""
        parts = self._parts_of(terms)
        size = sum(drawn.size for drawn in parts)
        if size > _MOST_UNKNOWNS:
            raise NoExactSolution(
                f"This quantity needs many draws of {size:,} numbers, and the limit is {_MOST_UNKNOWNS:,}. "
                "exact.draw() gives fewer."
            )
        self._require_real_ties(parts, [tie for term in terms for tie in false_ties(term) + broken_ties(term)])
        for term in terms:
            self.nudges(term).require_steady_steps(term)
        # A rough rule's own nodes are all used, since they have been paid for.
        own_counts = [len(part.rule.weighted_nodes()[0]) for part, _ in parts if part.rule.error > ERROR / 100]
        fewest = min(max(own_counts, default=0), _MOST_ROUNDS * REPLICATES * _BATCH)
        values: dict[int, list[np.ndarray]] = {i: [] for i in range(len(terms))}
        log_weights: list[np.ndarray] = []
        found: dict[int, Line] = {}
        far = self._far_samples(parts, terms)
        for rounds in range(1, _MOST_ROUNDS + 1):
            for point, log_weight in self._round(parts, rounds - 1):
                self._evaluate(point, log_weight, terms, values)
                log_weights.append(log_weight)
            if rounds.bit_count() > 1 or len(log_weights) * _BATCH < fewest:
                continue
            for i in list(values):
                sample = Sample(_interleaved(values[i])[:, None], _interleaved(log_weights))
                if line := _if_accurate(sample, far[i], terms[i], tails[i], _MOST_ROUNDS / rounds):
                    self._require_real_atoms(line, terms[i])
                    found[i] = line
                    del values[i]
            if not values:
                return [found[i] for i in range(len(terms))]
        raise NoExactSolution("This quantity needs more draws than are allowed. exact.draw() gives draws of it.")

    def _parts_of(self, terms: Sequence[Term]) -> tuple[Drawn, ...]:
        names, part_of = names_in(terms), self.scalars.part_of
        with_inner = {part_of[name] for name in names if name not in part_of[name].nodes.names}
        parts = sorted({part_of[name] for name in names}, key=lambda part: min(part.names))
        return tuple(Drawn(part, part in with_inner) for part in parts)

    def nudges(self, term: Term) -> Nudges:
        return self._nudges(self._parts_of([term]))

    @remembered
    def _nudges(self, parts: tuple[Drawn, ...]) -> Nudges:
        point, log_weight = next(self._round(parts, 0))

        @cache
        def twice(name: str) -> np.ndarray:
            draws, rng = point[name], np.random.default_rng(list(point).index(name))
            return np.concatenate([draws, draws if self.problem.layout.spaces[name].discrete else nudged(draws, rng)])

        def values(term: Term) -> np.ndarray:
            found: list[np.ndarray] = []
            self._evaluate({name: twice(name) for name in names_in([term])}, np.tile(log_weight, 2), [term], {0: found})
            return np.reshape(found, (2, _BATCH))

        return Nudges(values, special.softmax(log_weight))

    def _far_samples(self, parts: Sequence[Drawn], terms: Sequence[Term]) -> list[Far]:
        """A rough picture of each term's tails, from stretched draws."""
        batches = [self._stretched_batch(part) for part in parts]
        point = {name: x for own, _ in batches for name, x in own.items()}
        log_weight = np.sum([own for _, own in batches], axis=0)
        values: dict[int, list[np.ndarray]] = {i: [] for i in range(len(terms))}
        self._evaluate(point, log_weight, terms, values)
        self._evaluate(point, log_weight, terms, values, unseen=True)
        weights = np.exp(log_weight) / _BATCH
        return [Far(own, weights, _size_of_leap(own, beyond, weights)) for own, beyond in values.values()]

    @remembered
    def _stretched_batch(self, drawn: Drawn) -> Batch:
        part = drawn.part
        rng, for_stretch = np.random.default_rng(list(self.problem.shapes).index(min(part.names))), np.zeros(_BATCH)
        generator = Stretched(for_stretch, np.arange(_BATCH), rng)
        with np.errstate(all="ignore"):
            x, log_weights = _far_nodes(part, generator, rng)
            point = drawn.at(x, generator)
        return point, log_weights + for_stretch

    def _require_real_ties(self, parts: Sequence[Drawn], ties: Sequence[Term]) -> None:
        if ties:
            point, log_weight = next(self._round(parts, 0))
            values: dict[int, list[np.ndarray]] = {i: [] for i in range(len(ties))}
            self._evaluate(point, log_weight, ties, values)
            for tie, [holds] in zip(ties, values.values(), strict=True):
                require_rare(tie, holds, special.softmax(log_weight), _MOST_ROUNDED)

    def _require_real_atoms(self, line: Line, term: Term) -> None:
        """Draws that have rounded to an end of their range make ties that are not there."""
        if line.atoms[1].sum() <= _MOST_ROUNDED:
            return
        point, _ = next(self._round(self._parts_of([term]), 0))
        for name, position in term.scalars:
            draws = point[name].reshape(_BATCH, -1)[:, position]
            rounded = np.isin(draws, self.scalars.ends((name, position))).mean()
            if rounded > _MOST_ROUNDED and not self.problem.layout.spaces[name].discrete:
                raise NoExactSolution(f"{name} lies closer to the end of its range than floating point can tell.")

    def _round(self, parts: Sequence[Drawn], number: int) -> Iterator[Batch]:
        for replicate in range(REPLICATES):
            batches = [self._batch(part, number * REPLICATES + replicate) for part in parts]
            point = {name: x for own, _ in batches for name, x in own.items()}
            yield point, np.sum([log_weight for _, log_weight in batches], axis=0)

    def _batch(self, drawn: Drawn, number: int) -> Batch:
        if (batch := self._kept.get((drawn, number))) is not None:
            return batch
        part = drawn.part
        rng = np.random.default_rng([number, list(self.problem.shapes).index(min(part.names))])
        # Shuffled, since the same columns of two parts' points would go up and down together.
        generator = QuasiRandom(rng.permutation(sobol_points(_BATCH, drawn.size, rng)), rng)
        x, log_weights = part.rule.weighted_draws(number, _BATCH, generator)
        with np.errstate(all="ignore"):
            batch = drawn.at(x, generator), log_weights
        if self._numbers_kept < _MOST_KEPT:
            self._kept[drawn, number] = batch
            self._numbers_kept += sum(x.size for x in batch[0].values())
        return batch

    def _evaluate(
        self,
        point: NamedArrays,
        log_weight: np.ndarray,
        terms: Sequence[Term],
        values: dict[int, list[np.ndarray]],
        unseen: bool = False,
    ) -> None:
        evaluate = Evaluator(self.problem.values | dict(point), frozenset(point))

        def element_of(whole: Expression, position: int) -> np.ndarray:
            return evaluate(whole).reshape(len(log_weight), -1)[:, position]

        for i, batches in values.items():
            batches.append(terms[i].at(element_of, unseen))


def _far_nodes(part: Part, generator: Stretched, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and their log weights. Draws from a fine grid cannot be stretched, but its own nodes reach far."""
    spaces = part.nodes.problem.layout.spaces
    is_continuous = bool(part.outer) and not any(spaces[name].discrete for name in part.outer)
    if not is_continuous or part.nodes.groups > 1 or part.rule.error > ERROR / 100:
        return part.rule.weighted_draws(0, _BATCH, generator)
    x, weights = part.rule.weighted_nodes()
    x, weights = x[weights > _LIGHTEST], weights[weights > _LIGHTEST]
    # Half are chosen by their weight, and half evenly.
    chances = (weights / weights.sum() + 1 / len(weights)) / 2
    chosen = rng.choice(len(weights), _BATCH, p=chances)
    return x[chosen], np.log(weights[chosen] / chances[chosen])


@np.errstate(all="ignore")
def _size_of_leap(values: np.ndarray, beyond: np.ndarray, weights: np.ndarray) -> float:
    """The root of its mean square. A branch without a value only guards against what cannot happen."""
    gaps = beyond - values
    return float(np.sqrt(np.sum(weights * gaps**2, where=np.isfinite(gaps) & (weights > 0))))


def _interleaved(batches: list[np.ndarray]) -> np.ndarray:
    """In the order of a `Sample`, whose replicates take turns."""
    return np.reshape(batches, (-1, REPLICATES, _BATCH)).swapaxes(1, 2).ravel()


def _unseen(sample: Sample, far: Far, mean: float) -> tuple[float, float]:
    """What the values beyond all those of the sample would add to its mean, and to its variance."""
    seen, (x, weights, _) = sample.u[sample.weights > 0, 0], far
    is_unseen = np.isfinite(x) & (weights > 0) & ((x < seen.min()) | (x > seen.max()))
    distances, weights = x[is_unseen] - mean, weights[is_unseen]
    return weights @ distances, weights @ distances**2


@np.errstate(all="ignore")
def _if_accurate(sample: Sample, far: Far, term: Term, tails: Tails, room: float) -> Line | None:
    """None if more draws are needed, or would help a moment. There is `room` for so many times more."""
    is_defined = np.isfinite(sample.u[:, 0])
    if sample.weights @ ~is_defined > 1e-9:
        raise undefined()
    sample = Sample(np.where(is_defined[:, None], sample.u, 0), np.where(is_defined, sample.log_ratios, -np.inf))
    if sample.cdf_error(sample.u[:, 0]) > ERROR:
        return None

    centre = sample.u[sample.weights.argmax(), 0]
    [shift], [mean_error] = sample.mean(sample.u - centre)
    [variance], [variance_error] = sample.mean((sample.u - centre - shift) ** 2)
    sd_error = variance_error / (2 * variance) if variance else 0.0
    # Without a trusted sd, the mean absolute deviation is a stricter unit.
    has_sd = tails.has_moment(2) and sd_error < 0.1
    unit = np.sqrt(variance) if has_sd else sample.mean(np.abs(sample.u - centre - shift))[0][0]
    # Replicates agree about what none of them has seen. If all their values are the same, any other would matter.
    unseen_mean, unseen_variance = _unseen(sample, far, centre + shift)
    mean_error = mean_error / (unit or 1) + abs(unseen_mean) / (np.sqrt(variance + unseen_variance) or 1)
    if variance:
        mean_error += _UNSEEN * far.leap / np.sqrt(variance)
        sd_error += (unseen_variance + _UNSEEN * far.leap**2) / (2 * variance)
    else:
        mean_error += _UNSEEN * (tails.high.at - tails.low.at)
        sd_error = np.inf
    shortfalls = {1: mean_error / ERROR, 2: sd_error / SD_ALLOWANCE / ERROR}
    # Of an event, only the probability is needed.
    may_improve = (1 < x < 2 * room**0.5 and tails.has_moment(k) for k, x in shortfalls.items())
    if room > 1 and term.dtype.kind != "b" and any(may_improve):
        return None
    moments = {k: x if shortfalls[k] <= 1 else np.nan for k, x in {1: centre + shift, 2: variance}.items()}
    return Sampled(sample, moments, Interval(tails.low.at, tails.high.at), term.is_discrete)


class Sampled(Line):
    """Keeps the atoms, and a few thousand of the other values with the cdf at each."""

    def __init__(self, sample: Sample, moments: dict[int, float], support: Interval, is_discrete: bool) -> None:
        self._moments, self._support = moments, support
        has_weight = sample.weights > 0
        values, which, repeats = np.unique(sample.u[has_weight, 0], return_inverse=True, return_counts=True)
        masses = np.bincount(which, sample.weights[has_weight])
        below = np.minimum(np.cumsum(masses) / masses.sum(), 1)
        is_atom = (repeats > MOST_REPEATS) | is_discrete
        self._atoms = values[is_atom], masses[is_atom]
        is_kept = is_atom | np.roll(is_atom, -1)
        is_kept[np.searchsorted(below, _LEVELS).clip(max=len(values) - 1)] = True
        self._values, self._below, self._is_atom = values[is_kept], below[is_kept], is_atom[is_kept]

    @property
    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        return self._atoms

    def moment(self, k: int) -> float:
        return self._moments[k]

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return np.append(0, self._below)[np.searchsorted(self._values, x, "right")]

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self._values[np.searchsorted(self._below, q).clip(max=len(self._values) - 1)]

    @cached_property
    def _smoothed(self) -> Smoothed:
        masses = np.diff(self._below, prepend=0)[~self._is_atom]
        values = self._values[~self._is_atom]
        return Smoothed(Sample(values[:, None], np.log(masses)), values, self._support, ERROR / masses.sum())

    def density(self, x: np.ndarray) -> np.ndarray:
        share = 1 - self._atoms[1].sum()
        return share * np.exp(self._smoothed.log_density(x)) if share > ERROR / 10 else np.zeros(len(x))

    def mode(self) -> float:
        return self._smoothed.mode()
