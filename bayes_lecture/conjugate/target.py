"""Prior × likelihood × Jacobian on unconstrained coordinates, in the one form that every family can take."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Target:
    """log density(u) = linear · u − softplus · log(1 + eᵘ) − ½‖matrix x + offset‖², up to a constant.

    x is eᵘ where `exponentiated`, and u elsewhere. `constrain` takes draws of u to the model's unknowns.
    Before the matrix applies, each row (i, j, c) of the `substitutions` in turn takes c × x[j] from x[i]. That
    solves a sparse triangular system, whose inverse would be dense. No exponentiated coordinate takes part.

    `centre` and `width` say roughly where the mass lies. They, and the choice of coordinates, come from the
    solved posterior, and only make the sampler's work easier: the density is the same for any choice.
    """

    centre: np.ndarray
    width: np.ndarray
    linear: np.ndarray
    softplus: np.ndarray
    exponentiated: np.ndarray
    matrix: sparse.sparray
    offset: np.ndarray
    constrain: Callable[[np.ndarray], dict[str, np.ndarray]]
    substitutions: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))


def exponential_target(
    shape: np.ndarray,
    rate: np.ndarray,
    centre: np.ndarray,
    width: np.ndarray,
    constrain: Callable[..., dict[str, np.ndarray]],
) -> Target:
    """φ^shape × exp(−rate × φ) for each element, on u = log √φ."""
    size = np.size(centre)
    matrix = sparse.diags_array(np.sqrt(2 * np.ravel(rate)), shape=(size, size))
    zeros = np.zeros(size)
    return Target(
        np.ravel(centre),
        np.ravel(width),
        2 * np.ravel(shape),
        zeros,
        np.ones(size, bool),
        matrix,
        zeros,
        constrain,
    )


def from_entries(entries: list[tuple[np.ndarray, np.ndarray, np.ndarray]], shape: tuple[int, int]) -> sparse.sparray:
    """A sparse matrix from triples of values, rows and columns that broadcast against each other."""
    triples = (np.broadcast_arrays(*entry) for entry in entries)
    values, rows, columns = (np.concatenate([x.ravel() for x in side]) for side in zip(*triples, strict=True))
    return sparse.coo_array((values, (rows, columns)), shape=shape)


def product(targets: list[Target]) -> Target:
    """Independent targets side by side."""
    if len(targets) == 1:
        return targets[0]
    ends = np.cumsum([len(target.centre) for target in targets])

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(target, name) for target in targets])

    def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
        parts = zip(targets, np.split(u, ends[:-1], axis=-1), strict=True)
        return {name: value for target, part in parts for name, value in target.constrain(part).items()}

    vectors = {name: joined(name) for name in ("centre", "width", "linear", "softplus", "exponentiated", "offset")}
    matrix = sparse.block_diag([target.matrix for target in targets])
    moved = [x.substitutions + np.array([start, start, 0]) for x, start in zip(targets, [0, *ends], strict=False)]
    return Target(matrix=matrix, constrain=constrain, substitutions=np.concatenate(moved), **vectors)
