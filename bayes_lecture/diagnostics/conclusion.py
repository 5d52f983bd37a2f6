"""What a check has concluded, and from what."""

from dataclasses import dataclass, field

import pandas as pd

from .examination import Examination
from .pooling import Calibration


@dataclass(frozen=True, eq=False, repr=False)
class Conclusion:
    """The fields of a `Report`. Its pictures are drawn from the `evidence`."""

    verdict: str
    p_value: float
    reasons: list[str]
    table: pd.DataFrame
    false_alarm_rate: float
    evidence: Examination | Calibration = field(kw_only=True)
