"""The die: how likely is each of K outcomes? They can be faces, DNA letters, or any other labels.

    θ ~ Dirichlet(α)        y ~ Categorical(θ)

With nₖ rows in category k the likelihood is ∏ θₖ^nₖ, and the posterior is Dirichlet(α + n). With N = Σ nₖ, A = Σ αₖ:

    MLE  nₖ / N        MAP  (nₖ + αₖ − 1) / (N + A − K)        mean  (nₖ + αₖ) / (N + A)

The default, every αₖ = 1, is flat. Name all the `categories` if some might not have come up yet: K is part of the
prior.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayes_lecture import limits
from bayes_lecture.domains import POSITIVE, require

from ._inputs import Groups, require_one_reading, sorted_labels


def model(data: Any, alpha: Any = 1, categories: Any = None, *, by: Any = None) -> pm.Model:
    """`data` hold one label a row; a string is read letter by letter. `categories` default to those seen, sorted."""
    y, labels, rival_order = sorted_labels("y", list(data) if isinstance(data, str) else data)
    if categories is None and isinstance(getattr(data, "dtype", None), pd.CategoricalDtype):
        categories = data.dtype.categories
    if categories is not None:
        seen, labels = labels, pd.Index(list(categories), tupleize_cols=False)
        if not labels.is_unique:
            raise ValueError(f"categories must be distinct, but {labels[labels.duplicated()][0]!r} is repeated")
        if np.any((positions := labels.get_indexer(seen)) < 0):
            require("y", "one of the categories", seen.to_numpy()[y], positions[y] >= 0)
        y = positions[y]
    if len(labels) < 2:
        raise ValueError(f"a die needs at least 2 categories, but has {labels.tolist()}. Name them with categories=.")
    groups = Groups.of(by, len(y), data=data)
    limits.require_within("categories", len(labels), limits.MOST_CATEGORIES)
    limits.require_within("groups × categories", groups.count * len(labels), limits.MOST_NUMBERS)
    given, alpha = alpha, groups.prior("alpha", alpha, POSITIVE, (labels,))
    if categories is None and not isinstance(given, Mapping):
        require_one_reading("alpha", given, alpha, -1, rival_order)

    with pm.Model(coords=groups.coords | {"category": labels.tolist()}, model=None) as dice:
        theta = pm.Dirichlet("theta", alpha, dims=groups.dims("category"))
        pm.Categorical("y", groups.of_rows(theta), observed=y)
    return dice


def example() -> pm.Model:
    """Twenty rolls of a die that seems to favour sixes."""
    return model([6, 2, 6, 5, 1, 6, 3, 6, 6, 4, 2, 6, 5, 6, 1, 6, 6, 2, 5, 6], categories=range(1, 7))
