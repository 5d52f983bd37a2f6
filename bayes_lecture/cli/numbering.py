"""Groups by number while a table is read.

The model sorts its labels, and looks them up, at every batch. With a million groups, that is quick only for numbers.
"""

import numpy as np
import pandas as pd

from bayes_lecture.data.labelling import find
from bayes_lecture.tables import categorical


class Numbering:
    """A group's number is its position among the `labels`, to which new ones are added as they come."""

    def __init__(self, labels: pd.Index) -> None:
        self.labels = labels

    def numbered(self, column: pd.Categorical) -> pd.Categorical:
        numbers = find(column.categories, among=self.labels)
        is_new = numbers < 0
        new = column.categories[is_new]
        numbers[is_new] = len(self.labels) + np.arange(len(new))
        self.labels = self.labels.append(new) if len(self.labels) else new
        return categorical(column.codes, pd.Index(numbers))
