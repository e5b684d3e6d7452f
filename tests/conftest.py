import signal
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from matplotlib import pyplot

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# A process started in the background ignores Ctrl-C, and the tests that press it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def no_windows():
    """Nor any figure left open, whichever file a worker runs next."""
    matplotlib.use("Agg")
    yield
    pyplot.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def anes():
    return pd.read_csv(EXAMPLES / "anes96.csv")


@pytest.fixture
def wine():
    return pd.read_csv(EXAMPLES / "wine.csv")
