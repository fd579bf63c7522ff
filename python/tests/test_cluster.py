"""`convert` on a Dask cluster of processes on this machine."""

import contextlib
import glob
import os
import signal

import pytest
from arrays import assert_same
from stores import MAPS, TO_SERIES, folder, load  # noqa: F401

import restride

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("folder")]


def test_a_cluster_loses_a_worker_in_each_pass(tmp_path):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
        silence_logs=50,
    )
    killed = {}
    with cluster, Client(cluster) as client:

        def kill_a_worker_while_files_are_half_written(done, total):
            with contextlib.suppress(IndexError, ProcessLookupError):
                draft = glob.glob(".restride-*/drafts-[01]/.restride-*/*")[0]
                if (round := draft.split("/")[1]) not in killed:
                    killed[round] = [nanny.pid for nanny in cluster.workers.values()]
                    for worker in filter(None, killed[round]):
                        os.kill(worker, signal.SIGKILL)

        restride.convert(
            "maps.zarr",
            "series.zarr",
            ("tile", (1, 4, 1)),
            **{**TO_SERIES, "shards": (-1, 30, 60), "compress": "gzip:9"},
            executor=client.get_executor(),
            progress=kill_a_worker_while_files_are_half_written,
        )
    assert "drafts-1" in killed
    assert_same(load("series.zarr"), restride.tile(MAPS, (1, 4, 1)))
    assert sorted(os.listdir()) == ["maps.zarr", "series.zarr"]
