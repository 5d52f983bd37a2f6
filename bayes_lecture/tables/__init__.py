"""Files, dataframes and partitions into batches of validated columns."""

from bayes_lecture.tables.ahead import read_ahead
from bayes_lecture.tables.batch import Batch, categorical
from bayes_lecture.tables.files import File
from bayes_lecture.tables.joining import joined, split
from bayes_lecture.tables.names import is_unnamed
from bayes_lecture.tables.opening import open_table
from bayes_lecture.tables.options import DEFAULT_READING, Reading, without_options
from bayes_lecture.tables.outcomes import OutcomeReader
from bayes_lecture.tables.partitions import is_partitioned, reduce_partitions
from bayes_lecture.tables.source import plain_errors
from bayes_lecture.tables.spellings import Spellings, as_text
from bayes_lecture.tables.table import Table
from bayes_lecture.tables.tally import tallied, with_tallies_joined

__all__ = [
    "DEFAULT_READING",
    "Batch",
    "File",
    "OutcomeReader",
    "Reading",
    "Spellings",
    "Table",
    "as_text",
    "categorical",
    "is_partitioned",
    "is_unnamed",
    "joined",
    "open_table",
    "plain_errors",
    "read_ahead",
    "reduce_partitions",
    "split",
    "tallied",
    "with_tallies_joined",
    "without_options",
]
