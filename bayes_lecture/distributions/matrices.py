"""Linear algebra on batches of positive-definite matrices, some of which may be NaN."""

import numpy as np

from .special import Values


def diagonal(matrix: np.ndarray) -> np.ndarray:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor; NaN for a matrix that has none, where NumPy would fail the whole batch."""
    identity = np.eye(matrix.shape[-1])
    usable = np.isfinite(matrix).all((-2, -1), keepdims=True)
    try:
        factor = np.linalg.cholesky(np.where(usable, matrix, identity))
    except np.linalg.LinAlgError:
        scales = np.sqrt(diagonal(matrix))
        correlation = matrix / (scales[..., :, None] * scales[..., None, :])
        usable = np.isfinite(correlation).all((-2, -1), keepdims=True)
        smallest = np.linalg.eigvalsh(np.where(usable, correlation, identity))[..., :1, None]
        usable = usable & (smallest > 1e-15 * len(identity))
        factor = np.linalg.cholesky(np.where(usable, matrix, identity))
    return np.where(usable, factor, np.nan)


def log_determinant(factor: np.ndarray) -> Values:
    """Of the matrix that has this Cholesky factor."""
    return 2 * np.log(diagonal(factor)).sum(-1)


def solve_lower(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """factor⁻¹·right by forward substitution. SciPy's triangular solver loops over a batch in Python."""
    batch_shape = np.broadcast_shapes(factor.shape[:-2], right.shape[:-2])
    solution = np.empty(batch_shape + right.shape[-2:])
    for row in range(factor.shape[-1]):
        known = (factor[..., row, None, :row] @ solution[..., :row, :])[..., 0, :]
        solution[..., row, :] = (right[..., row, :] - known) / factor[..., row, row, None]
    return solution


def squared_distance(factor: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Mahalanobis' gapᵀ·M⁻¹·gap, for the matrix M that has this Cholesky factor."""
    whitened = solve_lower(factor, gap[..., None])
    return np.square(whitened).sum((-2, -1))


def submatrix(matrix: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return matrix[..., positions[:, None], positions]
