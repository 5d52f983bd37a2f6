"""One label in several spellings: across types and days, where it is one value, and as people mistype it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.labels import first_few
from bayes_lecture.tables.batch import Batch, categorical
from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.options import Reading

MOST_LISTED = 10

# Each pattern, what replaces it, and the texts without which it cannot match.
type Rule = tuple[str, str, tuple[str, ...]]
_DAY = r"\d{4}-\d\d-\d\d"
SAME_VALUE: list[Rule] = [
    (r"^(-?\d+)\.0+$", r"\1", (".0",)),  # 1.0 is 1.
    # A time loses its T and its closing zeros, +00:00 is Z, and midnight is the day itself.
    (rf"^({_DAY})[T ](\d\d:\d\d:\d\d(?:\.\d*[1-9])?)(?:\.?0*)(Z|[-+][\d:]+)?$", r"\1 \2\3", (":",)),
    (rf"^({_DAY} [\d:.]+)\+00:?00$", r"\1Z", ("+00",)),
    (rf"^({_DAY}) 00:00:00$", r"\1", (":",)),
    (r"^(?:True|TRUE)$", "true", ("True", "TRUE")),
    (r"^(?:False|FALSE)$", "false", ("False", "FALSE")),
]
SAME_AS_TYPED: list[Rule] = [
    (r"\s+", " ", ("  ", "\t", "\r", "\n")),
    (r"^(-?\d+[.,]\d*[1-9])0+$", r"\1", (".", ",")),  # 1.50 is 1.5.
    (r"^(-?\d+),00?$", r"\1", (",0",)),  # 1,00 is 1, but 1,000 is not.
    (r"([^.])\.$", r"\1", (".",)),  # Lyon. is Lyon.
]


def as_text(labels: pd.Index) -> pa.Array:
    """Labels of any type as text. A time is written alike whatever its unit."""
    if labels.inferred_type != "string" and labels.dtype.kind not in "iufbM":
        written = [x.decode(errors="backslashreplace") if isinstance(x, bytes) else str(x) for x in labels]
        return pa.array(written, pa.string())
    text = pa.array(labels).cast(pa.string())
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    return _rewritten(text, SAME_VALUE) if labels.dtype.kind == "M" else text


class Spellings:
    """Turns one column's labels into text, spelled as the `known` labels are where they mean the same.

    That holds for one value, as 1 and 1.0 are. Where the user asks to merge, it holds for any look-alikes,
    and the first spelling met is kept.
    """

    def __init__(self, column: str, known: pd.Index, reading: Reading) -> None:
        self._column, self._known, self._choice = column, as_text(known), reading.similar_labels
        self._key = _typed_key if self._choice == "merge" else _value_key
        self._first, self._first_keys = self._known, self._key(self._known)

    def respelled(self, batch: Batch) -> Batch:
        labels = pd.Categorical(batch.columns[self._column])
        matches = self._choice == "merge" or (self._choice is None and len(self._known) > 0)
        if not matches and labels.categories.inferred_type == "string":
            return batch
        text = as_text(labels.categories)
        encoded = (self._as_first_met(text) if matches else text).dictionary_encode()
        codes = np.append(encoded.indices.to_numpy(), -1)[labels.codes]
        respelled = categorical(codes, pd.Index(encoded.dictionary.to_pandas()))
        return replace(batch, columns=batch.columns | {self._column: respelled})

    def _as_first_met(self, text: pa.Array) -> pa.Array:
        keys = self._key(text)
        if self._choice == "merge":
            is_new = pc.invert(pc.is_in(keys, self._first_keys))
            self._first = pa.concat_arrays([self._first, text.filter(is_new)])
            self._first_keys = pa.concat_arrays([self._first_keys, keys.filter(is_new)])
        elif keys.equals(text) and self._first_keys.equals(self._first):
            return text
        first = self._first.take(pc.index_in(keys, self._first_keys))
        return pc.if_else(pc.is_in(text, self._known), text, pc.coalesce(first, text))

    def refuse_look_alikes(self, labels: pd.Index) -> None:
        """`labels` are all that the column ended with. Those that were known together have been accepted before."""
        if self._choice is not None:
            return
        text = as_text(labels)
        keys = _typed_key(text)
        if keys.equals(text) or len(keys.unique()) == len(text):
            return
        alike = defaultdict(list)
        for key, label in zip(keys.to_pylist(), text.to_pylist(), strict=True):
            alike[key].append(label)
        known = set(self._known.to_pylist())
        doubtful = (spellings for spellings in alike.values() if len(spellings) > 1 and not known.issuperset(spellings))
        sets = [" and ".join(map(repr, spellings)) for spellings in doubtful]
        if sets:
            raise ValueError(
                f"Column {self._column!r} has labels that may be one: {first_few(sets, len(sets), MOST_LISTED, '; ')}. "
                "Pass --merge-labels to count them together, or --keep-labels to count them apart."
            )


def _value_key(text: pa.Array) -> pa.Array:
    return _rewritten(text, SAME_VALUE)


def _typed_key(text: pa.Array) -> pa.Array:
    """What labels share that differ in letter case, spacing, a closing full stop or closing zeros."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    return pc.utf8_lower(_rewritten(_value_key(pc.utf8_trim_whitespace(text)), SAME_AS_TYPED))


def _rewritten(text: pa.Array, rules: list[Rule]) -> pa.Array:
    for pattern, replacement, signs in rules:
        if holds_any(pa.chunked_array([text]), *signs):
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text
