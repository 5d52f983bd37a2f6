"""Write a model once, in PyMC. Get its exact posterior, its MCMC posterior, and a verdict on whether they agree."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning

if TYPE_CHECKING:
    from . import testing
    from .conjugate.information import cross_entropy, entropy, flips_needed, kl
    from .diagnostics.calibration import calibrate
    from .diagnostics.check import check
    from .diagnostics.report import Report
    from .exact.comparison import compare
    from .exact.solution import Solution, solve
    from .mcmc.sample import sample

# Imported on first use, so that `bayes-lecture --help` does not wait for PyMC.
_HOMES = {
    "conjugate.information": ("cross_entropy", "entropy", "flips_needed", "kl"),
    "diagnostics.calibration": ("calibrate",),
    "diagnostics.check": ("check",),
    "diagnostics.report": ("Report",),
    "exact.comparison": ("compare",),
    "exact.solution": ("Solution", "solve"),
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
