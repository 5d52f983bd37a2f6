"""Labels as codes into a dictionary. Cleaning works on the dictionary, never on the rows."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.batch import categorical
from bayes_lecture.tables.cells import Cells, decoded, is_text

# Only what programs write for a gap, in their own letter case: "None", "Na" and "-" are real labels.
# So is "NA" among groups, where it may be Namibia.
MISSING_IN_TEXT = ("", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N")


def read_labels(cells: Cells, missing: Sequence[str], *, from_text: bool) -> pd.Categorical:
    """The column with each distinct label stored once. Text that is among `missing` is a gap."""
    kind = cells.values.type
    if isinstance(kind.value_type if pa.types.is_dictionary(kind) else kind, pa.BaseExtensionType):
        return _of_extension_type(cells.values)
    if pa.types.is_nested(kind):
        raise cells.error(0, "is not a single label")
    encoded = decoded(cells.values).dictionary_encode().combine_chunks()
    cleaned = _cleaned(encoded.dictionary, missing, from_text)
    if not cleaned.equals(encoded.dictionary):
        encoded = cleaned.dictionary_encode().take(encoded.indices)
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return categorical(codes.to_numpy(), pd.Index(encoded.dictionary.to_pandas()))


def _of_extension_type(values: pa.ChunkedArray) -> pd.Categorical:
    """Intervals, periods and UUIDs, which Arrow stores but cannot compare."""
    parts = []
    for chunk in values.chunks:
        if pa.types.is_dictionary(chunk.type):
            chunk = chunk.dictionary.take(chunk.indices)
        parts.append(pd.Series(chunk.to_pylist()) if isinstance(chunk.type, pa.UuidType) else chunk.to_pandas())
    return categorical(*pd.concat(parts).factorize())


def _cleaned(labels: pa.Array, missing: Sequence[str], from_text: bool) -> pa.Array:
    if pa.types.is_floating(labels.type):
        # Adding zero turns -0.0 into 0.0, which Arrow would keep as two labels.
        return pc.if_else(pc.is_nan(labels), None, pc.add(labels, pa.scalar(0, labels.type)))
    if not is_text(labels):
        return labels
    if from_text:
        labels = pc.utf8_trim_whitespace(labels)
        if not pc.all(pc.string_is_ascii(labels), min_count=0).as_py():
            # An accent or a space can be stored in two ways that look alike, and would split a group.
            labels = pc.replace_substring(pc.utf8_normalize(labels, "NFC"), "\N{NO-BREAK SPACE}", " ")
    gaps = pa.array([*missing, *(MISSING_IN_TEXT if from_text else [""])], labels.type)
    return pc.if_else(pc.is_in(labels, gaps), None, labels)
