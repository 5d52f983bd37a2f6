"""The result of `check` and `calibrate`."""

import math
from dataclasses import dataclass
from typing import Any

from bayes_lecture.diagnostics.conclusion import Conclusion


@dataclass(frozen=True, eq=False, repr=False)
class Report(Conclusion):
    """A `verdict` of "pass", "fail" or "inconclusive", and the `reasons` for it. It is true only when it passes.

    `p_value` covers all tested quantities together: correct draws give less than x with probability at most x.
    """

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The report in JSON's types. A number that is not finite is None."""
        rows = self.table.rename_axis("name").reset_index().to_dict("records")
        return {
            "verdict": self.verdict,
            "p_value": _for_json(self.p_value),
            "false_alarm_rate": self.false_alarm_rate,
            "reasons": list(self.reasons),
            "table": [{key: _for_json(value) for key, value in row.items()} for row in rows],
        }

    def plot(self, var_names: str | list[str] | None = None, ax: Any = None) -> Any:
        """The draws under the exact density, and their ECDF's distance from the exact one. Returns the figure."""
        from bayes_lecture.display.report_plot import plot_report

        return plot_report(self, var_names, ax)

    def __repr__(self) -> str:
        from bayes_lecture.display.report_text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayes_lecture.display.report_text import as_html

        return as_html(self)


def _for_json(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
