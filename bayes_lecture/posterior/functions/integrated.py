"""A function of one scalar, or of two independent ones, by integrating over their Normal scores.

Each value of the *outer* scalar gives a line along the *inner* one. A line is cut where the function jumps or turns,
so that on each piece the function passes any level just once, and the mass below that level is known.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np
from scipy import special

from bayes_lecture.distributions import Finite, solvers

from .islands import edges_at_islands, surfaces
from .knots import Cutter, OnLines, narrowed
from .line import Line, undefined
from .nudges import Nudges, nudged
from .panels import integrals, normal_density
from .quantiles import Quantiles, Unresolved
from .terms import Scalar, Term
from .ties import broken_ties, false_ties, require_rare

ERROR = 1e-6
_TOLERANCE = 3e-9
# No probability that matters lies beyond this score.
_BULK = 6.5
_PANEL_EDGES = np.array([-16, -12, -9, -_BULK, -4, -2, 0, 2, 4, _BULK, 9, 12, 16])
_LINES_AT_ONCE = 4096
_MOST_ATOMS = 300
_NUDGED_DRAWS = 2**13
_DENSITY_ERROR = 1e-3
_SHORTER_STEPS = 4.0 ** -np.arange(1, 6)

type Test = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Whether a value stands in some relation to a level."""


