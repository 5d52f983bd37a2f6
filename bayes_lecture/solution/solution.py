"""The public face of an exact answer. Each method is documented here, and does its work in a file of its own."""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column, RandomSeed, VarNames
from bayes_lecture.conjugate.statistics.base import Tensor
from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.frames import Credible
from bayes_lecture.posterior.estimates import ByName, Estimates
from bayes_lecture.posterior.posterior import Posterior

from . import grids, ranking, storing, updating
from .arviz_groups import exact_draws
from .as_prior import as_prior
from .asked import distribution_of
from .contrast import Rope, contrast
from .prediction import predict, predictive
from .statistics import Statistics, labelled_statistics
from .summary import summarise, tidy_summary

if TYPE_CHECKING:
    import pymc as pm
    from arviz_stats.utils import ELPDData
    from matplotlib.figure import Figure

    from bayes_lecture.display.canvas import GivenAxes
    from bayes_lecture.display.derivation import Derivation


def solve(model: "pm.Model | None" = None, tolerance: float | None = None) -> "Solution":
    """Find the exact posterior of a PyMC model.

    The model is read from its graph. Nothing is compiled or sampled, and the model is not changed.

    Parameters
    ----------
    model : pm.Model or bambi.Model, optional
        It can be left out inside a ``with model:`` block.
    tolerance : float, default 0.005
        The largest numerical error that is acceptable, as `Solution.error` measures it. It matters where more than
        two scalars are integrated. Halving it takes two to four times as long.

    Returns
    -------
    Solution
        The posterior, with its marginals, estimates, evidence and predictions.

    Raises
    ------
    NoExactSolution
        If the model cannot be solved exactly. The message gives the cause.
    ValueError
        If the data or the hyperparameters are invalid.

    Examples
    --------
    >>> with pm.Model():
    ...     theta = pm.Beta("theta", 2, 2)
    ...     y = pm.Bernoulli("y", theta, observed=[1, 0, 0, 1, 1])
    ...     exact = bl.solve()
    >>> exact["theta"]
    Beta(alpha=5, beta=4)
    """
    return Solution(Posterior(read(model, tolerance)))


def load(path: str | os.PathLike[str], model: "pm.Model | None" = None) -> "Solution":
    """The solution in a file of `Solution.save`, or of `bayes-lecture fit` with `--state` or `--json`.

    The file holds data alone, and no code is run from it. The model is solved again on those data.

    Parameters
    ----------
    path : str or path
        The JSON file.
    model : pm.Model, optional
        The model as it was when it was first solved, with the rows that it had then. Rows and groups that were
        added later come from the file. For a lecture model that `fit` ran, that is the model with no rows, such as
        `coin.model([], alpha=2, beta=2, by=[])`. It can be left out inside a `with model:` block.

    Returns
    -------
    Solution

    Raises
    ------
    ValueError
        If the file was made from another model, or is damaged or was edited.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import bayes_lecture as bl
    >>> from bayes_lecture.models import coin
    >>> model = coin.model([1, 0], alpha=2, beta=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.json")
    ...     bl.solve(model).update(y=[1, 1]).save(path)
    ...     exact = bl.load(path, model)
    >>> print(exact.update(y=[0])["theta"])
    Beta(alpha=5, beta=4)
    """
    return Solution(storing.load(Path(path), model))


def posterior_of(source: "Solution | pm.Model | None") -> Posterior:
    """What a solution holds, for the library's own functions. A model is solved first."""
    return (source if isinstance(source, Solution) else solve(source))._posterior


def _solved_again(reduced: ReducedModel) -> "Solution":
    return Solution(Posterior(reduced))


