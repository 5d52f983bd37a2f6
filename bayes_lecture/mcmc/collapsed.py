"""NUTS on prior × likelihood over the sufficient statistics."""

import ctypes
import json
from typing import NamedTuple

import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel

from bayes_lecture.conjugate.target import Target

from . import kernel

# With fewer packed numbers × draws, a run is over before a progress bar could draw itself.
_WORTH_A_BAR = 2_000_000
# Chains stick once the log density is rounded more coarsely than this, as it is at counts of about 1e14.
_MOST_ROUNDING = 0.1


class Run(NamedTuple):
    """The unknowns along one axis of chains and then draws, statistics as (chain, draw), and settings as JSON."""

    point: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]
    settings: str


def evaluate(packed: np.ndarray, position: np.ndarray) -> tuple[float, np.ndarray]:
    """The log density and gradient that the sampler sees."""
    gradient, result = np.empty(len(position)), np.empty(1)
    kernel.log_density.ctypes(len(position), *map(pointer_to, (position, gradient, result, packed)))
    return float(result[0]), gradient


def pointer_to(numbers: np.ndarray) -> "ctypes._Pointer[ctypes.c_double]":
    return numbers.ctypes.data_as(ctypes.POINTER(ctypes.c_double))


def run_nuts(
    target: Target, draws: int, chains: int, seed: int, progressbar: bool, tune: int, **settings: float | None
) -> Run:
    packed = kernel.pack(target)
    size = len(target.centre)

    def start(seed: int) -> np.ndarray:
        return np.random.default_rng(seed).uniform(-1, 1, size)

    at_centre, _ = evaluate(packed, np.zeros(size))
    # This also catches a density that is not finite, after which nutpie would take the whole process down.
    if not np.spacing(abs(at_centre)) <= _MOST_ROUNDING:
        raise ValueError(
            "the model's log density is too large for floating point to show its shape, so NUTS cannot follow it. "
            "bl.solve(model).draw() gives exact draws."
        )
    model = CompiledPyMCModel(
        dims={},
        compiled_logp_func=kernel.log_density,
        compiled_expand_func=kernel.record,
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=packed,
        n_expanded=size,
        shape_info=(["u"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"u": (size,)},
        _coords=None,
    )
    bar = progressbar and len(packed) * draws > _WORTH_A_BAR
    options = {"progress_bar": bar, "return_raw_trace": True, "blocking": False}
    sampler = nutpie.sample(model, draws=draws, tune=tune, chains=chains, seed=seed, **options, **settings)
    try:
        recorded, by_chain = sampler.wait().get_arrow_trace()
    except BaseException:
        sampler.cancel()
        raise
    u = np.concatenate([_column(chain, "u").reshape(-1, size)[-draws:] for chain in recorded])
    # The others are vectors in the sampler's own coordinates, which pm.sample leaves out too.
    names = [name for name in by_chain[0].column_names if not by_chain[0].column(name).field.metadata.get(b"dims")]
    statistics = {
        name: np.stack([_column(x, name)[-draws:] for x in by_chain]) for name in names if name not in ("chain", "draw")
    }
    return Run(target.constrain(u), statistics, json.dumps(sampler._settings.as_dict()))


def _column(batch: pyarrow.RecordBatch, name: str) -> np.ndarray:
    column = pyarrow.array(batch.column(name))
    if column.null_count and not pyarrow.types.is_floating(column.type):
        # What is recorded only at a divergence.
        column = column.fill_null(0 if pyarrow.types.is_integer(column.type) else "")
    return (column.flatten() if hasattr(column, "flatten") else column).to_numpy(zero_copy_only=False)
