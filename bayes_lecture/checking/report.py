"""The result of `check` and `calibrate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayes_lecture.arguments import VarNames
from bayes_lecture.data.storage.document import finite_or_none
from bayes_lecture.diagnostics.conclusion import Conclusion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayes_lecture.display.canvas import GivenAxes


@dataclass(frozen=True, eq=False, repr=False)
class Report(Conclusion):
    """The verdict of `check` or `calibrate`. It is true only if the draws pass.

    Attributes
    ----------
    verdict : {"pass", "fail", "inconclusive"}
        Draws are inconclusive when they show no fault, but cannot be trusted either.
    p_value : float
        Over all the tests together. Correct draws give less than x with a probability of at most x.
    reasons : list of str
        What is wrong and by how much, what to do, or the smallest errors that would have been caught.
    table : DataFrame
        From `check`, each element's exact and sampled moments, ESS, R-hat and verdict. From `calibrate`, a row for
        each data set.
    false_alarm_rate : float
        The p-value below which draws fail.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> exact = bl.solve(coin.example())
    >>> report = bl.check(exact, exact.draw(10, random_seed=0))
    >>> report.verdict, bool(report)
    ('inconclusive', False)
    """

    @property
    def passed(self) -> bool:
        """Whether the verdict is "pass".

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.example())
        >>> bl.check(exact, exact.draw(random_seed=0)).passed
        True
        """
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The report in JSON's types.

        Returns
        -------
        dict
            The report's attributes, with the table as a list of rows. A number that is not finite is None.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.example())
        >>> report = bl.check(exact, exact.draw(random_seed=0))
        >>> list(report.to_dict())
        ['verdict', 'p_value', 'false_alarm_rate', 'reasons', 'table']
        """
        rows = self.table.rename_axis("name").reset_index().to_dict("records")
        return {
            "verdict": self.verdict,
            "p_value": finite_or_none(self.p_value),
            "false_alarm_rate": self.false_alarm_rate,
            "reasons": list(self.reasons),
            "table": [{key: finite_or_none(value) for key, value in row.items()} for row in rows],
        }

    def plot(self, var_names: VarNames = None, ax: "GivenAxes" = None) -> "Figure":
        """Draw the worst elements: their draws under the exact density, their ECDF difference, and their tests.

        Parameters
        ----------
        var_names : str or list of str, optional
            The unknowns to choose the elements from. By default, all.
        ax : Axes or array of Axes, optional
            Where to draw, one for each panel. A single one gets the first panel alone.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.example())
        >>> figure = bl.check(exact, exact.draw(random_seed=0)).plot()
        >>> len(figure.axes)
        3
        """
        from bayes_lecture.display.report_plot import plot_report

        return plot_report(self, var_names, ax)

    def __repr__(self) -> str:
        from bayes_lecture.display.report_text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayes_lecture.display.report_text import as_html

        return as_html(self)
