"""Integrating a column's redrawn cells out of the likelihood."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import edgewise as ew
from edgewise.model.layout import DIAGONAL
from edgewise.model.model import assign
from edgewise.sampling.moves.gappy_columns import gappy_columns, integration_gain
from edgewise.sampling.run.revival import revive


@pytest.mark.parametrize("column", range(3))
def test_the_slopes_are_those_of_the_gain(column, rng):
    frame = pd.DataFrame(rng.standard_normal((300, 1)) + rng.standard_normal((300, 5)), columns=list("abxyz"))
    frame = frame.assign(a=frame.a > 0, b=np.digitize(frame.b, [-1, 1]), y=frame.y.clip(lower=0))
    frame.loc[::3, "x"], frame.loc[::4, "z"] = np.nan, np.nan
    run = ew.fit(frame, chains=1, draws=5, seed=1, progress=False).run
    model = revive(run, run.chains[0]).state.model
    assert sorted(gappy_columns(model)) == [0, 1, 2]
    slots, work, step = np.flatnonzero(model.layout.kind != DIAGONAL), np.zeros((2, 6)), 1e-5

    def gain_at(slot, change):
        value = model.parameters[slot]
        assign(model, slot, value + change)
        gain = integration_gain(model, column, slots[:0], np.zeros(0), work)
        assign(model, slot, value)
        return gain

    slopes = np.zeros(len(slots))
    integration_gain(model, column, slots, slopes, work)
    assert_allclose(slopes, [(gain_at(k, step) - gain_at(k, -step)) / (2 * step) for k in slots.tolist()], atol=1e-5)
