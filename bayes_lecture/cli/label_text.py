"""Labels in the order that people expect."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables import as_text, split
from bayes_lecture.threads import in_threads

_STEM_AND_NUMBER = r"(?s)^(?P<stem>.*?)(?P<number>(?:^-)?\d+(?:\.\d+)?|)$"
_AT_ONCE = 2**16


def natural_order(labels: pd.Index, count: int = 1) -> np.ndarray:
    """The positions that sort them column by column, with 2 before 10 and "week 2" before "week 10"."""
    keys = []
    for column in split(labels, count):
        text = as_text(column)
        pieces = [text[start : start + _AT_ONCE] for start in range(0, max(len(text), 1), _AT_ONCE)]
        stem, number = pa.concat_arrays(
            in_threads(partial(pc.extract_regex, pattern=_STEM_AND_NUMBER), pieces)
        ).flatten()
        # A label without a number comes before those with the same stem and one.
        value = pc.if_else(pc.equal(number, ""), "-inf", number).cast(pa.float64())
        keys += [stem, value, text]
    table = pa.table({str(position): key for position, key in enumerate(keys)})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy().astype(np.intp)
