import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest

from bayes_lecture.tables import read_ahead


def test_items_come_in_order_and_an_error_after_them():
    def items():
        yield from map(np.int64, range(100))
        raise ValueError("row 101")

    with read_ahead(items(), most_bytes=24) as ahead:
        assert list(itertools.islice(ahead, 100)) == list(range(100))
        with pytest.raises(ValueError, match="row 101"):
            next(ahead)


def test_reading_starts_unasked_and_stops_at_the_budget():
    made, is_full = [], threading.Event()

    def endless():
        while True:
            made.append(np.zeros(10, np.uint8))
            if len(made) == 5:
                is_full.set()
            yield made[-1]

    with read_ahead(endless(), most_bytes=50):
        assert is_full.wait(60)
    assert len(made) == 5


def test_an_abandoned_table_lets_the_process_end(save):
    script = "import sys; from bayes_lecture.tables import *; kept = open_table(sys.argv[1]).batches(['x']); next(kept)"
    subprocess.run([sys.executable, "-c", script, save("x\n" + "1\n" * 5_000_000)], check=True, timeout=120)
