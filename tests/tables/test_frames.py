import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bayes_lecture.tables import open_table

DATA = {"x": [1.5, None, 3.0], "g": ["a", "b", "a"], "k": [7, 8, 9]}
FORMS = {
    "mapping": lambda: DATA,
    "pandas": lambda: pd.DataFrame(DATA).assign(unread=[object(), 1, "a"]),
    "pandas categories": lambda: pd.DataFrame(DATA).astype({"g": "category", "k": "category"}),
    "polars": lambda: pl.DataFrame(DATA),
    "polars categories": lambda: pl.DataFrame(DATA).cast({"g": pl.Categorical}),
    "polars query": lambda: pl.LazyFrame(DATA),
    "arrow table": lambda: pa.table(DATA),
    "arrow batch": lambda: pa.record_batch(DATA),
    "arrow reader": lambda: pa.table(DATA).to_reader(max_chunksize=1),
    "generator": lambda: (pd.DataFrame(DATA)[i : i + 1] for i in range(4)),
}


@pytest.mark.parametrize("make", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_columns(make, read, any_batch_size):
    assert read(make(), ["x"], ["g", "k"]) == {"x": [1.5, 3], "g": ["a", "a"], "k": [7, 9], "skipped": 1}


@pytest.mark.parametrize("make", FORMS.values(), ids=FORMS)
def test_a_second_reading_is_complete_or_refused(make):
    source = make()
    table = open_table(source)
    assert sum(map(len, table.batches(["k"]))) == 3
    if hasattr(source, "__next__") or isinstance(source, pa.RecordBatchReader):
        with pytest.raises(ValueError, match="read already"):
            list(table.batches(["k"]))
    else:
        assert sum(map(len, table.batches(["k"]))) == 3


def test_only_paths_and_iterables_are_streams(save):
    assert [open_table(source).is_stream for source in (save("x\n1\n"), [DATA], DATA)] == [True, True, False]


def test_wide_rows_make_shorter_batches(monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_BYTES", 8000)
    assert [len(batch) for batch in open_table({"x": np.ones((25, 100))}).batches(["x"])] == [10, 10, 5]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ([1, 0], "Cannot read a table"),
        (io.StringIO("x\n1\n"), "Cannot read a table"),
        ([], "no table"),
        ([DATA, {"g": ["a"]}], "no column 'x'"),
        ({"x": [1, 2], "g": ["a"]}, "differ in length"),
        ({"x": [1, 2], "g": [1, "1"]}, "of one type"),
    ],
)
def test_refusals(source, problem, read):
    with pytest.raises(ValueError, match=problem):
        read(source, ["x"], ["g"])


def test_importing_loads_no_heavy_or_optional_library():
    script = "import sys, bayes_lecture.tables; assert not {'fastexcel', 'polars', 'dask', 'pymc'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