def _nudged_draws(scalar: Quantiles | Finite, seed: int) -> np.ndarray:
    """As (2, draw): before a nudge and after it."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal(_NUDGED_DRAWS)
    if isinstance(scalar, Finite):
        return np.stack([scalar.ppf(special.ndtr(z))] * 2)
    draws = scalar(np.clip(z, scalar.low, scalar.high))
    return np.stack([draws, nudged(draws, rng)])


class Integrated(Line):
    """`scalars` has the quantiles of each continuous one, and the table of a discrete one."""

    @np.errstate(all="ignore")
    def __init__(self, term: Term, scalars: Mapping[Scalar, Quantiles | Finite]) -> None:
        self.term, self._scalars = term, scalars
        # The integral over the lines is smoothest if the function varies most along them.
        continuous = {key: x for key, x in sorted(scalars.items()) if isinstance(x, Quantiles)}
        self._inner = max(continuous, key=self._effect_of)
        self._along = continuous[self._inner]
        self._outer = next((key for key in scalars if key != self._inner), self._inner)
        self._across = scalars[self._outer] if len(scalars) > 1 else Finite.certain(np.zeros(()))
        self._cutter = Cutter(term, self._inner)
        has_gaps = not np.isfinite(self._mesh[0]).all()
        if has_gaps and self._mass(lambda values, _: ~np.isfinite(values), np.zeros(1))[0] > 1e-9:
            raise undefined()
        # The two grids share no score, so that scalars with the same distribution do not meet by chance.
        across, along = np.meshgrid(np.arange(-5.53, 5.6, 0.2), np.arange(-5.57, 5.6, 0.2), sparse=True)
        for tie in false_ties(term) + broken_ties(term):
            key, *others = tie.scalars
            if not others and isinstance(table := scalars[key], Finite):
                # The grids may step over a state.
                require_rare(tie, self._at(tie, {key: table.values}), table.p, ERROR / 2)
                continue
            holds = self._at_scores(tie, {self._outer: across} | {self._inner: along})
            weights = normal_density(across) * normal_density(along)
            require_rare(tie, np.broadcast_to(holds, weights.shape), weights, ERROR / 2)
        self.nudges.require_steady_steps(term)

    @property
    def nudges(self) -> Nudges:
        def values(term: Term) -> np.ndarray:
            return self._at(
                term, {key: _nudged_draws(x, i) for i, (key, x) in enumerate(sorted(self._scalars.items()))}
            )

        return Nudges(values, np.full(_NUDGED_DRAWS, 1 / _NUDGED_DRAWS))

    def _at(self, term: Term, values: Mapping[Scalar, np.ndarray]) -> np.ndarray:
        found = term.at(lambda unknown, position: values[unknown.name, position])
        return np.broadcast_to(found, np.broadcast_shapes(*map(np.shape, values.values())))

    def _at_scores(self, term: Term, scores: Mapping[Scalar, np.ndarray]) -> np.ndarray:
        """Scalars that are left out are at their medians."""
        values = {}
        for key, scalar in self._scalars.items():
            z = scores.get(key, np.zeros(()))
            if isinstance(scalar, Quantiles):
                values[key] = scalar(np.clip(z, scalar.low, scalar.high))
            else:
                values[key] = scalar.ppf(special.ndtr(z))
        return self._at(term, values)

    def _effect_of(self, scalar: Scalar) -> float:
        return float(np.nan_to_num(np.ptp(self._at_scores(self.term, {scalar: np.linspace(-2, 2, 5)}))))

    def _on_lines(self, outer: np.ndarray, term: Term) -> OnLines:
        return lambda z, line: self._at(term, {self._outer: outer[line]} | {self._inner: self._along(z)})

    def _knots(self, outer: np.ndarray, reach: float = _BULK, step: float = 1.0) -> np.ndarray:
        step = 0.125 if self._cutter.looks_for_turns else step
        grid = _within(np.append(_PANEL_EDGES, np.arange(-6, 6.01, step)), self._along, reach)
        return self._cutter.knots(grid, len(outer), partial(self._on_lines, outer))

    @cached_property
    def _outer_edges(self) -> np.ndarray:
        """The first panels across the lines. They end at the knots of a few lines in that direction, and at islands."""

        def on_lines(term: Term) -> OnLines:
            return lambda z, line: self._at_scores(term, {self._outer: z, self._inner: 3.0 * (line - 1)})

        grid = np.linspace(-6, 6, 97)
        knots = np.setdiff1d(Cutter(self.term, self._outer).knots(grid, 3, on_lines), grid)
        at_islands = (edges_at_islands(partial(self._heights, surface), grid) for surface in surfaces(self.term))
        return np.unique(np.concatenate([_PANEL_EDGES, knots, *at_islands]))

    def _heights(self, surface: Term, scores: np.ndarray) -> np.ndarray:
        """As (line, knot), on the lines at these scores."""

        def on_lines(term: Term) -> OnLines:
            return lambda z, line: self._at_scores(term, {self._outer: scores[line], self._inner: z})

        z = Cutter(surface, self._inner).knots(np.linspace(-6, 6, 49), len(scores), on_lines)
        return on_lines(surface)(z, np.arange(len(z))[:, None])

    def _over_lines(
        self, of_lines: Callable[[np.ndarray, np.ndarray], np.ndarray], count: int, reach: float, tolerance: float
    ) -> np.ndarray:
        """`count` expectations. `of_lines` is given the outer scalar's value on each line, and which one it serves."""

        def in_batches(outer: np.ndarray, which: np.ndarray) -> np.ndarray:
            outer, which = np.broadcast_arrays(outer, which)
            batches = [slice(start, start + _LINES_AT_ONCE) for start in range(0, outer.size, _LINES_AT_ONCE)]
            return np.concatenate([of_lines(outer.flat[x], which.flat[x]) for x in batches]).reshape(outer.shape)

        across = self._across
        if isinstance(across, Finite):
            return in_batches(across.values[across.p > 0], np.arange(count)[:, None]) @ across.p[across.p > 0]
        edges = _within(self._outer_edges, across, reach)
        return integrals(lambda z, which: in_batches(across(z), which), np.tile(edges, (count, 1)), tolerance)

    def _mass(self, test: Test, levels: np.ndarray) -> np.ndarray:
        """For each level, the probability that the function passes the test."""

        def of_lines(outer: np.ndarray, which: np.ndarray) -> np.ndarray:
            z, function, level = self._knots(outer), self._on_lines(outer, self.term), levels[which]
            passes = test(function(z, np.arange(len(z))[:, None]), level[:, None])
            line, cell = np.nonzero(passes[:, 1:] != passes[:, :-1])
            stops = passes[line, cell]
            edge, _ = narrowed(
                lambda x: test(function(x, line), level[line]) == stops, z[line, cell], z[line, cell + 1], 32
            )
            # Each stretch that passes adds the cdf at its end, and takes away that at its start.
            return passes[:, -1] + np.bincount(line, np.where(stops, 1, -1) * special.ndtr(edge), len(z))

        return np.clip(self._over_lines(of_lines, len(levels), _BULK, _TOLERANCE), 0, 1) if len(levels) else levels

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self._mass(np.less_equal, x)

    @cached_property
    def _mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """A rough picture: the function at (line, knot), and the mass of each cell between two knots."""
        if isinstance(self._across, Finite):
            outer, weights = self._across.values[self._across.p > 0], self._across.p[self._across.p > 0]
        else:
            scores = _within(np.union1d(self._outer_edges, np.arange(-6, 6.01, 0.25)), self._across, _BULK)
            outer, weights = self._across(scores), np.gradient(special.ndtr(scores))
        z = self._knots(outer, step=0.25)
        values = self._on_lines(outer, self.term)(z, np.arange(len(z))[:, None])
        # Between knots that nearly coincide, rounding can make the cdf fall.
        return values, np.maximum(weights[:, None] * np.diff(special.ndtr(z)) / weights.sum(), 0)

    def _rough_quantiles(self, levels: np.ndarray) -> np.ndarray:
        values, masses = self._mesh
        ends = np.stack([values[:, :-1], values[:, 1:]])
        weights = np.broadcast_to(masses, ends.shape)[np.isfinite(ends)]
        return np.quantile(ends[np.isfinite(ends)], levels, weights=weights, method="inverted_cdf")

    @cached_property
    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        values, masses = self._mesh
        is_flat = (values[:, 1:] == values[:, :-1]) & (masses > 1e-11)
        candidates = np.unique(values[:, 1:][is_flat])
        if isinstance(self._across, Quantiles):
            # A level stretch of one line alone, as in max(x, y), has no mass.
            flats = np.where(is_flat, values[:, 1:], np.nan)
            candidates = np.array([x for x in candidates if (flats == x).any(axis=1).sum() > 2])
        if len(candidates) > _MOST_ATOMS:
            raise Unresolved("it has too many point masses")
        found = self._mass(np.equal, candidates)
        return candidates[found > 1e-9], found[found > 1e-9]

    @cached_property
    def _brackets(self) -> tuple[np.ndarray, np.ndarray]:
        """Values that span the distribution, among them both sides of each atom, and the cdf at each."""
        atoms, masses = self.atoms
        rough = self._rough_quantiles(np.array([0, *special.ndtr([-4.5, -3, -2, -1, 0, 1, 2, 3, 4.5]), 1]))
        x = np.union1d(rough, atoms)
        below = self.cdf(x)
        places = np.searchsorted(x, atoms)
        return np.insert(x, places, atoms), np.maximum.accumulate(np.insert(below, places, below[places] - masses))

    def ppf(self, q: np.ndarray) -> np.ndarray:
        x, below = self._brackets
        upper = np.searchsorted(below, q).clip(1, len(x) - 1)
        low, high = x[upper - 1], x[upper]
        found = np.where(q <= below[upper - 1], low, high)
        is_between = (low < high) & (below[upper - 1] < q) & (q < below[upper])

        def excess(values: np.ndarray, level: np.ndarray, cell: np.ndarray) -> np.ndarray:
            cell = cell.astype(int)
            cdf = np.where(values == x[cell], below[cell], below[cell - 1])
            is_new = (x[cell - 1] < values) & (values < x[cell])
            cdf[is_new] = self.cdf(values[is_new])
            return special.ndtri(cdf.clip(1e-12, 1 - 1e-12)) - special.ndtri(level)

        if is_between.any():
            bracket, arguments = (low[is_between], high[is_between]), (q[is_between], upper[is_between])
            tolerances = {"fatol": 1e-7, "xrtol": 1e-14}
            found[is_between] = solvers.find_root(excess, bracket, args=arguments, tolerances=tolerances).x
        return found

    @cached_property
    def _centre_and_width(self) -> tuple[float, float]:
        values, masses = self._mesh
        [centre] = self._rough_quantiles(np.array([0.5]))
        return centre, float(np.nansum(masses * np.minimum(np.abs(values[:, 1:] - centre), 1e300))) or 1.0

    def moment(self, k: int) -> float:
        _, width = self._centre_and_width
        if width**k < np.finfo(float).tiny:
            return np.nan
        try:
            first = self._about_centre(1)
            return (
                self._centre_and_width[0] + width * first if k == 1 else width**2 * (self._about_centre(2) - first**2)
            )
        except Unresolved:
            return np.nan

    def _about_centre(self, k: int) -> float:
        """E ((X − centre) / width)ᵏ."""
        centre, width = self._centre_and_width

        def power(values: np.ndarray) -> np.ndarray:
            """It is undefined only where there is no mass."""
            return np.where(np.isnan(values), 0, (values - centre) / width) ** k

        def of_lines(outer: np.ndarray, _: np.ndarray) -> np.ndarray:
            function = self._on_lines(outer, self.term)
            return integrals(lambda z, line: power(function(z, line)), self._knots(outer, np.inf, 2.0), _TOLERANCE / 10)

        [total] = self._over_lines(of_lines, 1, np.inf, _TOLERANCE)
        return total if self._beyond_reach(power) <= ERROR * max(abs(total), 1) else np.nan

    def _beyond_reach(self, power: Callable[[np.ndarray], np.ndarray]) -> float:
        """What the tails past the last quantiles would add, if they went on falling as they do there."""
        beyond = 0.0
        for key, scalar in self._scalars.items():
            if isinstance(scalar, Quantiles):
                z = np.array([[scalar.low, scalar.high], [scalar.low + 1, scalar.high - 1]])[..., None]
                others = np.arange(-16.0, 16.1)
                values = self._at_scores(self.term, dict.fromkeys(self._scalars, others.clip(-8, 8)) | {key: z})
                last, before = (np.abs(power(values)) * normal_density(z) * normal_density(others)).sum(axis=-1)
                beyond += np.sum(last / np.fmax(np.log(before / last), 1e-3))
        return beyond

    def sharp_density(self, x: np.ndarray) -> np.ndarray:
        """Beside a pole or a jump, the step shrinks until it no longer matters."""
        found, is_open = self.density(x), np.ones(len(x), bool)
        for share in _SHORTER_STEPS:
            before, found[is_open] = found[is_open], self.density(x[is_open], share)
            is_open[is_open] = np.abs(found[is_open] - before) > _DENSITY_ERROR * before
            if not is_open.any():
                break
        return np.where(is_open, np.nan, found)

    def density(self, x: np.ndarray, share_of_step: float = 1.0) -> np.ndarray:
        """A difference of the cdf, less the atoms, over a step that is short beside the way to an end."""
        ends, _ = self._brackets
        nearest = np.minimum(x - ends[0], ends[-1] - x)
        quartiles = self._rough_quantiles(np.array([0.25, 0.75]))
        spread = np.maximum(np.ptp(quartiles) or self._centre_and_width[1], np.abs(x - quartiles.mean()))
        step = share_of_step * np.clip(nearest / 20, 1e-6 * spread, 1e-3 * spread)
        sides = np.concatenate([np.maximum(x - step, ends[0]), np.minimum(x + step, ends[-1])])
        atoms, masses = self.atoms
        below = self.cdf(sides) - (sides[:, None] >= atoms) @ masses
        rise, run = (np.diff(each.reshape(2, -1), axis=0)[0] for each in (below, sides))
        return np.where(run > 0, np.maximum(rise, 0) / run, 0.0)

    def mode(self) -> float:
        """NaN if the density is level at its top, or has two such."""
        x = np.unique(self._rough_quantiles(np.concatenate([[0], special.ndtr(np.linspace(-4, 4, 65)), [1]])))
        heights = self.density(x)
        if np.ptp(self.cdf(x[heights > 0.999 * heights.max()][[0, -1]])) > 0.2:
            return np.nan
        for _ in range(3):
            top = int(heights.argmax())
            x = np.linspace(x[max(top - 1, 0)], x[min(top + 1, len(x) - 1)], 17)
            heights = self.density(x)
        return x[heights.argmax()]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._at_scores(self.term, {key: rng.standard_normal(count) for key in sorted(self._scalars)})


def _within(scores: np.ndarray, scalar: Quantiles, reach: float) -> np.ndarray:
    return np.unique(scores.clip(max(scalar.low, -reach), min(scalar.high, reach)))
