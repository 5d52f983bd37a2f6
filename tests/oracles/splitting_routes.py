"""The ways in which a table reaches the library."""

import contextlib
import gc
import io
import json
import sys
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from bayes_lecture.cli import main

from .refusals import Refused, is_refusal

IN_MEMORY = ("pandas", "polars", "arrow", "mapping")
STREAMED = ("list", "generator", "csv", "parquet", "dask")


def as_table(frame, route, rng, folder):
    if route in ("list", "generator"):
        cuts = np.sort(rng.integers(0, len(frame) + 1, 2))
        batches = [frame.iloc[rows] for rows in np.split(np.arange(len(frame)), cuts)]
        return batches if route == "list" else iter(batches)
    if route in ("csv", "parquet"):
        return as_file(frame, route, folder)
    if route == "dask":
        return dd.from_pandas(frame, npartitions=2, sort=False)
    if route == "mapping":
        return {name: [None if pd.isna(x) else x for x in column.tolist()] for name, column in frame.items()}
    return {"pandas": pd.DataFrame.copy, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}[route](frame)


def as_file(frame, kind, folder):
    path = folder / f"{uuid.uuid4().hex}.{kind}"
    write = frame.to_csv if kind == "csv" else frame.to_parquet
    write(path, index=False)
    return path


class ErrorStream(io.StringIO):
    """Standard error, which notes the exception being reported: the text alone does not say who raised it."""

    error = None

    def write(self, text):
        self.error = sys.exception() or self.error
        return super().write(text)


def fit(model, file, options, state=None):
    """Run `fit --json`, continuing from `state`. Returns the path of its JSON, and the JSON."""
    arguments = ["fit", model, file, *(options if state is None else ["--prior-from", state]), "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(ErrorStream()) as err:
        status = main([str(x) for x in arguments])
    gc.unfreeze()  # The command expects its process to end, and would keep its garbage for ever.
    if status != 0:
        assert status == 2, err.getvalue()
        assert is_refusal(err.error), f"a raw error: {err.getvalue()}"
        raise Refused(err.getvalue())
    path = file.with_suffix(".json")
    path.write_text(out.getvalue())
    return path, json.loads(out.getvalue())


def overwrite(arrays):
    """What a caller does with its arrays afterwards must not reach a solution."""
    for x in arrays:
        if isinstance(x, np.ndarray) and x.dtype.kind in "if":
            x += 1
