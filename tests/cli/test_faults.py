"""The command, when its surroundings fail."""

import os
import subprocess

import pytest
from running import COMMAND, PATIENCE, WINE

import edgewise as ew
from edgewise.cli.analysis import analyse
from edgewise.cli.flags import OutputFlags, SamplingFlags

COLUMNS = ["alcohol", "ash", "hue"]
FIT = [*COMMAND, "fit", str(WINE), "--columns", ",".join(COLUMNS), "--draws", "30", "--seed", "1"]


def fit_into(folder, before=lambda: None, overwrite=False):
    def estimate(**arguments):
        before()
        return ew.fit(WINE, columns=COLUMNS, **arguments)

    analyse(estimate, SamplingFlags(draws=30, chains=1), OutputFlags(out=folder, overwrite=overwrite))


@pytest.fixture
def blank_report(monkeypatch):
    monkeypatch.setattr(ew.Fit, "report", lambda fit, path, **_: path.write_text(""))


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_run_on_one_folder_is_refused(overwrite, tmp_path, blank_report):
    def second_run():
        with pytest.raises(ew.DataError, match="Another run is writing"):
            fit_into(tmp_path, overwrite=overwrite)

    fit_into(tmp_path, second_run)
    assert ew.load(tmp_path / "fit.nc").complete and not list(tmp_path.glob(".*"))


def test_a_report_that_fails_costs_no_draw(tmp_path, blank_report, monkeypatch, capsys):
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(ew.Fit, "report", lambda *_, **__: 1 / 0)
        fit_into(tmp_path)
    assert "Wrote fit.nc, edges.csv" in capsys.readouterr().err
    seed = ew.load(tmp_path / "fit.nc").run.settings.seed
    fit_into(tmp_path)
    assert ew.load(tmp_path / "fit.nc").run.settings.seed == seed
    assert (tmp_path / "report.html").exists() and not (tmp_path / "checkpoint.nc").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("closing", "kept", "expected"), [(">&-", "stderr", "edgewise fit"), ("2>&-", "stdout", "source,")]
)
def test_a_closed_stream_spares_the_other(closing, kept, expected):
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *FIT], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0 and expected in getattr(done, kept) and "Traceback" not in done.stdout + done.stderr


@pytest.mark.parametrize(("broken", "status", "expected"), [("stdout", 1, "edgewise fit"), ("stderr", 0, "source,")])
def test_a_pipe_with_no_reader_spares_the_other(broken, status, expected):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, broken: writer}
    done = subprocess.run(FIT, **streams, text=True, timeout=PATIENCE)
    os.close(writer)
    shown = done.stdout or done.stderr
    assert done.returncode == status and expected in shown and "Traceback" not in shown and "Exception" not in shown
