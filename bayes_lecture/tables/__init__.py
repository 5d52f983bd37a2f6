"""Files, dataframes and partitions into batches of validated columns."""

from bayes_lecture.tables.batch import Batch
from bayes_lecture.tables.opening import open_table
from bayes_lecture.tables.outcomes import OutcomeReader
from bayes_lecture.tables.partitions import is_partitioned, reduce_partitions
from bayes_lecture.tables.read_ahead import read_ahead
from bayes_lecture.tables.table import Table
from bayes_lecture.tables.tally import tallied, with_tallies_joined

__all__ = [
    "Batch",
    "OutcomeReader",
    "Table",
    "is_partitioned",
    "open_table",
    "read_ahead",
    "reduce_partitions",
    "tallied",
    "with_tallies_joined",
]
