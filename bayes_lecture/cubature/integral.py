"""The integral of a density: finds its mass, fits a map to it, and adds nodes until the error is small enough."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.quadrature.climbing import Climbers, climb

from .cliffs import require_no_false_cliff
from .controls import Controls
from .fitting import fitted, improved
from .proposal import Normals, Proposal
from .sample import Sample, Sampler
from .search import NEGLIGIBLE, Search
from .surrogate import Estimator
from .tails import Tails, follow, horizons, level_diagonals, level_places, spokes
from .target import Target, Untrusted

SD_ALLOWANCE = 2.0
"""An sd may be off by this many times the error of a mean."""

_FIRST_NODES = 2**14
_MOST_NUMBERS = 2**25
_MOST_ANCHORS = 96
_ATTEMPTS = 3
# Every later result is held to the error, so a lucky one far below the tolerance would make them all slow.
_LEAST_SHARE = 0.8
_HEAVIEST_TAIL = 0.5
# The proposal is too thin where the density is this many times higher.
_THIN = 8.0
# At a place with this log share of the mass or less, a quantity may overflow without harm.
_WEIGHTLESS = -160.0


@dataclass(frozen=True)
class Moments:
    """For each element. An error is in sds, and is infinite where the tails may hold more than the nodes show."""

    mean: np.ndarray
    variance: np.ndarray
    mean_error: np.ndarray
    sd_error: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """Those that more nodes would lessen, each on the scale of a mean's."""
        errors = np.concatenate([self.mean_error, self.sd_error / SD_ALLOWANCE])
        return errors[np.isfinite(errors)]

    def may_improve(self, error: float) -> bool:
        """Whether more nodes are likely to bring some moment within this error."""
        return bool(np.any((self.errors > error) & (self.errors < 10 * error)))

    def within(self, error: float) -> tuple[np.ndarray, np.ndarray]:
        """The means and the variances, with NaN for those that are not known so well."""
        has_mean = self.mean_error <= error
        has_variance = has_mean & (self.sd_error <= SD_ALLOWANCE * error)
        return np.where(has_mean, self.mean, np.nan), np.where(has_variance, self.variance, np.nan)


