import numpy as np
import pytest

from bayes_lecture.tables import Reading, open_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    """All batches of a source as lists, with the count of skipped rows if there are any."""

    def read(source, numbers=(), labels=(), **options):
        reading = Reading(wanted=(*numbers, *labels), **options)
        batches = list(open_table(source, reading).batches(numbers, labels))
        columns = {
            name: [value for batch in batches for value in np.asarray(batch.columns[name]).tolist()]
            for name in (*numbers, *labels)
        }
        skipped = sum(batch.skipped for batch in batches)
        return columns | ({"skipped": skipped} if skipped else {})

    return read


@pytest.fixture(params=[1, 1000], ids=["row by row", "at once"])
def any_batch_size(request, monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_ROWS", request.param)
