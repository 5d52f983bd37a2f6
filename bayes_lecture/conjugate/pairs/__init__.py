"""The conjugate pairs. Every module here defines one, as `PAIR`, and is found without being listed."""

import importlib
import pkgutil

from bayes_lecture.conjugate.pair import Pair

PAIRS: tuple[Pair, ...] = tuple(
    importlib.import_module(f"{__name__}.{module.name}").PAIR for module in pkgutil.iter_modules(__path__)
)
