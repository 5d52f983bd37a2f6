"""The die: how likely is each of K outcomes? They can be faces, DNA letters, or any other labels.

    θ ~ Dirichlet(α)        y ~ Categorical(θ)

With nₖ rows in category k the likelihood is ∏ θₖ^nₖ, and the posterior is Dirichlet(α + n). With N = Σ nₖ, A = Σ αₖ:

    MLE  nₖ / N        MAP  (nₖ + αₖ − 1) / (N + A − K)        mean  (nₖ + αₖ) / (N + A)

The default, every αₖ = 1, is flat. Name all the `categories` if some might not have come up yet: K is part of the
prior.
"""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd
import pymc as pm

from bayes_lecture import limits
from bayes_lecture.arguments import Column
from bayes_lecture.domains import POSITIVE, require
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter
from ._inputs import require_one_reading, sorted_labels


def model(
    data: Column, alpha: Hyperparameter = 1, categories: Iterable[Hashable] | None = None, *, by: Column | None = None
) -> pm.Model:
    """The Dirichlet-Categorical model of some rolls.

    Parameters
    ----------
    data : array_like of labels, or str
        One label for each row. A string is read letter by letter.
    alpha : float, array_like or dict, default 1
        The prior's imaginary count of every category, or of each.
    categories : list of labels, optional
        Every possible outcome. By default those that were seen, sorted.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own θ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknown ``theta``, along the dimension ``category``, and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import dice
    >>> bl.solve(dice.model("GATTACA", categories="ACGT"))["theta"]
    Dirichlet(a=[4, 2, 2, 3])
    """
    y, labels, rival_order = sorted_labels("y", list(data) if isinstance(data, str) else data)
    # A pandas Categorical and a Polars Enum name their categories, seen or not.
    if categories is None and type(kind := getattr(data, "dtype", None)).__name__ in ("CategoricalDtype", "Enum"):
        categories = getattr(kind, "categories", None)
    if categories is not None:
        if not isinstance(categories, Iterable):
            raise BadInput(f"categories must list the faces, as range(1, 7) does, but is {categories!r}")
        seen = labels
        labels = pd.Index(list(categories), tupleize_cols=False)
        if not labels.is_unique:
            raise BadInput(f"categories must be distinct, but {labels[labels.duplicated()][0]!r} is repeated")
        positions = labels.get_indexer(seen)
        if np.any(positions < 0):
            require("y", "one of the categories", seen.to_numpy()[y], positions[y] >= 0)
        y = positions[y]
    if len(labels) < 2:
        raise BadInput(f"a die needs at least 2 categories, but has {labels.tolist()}. Name them with categories=.")
    groups = Groups.of(by, len(y), data=data)
    limits.require_within("categories", len(labels), limits.MOST_CATEGORIES)
    limits.require_within("groups × categories", groups.count * len(labels), limits.MOST_NUMBERS)
    concentration = groups.prior("alpha", alpha, POSITIVE, (labels,))
    if categories is None and not isinstance(alpha, Mapping):
        require_one_reading("alpha", alpha, concentration, -1, rival_order)

    with pm.Model(coords=groups.coords | {"category": labels.tolist()}, model=None) as dice:
        theta = pm.Dirichlet("theta", concentration, dims=groups.dims("category"))
        pm.Categorical("y", groups.of_rows(theta), observed=y)
    return dice


def example() -> pm.Model:
    """Twenty rolls of a die that seems to favour sixes.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import dice
    >>> bl.solve(dice.example())["theta"]
    Dirichlet(a=[3, 4, 2, 2, 4, 11])
    """
    return model([6, 2, 6, 5, 1, 6, 3, 6, 6, 4, 2, 6, 5, 6, 1, 6, 6, 2, 5, 6], categories=range(1, 7))
