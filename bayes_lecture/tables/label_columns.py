"""Labels as codes into a dictionary. Cleaning works on the dictionary, never on the rows."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.cells import Cells, decoded, is_text

# Only what programs write for a gap, in their own letter case: "None", "Na" and "-" are real labels.
MISSING_IN_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"]


def encode_labels(cells: Cells, *, from_text: bool) -> pa.DictionaryArray:
    """The column with each distinct label stored once, and null where a label is missing."""
    if pa.types.is_nested(cells.values.type):
        raise cells.error(0, "is not a single label")
    encoded = decoded(cells.values).dictionary_encode().combine_chunks()
    cleaned = _cleaned(encoded.dictionary, from_text)
    if cleaned.equals(encoded.dictionary):
        return encoded
    return cleaned.dictionary_encode().take(encoded.indices)


def _cleaned(labels: pa.Array, from_text: bool) -> pa.Array:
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
    missing = pa.array(MISSING_IN_TEXT if from_text else [""], labels.type)
    return pc.if_else(pc.is_in(labels, missing), None, labels)


def without_unused(labels: pa.DictionaryArray) -> pa.DictionaryArray:
    """A label whose rows were all skipped must not become a group."""
    codes = labels.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(codes.indices, labels.dictionary.take(codes.dictionary))


def to_categorical(labels: pa.DictionaryArray) -> pd.Categorical:
    """Labels without nulls, for pandas."""
    # The public constructor proves the labels distinct again, through one Python object for each.
    dtype = pd.CategoricalDtype._from_fastpath(pd.Index(labels.dictionary.to_pandas()), ordered=False)
    return pd.Categorical.from_codes(labels.indices.to_numpy(), dtype=dtype, validate=False)
