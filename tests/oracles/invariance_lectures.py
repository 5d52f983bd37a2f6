"""Studies by the lecture models. `rng` gives the facts, and so is drawn from alike in every wording."""

import numpy as np
import pandas as pd

from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

from .invariance_study import Quantity, Study


class Rows:
    """Rows in one to four groups, or in none."""

    def __init__(self, rng, wording, least=6):
        self.rng, self.wording = rng, wording
        self.groups = rng.integers(5)
        sizes = rng.integers(least, least + 8, max(self.groups, 1))
        self.group = np.repeat(np.arange(len(sizes)), sizes)
        self.count = len(self.group)
        self.order = wording.order(self.count)
        self.labels = wording.labels(self.groups)
        self.by = [self.labels[group] for group in self.group[self.order]] if self.groups else None

    def hyperparameter(self, least, most, unit=1.0, origin=0.0):
        """One number, or one for each group."""
        shape = self.groups if self.groups and self.rng.random() < 0.6 else ()
        return self.wording.by_label(origin + unit * self.rng.uniform(least, most, shape), self.labels, self.by)

    def study(self, model, quantities, labels=None, new_inputs=None, **rest):
        new_inputs = (new_inputs or {}) | ({"by": self.labels[-1]} if self.groups else {})
        ranked = quantities[0] if self.groups > 1 and not labels else None
        return Study(model, quantities, {"group": self.labels} | (labels or {}), ranked, new_inputs=new_inputs, **rest)


def coin_study(rng, wording):
    rows = Rows(rng, wording, least=1)
    trials = rng.integers(1, 50, rows.count)[rows.order] if rng.random() < 0.5 else None
    y = np.floor(rng.random(rows.count)[rows.order] * (2 if trials is None else trials + 1))
    model = coin.model(y, rows.hyperparameter(0.5, 10), rows.hyperparameter(0.5, 10), trials, by=rows.by)
    rival = coin.model(y, 3, 3, trials)
    new_inputs = {} if trials is None else {"trials": 5}
    return rows.study(model, [Quantity("theta")], new_inputs=new_inputs, new_value=1, rival=rival)


def _by_category(rng, rows, categories):
    """A Dirichlet's alpha: one number, one for each category, or one for each group and category."""
    alpha = rng.uniform(0.5, 5, (max(rows.groups, 1), len(categories)))
    form = rng.integers(3 if rows.groups else 2)
    if form < 2:
        return rows.wording.by_label(alpha[0] if form else alpha[0, 0], categories)
    table = pd.DataFrame(alpha, rows.labels, categories)
    return table.iloc[rows.wording.order(rows.groups), rows.wording.order(len(categories))]


def dice_study(rng, wording):
    rows, faces = Rows(rng, wording), wording.labels(rng.integers(2, 6))
    face = np.r_[np.arange(len(faces)), rng.integers(len(faces), size=rows.count - len(faces))]
    y = [faces[i] for i in face[rows.order]]
    named = wording.pick(None, [faces[i] for i in wording.order(len(faces))])
    model = dice.model(y, _by_category(rng, rows, faces), named, by=rows.by)
    rival = dice.model(y, 2, named)
    return rows.study(model, [Quantity("theta")], {"category": faces}, new_value=faces[0], rival=rival)


def word_counts_study(rng, wording):
    rows, words = Rows(rng, wording, least=1), wording.labels(rng.integers(2, 6))
    columns = wording.order(len(words))
    counts = pd.DataFrame(rng.integers(1, 9, (rows.count, len(words))), columns=words).iloc[rows.order, columns]
    model = word_counts.model(counts, _by_category(rng, rows, words), by=rows.by)
    document = rng.integers(1, 4, len(words))
    new_row = {"new_inputs": {"trials": document.sum()}, "new_value": document[columns]}
    return rows.study(model, [Quantity("theta")], {"word": words}, rival=word_counts.model(counts), **new_row)


def _measured(rows, unit, new_value):
    """What a study of continuous rows says of its unit."""
    log_unit = np.sum(np.log(unit))
    return {"log_jacobian": rows.count * log_unit, "new_log_jacobian": log_unit, "new_value": new_value}


def uniform_study(rng, wording):
    rows, unit = Rows(rng, wording), wording.unit()
    y = unit * rng.uniform(0, 3, rows.count)[rows.order]
    prior = [rows.hyperparameter(1, 4), rows.hyperparameter(1, 4, unit)] if rng.random() < 0.7 else []
    model = uniform.model(y, *prior, by=rows.by)
    return rows.study(model, [Quantity("theta", unit)], **_measured(rows, unit, unit * rng.uniform(0, 5)))


def gaussian_mean_study(rng, wording):
    rows, unit = Rows(rng, wording, least=1), wording.unit()
    origin = wording.origin(unit)
    y = origin + unit * rng.normal(size=rows.count)[rows.order]
    sigma = unit * rng.uniform(0.5, 2, rows.count)[rows.order]
    prior = [rows.hyperparameter(-2, 2, unit, origin), rows.hyperparameter(0.3, 5, unit)] if rng.random() < 0.7 else []
    model = gaussian_mean.model(y, sigma, *prior, by=rows.by)
    measured = _measured(rows, unit, origin + unit)
    return rows.study(model, [Quantity("mu", unit, origin)], new_inputs={"sigma": unit}, **measured)


def gaussian_study(rng, wording):
    rows, unit = Rows(rng, wording), wording.unit()
    origin = wording.origin(unit)
    y = origin + unit * rng.normal(size=rows.count)[rows.order]
    prior, rival = [], None
    if rng.random() < 0.7:
        prior = [rows.hyperparameter(-2, 2, unit, origin), rows.hyperparameter(0.1, 5)]
        prior += [rows.hyperparameter(1, 5), rows.hyperparameter(0.3, 5, unit**2)]
        rival = gaussian_mean.model(y, unit, origin, unit)
    quantities = [Quantity("mu", unit, origin), Quantity("sigma", unit), Quantity("precision", unit**-2)]
    model = gaussian.model(y, *prior, by=rows.by)
    return rows.study(model, quantities, rival=rival, **_measured(rows, unit, origin + unit))


def multivariate_gaussian_study(rng, wording):
    """Each feature has a unit of its own."""
    rows, features = Rows(rng, wording, least=10), wording.labels(rng.integers(2, 4))
    size, columns = len(features), wording.order(len(features))
    units = np.array([wording.unit() for _ in features])
    origins = np.array([wording.origin(unit) for unit in units])
    plain = rng.normal(size=(rows.count, size)) + rng.normal(size=(rows.count, 1))
    y = pd.DataFrame(origins + units * plain, columns=features).iloc[rows.order, columns]
    prior = []
    if rng.random() < 0.7:
        scale = pd.DataFrame((np.eye(size) + 0.3) / np.outer(units, units), features, features)
        prior = [wording.by_label(origins + units * rng.normal(size=size), features), rows.hyperparameter(0.1, 5)]
        prior += [rows.hyperparameter(size, 8), scale.iloc[wording.order(size), wording.order(size)]]
    model = multivariate_gaussian.model(y, *prior, by=rows.by)
    quantities = [Quantity("mu", units, origins), Quantity("precision", 1 / np.outer(units, units))]
    labels = {"feature": features, "other_feature": features}
    return rows.study(model, quantities, labels, **_measured(rows, units, (origins + units)[columns]))


KINDS = [
    coin_study,
    dice_study,
    word_counts_study,
    uniform_study,
    gaussian_mean_study,
    gaussian_study,
    multivariate_gaussian_study,
]
