import io
import os
import signal
import socket
import threading
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import pytest
from running import CASES, PATIENCE, WINE, assert_same_draws, continuous, start, wait_until

import edgewise as ew
from edgewise.cli import flags
from edgewise.sampling.run import runner
from edgewise.sampling.run.workers import Workers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def on_cluster(run, **arguments):
    with joblib.parallel_config(backend="dask"):
        return run(**arguments)


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("case", CASES)
def test_a_cluster_changes_no_draw(case, client):
    here, before = CASES[case](draws=60, chains=2, seed=5), tasks_run(client)
    assert_same_draws(on_cluster(CASES[case], draws=25, chains=2, seed=5).extend(35), here)
    assert tasks_run(client) >= before + 4


def test_the_command_takes_a_scheduler(client):
    before = tasks_run(client)
    with start("fit", WINE, "--draws", 50, "--seed", 1, "--scheduler", client.scheduler.address) as process:
        table, summary = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, summary
    assert tasks_run(client) > before
    np.testing.assert_allclose(pd.read_csv(io.StringIO(table)).weight, ew.fit(WINE, draws=50, seed=1).edges().weight)


def test_jobs_limits_the_chains_that_run_at_once(client):
    busy = "(time := __import__('time')).time(), time.sleep(0.1) or time.time()"  # workers cannot import a test
    with joblib.parallel_config(backend="dask"):
        spans = Workers(1, 3).map(eval, [(busy,)] * 3)
    assert all(ended <= started for (_, ended), (started, _) in pairwise(sorted(spans)))


def test_an_unreachable_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(flags, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        sampling = flags.SamplingFlags(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ew.DataError, match="Cannot reach"), sampling.cluster():
            pass


def test_ctrl_c_drops_the_round_that_is_out_on_the_cluster(client, monkeypatch):
    draw, rounds = runner._draw_until_meeting, []

    def interrupted(*arguments):
        rounds.append(draw(*arguments))
        if len(rounds) == 3:
            signal.raise_signal(signal.SIGINT)
        return rounds[-1]

    monkeypatch.setattr(runner, "REMOTE_SECONDS", 0)
    monkeypatch.setattr(runner, "_draw_until_meeting", interrupted)
    fit = on_cluster(ew.fit, data=continuous(), draws=1000, seed=1)
    monkeypatch.undo()
    assert not fit.complete
    assert_same_draws(fit, ew.fit(continuous(), draws=2, seed=1))


def test_a_worker_that_dies_changes_no_draw(client):
    arguments = {"data": WINE, "draws": 8000, "warmup": 8000, "chains": 2, "seed": 1}
    nanny, killed = client.cluster.workers[0], []

    def kill_when_busy():
        wait_until(lambda: client.processing()[nanny.worker_address])
        killed.append(nanny.pid)
        client.sync(nanny.process.process.kill)

    killer = threading.Thread(target=kill_when_busy)
    killer.start()
    fit = on_cluster(ew.fit, **arguments)
    killer.join()
    assert killed and nanny.pid not in killed
    assert_same_draws(fit, ew.fit(**arguments))


def test_a_task_that_kills_every_worker_is_an_error_and_not_a_hang(client, monkeypatch):
    client.wait_for_workers(2, timeout=PATIENCE)  # joblib would run the task here if the cluster had one thread
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with joblib.parallel_config(backend="dask"), pytest.raises(ew.SamplingError, match="gave up"):
        Workers(None, 1).map(os._exit, [(1,)])


def test_a_cluster_with_no_workers_says_so():
    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as idle,
        joblib.parallel_config(backend="dask", client=idle, wait_for_workers_timeout=0.2),
        pytest.raises(ew.SamplingError, match="no worker"),
    ):
        ew.fit(WINE, draws=10)
