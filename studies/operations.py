"""The long checks of running edgewise: kills, full disks, clusters, installs, the compile cache, memory and limits.

    python studies/operations.py [CHECK ...]

Each check prints its figures and raises if it fails. They need Linux and the dev extra; `full_disk` and `installs`
mount a folder of their own with `unshare`, and `installs` takes what is committed and needs a package index.
"""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import edgewise as ew
from edgewise.io import checkpoint

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from running import ANES, CASES, COMMAND, WINE, assert_same_draws, start, wait_until, with_gaps  # noqa: E402

QUICK_FIT = ["fit", WINE, "--seed", 1, "--draws", 200]
RNG = np.random.default_rng(0)


def run(*words, status=0, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == status, f"exit {done.returncode}: {done.stderr[-2000:]}"
    return done


def timed(action, clock=time.perf_counter):
    started = clock()
    return action(), clock() - started


def with_mount(mount, *words):
    """A command that alone sees the mount."""
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh", *words]


def gaussian(size, rows=1000):
    values = RNG.normal(size=(rows, size))
    return pd.DataFrame(values + 0.5 * np.roll(values, 1, axis=1)).add_prefix("v")


def draws_lasting(seconds, fit):
    pilot = fit(draws=50)
    return int(seconds * 500 / timed(lambda: pilot.extend(500))[1])


def startup(folder):
    for name, words in {"--help": [*COMMAND, "--help"], "import": [sys.executable, "-c", "import edgewise"]}.items():
        print(f"  {name}: {np.median([timed(partial(run, *words))[1] for _ in range(5)]):.2f} s")


def kills(folder):
    """An unseeded run is killed 20 times: at a random moment, or sooner if every other time a save begins."""
    with_gaps(pd.read_csv(ANES)).to_csv(folder / "data.csv", index=False)
    fit, out = partial(ew.fit, folder / "data.csv", likelihood="tempered", chains=2), folder / "out"
    draws, reached, mid_write = draws_lasting(45, fit), [], 0
    words = ["fit", folder / "data.csv", "--likelihood", "tempered", "--chains", 2, "--draws", draws, "--out", out]
    for attempt in range(20):
        stale, deadline = set(out.glob(".*.partial")), time.monotonic() + RNG.uniform(0, 9)
        with start(*words) as process:
            while time.monotonic() < deadline and not (attempt % 2 and set(out.glob(".*.partial")) - stale):
                time.sleep(0.0005)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        mid_write += bool(set(out.glob(".*.partial")) - stale)
        reached.append(ew.load(out / "checkpoint.nc").run.draws if (out / "checkpoint.nc").exists() else 0)
    run(*COMMAND, *words)
    resumed = ew.load(out / "fit.nc")
    assert_same_draws(resumed, fit(draws=draws, seed=resumed.run.settings.seed))
    assert reached == sorted(reached) and not list(out.glob(".*"))
    print(f"  the same {draws:,} draws after 20 kills, {mid_write} of them inside a write; saved draws: {reached}")


def full_disk(folder):
    """The disk has room for the first checkpoint, and not for the finished fit."""
    fit, disk = partial(ew.fit, WINE, chains=1, seed=1), folder / "disk"
    draws = draws_lasting(12, fit)
    fit(draws=draws).save(folder / "whole.nc")
    disk.mkdir()
    script = f'"$@"; status=$?; cp -a {disk} {folder}/kept; exit $status'
    words = [*COMMAND, "fit", WINE, "--chains", 1, "--seed", 1, "--draws", draws, "--out"]
    mount = f"-t tmpfs -o size={(folder / 'whole.nc').stat().st_size * 2 // 3} none {disk}"
    done = run(*with_mount(mount, "sh", "-c", script, "sh", *words, disk), status=1)
    assert "No space left" in done.stderr and "Traceback" not in done.stderr and len(done.stdout.splitlines()) == 79
    saved = ew.load(folder / "kept" / "checkpoint.nc").run.draws
    run(*words, folder / "kept")
    assert_same_draws(ew.load(folder / "kept" / "fit.nc"), ew.load(folder / "whole.nc"))
    print(f"  the table was printed, and the checkpoint resumed from draw {saved:,} of {draws:,} to the same draws")


def saving_share(folder):
    save, spent = checkpoint._Saver.save, []
    checkpoint._Saver.save = lambda saver, run: spent.append(timed(lambda: save(saver, run))[1])
    for name, data in {"wine": WINE, "200 variables": gaussian(200)}.items():
        fit = partial(ew.fit, data, chains=2, warmup=20, seed=1)
        draws, path = draws_lasting(15, fit), folder / f"{name}.nc"
        spent.clear()
        _, seconds = timed(partial(fit, draws=draws, checkpoint=path))
        size = path.stat().st_size / 1e6
        print(f"  {name}: {len(spent)} saves took {sum(spent) / seconds:.1%} of {seconds:.0f} s; {size:.0f} MB")
    checkpoint._Saver.save = save


def interrupt_after(seconds, action):
    """How long `action` takes to return or raise after Ctrl-C."""
    pressed = []
    timer = threading.Timer(seconds, lambda: (pressed.append(time.perf_counter()), os.kill(os.getpid(), signal.SIGINT)))
    timer.start()
    try:
        assert not action().complete
    except KeyboardInterrupt:
        pass
    finally:
        timer.cancel()
    return time.perf_counter() - pressed[0]


def ctrl_c(folder):
    cases = {
        "wine": partial(ew.fit, WINE),
        "200 variables": partial(ew.fit, gaussian(200)),
        "anes96, tempered": partial(ew.fit, ANES, likelihood="tempered"),
        "anes96, simulated": partial(ew.fit, ANES, normaliser="simulated"),
    }
    for name, fit in cases.items():
        short = fit(draws=5)
        warming = [interrupt_after(RNG.uniform(0.5, 2), partial(fit, warmup=200_000, draws=5)) for _ in range(4)]
        drawing = [interrupt_after(RNG.uniform(0.5, 2), partial(short.extend, 100_000)) for _ in range(4)]
        print(f"  {name}: at worst {max(warming):.2f} s in warm-up and {max(drawing):.2f} s while drawing")
    cold = os.environ | {"EDGEWISE_CACHE": str(folder / "cache")}
    for name, flags, options in [
        ("compiling", [], {"env": cold}),
        ("in warm-up", ["--warmup", 10**7], {}),
        ("drawing", [], {}),
        ("drawing, with --out", ["--out", folder / "out"], {}),
    ]:
        with start("fit", WINE, "--sampler", "nuts", "--draws", 10**5, *flags, **options) as process:
            time.sleep(8)
            process.send_signal(signal.SIGINT)
            (table, said), seconds = timed(process.communicate)
        assert process.returncode == 130 and "Traceback" not in said, said
        print(f"  the command, {name}: exited after {seconds:.2f} s with {len(table.splitlines())} lines")


def cluster(folder):
    """Workers are killed in warm-up and in the middle of a round."""
    from distributed import Client, LocalCluster

    fit = partial(ew.fit, with_gaps(pd.read_csv(ANES)), likelihood="tempered", seed=1)
    draws = draws_lasting(25, fit)
    local = LocalCluster(n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with local, Client(local) as client, joblib.parallel_config(backend="dask"):
        delay, killed = interrupt_after(3, partial(fit(draws=5).extend, 50_000)), []

        def kill_each_when_busy():
            for nanny, pause in zip(local.workers.values(), (0, 4, 4), strict=True):
                time.sleep(pause)
                wait_until(lambda nanny=nanny: client.processing().get(nanny.worker_address))
                killed.append(nanny.pid)
                os.kill(nanny.pid, signal.SIGKILL)

        wait_until(lambda: not any(client.processing().values()))
        threading.Thread(target=kill_each_when_busy, daemon=True).start()
        there = fit(draws=draws)
        assert len(killed) == 3
    assert_same_draws(there, fit(draws=draws, jobs=1))
    print(f"  the same 4 × {draws:,} draws as one thread, with 3 workers killed; Ctrl-C took {delay:.2f} s")


def installs(folder):
    run("git", "clone", ROOT, folder / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, folder / "clone")
    shutil.copy(ANES, folder)
    job = ["fit", "anes96.csv", "--seed", 1, "--overwrite", "--out", "out"]
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}}
    for name, source in {"wheel": next(folder.glob("*.whl")), "git": f"git+{(folder / 'clone').as_uri()}"}.items():
        run(sys.executable, "-m", "venv", folder / name)
        run(folder / name / "bin" / "pip", "install", source)
        _, seconds = timed(partial(run, folder / name / "bin" / "edgewise", *job, **options))
        assert ew.load(folder / "out" / "fit.nc").complete and (folder / "out" / "report.html").exists()
        print(f"  {name}: the first fit and report took {seconds:.0f} s")
    options["env"]["HOME"] = str(folder / "wheel" / "home")  # so that no cache can be written either
    frozen = f"--bind -o ro {folder / 'wheel'} {folder / 'wheel'}"
    done = run(*with_mount(frozen, folder / "wheel" / "bin" / "edgewise", *QUICK_FIT, *job[-3:]), **options)
    assert "Set EDGEWISE_CACHE" in done.stderr
    print("  read-only, with a read-only home: it compiles in memory, fits and reports")


