"""A start for `pm.sample` at which the model has a density. nutpie takes the whole process down without one."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_fn
from pymc.logprob.utils import ParameterValueError
from pytensor.compile.mode import Mode

from bayes_lecture.model.graph.expression import NamedArrays

# nutpie tries this many jittered starts for each chain before it gives up.
_TRIES = 500
# Where this many of the first few jittered starts are possible, nutpie is sure to find one.
_ENOUGH, _FEW = 3, 30


def start_settings(
    model: pm.Model, given: NamedArrays | None, fallback: Callable[[], NamedArrays | None]
) -> dict[str, object]:
    """The arguments that `pm.sample` needs in order to start, which for most models is none.

    PyMC's own start, or the `given` one, can have no density, as below a uniform's largest value. A point near it
    is then used, or else the `fallback`.
    """
    starts = _Starts(model, given)
    try:
        impossible = starts.without_density(starts.centre)
    except NotImplementedError:
        # Some op has no Python implementation, so only the sampler can tell.
        return {}
    if starts.survive_jitter() and not impossible:
        return {}
    if impossible:
        point = next(starts.possible_jittered(_TRIES), None)
        if not point and not given:
            point = fallback()
        starts = _Starts(model, point)
        if point is None or starts.without_density(starts.centre):
            raise ValueError(
                f"{' and '.join(impossible)} has no density where the sampler would start. Check its hyperparameters "
                "and that its data lie in its support, or pass initvals=."
            )
    if starts.survive_jitter():
        return {"initvals": starts.overrides}
    # Among many elements that each lie beside a cliff, jitter always pushes one over. This `init` has no jitter.
    return {"initvals": starts.overrides, "init": "adapt_diag"}


class _Starts:
    """The points from which PyMC would start, given some `overrides` of its own choices."""

    def __init__(self, model: pm.Model, overrides: NamedArrays | None) -> None:
        self.model = model
        self.overrides = overrides and dict(overrides)
        self.variables = model.basic_RVs + model.potentials

    @cached_property
    def centre(self) -> NamedArrays:
        return make_initial_point_fn(model=self.model, overrides=self.overrides, return_transformed=True)(0)

    @cached_property
    def _terms(self) -> Callable[[NamedArrays], list[np.ndarray]]:
        terms = self.model.logp(self.variables, sum=False)
        return self.model.compile_fn(
            terms, inputs=self.model.value_vars, mode=Mode("py", None), on_unused_input="ignore"
        )

    def without_density(self, point: NamedArrays) -> list[str]:
        """The names of the terms whose log density is not finite at a point."""
        try:
            with np.errstate(all="ignore"):
                terms = self._terms(point)
        except (ParameterValueError, np.linalg.LinAlgError) as requirement:
            # In a compiled sampler, these are a log density of −∞.
            return [f"the model ({requirement})"]
        return [x.name for x, term in zip(self.variables, terms, strict=True) if not np.isfinite(term).all()]

    def possible_jittered(self, tries: int) -> Iterator[NamedArrays]:
        """PyMC moves each continuous coordinate by up to 1."""
        rng = np.random.default_rng(0)

        def jittered(x: np.ndarray) -> np.ndarray:
            return np.asarray(x + rng.uniform(-1, 1, x.shape), x.dtype) if x.dtype.kind == "f" else x

        points = ({name: jittered(x) for name, x in self.centre.items()} for _ in range(tries))
        return (point for point in points if not self.without_density(point))

    def survive_jitter(self) -> bool:
        return len(list(islice(self.possible_jittered(_FEW), _ENOUGH))) == _ENOUGH
