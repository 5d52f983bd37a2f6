"""Batches that are read on another thread."""

from itertools import count
from threading import Event

import numpy as np
import pytest

from bayes_lecture.tables import Batch, read_ahead


def batch(row):
    return Batch({"x": np.zeros(1)}, range(row, row + 1), skipped=0)


def test_an_error_comes_after_the_batches_above_it():
    def faulty():
        yield from map(batch, range(3))
        raise ValueError("row 3")

    with read_ahead(faulty()) as batches:
        assert [next(batches).rows[0] for _ in range(3)] == [0, 1, 2]
        with pytest.raises(ValueError, match="row 3"):
            next(batches)


def test_reading_starts_unasked_and_stays_within_its_memory(monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.ahead.MOST_WAITING_BYTES", 5 * batch(0).nbytes)
    is_full, read = Event(), []

    def endless():
        for row in count():
            read.append(row)
            if len(read) == 5:
                is_full.set()
            yield batch(row)

    with read_ahead(endless()) as batches:
        assert is_full.wait(timeout=60)
        assert [next(batches).rows[0] for _ in range(100)] == list(range(100))
    assert len(read) <= 105