def compile_cache(folder):
    """Four first runs at once; then an upgrade that changes a kernel which others call, and no file's date or size."""
    shutil.copytree(ROOT / "src", folder / "src")
    env = os.environ | {"EDGEWISE_CACHE": str(folder / "cache"), "PYTHONPATH": str(folder / "src")}
    processes = [start(*QUICK_FIT, env=env) for _ in range(4)]
    (old,) = {process.communicate()[0] for process in processes}
    warm = run(*COMMAND, *QUICK_FIT, env=env)
    assert not any(process.returncode for process in processes) and warm.stdout == old and "compil" not in warm.stderr
    print("  four processes on an empty cache agree, and a fifth compiles nothing")

    discrete = ["fit", ANES, "--likelihood", "tempered", "--seed", 1, "--draws", 20]
    compiling, cached = (run(*COMMAND, *discrete, env=env) for _ in range(2))
    assert "compil" in compiling.stderr and compiling.stdout == cached.stdout
    print("  NUTS gives the same digits in the process that compiles it and in the next")

    source = folder / "src" / "edgewise" / "kernels" / "vector.py"
    source.write_text(source.read_text().replace("+= left[i] * right[i]", "+= left[i]*right[i]*2"))
    shutil.copystat(ROOT / source.relative_to(folder), source)
    shutil.rmtree(source.parent / "__pycache__", ignore_errors=True)
    upgraded, fresh = (
        start(*QUICK_FIT, env=env | {"EDGEWISE_CACHE": str(folder / cache)}).communicate()[0]
        for cache in ("cache", "empty")
    )
    assert upgraded == fresh != old
    print("  after the upgrade, the old cache gives what an empty one gives, and not the old result")


