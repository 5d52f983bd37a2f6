"""The rules, one to a file. Each file's `RULE` is found without being listed."""

import importlib
import pkgutil

from bayes_lecture.posterior.rule import Rule

RULES: tuple[type[Rule], ...] = tuple(
    sorted(
        (importlib.import_module(f"{__name__}.{module.name}").RULE for module in pkgutil.iter_modules(__path__)),
        key=lambda rule: rule.order,
    )
)
