"""Answers in one form, whichever route they came by, so that they can be held against each other."""

import itertools
from dataclasses import dataclass

import numpy as np

# Quadrature promises 1e-6, and both sides may use that up.
TOLERANCE = {"conjugate": 1e-8, "quadrature": 2e-6}


@dataclass
class Answer:
    """`moments` maps each element, such as `theta[A, x]`, to its mean and sd."""

    method: str
    log_evidence: float | None
    moments: dict[str, tuple[float, float]]

    @classmethod
    def of_solution(cls, exact, names):
        table = exact.summary(names)
        moments = dict(zip(table.index, table[["mean", "sd"]].to_numpy(float), strict=True))
        return cls(exact.method, exact.log_evidence, moments)

    @classmethod
    def of_json(cls, document, names, spelling=str):
        moments = {}
        for group, name in itertools.product(document["groups"], names):
            summary, axes = group["summary"][name], document["variables"][name]["dims"].values()
            means, sds = (np.array(summary[key], float).ravel() for key in ("mean", "sd"))
            for within, mean, sd in zip(itertools.product(*axes), means, sds, strict=True):
                labels = ", ".join([*map(spelling, group["labels"].values()), *map(str, within)])
                element = f"{name}[{labels}]" if labels else name
                assert element not in moments, f"{element} is reported twice"
                moments[element] = mean, sd
        return cls(document["method"], document["log_evidence"], moments)


def assert_close(what, got, right, tolerance, scale=1.0):
    assert abs(got - right) <= tolerance * max(scale, abs(right)), f"{what} is {got}, and should be {right}"


def assert_same(got, right):
    tolerance = max(TOLERANCE[got.method], TOLERANCE[right.method])
    assert got.moments.keys() == right.moments.keys(), f"{list(got.moments)} should be {list(right.moments)}"
    for element, moments in right.moments.items():
        scale = moments[1] if np.isfinite(moments[1]) else 1.0
        for what, x, y in zip(("mean", "sd"), got.moments[element], moments, strict=True):
            # JSON has one null for both NaN and infinity.
            if np.isfinite(x) or np.isfinite(y):
                assert np.isfinite(y), f"the {what} of {element} is {x}, and should be {y}"
                assert_close(f"the {what} of {element}", x, y, tolerance, scale)
    if got.log_evidence is None or right.log_evidence is None:
        assert got.log_evidence == right.log_evidence, f"the evidence is {got.log_evidence}, not {right.log_evidence}"
    else:
        assert_close("the log evidence", got.log_evidence, right.log_evidence, tolerance)