def memory(folder):
    cases, sizes = [CASES[name] for name in ("gibbs", "gibbs blocks", "nuts blocks", "metropolis")], []
    for seed in range(200):
        cases[seed % len(cases)](draws=200, chains=2, seed=seed).edges()
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(f"  resident MB after 20, 100 and 200 fits: {sizes[19]:.0f}, {sizes[99]:.0f}, {sizes[199]:.0f}")
    assert sizes[199] < 1.05 * sizes[19]


def limits(folder):
    def repeated(name, columns, rows):
        with (folder / name).open("w") as file:
            file.write(",".join(f"v{j}" for j in range(columns)) + "\n")
            file.writelines(["1," * (columns - 1) + "0\n"] * rows)
        return folder / name

    def written(name, frame):
        frame.to_csv(folder / name, index=False)
        return folder / name

    with (folder / "huge.csv").open("wb") as file:
        file.truncate(10**9 + 1)
    with zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as book, book.open("sheet", "w") as sheet:
        sheet.writelines([bytes(10**6)] * 1001)
    pd.Series(np.ones(10_001)).to_csv(folder / "x.csv")
    small = gaussian(3, 408)
    cases = {
        "file size": ["fit", folder / "huge.csv"],
        "unpacked size": ["fit", folder / "packed.xlsx"],
        "rows": ["fit", repeated("rows.csv", 2, 5_000_001)],
        "columns": ["fit", repeated("columns.csv", 20_001, 5)],
        "cells": ["fit", repeated("cells.csv", 2_000, 100_001)],
        "variables": ["fit", written("variables.csv", gaussian(2_001, 20))],
        "categories": ["fit", written("steps.csv", small.assign(q=np.arange(408) % 102)), "--type", "q=ordinal"],
        "groups": ["compare", written("groups.csv", small.assign(g=np.arange(408) % 51)), "--by", "g"],
        "size of a value": ["fit", written("value.csv", small * 1e101)],
        "chains": ["fit", WINE, "--chains", 257],
        "draws": ["fit", WINE, "--draws", 10**8],
        "exact states": ["fit", ANES, "--type", "income=ordinal", "--normaliser", "exact"],
        "measurements": ["subset", folder / "x.csv", folder / "x.csv", "--k", 1],
    }
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (2 * 10**9,) * 2)
    for name, words in cases.items():
        done, seconds = timed(partial(run, *COMMAND, *words, status=2, preexec_fn=cap))
        assert re.search(r"past the limit|at most|from 1 to|2 to 10,000|too large|102 values", done.stderr), done.stderr
        print(f"  {name}: {seconds:.1f} s, {json.dumps(done.stderr.strip()[:100])}")


def subset_speed(folder, n=1000):
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    precision = np.linalg.inv(covariance)

    def plain_loop(x, k, steps):
        order, density = RNG.permutation(n), -np.inf
        for _ in range(steps):
            places = [RNG.integers(k), RNG.integers(k, n)]
            order[places] = order[places[::-1]]
            residual = x.copy()
            residual[order[:k]] -= 1
            proposed = -residual @ (precision @ residual) / 2
            if np.log(RNG.random()) < proposed - density:
                density = proposed
            else:
                order[places] = order[places[::-1]]

    ew.select_subset([0, 1], 1, np.eye(2), draws=1)
    with threadpool_limits(1):
        for k in (10, 100, 500):
            x = RNG.multivariate_normal(np.arange(n) < k, covariance)
            select = partial(ew.select_subset, x, k, covariance, draws=5 * 10**6, warmup=0, chains=1, seed=1)
            found, seconds = timed(select, time.process_time)
            ours, plain = found.draws / seconds, 5000 / timed(partial(plain_loop, x, k, 5000), time.process_time)[1]
            print(
                f"  k = {k}: {ours:,.0f} steps a CPU second, set-up included, against {plain:,.0f}: "
                f"{ours / plain:.0f} times; {found.acceptance:.0%} accepted"
            )


CHECKS = {
    check.__name__: check
    for check in (
        startup,
        kills,
        full_disk,
        saving_share,
        ctrl_c,
        cluster,
        installs,
        compile_cache,
        memory,
        limits,
        subset_speed,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CHECKS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            CHECKS[name](Path(scratch))
