"""Word counts: how often does a topic use each word?

    θ ~ Dirichlet(α)        y ~ Multinomial(trials, θ), one row of counts for each document

This is the die again, seen through count vectors. The posterior is Dirichlet(α + Σ y). The likelihood gains a
multinomial coefficient, N! / ∏ yₖ!, for the orders in which the words could have come. It changes the evidence,
and no estimate. A new document is Dirichlet-Multinomial. The default, every αₖ = 1, is add-one smoothing.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture import limits
from bayes_lecture.arguments import Column
from bayes_lecture.containers import entered
from bayes_lecture.domains import COUNT, POSITIVE
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter
from ._inputs import checked, column_names


def model(
    counts: ArrayLike | Mapping[str, ArrayLike], alpha: Hyperparameter = 1, *, by: Column | None = None
) -> pm.Model:
    """The Dirichlet-Multinomial model of some documents.

    Parameters
    ----------
    counts : array_like, dict or DataFrame
        One document, as a vector or a dict from word to count, or a table with a document in each row.
    alpha : float, array_like or dict, default 1
        The prior's imaginary count of every word, or of each.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own θ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknown ``theta``, along the dimension ``word``, and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import word_counts
    >>> bl.solve(word_counts.model({"ball": 4, "vote": 0}))["theta"]
    Dirichlet(a=[5, 1])
    """
    counts = entered("y", counts, by_name=True)
    if isinstance(counts, pd.Series):
        counts = counts.to_frame().T.reset_index(drop=True)  # One document.
    y = np.atleast_2d(checked("y", counts, COUNT))
    if y.ndim != 2 or y.shape[1] < 2:
        raise BadInput("y must have a row for each document, and a column for each of 2 or more words")
    groups = Groups.of(by, len(y), counts=counts)
    limits.require_within("groups × words", groups.count * y.shape[1], limits.MOST_NUMBERS)
    words = column_names(counts, otherwise=range(y.shape[1]))
    alpha = groups.prior("alpha", alpha, POSITIVE, (words,))

    with pm.Model(coords=groups.coords | {"word": words}, model=None) as topic:
        theta = pm.Dirichlet("theta", alpha, dims=groups.dims("word"))
        pm.Multinomial("y", pm.Data("trials", y.sum(axis=1)), groups.of_rows(theta), observed=y)
    return topic


def example() -> pm.Model:
    """Three short match reports.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import word_counts
    >>> bl.solve(word_counts.example())["theta"]
    Dirichlet(a=[12, 7, 8, 1])
    """
    return model({"ball": [4, 2, 5], "court": [3, 1, 2], "serve": [2, 4, 1], "vote": [0, 0, 0]})
