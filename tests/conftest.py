from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def anes():
    return pd.read_csv(EXAMPLES / "anes96.csv")


@pytest.fixture
def wine():
    return pd.read_csv(EXAMPLES / "wine.csv")