class Solution:
    """An exact posterior, as `solve` returns it.

    ``exact[name]`` is the marginal of an unknown or a Deterministic, ``exact[p[1] - p[0]]`` is that of any expression
    in the model's variables, and ``list(exact)`` names the unknowns. A solution is immutable, and keeps a copy of
    the model's arrays.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> exact = bl.solve(coin.example())
    >>> list(exact)
    ['theta']
    >>> print(exact["theta"].mean().round(3))
    0.556
    """

    _posterior: Posterior

    def __init__(self, posterior: Posterior) -> None:
        vars(self)["_posterior"] = posterior

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Solution is immutable")

    def __reduce__(self) -> tuple[object, ...]:
        return _solved_again, (self._reduced,)

    @property
    def _reduced(self) -> ReducedModel:
        return self._posterior.reduced

    @property
    def method(self) -> str:
        """How the least exact part of the model was solved, such as "conjugate" or "quadrature".

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> bl.solve(coin.example()).method
        'conjugate'
        """
        return self._posterior.method

    @property
    def error(self) -> float:
        """A bound on the numerical error of a mean in posterior sds, of a cdf, and of the log evidence.

        It is 0 for a closed form.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> bl.solve(coin.example()).error == 0
        True
        """
        return self._posterior.error

    @property
    def skipped_rows(self) -> int:
        """How many rows of the tables given to `update` were left out for a missing cell.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> table = pd.DataFrame({"y": [1, None, 0]})
        >>> bl.solve(coin.example()).update(table).skipped_rows
        1
        """
        return self._reduced.skipped

    def __iter__(self) -> Iterator[str]:
        """The names of the unknowns."""
        return iter(self._posterior.problem.shapes)

    def __getitem__(self, quantity: object) -> Distribution:
        """The marginal of an unknown or a Deterministic by name, or of an expression in the model's variables."""
        if isinstance(quantity, str):
            return self._posterior.proper_marginal(quantity)
        return distribution_of(self._posterior, quantity)

    @cached_property
    def prior(self) -> Mapping[str, Distribution]:
        """Each unknown's prior by name, with any unknowns that it depends on integrated out.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> bl.solve(coin.example()).prior["theta"]
        Beta(alpha=2, beta=2)
        """
        return ByName(self, self._posterior.prior)

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        """For each observed variable, its sufficient statistics by name: numbers, or labelled arrays.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> bl.solve(coin.example()).statistics["y"]
        {'rows': 5.0, 'successes': 3.0, 'failures': 2.0}
        """
        return labelled_statistics(self._reduced)

    @property
    def mle(self) -> Estimates:
        """The maximum-likelihood estimate of each unknown and Deterministic, by name.

        One that does not exist or is not unique is NaN, with an `UndefinedEstimateWarning`.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> print(bl.solve(coin.example()).mle["theta"])
        0.6
        """
        return self._posterior.mle

    @property
    def map(self) -> Estimates:
        """The joint mode of the posterior by name, over the unknowns as they are declared and with no Jacobian.

        Deterministics are evaluated there. A mode that is not unique is NaN, with an `UndefinedEstimateWarning`.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> print(bl.solve(coin.example()).map["theta"].round(3))
        0.571
        """
        return self._posterior.map

    @property
    def log_evidence(self) -> float | None:
        """log p(data), with every constant of PyMC's likelihood. None under an improper prior.

        Examples
        --------
        Under a flat prior, one flip is a head with probability 1/2:

        >>> from bayes_lecture.models import coin
        >>> round(bl.solve(coin.model([1])).log_evidence, 3)
        -0.693
        """
        return self._posterior.log_evidence

    def logp(self, point: Mapping[str, ArrayLike]) -> float | np.ndarray:
        """The normalised joint log density of the posterior.

        Parameters
        ----------
        point : dict
            A value for each unknown, on its natural scale. Leading axes make a grid, and broadcast together.

        Returns
        -------
        float or ndarray
            In the shape of the grid.

        Raises
        ------
        ValueError
            If the point lacks an unknown, or gives it the wrong shape.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> round(bl.solve(coin.example()).logp({"theta": 0.5}), 3)
        0.783
        """
        return grids.log_density(self._posterior, point)

    def log_likelihood(self, point: Mapping[str, ArrayLike]) -> float | np.ndarray:
        """log p(data | point) for all the rows so far, with every constant of PyMC's likelihood.

        Parameters
        ----------
        point : dict
            A value for each unknown that the likelihood involves. Leading axes make a grid, as for `logp`.

        Returns
        -------
        float or ndarray
            In the shape of the grid, and −inf where a parameter is invalid.

        Raises
        ------
        NoExactSolution
            If a Potential may be part of the likelihood. After `update`, also outside an unknown's support, unless
            the rows that are kept show a parameter to be invalid there.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> print(np.exp(bl.solve(coin.model([1, 0])).log_likelihood({"theta": [0.1, 0.5]})))
        [0.09 0.25]
        """
        return grids.log_likelihood(self._reduced, point)

    def predictive(self, name: str, table: object = None, /, **data: Column) -> Distribution:
        """The distribution of a new observation, or of a Deterministic such as the mean at new inputs.

        Parameters
        ----------
        name : str
            The observed variable or the Deterministic.
        table : DataFrame, path, iterable of batches or Dask DataFrame, optional
            The new rows' inputs, whose columns are matched by name.
        **data : array_like or str
            The inputs by the names of their `pm.Data`, as for `update`. An index takes labels. For a Bernoulli,
            ``trials=n`` asks for the successes in n trials.

        Returns
        -------
        Distribution
            One marginal for each row. With no inputs, a variable that has missing rows is predicted at all its own.

        Raises
        ------
        ValueError
            If an input that has one value for each row is left out, or one of its cells is missing.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([1, 1, 0], by=["A", "A", "B"]))
        >>> exact.predictive("y", by="A", trials=20)
        BetaBinomial(n=20, alpha=3, beta=1)
        >>> exact.predictive("y", pd.DataFrame({"arm": ["A", "C"]}), by="arm")
        Bernoulli(p=[0.75, 0.5])
        """
        return predict(self._posterior, name, table, data)

    def update(self, table: object = None, /, **data: Column) -> "Solution":
        """Add rows. The result equals that of solving all the rows at once.

        Parameters
        ----------
        table : DataFrame, path, iterable of batches or Dask DataFrame, optional
            New rows, whose columns are matched by name.
        **data : array_like or str
            New values of observed variables and their `pm.Data`. Beside a table, ``y="outcome"`` names a column.

        Returns
        -------
        Solution
            A new solution. This one does not change.

        Raises
        ------
        ValueError
            If a value is invalid, or an input that has one value for each row is left out.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([]))
        >>> exact.update(y=[1, 1, 0])["theta"]
        Beta(alpha=3, beta=2)
        >>> exact.update(pd.DataFrame({"won": [1, 1, 0]}), y="won")["theta"]
        Beta(alpha=3, beta=2)
        """
        return Solution(updating.updated(self._posterior, table, data))

    def score(self, table: object = None, /, *, pointwise: bool = False, **data: Column) -> float | np.ndarray:
        """The log predictive density of held-out rows: joint, or of each.

        Parameters
        ----------
        table : DataFrame, path, iterable of batches or Dask DataFrame, optional
            The rows, as for `update`.
        pointwise : bool, default False
            Whether to score each row by itself, given the rows so far alone.
        **data : array_like or str
            Their values or their columns' names, as for `update`.

        Returns
        -------
        float or ndarray
            log p(new rows | rows so far), or that of each row in order, with NaN for one that a table lacks.

        Raises
        ------
        ImproperPosterior
            If the rows belong to a group whose posterior is improper.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> round(bl.solve(coin.example()).score(y=[1, 1]), 3)
        -1.099
        >>> print(np.exp(bl.solve(coin.example()).score(y=[1, 0], pointwise=True)).round(3))
        [0.556 0.444]
        """
        return updating.score(self._posterior, table, data, pointwise)

    def loo(self, var_name: str | None = None) -> "ELPDData":
        """Leave-one-out cross-validation: the log density of each row, given all the others.

        It needs no draws and no importance sampling, so it is also right for the rows at which `az.loo` warns.

        Parameters
        ----------
        var_name : str, optional
            The observed variable whose rows are left out. It can be left out if the model has only one.

        Returns
        -------
        arviz.ELPDData
            As `az.loo` returns it and `az.compare` takes it, with each row's log density in ``elpd_i``.

        Raises
        ------
        ImproperPosterior
            If the posterior is improper without some row.
        ValueError
            After `update`, which does not keep its rows.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> loo = bl.solve(coin.model([1, 1, 0])).loo()
        >>> print(np.exp(loo.elpd_i.values))
        [0.5  0.5  0.25]
        """
        from .loo import leave_one_out  # ArviZ is slow to import.

        return leave_one_out(self._posterior, var_name)

    def as_prior(self) -> dict[str, Tensor]:
        """Declare the unknowns in the enclosing `with pm.Model():` block, with this posterior as their joint prior.

        They keep their correlations, dimensions and labels. Solving that model on new rows equals `update`.

        Returns
        -------
        dict
            The new PyMC variables, by name.

        Raises
        ------
        NoExactSolution
            If the posterior is neither conjugate, nor that of a lone scalar with a finite or a mixture prior.
        ValueError
            If it is improper, or the model has one of its dimensions with other labels.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> yesterday = bl.solve(coin.model([1, 1, 0]))
        >>> with pm.Model():
        ...     theta = yesterday.as_prior()["theta"]
        ...     wins = pm.Binomial("wins", 10, theta, observed=7)
        ...     today = bl.solve()
        >>> today["theta"]
        Beta(alpha=10, beta=5)
        """
        return as_prior(self._posterior)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the solution to a JSON file, which `bl.load` opens.

        The file has the labels and the sufficient statistics. Where a variable has none, it has that variable's rows.

        Parameters
        ----------
        path : str or path
            A file that exists is replaced in one step, or else left as it was.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import bayes_lecture as bl
        >>> from bayes_lecture.models import coin
        >>> model = coin.model([], by=[])
        >>> exact = bl.solve(model).update(y=[1, 0, 1], by=["A", "B", "B"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "arms.json")
        ...     exact.save(path)
        ...     print(bl.load(path, model)["theta"])
        Beta(alpha=[2, 2], beta=[1, 2])
        """
        storing.save(self._posterior, Path(path))

    def draw(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: RandomSeed = None,
        var_names: VarNames = None,
        include: VarNames = None,
    ) -> xr.DataTree:
        """Make independent exact draws, which keep all correlations.

        Parameters
        ----------
        draws : int, default 1000
            The number of draws in each chain.
        chains : int, default 4
            The number of chains. They serve only to give the shape that ArviZ expects.
        random_seed : int or Generator, optional
            Makes the draws repeatable.
        var_names : str or list of str, optional
            The variables to keep. By default, all unknowns and Deterministics.
        include : str or list of str, optional
            More of ArviZ's groups: "log_likelihood", "posterior_predictive", "prior" and "prior_predictive".
            After `update`, only the prior can be given.

        Returns
        -------
        xarray.DataTree
            In the form that `pm.sample` returns.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> idata = bl.solve(coin.example()).draw(500, random_seed=0)
        >>> idata["posterior"]["theta"].shape
        (4, 500)
        """
        return exact_draws(self._posterior, draws, chains, random_seed, var_names, include)

    def summary(
        self,
        var_names: VarNames = None,
        ci_prob: float | None = None,
        ci_kind: str | None = None,
    ) -> pd.DataFrame:
        """Tabulate each element's mean, sd, interval, MLE and MAP.

        Parameters
        ----------
        var_names : str or list of str, optional
            By default, the unknowns and the Deterministics. A long Deterministic then gets one row, with a note.
        ci_prob : float, optional
            The probability in the interval. The default is that of ArviZ's `rcParams`.
        ci_kind : {"eti", "hdi"}, optional
            Equal tails, or highest density. The default is that of ArviZ's `rcParams`.

        Returns
        -------
        pandas.DataFrame
            With ArviZ's column names. Where an estimate is missing, a column ``note`` says why.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> bl.solve(coin.example()).summary(ci_prob=0.9, ci_kind="eti").round(2)
               mean    sd  eti90_lb  eti90_ub  mle   map
        theta  0.56  0.16      0.29      0.81  0.6  0.57
        """
        return summarise(self._posterior, var_names, Credible.of(ci_prob, ci_kind))

    def to_frame(
        self,
        var_names: VarNames = None,
        ci_prob: float | None = None,
        ci_kind: str | None = None,
    ) -> pd.DataFrame:
        """The summary as a tidy table, which can be joined to others by its labels.

        Parameters
        ----------
        var_names : str or list of str, optional
            As for `summary`.
        ci_prob : float, optional
            As for `summary`.
        ci_kind : {"eti", "hdi"}, optional
            As for `summary`.

        Returns
        -------
        pandas.DataFrame
            A column ``variable``, one for each dimension, and then those of `summary`.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
        >>> exact.to_frame(ci_prob=0.9, ci_kind="eti").round(2)
          variable group  mean    sd  eti90_lb  eti90_ub   mle   map
        0    theta     A  0.55  0.08      0.42      0.67  0.55  0.55
        1    theta     B  0.74  0.07      0.62      0.84  0.75  0.75
        """
        return tidy_summary(self._posterior, var_names, Credible.of(ci_prob, ci_kind))

    def contrast(self, name: str, baseline: Hashable, rope: Rope = None, ci_prob: float | None = None) -> pd.DataFrame:
        """Compare each group with a baseline, as in an A/B test.

        Parameters
        ----------
        name : str
            An unknown or a Deterministic whose first dimension holds the groups.
        baseline : label
            The group that the others are compared with.
        rope : float or (float, float), optional
            The region of practical equivalence: a half-width about 0, or the two ends, as differences.
        ci_prob : float, optional
            The probability in the intervals, which have equal tails. The default is that of ArviZ's `rcParams`.

        Returns
        -------
        pandas.DataFrame
            For each other group, the medians ``difference`` (group − baseline) and ``lift`` (group / baseline − 1),
            each with ``_lower`` and ``_upper``; ``probability_greater``; and ``probability_in_rope``. The lift is NaN
            if the baseline may well be 0 or less. ``attrs["error"]`` bounds the error of each probability.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
        >>> row = exact.contrast("theta", "A").loc["B"]
        >>> print(row[["difference", "lift", "probability_greater"]].round(2).tolist())
        [0.19, 0.35, 0.97]
        """
        return contrast(self._posterior, name, baseline, rope, ci_prob)

    def rank(self, name: str, random_seed: RandomSeed = 0, *, smallest: bool = False) -> pd.DataFrame:
        """Find each element's probability of being the largest or the smallest, and the loss from choosing it.

        Parameters
        ----------
        name : str
            An unknown or a Deterministic with two or more elements.
        random_seed : int or Generator, default 0
            Seeds the exact draws by which elements that depend on each other are ranked. Others need no draws.
        smallest : bool, default False
            Whether less is better, as it is for a rate of failures.

        Returns
        -------
        pandas.DataFrame
            ``probability_best``, or else ``probability_smallest``; ``expected_loss``; and ``probability_mcse`` if draws
            were used. The heading of the columns says which end is best.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
        >>> print(exact.rank("theta").loc["B", "probability_best"].round(2))
        0.97
        """
        return ranking.rank(self._posterior, name, random_seed, smallest)

    def explain(self) -> "Derivation":
        """Derive this posterior step by step, with the model's numbers filled in.

        Returns
        -------
        Derivation
            It is typeset in Jupyter, and prints as plain text elsewhere.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> print(bl.solve(coin.example()).explain())  # doctest: +ELLIPSIS
        Model. The prior of theta is Beta. ...
            theta | y ~ Beta(alpha + h, beta + t) = Beta(2 + 3, 2 + 2) = Beta(5, 4)
        ...
        """
        from bayes_lecture.display.derivation import derive

        return derive(self._posterior)

    def plot(
        self,
        var_name: str | None = None,
        ax: "GivenAxes" = None,
        coords: Mapping[str, Column] | None = None,
        ci_prob: float | None = None,
        label: str | None = None,
    ) -> "Figure":
        """Draw the prior, the likelihood and the posterior, in the form that suits each variable.

        Parameters
        ----------
        var_name : str, optional
            An unknown or a Deterministic. By default the first nine of them, or only unknowns if `ax` is given.
        ax : Axes or array of Axes, optional
            Where to draw, one for each panel. By default, a new figure.
        coords : dict, optional
            The elements to draw, as a label or a list of labels for each dimension.
        ci_prob : float, optional
            The probability in the intervals. The default is that of ArviZ's `rcParams`.
        label : str, optional
            Names the posterior, and leaves out its prior and likelihood, so that several can share an axis.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> figure = bl.solve(coin.example()).plot()
        >>> figure.axes[0].get_xlabel()
        'theta'
        """
        from bayes_lecture.display.posterior_plot import plot_posterior

        return plot_posterior(self._posterior, var_name, ax, coords or {}, ci_prob, label)

    def plot_updates(
        self,
        var_name: str | None = None,
        /,
        *,
        after: Sequence[int] | None = None,
        ax: "GivenAxes" = None,
        coords: Mapping[str, Column] | None = None,
        **data: Column,
    ) -> "Figure":
        """Draw how the posterior changes as new rows arrive.

        Parameters
        ----------
        var_name : str, optional
            The variable to follow. It can be left out if the model has one unknown.
        after : list of int, optional
            The numbers of rows to draw it at. By default 0, 1, 2, 10, 100 and all of them.
        ax : Axes or array of Axes, optional
            Where to draw, one for each panel. By default, a new figure.
        coords : dict, optional
            The elements to draw, as a label or a list of labels for each dimension.
        **data : array_like
            The new rows, as for `update`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> prior = bl.solve(coin.model([]))
        >>> figure = prior.plot_updates(y=[1, 1, 0, 1], after=[0, 4])
        >>> [line.get_label() for line in figure.axes[0].lines]
        ['after 0 rows', 'after 4 rows']
        """
        from bayes_lecture.display.updates_plot import plot_updates

        updated = partial(updating.updated, self._posterior, None)
        return plot_updates(self._posterior, updated, var_name, after, ax, coords or {}, data)

    def plot_predictive(
        self, observed_name: str | None = None, x: str | None = None, ax: "GivenAxes" = None
    ) -> "Figure":
        """Draw the distribution of a new observation over the model's own rows.

        Parameters
        ----------
        observed_name : str, optional
            The observed variable. It can be left out if the model has only one.
        x : str, optional
            The name of a `pm.Data` to plot the rows against.
        ax : Axes or array of Axes, optional
            Where to draw, one for each group, or one for them all. By default, a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> figure = bl.solve(coin.example()).plot_predictive()
        >>> figure.axes[0].get_ylabel()
        'probability'
        """
        from bayes_lecture.display.predictive_panels import plot_predictive

        return plot_predictive(self._reduced, partial(predictive, self._posterior), observed_name, x, ax)

    def __repr__(self) -> str:
        from bayes_lecture.display.solution_text import as_text

        return as_text(self._posterior)

    def _repr_html_(self) -> str:
        from bayes_lecture.display.solution_text import as_html

        return as_html(self._posterior)
