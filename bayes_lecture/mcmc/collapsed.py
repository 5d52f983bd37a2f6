"""NUTS on prior × likelihood over the sufficient statistics."""

import ctypes
from typing import Any

import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel

from ..conjugate.target import Target
from . import kernel

_STATISTICS = (
    "diverging",
    "energy",
    "energy_error",
    "logp",
    "depth",
    "maxdepth_reached",
    "n_steps",
    "step_size",
    "mean_tree_accept",
)
# Below this many numbers a run is over before a progress bar could draw itself.
_WORTH_A_BAR = 2_000


def evaluate(packed: np.ndarray, position: np.ndarray) -> tuple[float, np.ndarray]:
    """The log density and gradient that the sampler sees."""
    gradient, result = np.empty(len(position)), np.empty(1)
    pointers = (x.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for x in (position, gradient, result, packed))
    kernel.log_density.ctypes(len(position), *pointers)
    return float(result[0]), gradient


def run_nuts(
    target: Target, draws: int, chains: int, seed: int, progressbar: bool, **settings: Any
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The unknowns, along one axis of chains and then draws; and the sampler's statistics, as (chain, draw)."""
    packed, size = kernel.pack(target), len(target.centre)

    def start(seed: int) -> np.ndarray:
        return np.random.default_rng(seed).uniform(-1, 1, size)

    # nutpie takes the whole process down after a start that fails.
    if not np.isfinite(evaluate(packed, np.zeros(size))[0]):
        raise ValueError("the model's density overflows floating point at its own centre, so NUTS cannot start")
    model = CompiledPyMCModel(
        dims={},
        compiled_logp_func=kernel.log_density,
        compiled_expand_func=kernel.record,
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=packed,
        n_expanded=size,
        shape_info=(["position"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords=None,
    )
    bar = progressbar and len(packed) * draws > 1000 * _WORTH_A_BAR
    trace = nutpie.sample(
        model, draws=draws, chains=chains, seed=seed, progress_bar=bar, return_raw_trace=True, **settings
    )
    positions, statistics = trace.get_arrow_trace()
    if any(chain.num_rows < settings["tune"] + draws for chain in positions):
        raise KeyboardInterrupt
    position = np.concatenate([_column(chain, "position").reshape(-1, size)[-draws:] for chain in positions])
    stats = {name: np.stack([_column(chain, name)[-draws:] for chain in statistics]) for name in _STATISTICS}
    return target.constrain(target.centre + target.width * position), stats


def _column(batch: Any, name: str) -> np.ndarray:
    column = pyarrow.array(batch.column(name))
    return (column.flatten() if hasattr(column, "flatten") else column).to_numpy(zero_copy_only=False)
