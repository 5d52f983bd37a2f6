"""Finds the peaks of a density, from many starts: the prior's, the likelihood's, and mixtures of the two."""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from bayes_lecture.quadrature.climbing import Climbers, at_points, axis_widths, climb, send_scouts

from .target import Height, Target, Untrusted

NEGLIGIBLE = 16.0
"""A peak with this much less log mass than the heaviest needs no nodes of its own."""

# Among two dozen peaks, the search has been seen to miss one.
MOST_PEAKS = 16
_SWAPS_PER_PEAK = 4
_BESIDE = 0.01
_STEPS = 60
# A peak within this of the heaviest would spoil the answer if it were missed.
_WEIGHTY = 9.0
# Such a peak must be reached from this many starts. If it is harder to find, others like it may not have been.
_LEAST_ARRIVALS = 3
_MOST_STARTS = 800
# The number of starts times the number of points in one step of a climb.
_MOST_EFFORT = 50_000
_LINES_FROM = 4
_TOPS_PER_LINE = 3


class Search:
    """`peaks` are in order of mass, and `arrivals` counts the climbs that ended on each."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng
        self.peaks = Climbers.at(target.height, np.empty((0, target.ndim)), np.eye(target.ndim))
        self.arrivals = np.zeros(0, int)
        self._scanned = np.empty((0, target.ndim))
        self._first_lines: list[np.ndarray] = []

    def run(self) -> None:
        """Raises `Untrusted` if the density has no top, or more peaks than can be counted."""
        origin = np.zeros((1, self.target.ndim))
        if self.target.is_concave and self._has_found_the_only_top(origin):
            return
        # A formula's landmarks take a thousand points an axis, so a costly one is read only through its peaks.
        lines = self.target.landmarks(origin[0], not self.target.is_costly)
        notable = self._recombined(np.vstack([origin, *(self.rng.choice(line, 1) for line in lines)]), 4)
        of_prior = self._tops_of(self.target.log_prior, np.vstack([origin, notable]))
        guesses = np.vstack([origin, notable, of_prior.u])
        guesses = np.vstack([guesses, self._tops_of(self.target.log_likelihood, guesses[::2]).u])
        spread = np.ones(self.target.ndim)
        if len(of_prior):
            widths = axis_widths(self.target.log_prior, of_prior[[int(of_prior.height.argmax())]])[0]
            spread = np.where(self.target.is_logarithmic, np.minimum(widths, 2), np.where(widths < 1e8, widths, 10))

        self.add(np.vstack([guesses, self._scattered(guesses, spread, self.target.starts // 3)]))
        if not len(self.peaks):
            lines = self.target.landmarks(origin[0], True)
            self.add(self._possible_among(np.vstack([self._scattered(guesses, spread, 20_000), *lines])))
        if not len(self.peaks):
            raise Untrusted("the model's density is zero at every point that was tried")

        count, most = self.target.starts, min(_MOST_STARTS, _MOST_EFFORT // self.target.ndim**2)
        while True:
            known = len(self.heavy)
            self._scan_lines()
            self.add(self._starts(guesses, spread, count, lines + self._first_lines))
            self._scan_lines()
            self._swap_axes()
            rarest = self.arrivals[self._within(_WEIGHTY)].min()
            # Where there are several peaks there are often more, so the last round must be a later one with no news.
            is_enough = (count > self.target.starts and len(self.heavy) == known) or len(self.heavy) == 1
            if rarest >= _LEAST_ARRIVALS and is_enough:
                return
            if (count := 2 * count) > most:
                raise Untrusted(
                    "the search keeps finding new peaks, so it may have missed some. If labels can switch, "
                    "as a mixture's can, tell them apart with an ordered transform or with different priors"
                )

    def _has_found_the_only_top(self, start: np.ndarray) -> bool:
        """A concave density has no second peak, and nothing narrow away from its first."""
        climbers = Climbers.at(self.target.height, start, np.eye(self.target.ndim) / 4)
        top = climb(self.target.height, climbers, self.target.is_logarithmic, _STEPS)
        if is_only := bool(top.settled[0]) and not len(self.peaks):
            self._note(top, _LEAST_ARRIVALS)
        return is_only

    @property
    def heavy(self) -> Climbers:
        """The peaks that are not negligible."""
        return self.peaks[self._within(NEGLIGIBLE)]

    def _within(self, log_ratio: float) -> np.ndarray:
        return self.peaks.log_mass > self.peaks.log_mass[0] - log_ratio

    def _tops_of(self, height: Height, starts: np.ndarray) -> Climbers:
        """Where one factor of the density leads. It need not have a top."""
        climbers = Climbers.at(height, starts, np.eye(self.target.ndim))
        climb(height, climbers, self.target.is_logarithmic, steps=12)
        is_tame = (np.abs(climbers.u[:, self.target.is_logarithmic]) < 25).all(axis=1)
        return climbers[(climbers.height > -np.inf) & is_tame]

    def _possible_among(self, points: np.ndarray) -> np.ndarray:
        return points[np.argsort(-at_points(self.target.height, points))[: self.target.starts]]

    def _recombined(self, points: np.ndarray, count: int) -> np.ndarray:
        """Each coordinate from any of the points."""
        return np.take_along_axis(points, self.rng.integers(len(points), size=(count, points.shape[1])), axis=0)

    def _scattered(self, centres: np.ndarray, widths: np.ndarray, count: int) -> np.ndarray:
        scales = self.rng.choice([0.3, 1, 3], (count, 1))
        return self.rng.choice(centres, count) + scales * widths * self.rng.standard_normal((count, len(widths)))

    def _starts(self, guesses: np.ndarray, spread: np.ndarray, count: int, lines: list[np.ndarray]) -> np.ndarray:
        """Far and near, and where some unknowns follow a peak while the others follow the prior or a landmark."""
        share, peaks = count // 6, self.heavy
        near = np.where(self.target.is_logarithmic, np.minimum(8 * peaks.widths[0], 2), 8 * peaks.widths[0])
        on_lines = np.array([self.rng.choice(line) for line in lines for _ in range(4)])
        own = self.rng.choice(peaks.u, 4 * share)
        others = [
            self.rng.choice(guesses, share),
            self._recombined(on_lines, share),
            self._scattered(guesses, spread, share),
        ]
        mixed = np.where(self.rng.random((3 * share, len(spread))) < 0.5, own[share:], np.vstack(others))
        # A sign may be free, and labels may switch.
        flipped = own[:share] * self.rng.choice([-1, 1], (share, len(spread)))
        shuffled = np.where(self.rng.random((share, 1)) < 0.5, flipped, self.rng.permuted(own[:share], axis=1))
        return np.vstack([mixed, shuffled, self._scattered(guesses, spread, share), self._scattered(own, near, share)])

    def _swap_axes(self) -> None:
        """If labels can switch, every peak has twins where two of its coordinates have changed places."""
        pairs = np.transpose(np.triu_indices(self.target.ndim, 1))
        orders = np.tile(np.arange(self.target.ndim), (len(pairs), 1))
        np.put_along_axis(orders, pairs, pairs[:, ::-1], axis=1)
        swapped = self.heavy.u[:, orders]
        best = np.argsort(-at_points(self.target.height, swapped), axis=1)[:, :_SWAPS_PER_PEAK]
        self.add(np.take_along_axis(swapped, best[..., None], axis=1).reshape(-1, self.target.ndim))

    def _scan_lines(self) -> None:
        """Climbs from the other tops on lines through the heaviest peaks, until those peaks stay the heaviest."""
        while len(self._scanned) < 4 * _LINES_FROM:
            heaviest = self.heavy[:_LINES_FROM]
            new = [
                u
                for u, widths in zip(heaviest.u, heaviest.widths, strict=True)
                if not (np.abs(self._scanned - u) < widths).all(axis=1).any()
            ]
            if not new:
                return
            self._scanned = np.vstack([self._scanned, new[0]])
            lines = self.target.landmarks(new[0], True)
            self._first_lines = self._first_lines or lines
            tops = np.vstack([self._tops_on(line) for line in lines])
            # A spike can be too narrow for a climber to feel with its usual first step.
            starts = Climbers.at(self.target.height, tops, np.eye(self.target.ndim))
            frames = axis_widths(self.target.height, starts)[:, None] * np.eye(self.target.ndim)
            self.add(tops, frames, counts=_LEAST_ARRIVALS - 1)

    def _tops_on(self, line: np.ndarray) -> np.ndarray:
        """The local maxima, but for the one that is a known peak."""
        heights = np.nan_to_num(at_points(self.target.height, line), neginf=-1e300)
        # Landmarks crowd round a spike, so its top may be no higher than its neighbours.
        tops, _ = scipy.signal.find_peaks(heights, prominence=1e-6)
        is_known = np.isclose(line[tops], self._scanned[-1], rtol=1e-9, atol=1e-12).all(axis=1)
        tops = tops[~is_known]
        return line[tops[np.argsort(-heights[tops])[:_TOPS_PER_LINE]]]

    def add(self, starts: np.ndarray, frames: np.ndarray | None = None, counts: int = 1) -> None:
        """Climbs from these starts, and notes where they end."""
        height = self.target.height
        climbers = Climbers.at(height, starts, np.eye(self.target.ndim) / 4 if frames is None else frames)
        if not len(self.peaks) and len(starts) > 1:
            # Once one peak is known, the climbs that lead to it can stop early.
            best = climbers.height.argmax()
            self.add(starts[[best]])
            climbers = climbers[np.arange(len(starts)) != best]
        if frames is None and self.target.is_costly:
            send_scouts(height, climbers, self.target.is_logarithmic, self.peaks)
        going = ~climbers.settled
        climbers[going] = climb(height, climbers[going], self.target.is_logarithmic, _STEPS, known=self.peaks)
        for position in np.argsort(-climbers.height):
            if climbers.height[position] > -np.inf:
                self._note(climbers[[position]], counts)
        order = np.argsort(-self.peaks.log_mass)
        self.peaks, self.arrivals = self.peaks[order], self.arrivals[order]
        if len(self.peaks) and len(self.heavy) > MOST_PEAKS:
            raise Untrusted(self._why_so_many(), self.peaks.u[0])

    def _why_so_many(self) -> str:
        """Climbs that run into a wall stop wherever they meet it."""
        heavy, steps = self.heavy, _BESIDE * np.vstack([np.eye(self.target.ndim), -np.eye(self.target.ndim)])
        leans = (at_points(self.target.height, heavy.u[:, None] + steps) == -np.inf).any(axis=1)
        if leans.mean() > 0.5:
            return "the posterior is highest along a slanting edge beyond which the data are impossible"
        return f"the posterior has more than {MOST_PEAKS} peaks, or a ridge with no top"

    def _note(self, end: Climbers, counts: int) -> None:
        if (same := self._same_as(end)).any():
            self.arrivals[same.argmax()] += counts
            return
        if not end.settled[0]:
            # On a kink or against a wall, differences say nothing of the width.
            end.frame[0] = np.diag(axis_widths(self.target.height, end)[0])
        self.peaks, self.arrivals = self.peaks.joined(end), np.append(self.arrivals, counts)

    @np.errstate(all="ignore")
    def _same_as(self, end: Climbers) -> np.ndarray:
        """Which peaks a climb has ended on. One that did not settle belongs to any that it can reach with no dip."""
        gaps = self.peaks.u - end.u
        if end.settled[0]:
            theirs = np.linalg.norm(np.matvec(np.linalg.pinv(self.peaks.frame, rtol=0), gaps), axis=1)
            own = np.linalg.norm(gaps @ np.linalg.pinv(end.frame[0], rtol=0).T, axis=1)
            is_as_high = np.abs(self.peaks.height - end.height) < 0.5
            return (np.maximum(theirs, own) < 1) & is_as_high
        shares = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 1])
        between = at_points(self.target.height, end.u + shares[:, None, None] * gaps)
        return (between > end.height - 0.5).all(axis=0)
