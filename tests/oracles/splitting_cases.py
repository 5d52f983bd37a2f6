"""A model with a table of rows, cut into the model's own rows and the parts that come later."""

import numpy as np
import pandas as pd

from .splitting_models import DIM_OF, Recipe

LABELS = {"arm": ["aspirin", "control", "high", "low", "zinc"], "site": [7, 12, 30, 100]}
FIXED_COORDS = {"term": ["one", "two"], "other_term": ["one", "two"], "face": ["a", "b", "c"]}


class Case:
    """`table` has a row for each row of data. A vector is spread over the columns that `columns_of` lists."""

    def __init__(self, rng):
        self.rng = rng
        self.recipe = recipe = Recipe(rng)
        self.known = {"number": np.array(2.5), "pair": rng.normal(size=2), "triple": rng.uniform(1, 3, 3)}
        self.by_arm = dict(zip(LABELS["arm"], rng.uniform(0.5, 2, len(LABELS["arm"])), strict=True))

        sizes = self._sizes()
        self.own, *self.parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.later = np.concatenate(self.parts)
        self.declared = {dim: self._declared(dim) for dim in LABELS}
        self.columns_of = {}
        self.table = self._table(sum(sizes))
        if not recipe.trap and rng.random() < 0.35:
            self._blank_some_cells()

    def _sizes(self):
        """Parts as long as the model's own rows are common, since a shape that happens to fit hides a mistake."""
        # In a graph, a plain array of one row is a constant that holds for every row.
        fewest = {None: 0, "plain array": 2, "unknown for each row": 2, "gap in own rows": 2}.get(self.recipe.trap, 1)
        own = int(self.rng.integers(fewest, 5))
        later = [self.recipe.pick(own or 2, own or 3, 1, 4, 6) for _ in range(self.recipe.pick(1, 2, 2, 3))]
        return [own, *later]

    def _declared(self, dim):
        labels = self.rng.permutation(LABELS[dim])[: self.rng.integers(2, 4)].tolist()
        return sorted(labels) if self.rng.random() < 0.6 else labels

    def _labels(self, dim, count):
        unseen = [label for label in LABELS[dim] if label not in self.declared[dim]]
        # Where positions matter, two new groups would have no one right order.
        how_many = (0, 1, 1) if self.recipe.trap else (0, 1, 3) if self.recipe.takes_new_groups else (0, 0, 0, 1)
        new = unseen[: self.recipe.pick(*how_many)]
        own = self.rng.choice(self.declared[dim], len(self.own))
        return [*own.tolist(), *self.rng.choice(self.declared[dim] + new * 2, count - len(own)).tolist()]

    def _table(self, count):
        rng = self.rng
        values = {
            "x": rng.normal(size=count).round(3),
            "w": rng.uniform(0.5, 2.5, count).round(3),
            "n": rng.integers(4, 9, count),
            "flag": rng.random(count) < 0.4,
            "X": rng.normal(size=(count, 2)).round(3),
        }
        values |= {name: np.array(self._labels(dim, count)) for name, dim in DIM_OF.items()}
        values = {name: values[name] for name in self.recipe.inputs}
        values |= {x.name: x.simulate(count) for x in self.recipe.observations}
        self.dtypes = {name: x.dtype for name, x in values.items()}
        self.plain = rng.uniform(0.5, 2.5, count)

        columns = {"id": np.arange(count)}
        for name, x in values.items():
            self.columns_of[name] = [name] if x.ndim == 1 else [f"{name}_{i}" for i in range(x.shape[1])]
            columns |= dict(zip(self.columns_of[name], x.reshape(count, -1).T, strict=True))
        return pd.DataFrame(columns).convert_dtypes(convert_floating=False, convert_string=False)

    def _blank_some_cells(self):
        """Only in rows whose groups are declared: whether a skipped row adds its group is left open."""
        rows = self.table.loc[self.later]
        for name in DIM_OF.keys() & self.columns_of.keys():
            rows = rows[rows[name].isin(self.declared[DIM_OF[name]])]
        scalars = [name for name, columns in self.columns_of.items() if len(columns) == 1]
        for row in rows.index:
            if scalars and self.rng.random() < 0.5:
                self.table.loc[row, self.recipe.pick(*scalars)] = None

    def complete(self, observation, rows):
        """Those of `rows` that have every cell which this observed variable needs."""
        needed = [column for name in (observation.name, *observation.inputs) for column in self.columns_of[name]]
        return rows[self.table[needed].notna().all(axis=1).to_numpy()[rows]]

    def values(self, name, rows):
        cells = self.table[self.columns_of[name]].to_numpy(object)[rows].astype(self.dtypes[name])
        return cells if len(self.columns_of[name]) > 1 else cells[:, 0].copy()

    def keyword_of(self, name):
        """The name under which new rows give an input or an observed variable."""
        if name == "y0" and self.recipe.trap == "observed across rows":
            return "y0_values"  # The table holds what the variable is computed from.
        # Sites are numbers, which only the dimension's name marks as labels rather than positions.
        return "site" if name == "h" else name

    def new_labels(self, dim, rows_of):
        labels = set()
        for x in self.recipe.observations:
            for name in x.inputs:
                if DIM_OF.get(name) == dim:
                    labels.update(self.values(name, rows_of[x.name]).tolist())
        return sorted(labels - set(self.declared[dim]))

    def every_row(self):
        rows = np.arange(len(self.table))
        return {x.name: self.complete(x, rows) for x in self.recipe.observations}

    @property
    def has_new_groups(self):
        return any(self.new_labels(dim, self.every_row()) for dim in LABELS)

    def _arrays(self, names, rows, coords):
        arrays = {"id": rows.copy(), "plain": self.plain[rows]}
        for name in names:
            arrays[name] = self.values(name, rows)
            if name in DIM_OF:
                arrays[name] = pd.Index(coords[DIM_OF[name]]).get_indexer(arrays[name])
        return arrays

    def _setting(self, labels):
        known = {name: x.copy() for name, x in self.known.items()}
        known["by_arm"] = np.array([self.by_arm[label] for label in labels["arm"]])
        return {"coords": labels | FIXED_COORDS, "known": known}

    def own_variables(self):
        """What the source needs, to build the model on its own rows."""
        return self._setting(self.declared) | {"rows": self._arrays(self.columns_of, self.own, self.declared)}

    def rebuilt(self, rows_of):
        """The model written anew on these rows of each observed variable. Its own groups keep their positions."""
        labels = {dim: self.declared[dim] + self.new_labels(dim, rows_of) for dim in LABELS}
        arrays = {x.name: self._arrays([x.name, *x.inputs], rows_of[x.name], labels) for x in self.recipe.observations}
        return run(self.recipe.source(separately=True), self._setting(labels) | {"rows_of": arrays})

    def __str__(self):
        parts = [x.tolist() for x in (self.own, *self.parts)]
        return f"trap: {self.recipe.trap}\n{self.recipe.source()}{self.declared}, rows {parts} of\n{self.table}"


def run(source, variables):
    namespace = dict(variables)
    exec(source, namespace)
    return namespace["model"]
