"""Labels in the order that people expect."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables import as_text, split

_STEM_AND_NUMBER = r"(?s)^(?P<stem>.*?)(?P<number>(?:^-)?\d+(?:\.\d+)?|)$"


def natural_order(labels: pd.Index, count: int = 1) -> np.ndarray:
    """The positions that sort them column by column, with 2 before 10 and "week 2" before "week 10"."""
    keys = []
    for column in split(labels, count):
        text = as_text(column)
        stem, number = pc.extract_regex(text, _STEM_AND_NUMBER).flatten()
        # A label without a number comes before those with the same stem and one.
        value = pc.if_else(pc.equal(number, ""), "-inf", number).cast(pa.float64())
        keys += [stem, value, text]
    table = pa.table({str(position): key for position, key in enumerate(keys)})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy().astype(np.intp)
