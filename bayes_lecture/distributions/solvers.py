"""`scipy.optimize.elementwise`, imported on first use, as SciPy does for its top-level packages alone."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(importlib.import_module("scipy.optimize.elementwise"), name)
