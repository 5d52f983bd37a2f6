"""A Parquet file, or a folder of them in which `shop=a/` gives a column."""

from collections.abc import Iterator, Sequence
from pathlib import Path

# Without these types, a column that pandas wrote as months would be read as integers.
import pandas.core.arrays.arrow.extension_types  # noqa: F401
import pyarrow as pa
from pyarrow import dataset, parquet

from bayes_lecture.tables.files import File
from bayes_lecture.tables.source import Source


class Parquet(Source):
    is_file = True

    def __init__(self, file: File) -> None:
        if file.is_compressed:
            raise ValueError("Parquet is read from its end, so it cannot be read inside an archive. Unpack it first.")
        self._file = file  # The copy of a pipe lasts as long as this.
        self._parts = parts_of(file.path) if file.path.is_dir() else {file.path: {}}
        first, keys = next(iter(self._parts.items()))
        stored = parquet.read_schema(first).names
        self.columns = stored + [name for name in keys if name not in stored]

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        wanted = {*numbers, *labels}
        for path, keys in self._parts.items():
            # Without a buffer size, or with read-ahead, memory grows with the size of the file's row groups.
            with parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
                stored = wanted.intersection(file.schema_arrow.names)
                if lacking := wanted - stored - keys.keys():
                    raise ValueError(f"{path} has no column {min(lacking)!r}.")
                for piece in file.iter_batches(columns=sorted(stored)):
                    from_path = {x: pa.repeat(pa.scalar(keys[x], pa.string()), len(piece)) for x in wanted - stored}
                    yield pa.table({name: piece[name] for name in sorted(stored)} | from_path)


def parts_of(folder: Path) -> dict[Path, dict[str, str | None]]:
    """Each file, with the values that its path gives. They stay text, so that 007 is not 7."""
    guessed = dataset.dataset(folder, format="parquet", partitioning="hive")
    if not guessed.files:
        raise ValueError(f"The folder {folder} holds no Parquet files.")
    names = {name for part in guessed.get_fragments() for name in dataset.get_partition_keys(part.partition_expression)}
    as_text = dataset.partitioning(pa.schema(dict.fromkeys(names, pa.string())), flavor="hive")
    parts = dataset.dataset(folder, format="parquet", partitioning=as_text).get_fragments()
    return {Path(part.path): dataset.get_partition_keys(part.partition_expression) for part in parts}
