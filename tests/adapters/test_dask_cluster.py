"""A real cluster of two worker processes gives the local results, even if one dies."""

import os

import dask.array as da
import dask.dataframe as dd
import distributed
import pytest

import simfuse as sf
from tests.support.common import assert_same
from tests.support.full_matrix import assert_graph, assert_nearest, full, tied_rows


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Even without a dashboard the scheduler serves HTTP: keep that on loopback too.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_mixed_table(client):
    table = tied_rows("gower table", 90)
    lazy, matrix = dd.from_pandas(table, 3), full(table, "gower")
    condensed = client.compute(sf.dask.pdist(lazy, "gower"), sync=True)
    graph = client.compute(sf.dask.radius_neighbors(lazy, 0.25, "gower"), sync=True)
    nearest = client.compute(list(sf.dask.kneighbors(lazy, 4, "gower")), sync=True)
    assert_same(condensed, sf.pdist(table, "gower"))
    assert_graph(graph, matrix, matrix <= 0.25)
    assert_nearest(nearest, matrix, 4)


def test_a_worker_is_killed_midway(client, tmp_path):
    X, tally, victim = tied_rows("", 200), tmp_path / "tally", tmp_path / "victim"
    workers = set(client.run(os.getpid).values())

    def compare(x, y):
        """The worker that gets here tenth kills itself, with the results that it holds."""
        if os.getpid() in workers:
            with tally.open("ab") as file:
                file.write(b".")
                is_tenth = file.tell() == 10
            if is_tenth:
                victim.write_text(str(os.getpid()))
                os._exit(9)
        return abs(x - y)

    measure, lazy = sf.Measure(compare, "sum"), da.from_array(X, 40)
    jobs = [sf.dask.pdist(lazy, measure), *sf.dask.kneighbors(lazy, 4, measure)]
    condensed, *nearest = (job.result(timeout=120) for job in client.compute(jobs))
    assert int(victim.read_text()) in workers
    assert_same(condensed, sf.pdist(X, "cityblock"))
    assert_nearest(nearest, full(X, "cityblock"), 4)
