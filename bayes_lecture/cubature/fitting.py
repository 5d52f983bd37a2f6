"""Fits the proposal to the density, in rounds of trial nodes."""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from bayes_lecture.quadrature.climbing import Climbers

from .proposal import Normals, Proposal
from .sample import Sample
from .target import Target, Untrusted

_ROUNDS = 9
_GOOD_EFFICIENCY = 0.75
_MOST_NORMALS = 32
_EM_STEPS = 8
# A Normal is split only if there are this many effective nodes for each number that describes the halves.
_NODES_PER_NUMBER = 8


def fitted(target: Target, start: Normals, anchors: Climbers, rng: np.random.Generator) -> Proposal:
    """The most efficient proposal among those tried. Each round moves the Normals, and every other one splits them."""
    count = 2**12 if target.ndim <= 4 else 2**13
    proposal, tried = Proposal(start, anchors), []
    for round_ in range(_ROUNDS):
        u = proposal.points(scipy.stats.qmc.Sobol(target.ndim + 2, rng=rng).random(count))
        trial = Sample(u, target.height(u) - proposal.log_density(u))
        if trial.log_total == -np.inf:
            raise Untrusted("the density is zero almost everywhere round its peak", start.centres[0])
        tried.append((trial.efficiency, proposal))
        if trial.efficiency > _GOOD_EFFICIENCY and round_:
            break
        proposal = Proposal(improved(proposal.fitted, trial, may_split=round_ % 2 == 1), anchors)
    # An early round can look efficient only because it has not yet met the tails.
    return max(tried[-3:], key=lambda pair: pair[0])[1]


def improved(normals: Normals, trial: Sample, may_split: bool) -> Normals:
    # Capped, so that a few heavy nodes pull the Normals towards them without taking them over.
    weights = np.minimum(trial.weights, max(np.sort(trial.weights)[-5 * trial.u.shape[1]], 1e-300))
    u, weights = trial.u[weights > 0], weights[weights > 0] / weights.sum()
    numbers = len(normals) * (u.shape[1] + 1) * (u.shape[1] + 2)
    if may_split and 2 * len(normals) <= _MOST_NORMALS and _NODES_PER_NUMBER * numbers < 1 / (weights @ weights):
        normals = normals.split(u, weights)
    for _ in range(_EM_STEPS if len(normals) > 1 else 2):
        normals = normals.refitted(u, weights)
    return normals
