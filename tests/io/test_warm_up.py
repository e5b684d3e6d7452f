"""A warm-up that is killed carries on from its checkpoint."""

import pytest
from running import CASES, assert_same_draws

import edgewise as ew
from edgewise.io import checkpoint
from edgewise.sampling.run import watch
from edgewise.sampling.run.chain import Chain


class Crash(BaseException):
    pass


@pytest.mark.parametrize("case", ["gibbs", "nuts blocks", "nuts simulated"])
def test_a_killed_warm_up_resumes_to_the_same_draws_with_less_work(case, tmp_path, monkeypatch):
    iterations, call, path = [], Chain._call, tmp_path / "checkpoint.nc"

    def counted(chain, most):
        iterations.append(len(draws := call(chain, most)))
        return draws

    def crash_late(saver, run_so_far):
        if sum(iterations) > 0.6 * whole:
            saver.save(run_so_far())
            raise Crash

    monkeypatch.setattr(Chain, "_call", counted)
    settings = {"draws": 5, "chains": 2, "jobs": 1, "seed": 1}
    unbroken, whole = CASES[case](**settings), sum(iterations)
    iterations.clear()
    with monkeypatch.context() as killed, pytest.raises(Crash):
        killed.setattr(watch, "KEEPING_SECONDS", 0)
        killed.setattr(checkpoint._Saver, "save_if_due", crash_late)
        CASES[case](**settings, checkpoint=path)
    with pytest.raises(ew.DataError, match="no draws yet"):
        ew.load(path)
    iterations.clear()
    assert_same_draws(CASES[case](**settings, checkpoint=path), unbroken)
    assert sum(iterations) < 0.5 * whole
