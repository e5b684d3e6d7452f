"""What the tests of saving, resuming and clusters share."""

import subprocess
import sys
import time
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew

WINE = Path(__file__).parents[1] / "examples" / "wine.csv"
ANES = WINE.with_name("anes96.csv")
COMMAND = [sys.executable, "-m", "edgewise"]
AWKWARD = ["=1+1", "<script>alert(1)</script>", "[bold]", "a/b", "Größe", "bell\a\x1b[31m", "-x", "$x_1$"]
PATIENCE = 600  # seconds, only so that a hang ends; a first run has to compile


def with_gaps(frame, but=()):
    gaps = np.random.default_rng(0).random(frame.shape) < 0.04
    return frame.mask(gaps & ~frame.columns.isin(but))


def continuous():
    return with_gaps(pd.read_csv(WINE).iloc[:, :5])


def mixed(*more):
    return with_gaps(pd.read_csv(ANES).iloc[::3][["selfLR", "age", "educ", "income", "TVnews", *more]], but=more)


# Each has missing cells, and state of its own that a chain must carry from one call to the next.
BLOCKS = ew.Priors(edges=ew.StochasticBlock())
CASES = {
    "gibbs": lambda **run: ew.fit(continuous(), priors=ew.Priors(weights=ew.Cauchy(1)), **run),
    "gibbs blocks": lambda **run: ew.fit(continuous(), priors=BLOCKS, **run),
    "gibbs joint": lambda **run: ew.fit(
        continuous(), priors=ew.Priors(edges=ew.BetaBernoulli(), hierarchical=False), **run
    ),
    "nuts blocks": lambda **run: ew.fit(mixed(), priors=BLOCKS, likelihood="tempered", **run),
    "nuts summed": lambda **run: ew.fit(mixed(), priors=ew.Priors(edges=ew.FixedCount(4)), **run),
    "nuts simulated": lambda **run: ew.fit(mixed(), likelihood="full", normaliser="simulated", **run),
    "metropolis": lambda **run: ew.fit(mixed(), sampler="metropolis", likelihood="pseudo", warmup=100, **run),
    "nuts comparison": lambda **run: ew.compare(mixed("vote"), "vote", likelihood="tempered", warmup=60, **run),
    "metropolis comparison": lambda **run: ew.compare(mixed("vote"), "vote", sampler="metropolis", warmup=60, **run),
}


def assert_same_draws(one, other):
    """To the last bit, and in the tallies behind the inclusions too."""
    assert one.likelihood == other.likelihood
    for own, theirs in zip(one.run.chains, other.run.chains, strict=True):
        for field in fields(own.draws):
            np.testing.assert_array_equal(getattr(own.draws, field.name), getattr(theirs.draws, field.name), field.name)
        np.testing.assert_array_equal(own.masses, theirs.masses)
        np.testing.assert_array_equal(own.weight_sums, theirs.weight_sums)
        np.testing.assert_array_equal(own.evidence.batches, theirs.evidence.batches)


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)
