"""Write a model once, in PyMC. Get its exact posterior, its MCMC posterior, and a verdict on whether they agree."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning

if TYPE_CHECKING:
    from . import testing
    from .checking.calibration import calibrate
    from .checking.check import check
    from .checking.report import Report
    from .distributions.divergences import cross_entropy, entropy, flips_needed, kl
    from .mcmc.sample import sample
    from .solution.comparison import compare
    from .solution.solution import Solution, load, solve

# Imported on first use, so that `bayes-lecture --help` does not wait for PyMC.
_HOMES = {
    "distributions.divergences": ("cross_entropy", "entropy", "flips_needed", "kl"),
    "checking.calibration": ("calibrate",),
    "checking.check": ("check",),
    "checking.report": ("Report",),
    "solution.comparison": ("compare",),
    "solution.solution": ("Solution", "load", "solve"),
    "mcmc.sample": ("sample",),
}

__all__ = [
    "ImproperPosterior",
    "NoExactSolution",
    "Report",
    "Solution",
    "UndefinedEstimateWarning",
    "calibrate",
    "check",
    "compare",
    "cross_entropy",
    "entropy",
    "flips_needed",
    "kl",
    "load",
    "sample",
    "solve",
    "testing",
]


def __getattr__(name: str) -> Any:
    if name in ("models", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
