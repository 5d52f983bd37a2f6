import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian

PARTITIONS = 7


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def test_partitions_agree_with_the_whole_though_a_worker_dies(client, tmp_path):
    def partition(number):
        rng, rows = np.random.default_rng(number), 0 if number == 2 else 50
        groups = rng.integers(PARTITIONS - number, PARTITIONS + 2, rows).astype(str)
        return pd.DataFrame({"group": groups, "y": 1e9 + rng.normal(size=rows)})

    def load(number):
        if number == 4 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return partition(number)

    frame = dd.from_map(load, range(PARTITIONS), meta=partition(0)[:0])
    exact = bl.solve(gaussian.model([], by=[])).update(frame)

    table = pd.concat(map(partition, range(PARTITIONS)))
    whole = bl.solve(gaussian.model(table.y, by=table.group))
    assert (tmp_path / "died").exists()
    assert list(exact["mu"].coords["group"]) == list(whole["mu"].coords["group"])
    for key, expected in whole["mu"].parameters.items():
        np.testing.assert_allclose(exact["mu"].parameters[key], expected, rtol=1e-10)


def test_skipped_rows_and_errors_come_back(client):
    exact = bl.solve(coin.model([1], by=["z"]))
    table = pd.DataFrame({"won": [1, None, 0, 1], "group": list("bzaz")})
    frame = dd.from_pandas(table, 2)
    assert exact.update(frame, y="won").skipped_rows == 1
    assert exact.score(frame, y="won") == pytest.approx(exact.score(table, y="won"))
    with pytest.raises(ValueError, match="partition 1: Column 'won', row 2: 3"):
        exact.update(dd.from_pandas(table.assign(won=[1, 0, 0, 3]), 2), y="won")
