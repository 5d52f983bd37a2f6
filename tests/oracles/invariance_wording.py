"""The choices in writing a study down that ought not to matter: names, labels, orders and units."""

import numpy as np
import pandas as pd

NAMES = ["a", "z", "y", "θ", "mean", "sigma", "Rate 2", "x.1", "value", "index", "log", "_b", "table", "name", "data"]
WORDS = ["weak", "strong", "control", "aspirin", "zinc", "none", "mid", "high"]
LABELS = [
    WORDS,
    ["b", "A", "é", "Z", "a b", "NA", "10", "9"],
    [10, 2, -1, 0, 1, 7, 2**40, 3],
    [0.5, -1.5, 2.0, 1e-9, 10.0, 1.0, 0.0, 3.25],
    list(pd.date_range("2020-12-29", periods=8)),
]


class Wording:
    """Without a seed, the plain wording. With one, each of the four choices may differ from it."""

    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed or 0)
        differs = self.rng.random(4) < (0 if seed is None else 0.75)
        self.renames, self.relabels, self.reorders, self.rescales = differs
        self.unused_names = self.rng.permutation(NAMES).tolist()
        self.is_ambiguous = False

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def name(self, plain):
        return self.unused_names.pop() if self.renames else plain

    def labels(self, count):
        """One label for each of the study's groups, in the study's own order."""
        if not self.relabels:
            return sorted(WORDS)[:count]
        pool = self.pick(*LABELS)
        return [pool[i] for i in self.rng.permutation(len(pool))[:count]]

    def order(self, count):
        return self.rng.permutation(count) if self.reorders else np.arange(count)

    def unit(self):
        """What one plain unit measures here."""
        return 10 ** self.rng.uniform(-9, 12) if self.rescales else 1.0

    def origin(self, unit):
        """What a plain zero measures here."""
        return unit * self.pick(0, 1, -1) * 10 ** self.rng.uniform(0, 4) if self.rescales else 0.0

    def by_label(self, values, labels, rows=None):
        """A hyperparameter with one value for each label. Given the `rows`' labels, it may be a bare array."""
        if np.ndim(values) == 0:
            return values
        series = pd.Series(values, labels).iloc[self.order(len(labels))]
        if rows is None or not self.reorders or self.rng.random() < 0.7:
            return self.pick(series, series.to_dict())
        if not isinstance(labels[0], str):
            return series.sort_index().to_numpy()
        if not set(labels) <= set(WORDS):
            return series
        # People list words as they first appear. Where that is not the sorted order, the library must not guess.
        first_seen = list(dict.fromkeys(rows))
        self.is_ambiguous |= first_seen != sorted(labels)
        return series[first_seen].to_numpy()
