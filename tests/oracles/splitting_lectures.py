"""The lecture models, fitted in parts: through `update`, or day by day through `fit`."""

import importlib

import numpy as np
import pandas as pd

import bayes_lecture as bl

from . import Outcome
from .refusals import Refused, ask
from .splitting_answers import Answer, assert_same
from .splitting_routes import IN_MEMORY, STREAMED, as_file, as_table, fit, overwrite

# For each model: its values, and its prior.
LECTURES = {
    "coin": (lambda rng, n: rng.integers(0, 2, n), {"alpha": 2.0, "beta": 3.5}),
    "dice": (lambda rng, n: rng.choice(list("ACGT"), n), {"alpha": [1, 2.0, 1, 3], "categories": list("ACGT")}),
    "word_counts": (lambda rng, n: rng.integers(0, 5, (n, 3)), {"alpha": [1.0, 2, 0.5]}),
    "uniform": (lambda rng, n: rng.uniform(0, 9, n).round(4), {"alpha": 3.0, "m": 2.0}),
    "gaussian_mean": (lambda rng, n: rng.normal(5, 2, n).round(4), {"sigma": 2.0, "mu0": 1.0, "sigma0": 3.0}),
    "gaussian": (
        lambda rng, n: rng.normal(10.0 ** rng.integers(0, 5), 2, n).round(4),
        {"mu0": 1.0, "kappa0": 0.01, "alpha0": 3.0, "beta0": 2.0},
    ),
    "multivariate_gaussian": (
        lambda rng, n: rng.normal(3, 2, (n, 2)).round(4),
        {"mu0": [1.0, 2], "kappa0": 0.5, "nu0": 7.0, "V0": 0.4},
    ),
}
LABELS = {
    "text": ["Bern", "Lyon", "Oslo", "Rome"],
    "numbers": [1, 2, 10, 33],
    "times": pd.to_datetime(["2024-01-05 10:00", "2024-01-05 10:30", "2024-02-01 00:00", "2025-06-30 23:59"]),
}
# The kinds of file, and the types, in which the same labels can arrive.
SPELLINGS = {
    "text": [("csv", "str"), ("parquet", "str"), ("parquet", "category")],
    "numbers": [("parquet", "int64"), ("parquet", "int16"), ("parquet", "float64"), ("csv", "int64"), ("csv", "float")],
    "times": [("parquet", f"datetime64[{unit}]") for unit in ("ns", "us", "ms")],
}
# One text for a label, however it is spelled.
PLAINLY = {"text": str, "numbers": lambda x: str(int(float(x))), "times": lambda x: str(pd.Timestamp(x))}


class LectureTrial:
    def __init__(self, rng, folder):
        self.rng, self.folder = rng, folder
        self.steps = []
        self.name, self.kind = self.pick(list(LECTURES)), self.pick(list(LABELS))
        self.lecture = importlib.import_module(f"bayes_lecture.models.{self.name}")
        simulate, self.prior = LECTURES[self.name]

        sizes = rng.integers(2, 7, rng.integers(2, 4))
        values = simulate(rng, sizes.sum())
        self.columns = ["y"] if values.ndim == 1 else list("abc")[: values.shape[1]]
        self.table = pd.DataFrame(values, columns=self.columns)
        self.table["group"] = pd.Index(LABELS[self.kind])[rng.integers(0, 4, len(values))]
        self.table["id"] = np.arange(len(values))
        self.parts = [self.table.iloc[rows] for rows in np.split(rng.permutation(len(values)), sizes.cumsum()[:-1])]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def __str__(self):
        return f"{self.name} with {self.prior}, rows {[x.index.tolist() for x in self.parts]} of\n{self.table}"

    def values(self, rows):
        return rows["y"].to_numpy(copy=True) if self.columns == ["y"] else rows[self.columns].copy()

    def outcome(self):
        stored = self.rng.random() < 0.6
        labels = self.table["group"].map(PLAINLY[self.kind]) if stored else self.table["group"]
        whole = bl.solve(self.lecture.model(self.values(self.table), **self.prior, by=labels))
        right = Answer.of_solution(whole, list(whole))
        got = self.through_stored_state(list(whole)) if stored else self.through_the_api()
        if got is None:
            return Outcome.REFUSED
        assert_same(got, right)
        return Outcome.SOLVED

    def through_the_api(self):
        own, *later = self.parts
        values = self.values(own)
        prior = {key: np.array(x) for key, x in self.prior.items()}
        exact = bl.solve(self.lecture.model(values, **prior, by=own["group"]))
        overwrite([values, *prior.values()])
        for rows in later:
            route = self.pick(["keywords"] * 4 + [*IN_MEMORY, *STREAMED])
            self.steps.append(route)
            if route == "keywords":
                exact = ask(exact.update, y=self.values(rows), group=rows["group"])
            else:
                table = as_table(rows, route, self.rng, self.folder)
                exact = ask(exact.update, table, y="y" if self.columns == ["y"] else self.columns)
        return Answer.of_solution(exact, list(exact))

    def through_stored_state(self, names):
        options = [f"--column={x}" for x in self.columns] + ["--by=group", "--prior"]
        options += [f"{key}={','.join(map(str, np.atleast_1d(x)))}" for key, x in self.prior.items()]
        spellings = [self.pick(SPELLINGS[self.kind]) for _ in self.parts]
        state = None
        for rows, (kind, dtype) in zip(self.parts, spellings, strict=True):
            self.steps.append(f"fit {kind} with {dtype} labels")
            try:
                state, document = fit(
                    self.name, as_file(rows.astype({"group": dtype}), kind, self.folder), options, state
                )
            except Refused:
                # In text, 1 and 1.0 only look alike, and the user must say whether they are one label.
                if {("csv", "int64"), ("csv", "float")} <= set(spellings):
                    return None
                raise
        assert document["rows"] == len(self.table), f"{document['rows']} rows are counted"
        return Answer.of_json(document, names, PLAINLY[self.kind])
