import operator
import os

import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from bayes_lecture.tables import is_partitioned, open_table, reduce_partitions


def values(partition):
    return [value for batch in open_table(partition).batches(["x"]) for value in batch.columns["x"]]


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_states_merge_in_partition_order(partitions):
    frame = dd.from_pandas(pd.DataFrame({"x": range(21)}), npartitions=partitions)
    assert is_partitioned(frame)
    assert not is_partitioned(frame.compute())
    assert reduce_partitions(frame[frame.x > 4], values, operator.add) == list(range(5, 21))


def test_a_bad_value_names_its_partition():
    frame = dd.from_pandas(pd.DataFrame({"x": ["1", "2", "3", "oops"]}), npartitions=2)
    with pytest.raises(ValueError, match="In partition 1: Column 'x', row 2: 'oops'"):
        reduce_partitions(frame, values, operator.add)


def test_rows_stay_on_their_worker_and_count_once_when_it_dies(tmp_path):
    died = tmp_path / "died"

    def load(number):
        return pd.DataFrame({"x": [number], "loaded_by": [os.getpid()]})

    def reduce(partition):
        assert partition.loaded_by.item() == os.getpid()
        if partition.x.item() == 6 and not died.exists():
            died.write_text(str(os.getpid()))
            os._exit(1)
        return partition.x.tolist()

    frame = dd.from_map(load, range(12), meta=load(0)[:0])
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster),
    ):
        assert reduce_partitions(frame, reduce, operator.add) == list(range(12))
    assert int(died.read_text()) != os.getpid()
