import errno
import io
import re
import signal
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from running import CASES, PATIENCE, WINE, assert_same_draws, continuous, start, wait_until
from threadpoolctl import threadpool_info, threadpool_limits

import edgewise as ew
from edgewise.io import checkpoint
from edgewise.sampling.run import progress, runner
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.progress import progress_bar
from edgewise.sampling.run.workers import Workers


class Crash(BaseException):
    pass


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.nc"


@pytest.fixture
def after_saves(monkeypatch):
    """Save at every draw, or every `meeting` seconds, and call `action` after the given numbers of saves."""

    def arrange(action, *counts, meeting=0):
        saves, save = [], checkpoint.save_run

        def counted(run, *arguments, **options):
            save(run, *arguments, **options)
            saves.append(run.draws)
            if len(saves) in counts:
                action()

        monkeypatch.setattr(checkpoint, "save_run", counted)
        monkeypatch.setattr(checkpoint, "LEAST_SECONDS", 0)
        monkeypatch.setattr(checkpoint, "SAVING_SHARE", np.inf)
        monkeypatch.setattr(runner, "LOCAL_SECONDS", meeting)

    return arrange


def crash():
    raise Crash


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("case", ["gibbs blocks", "metropolis comparison"])
def test_an_unseeded_run_resumes_with_the_seed_it_drew(case, path, after_saves, monkeypatch):
    after_saves(crash, 3, 5)
    for drawn in (3, 4):  # a resumed run saves where it starts
        with pytest.raises(Crash):
            CASES[case](draws=40, chains=2, checkpoint=path)
        assert ew.load(path).run.draws == drawn and not ew.load(path).complete
    seed = ew.load(path).run.settings.seed
    monkeypatch.undo()
    assert_same_draws(CASES[case](draws=40, chains=2, checkpoint=path), CASES[case](draws=40, chains=2, seed=seed))


def test_a_run_that_samples_until_precise_is_never_saved_as_finished_early(wine, path, after_saves):
    unbroken = ew.fit(wine, chains=1, seed=1)
    first_round = runner.plan(unbroken.run.spec, unbroken.run.settings, None).goal
    assert unbroken.run.draws > first_round
    after_saves(crash, 1, meeting=1e9)  # the chains meet only as a round ends
    with pytest.raises(Crash):
        ew.fit(wine, chains=1, seed=1, checkpoint=path)
    assert ew.load(path).run.draws == first_round and not ew.load(path).complete
    assert_same_draws(ew.fit(wine, chains=1, seed=1, checkpoint=path), unbroken)


