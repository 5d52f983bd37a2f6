"""Fits the proposal to the density, in rounds of trial nodes."""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from bayes_lecture.quadrature.climbing import Climbers

from .proposal import Normals, Proposal
from .sample import Sample
from .surrogate import Estimator
from .target import Target, Untrusted

_ROUNDS = 9
_GOOD_EFFICIENCY = 0.75
_MOST_NORMALS = 32
_EM_STEPS = 8
_MOST_FITTED = 2**14
# A Normal is split only if there are this many effective nodes for each number that describes the halves.
_NODES_PER_NUMBER = 8
# A tenth of a survey lies where a Normal has a tenth to this power of its mass further out.
_SPREAD = 3
_FAR_SQUARE, _MOST_EMPHASIS = 5.0, 30.0


def fitted(estimator: Estimator, start: Normals, anchors: Climbers, rng: np.random.Generator) -> Proposal:
    """The most efficient proposal among those tried. Each round moves the Normals, and every other one splits them.

    A costly density with one peak teaches the `estimator` its shape on the way.
    """
    target = estimator.target
    count = 2**12 if target.ndim <= 4 else 2**13
    learns = target.is_costly and len(start) == 1
    if learns:
        survey(estimator, start, rng)
    proposal, tried = Proposal(start, anchors), []
    for round_ in range(_ROUNDS):
        cube = scipy.stats.qmc.Sobol(target.ndim + 2, rng=rng).random(count)
        u = proposal.points(cube[:, :-1])
        trial = Sample(u, estimator.heights(u, cube[:, -1], keep=learns) - proposal.log_density(u))
        if trial.log_total == -np.inf:
            raise Untrusted("the density is zero almost everywhere round its peak", start.centres[0])
        tried.append((trial.efficiency, proposal))
        if learns:
            estimator.learn(*proposal.fitted.merged())
        if trial.efficiency > _GOOD_EFFICIENCY and round_:
            break
        proposal = Proposal(improved(target, proposal.fitted, trial, may_split=round_ % 2 == 1), anchors)
    # An early round can look efficient only because it has not yet met the tails.
    return max(tried[-3:], key=lambda pair: pair[0])[1]


def survey(estimator: Estimator, normals: Normals, rng: np.random.Generator) -> None:
    """Teaches the estimator from points that are spread evenly over the depths at which nodes will fall."""
    centre, frame = normals.merged()
    cube = scipy.stats.qmc.Sobol(len(centre) + 1, rng=rng).random(estimator.first_count).clip(1e-9)
    directions = scipy.special.ndtri(cube[:, 1:])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    radii = np.sqrt(2 * scipy.special.gammainccinv(len(centre) / 2, cube[:, :1] ** _SPREAD))
    estimator.heights(centre + radii * directions @ frame.T, np.zeros(len(cube)), keep=True)
    estimator.learn(centre, frame)


def improved(target: Target, normals: Normals, trial: Sample, may_split: bool) -> Normals:
    weights = trial.weights * _emphasis(target.values(trial.u), trial.weights)
    # Capped, so that a few heavy nodes pull the Normals towards them without taking them over.
    weights = np.minimum(weights, max(np.sort(weights)[-5 * trial.u.shape[1]], 1e-300))
    # Of many nodes, the light ones are thinned, and those that stay stand for the rest.
    least = weights.sum() / _MOST_FITTED if len(trial) > _MOST_FITTED else 0.0
    is_kept = weights > least * np.random.default_rng(0).random(len(weights))
    u, weights = trial.u[is_kept], np.maximum(weights[is_kept], least)
    weights /= weights.sum()
    numbers = len(normals) * (u.shape[1] + 1) * (u.shape[1] + 2)
    if may_split and 2 * len(normals) <= _MOST_NORMALS and _NODES_PER_NUMBER * numbers < 1 / (weights @ weights):
        normals = normals.split(u, weights)
    for _ in range(_EM_STEPS if len(normals) > 1 else 2):
        normals = normals.refitted(u, weights)
    return normals


def _emphasis(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An sd rests on the few nodes that lie far out, so those count for more than their mass."""
    values = np.where(weights[:, None] > 0, values, 0)
    squares = (values - weights @ values) ** 2
    furthest = np.nan_to_num(squares / (weights @ squares)).max(axis=1)
    return np.clip(furthest / _FAR_SQUARE, 1, _MOST_EMPHASIS)