class Integral:
    """Raises `Untrusted` unless it can vouch for an `error` within the tolerance.

    Attributes
    ----------
    sample
        The nodes.
    outposts
        Places that may be beyond the nodes' reach: the points along the tails, and then the peaks.
    error
        A bound on the error of each value's cdf, of its mean in sds, and of the log of the total.
    """

    @np.errstate(all="ignore")
    def __init__(self, target: Target, tolerance: float, total_tolerance: float) -> None:
        self.target, self.error, self.total_error = target, np.inf, np.inf
        self._rng = np.random.default_rng(0)
        self.peaks, self.tails = _explored(target, self._rng)
        self.outposts = self.tails.points.joined(self.peaks)
        self._horizons = horizons(target, self.peaks)
        self._heavy = self.peaks[self.peaks.log_mass > self.peaks.log_mass[0] - NEGLIGIBLE]
        self._estimator = Estimator(target)
        self._start(fitted(self._estimator, Normals.on(self._heavy), self._heavy, self._rng).fitted)
        self.refine(tolerance, total_tolerance)

    def _start(self, normals: Normals) -> None:
        self.sampler = Sampler(self._estimator, Proposal(normals, self._anchors(normals, self._heavy)), self._rng)
        self.sample = self.sampler.sample(_FIRST_NODES)

    @np.errstate(all="ignore")
    def replace_target(self, target: Target) -> None:
        """With the same density, computed more accurately. The map stays, and `refine` must follow."""
        self.target, self.error = target, np.inf
        self._estimator, normals = Estimator(target), self.sampler.proposal.fitted
        self._start(fitted(self._estimator, normals, self._heavy, self._rng).fitted if target.is_costly else normals)

    @np.errstate(all="ignore")
    def refine(self, tolerance: float, total_tolerance: float) -> None:
        """Adds nodes until the errors are within these. If they show that the map is poor, it is fitted to them."""
        self._aim_for(tolerance, total_tolerance)
        if self.error <= tolerance and self.total_error <= total_tolerance:
            return
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                self.error = max(self._refined(), _LEAST_SHARE * tolerance)
                break
            except Untrusted:
                if attempt == _ATTEMPTS or len(self.sample) > self.most_nodes / 4:
                    raise
                self._start(improved(self.target, self.sampler.proposal.fitted, self.sample, may_split=True))
        zeros = self.sample.u[self.sample.log_ratios == -np.inf], self.outposts.u[self.outposts.height == -np.inf]
        require_no_false_cliff(self.target, self.peaks[[0]], np.vstack(zeros))

    @property
    def typical(self) -> np.ndarray:
        """The top of the heaviest peak, as one point."""
        return self.peaks.u[:1]

    @property
    def outpost_points(self) -> np.ndarray:
        """The outposts, and then the `horizons`."""
        return np.vstack([self.outposts.u, self._horizons])

    @property
    def spoke_points(self) -> np.ndarray:
        return spokes(self.target, self.peaks)

    @property
    def fewest_count(self) -> int:
        """A mixture of smooth distributions may do with so few nodes."""
        return 2**9 if self.target.is_costly else 2**12

    @property
    def first_count(self) -> int:
        """How many nodes the cdf of a function of them is likely to need."""
        return len(self.sample)

    def sample_of(self, count: int) -> Sample:
        return self.sampler.sample(count)

    def _aim_for(self, tolerance: float, total_tolerance: float) -> None:
        self.tolerance, self._total_tolerance = tolerance, total_tolerance
        # Independent nodes would need 4 / tolerance² for a cdf.
        self.most_nodes = int(min(max(25 / tolerance**2, 2**20), 2**22, _MOST_NUMBERS // self.target.ndim))

    def _anchors(self, normals: Normals, heavy: Climbers) -> Climbers:
        """The peaks, and the stretches of the tails that have mass and would get too few nodes."""
        points, log_total = self.tails.points, np.logaddexp.reduce(heavy.log_mass)
        points = points[points.log_mass > log_total - NEGLIGIBLE]
        points = points[points.height - log_total - Proposal(normals, heavy).log_density(points.u) > np.log(_THIN)]
        return heavy.joined(points[np.argsort(-points.log_mass)[: _MOST_ANCHORS - len(heavy)]])

    def _refined(self) -> float:
        """Doubles the nodes until the error is within the tolerance. A slow moment gets two more doublings."""
        patience = 2
        while True:
            sample = self.sample
            x = self.target.values(sample.u)
            unseen = self._unseen(sample, np.ones((len(self.outposts), 1)))[0]
            self.total_error = sample.total_error + unseen
            error = max(self.total_error, unseen + max(map(sample.cdf_error, x.T)))
            # No single node may matter, since the next one like it might have been far heavier.
            error = max(error, 4 * sample.weights.max())
            shortfall = max(error / self.tolerance, self.total_error / self._total_tolerance)
            self._require_hope(shortfall)
            if shortfall <= 1:
                moments = self.moments(sample, np.vstack([x, self.target.values(self.outpost_points)]))
                if not (patience and 2 * len(sample) <= self.most_nodes and moments.may_improve(self.tolerance)):
                    return float(moments.errors.max(where=moments.errors <= self.tolerance, initial=error))
                patience -= 1
            self.sample = self.sampler.sample(2 * len(sample))

    def _require_hope(self, shortfall: float) -> None:
        sample = self.sample
        heaviest = sample.u[sample.weights.argmax()]
        if sample.tail_index > _HEAVIEST_TAIL:
            raise Untrusted(
                f"a few nodes carry too much of the weight (Pareto k = {sample.tail_index:.2f}), so the posterior "
                "has a funnel, a curved ridge or a tail that the map cannot follow",
                heaviest,
            )
        # Sobol points seldom do better than this power of their number.
        rate = 0.75 if self.target.ndim <= 6 or sample.efficiency > 0.5 else 0.6
        if shortfall > 1 and len(sample) * max(shortfall ** (1 / rate), 2) > self.most_nodes:
            raise Untrusted(
                f"the error is {shortfall * self.tolerance:.2g} on {len(sample):,} nodes, and would not reach "
                f"the tolerance of {self.tolerance:g} on {self.most_nodes:,}",
                heaviest if sample.efficiency < 0.2 else None,
            )

    def _unreached(self, sample: Sample, places: Climbers) -> np.ndarray:
        """The chance that no node falls at each place, if there were half as many as Laplace's volume suggests."""
        log_shares = self.sampler.proposal.log_density(places.u) + places.log_mass - places.height
        return np.exp(-len(sample) / sample.copies * np.exp(log_shares) / 2)

    def _unseen(self, sample: Sample, sizes: np.ndarray) -> np.ndarray:
        """What the places beyond the nodes' reach add to the expectation of sizes, given as (outpost, element)."""
        log_shares = self.outposts.log_mass - sample.log_total
        matters = log_shares > _WEIGHTLESS
        log_terms = log_shares[:, None] + np.log(sizes)
        unseen = self._unreached(sample, self.outposts)[matters] @ np.exp(log_terms[matters])
        return np.where(self.tails.never_fall(log_terms).any(axis=0), np.inf, unseen)

    @np.errstate(all="ignore")
    def moments(self, sample: Sample, means: np.ndarray, variances: np.ndarray | None = None) -> Moments:
        """Of a quantity with these `means` and `variances` at the sample's nodes, and then at the outposts."""
        count = len(sample)
        variances = np.zeros((len(means), 1)) if variances is None else variances
        means, far_means = np.split(means, [count + len(self.outposts)])
        variances, far_variances = np.split(variances, [count + len(self.outposts)])
        mean_of = self._best_mean(sample)
        centre = means[sample.weights.argmax()]
        gaps = np.subtract(means, centre, dtype=float)
        shift, mean_error = mean_of(gaps[:count])
        gaps -= shift
        squares = gaps**2 + variances
        variance, variance_error = mean_of(squares[:count])
        # Control variates can take a variance below zero, which then counts as unknown.
        variance = np.maximum(variance, 0)
        unseen = self._unseen(sample, squares[count:])
        sd_error = np.nan_to_num((variance_error + unseen) / (2 * variance), nan=np.inf, posinf=np.inf)

        # A Student-t may have a mean and no variance.
        sizes = np.abs(gaps) + np.sqrt(np.where(np.isinf(variances), 0, variances))
        # Without a trusted sd, the mean absolute deviation is a stricter unit.
        unit = np.where(sd_error < 0.1, np.sqrt(variance), sample.mean(sizes[:count])[0])
        mean_error = np.nan_to_num((mean_error + self._unseen(sample, sizes[count:])) / unit, nan=np.inf, posinf=np.inf)
        mean_error = np.where(np.isinf(far_means).any(axis=0), np.inf, mean_error)
        sd_error = np.where(np.isinf(far_variances).any(axis=0), np.inf, sd_error)
        is_constant = (variance == 0) & (variance_error + unseen == 0)
        return Moments(
            centre + shift, variance, np.where(is_constant, 0, mean_error), np.where(is_constant, 0, sd_error)
        )

    def _best_mean(self, sample: Sample) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """The first few nodes are helped by the rest."""
        if sample.copies > 1 or 4 * len(sample) > len(self.sample):
            return sample.mean
        return self._controls(self.sample, len(sample)).mean

    @remembered
    def _controls(self, whole: Sample, count: int) -> Controls:
        return Controls(whole, count, *self.sampler.proposal.fitted.merged())

    def probability_error(self, sample: Sample, probabilities: np.ndarray) -> float:
        """The largest error in the expectations of probabilities, given as (node, element)."""
        unseen = self._unseen(sample, np.ones((len(self.outposts), 1)))[0]
        return float(sample.mean(probabilities)[1].max(initial=0) + unseen)

    def unseen_share(self, sample: Sample, sizes: np.ndarray) -> np.ndarray:
        """Of the mean of positive functions, from their sizes beside that mean, as (outpost, function)."""
        return self._unseen(sample, sizes)

    def weights_with_outposts(self, sample: Sample) -> np.ndarray:
        """Of the points at which `moments` needs a quantity. Any value will do where the weight is 0."""
        weights = np.append(sample.weights, np.exp(self.outposts.log_mass - sample.log_total))
        return np.append(np.where(weights > np.exp(_WEIGHTLESS), weights, 0), np.ones(len(self._horizons)))

    @np.errstate(all="ignore")
    def missed_mass(self, u: np.ndarray) -> np.ndarray | None:
        """A peak that matters and that no node reaches, if the least covered of these points lead up to one."""
        u = u[np.isfinite(u).all(axis=1)]
        if not len(u):
            return None
        log_ratios = self.target.height(u) - self.sampler.proposal.log_density(u)
        starts = Climbers.at(self.target.height, u[np.argsort(-log_ratios)[:8]], self.peaks.frame[0])
        tops = climb(self.target.height, starts, self.target.is_logarithmic, steps=60)
        is_missed = (
            tops.settled
            & (self._unreached(self.sample, tops) > 0.1)
            & (tops.log_mass > self.sample.log_total + np.log(self.error))
        )
        return tops.u[is_missed.argmax()] if is_missed.any() else None

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points u, by rejection from the proposal. Its ceiling cuts off a negligible mass."""
        ratios = np.sort(self.sample.weights)[::-1] * len(self.sample)
        excess = (np.cumsum(ratios) - ratios * np.arange(1, len(ratios) + 1)) / len(ratios)
        ceiling = ratios[np.searchsorted(excess, self.error / 50) - 1]
        found = np.empty((0, self.target.ndim))
        while (lacking := count - len(found)) > 0:
            tries = min(int(1.1 * ceiling * lacking) + 16, 2**17)
            u, log_ratios = self.sampler.weighed(rng.random((tries, self.target.ndim + 2)))
            is_kept = rng.random(tries) * ceiling < np.exp(log_ratios - self.sample.log_total)
            found = np.vstack([found, u[is_kept][:lacking]])
        return found


def _explored(target: Target, rng: np.random.Generator) -> tuple[Climbers, Tails]:
    """The peaks, and the tails of those that have mass. A tail that rises again leads to more peaks."""
    search = Search(target, rng)
    search.run()
    tails = _falling_tails(target, search.heavy)
    known = len(search.heavy)
    search.add(tails.rising)
    if len(search.heavy) != known:
        search.run()
        tails = _falling_tails(target, search.heavy)
    highest = search.peaks[[int(search.peaks.height.argmax())]]
    if highest.log_mass[0] < search.peaks.log_mass[0] - NEGLIGIBLE and not highest.settled[0]:
        raise Untrusted("the density climbs without end into a funnel, whose neck the map cannot follow", highest.u[0])
    return search.peaks, tails


def _falling_tails(target: Target, peaks: Climbers) -> Tails:
    tails = follow(target, peaks)
    endless = tails.points.u[tails.is_last][tails.never_fall(tails.points.log_mass)]
    for place in np.vstack([endless, level_places(target, peaks), level_diagonals(target, peaks)]):
        raise Untrusted("the posterior is improper, or nearly so: it has a tail that does not fall", place)
    return tails