def test_a_finished_checkpoint_is_returned_and_left_alone(path):
    first = ew.fit(continuous(), draws=20, checkpoint=path)
    written = path.stat()
    assert_same_draws(ew.fit(continuous(), draws=20, checkpoint=path), first)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": continuous().fillna({"ash": 2.0})}, "data"),
        ({"data": continuous().rename(columns={"ash": "Ash"})}, "data"),
        ({"missing": "drop"}, "data"),
        ({"priors": ew.Priors(weights=ew.Cauchy(1))}, "priors"),
        ({"priors": ew.Priors(edges=pd.DataFrame(0.5, continuous().columns, continuous().columns))}, "priors"),
        ({"graph": "full"}, "graph"),
        ({"standardize": False}, "standardize"),
        ({"transform": False}, "transforms"),
        ({"data": continuous().assign(site=np.arange(178) % 40), "cluster": "site"}, "clusters"),
        ({"seed": 2}, "seed"),
        ({"draws": None}, "draws"),
        ({"chains": 2}, "chains"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_unless_overwritten(change, named, path):
    arguments = {"data": continuous(), "draws": 10, "chains": 1, "seed": 1, "checkpoint": path}
    ew.fit(**arguments)
    before = path.read_bytes()
    with pytest.raises(ew.DataError, match=f"differs in: .*{named}"):
        ew.fit(**arguments | change)
    assert path.read_bytes() == before
    assert_same_draws(ew.fit(**arguments | change, overwrite=True), ew.fit(**arguments | change))


def test_a_file_that_is_no_checkpoint_is_kept(path):
    path.write_text("mine")
    with pytest.raises(ew.DataError, match="not a fit"):
        ew.fit(continuous(), draws=10, checkpoint=path)
    assert path.read_text() == "mine"


def test_a_checkpoint_in_use_is_refused(path, after_saves):
    def second_run():
        with pytest.raises(ew.DataError, match="Another run is writing"):
            ew.fit(continuous(), draws=10, checkpoint=path, overwrite=True)

    after_saves(second_run, 1)
    assert ew.fit(continuous(), draws=10, checkpoint=path).complete and list(path.parent.iterdir()) == [path]


def test_a_full_disk_warns_and_the_run_goes_on(path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(checkpoint, "save_run", full)
    with pytest.warns(UserWarning, match="No space"):
        assert ew.fit(continuous(), draws=10, checkpoint=path).complete


def test_ctrl_c_returns_the_draws_so_far(path, after_saves):
    handler = signal.getsignal(signal.SIGINT)
    after_saves(press_ctrl_c, 2)
    fit = ew.fit(continuous(), draws=10_000, seed=1, checkpoint=path)
    assert not fit.complete and "Incomplete" in repr(fit) and signal.getsignal(signal.SIGINT) is handler
    assert_same_draws(fit, ew.fit(continuous(), draws=fit.run.draws, seed=1))
    assert_same_draws(fit, ew.load(path))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_in_warm_up_stops_every_thread(jobs, monkeypatch):
    call, pressed, before = Chain._call, threading.Lock(), set(threading.enumerate())

    def interrupting(chain, iterations):
        if pressed.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return call(chain, iterations)

    monkeypatch.setattr(Chain, "_call", interrupting)
    with pytest.raises(KeyboardInterrupt):
        ew.fit(continuous(), warmup=10**9, jobs=jobs)
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_the_command_survives_a_kill_and_a_ctrl_c(tmp_path):
    arguments = ["fit", WINE, "--draws", 10**6, "--chains", 1, "--columns", "alcohol,ash,hue", "--out", tmp_path]
    arguments += ["--sampler", "nuts"]
    saved = tmp_path / "checkpoint.nc"
    with start(*arguments) as killed:
        wait_until(lambda: saved.exists() or killed.poll() is not None)
        killed.kill()
    first, written = ew.load(saved), saved.stat().st_mtime_ns
    with start(*arguments) as interrupted:
        wait_until(lambda: saved.stat().st_mtime_ns != written or interrupted.poll() is not None)
        interrupted.send_signal(signal.SIGINT)
        table, summary = interrupted.communicate(timeout=PATIENCE)
    assert interrupted.returncode == 130 and f"Resuming from draw {first.run.draws:,}" in summary
    assert "Incomplete" in summary and pd.read_csv(io.StringIO(table)).incomplete.all()
    assert pd.read_csv(tmp_path / "edges.csv").incomplete.all() and saved.exists()
    fit = ew.load(tmp_path / "fit.nc")
    assert not fit.complete
    assert_same_draws(first.extend(fit.run.draws - first.run.draws), fit)


def test_a_failing_chain_says_so_and_spares_the_others(monkeypatch, path):
    sound, sample, doomed = ew.fit(continuous(), draws=50, seed=1), Chain.sample, []

    def poisoned(chain, draws):
        if not doomed:
            doomed.append(chain)
            chain.state.record.weight_sums[0] = np.nan
        return sample(chain, draws)

    monkeypatch.setattr(Chain, "sample", poisoned)
    fit = ew.fit(continuous(), draws=50, seed=1, jobs=1, checkpoint=path)
    assert "A chain failed" in fit.problems[0] and ew.load(path).problems == fit.problems
    assert fit.edges().notna().all(axis=None)
    for survivor, original in zip(fit.run.chains, sound.run.chains[1:], strict=True):
        np.testing.assert_array_equal(survivor.draws.dense, original.draws.dense)
    doomed.clear()
    with pytest.raises(ew.SamplingError, match="Every chain failed"):
        ew.fit(continuous(), draws=50, chains=1)


def test_chains_get_one_blas_thread_and_the_caller_keeps_its_own():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = blas_threads()
        assert Workers(2, 2).map(blas_threads, [(), ()]) == [{1}, {1}]
        assert blas_threads() == before


def test_the_bar_shows_the_time_left(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    with progress_bar(None) as show:
        show("Warming up", 0, None)
        for done in (10, 20, 30):
            time.sleep(0.01)
            show("Drawing", done, 1000)
    shown = capsys.readouterr()
    assert re.search(r"Drawing .* \d+:\d\d:\d\d left", shown.err) and not shown.out


def test_a_log_file_gets_plain_lines_from_warm_up_on(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    ew.fit(continuous(), draws=20, chains=2, jobs=1, progress=True)
    lines = capsys.readouterr().err.splitlines()
    assert all(re.fullmatch(r"\[\d:\d\d:\d\d\] [\w ,:()%]+", line) for line in lines) and "Drew 20" in lines[-1]
    assert any("Warming up chain 2 of 2" in line for line in lines)
