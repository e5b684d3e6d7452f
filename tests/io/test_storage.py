import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from running import AWKWARD, CASES, assert_same_draws, continuous

import edgewise as ew

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def fit():
    return ew.fit(continuous(), draws=60, chains=2, seed=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.mark.parametrize("case", CASES)
def test_save_load_and_extend_on_one_thread_equal_a_longer_run_on_two(case, path):
    first = CASES[case](draws=37, chains=2, seed=3, jobs=1)
    first.save(path)
    loaded = ew.load(path)
    assert type(loaded) is type(first) and repr(loaded) == repr(first)
    assert_same_draws(loaded.extend(53, jobs=1), CASES[case](draws=90, chains=2, seed=3, jobs=2))


def test_names_categories_and_priors_come_back_as_they_were(wine, path):
    frame = wine.iloc[:, :8].set_axis(AWKWARD, axis=1)
    frame["flag"], frame["word"] = wine.hue > 1, np.where(wine.proline > 700, "sí", "=no")
    matrix = pd.DataFrame(0.25, frame.columns, frame.columns).assign(unused="text")
    fit = ew.fit(frame, priors=ew.Priors(edges=matrix, weights=ew.Cauchy(np.float32(2))), draws=20, warmup=20, chains=1)
    fit.save(path)
    loaded = ew.load(path)
    assert loaded.run.spec.variables == fit.run.spec.variables
    assert [type(v.categories[0]) for v in loaded.run.spec.variables[-2:]] == [bool, str]
    assert loaded.run.spec.priors.weights == ew.Cauchy(2) and loaded.run.settings == fit.run.settings
    pd.testing.assert_frame_equal(loaded.edges(), fit.edges())


def test_a_correlation_matrix_is_data_too(wine, path):
    fit = ew.fit(wine.corr(), n=178, draws=20, chains=1, seed=1)
    fit.save(path)
    assert_same_draws(ew.load(path).extend(5), ew.fit(wine.corr(), n=178, draws=25, chains=1, seed=1))
    fit.save(path, data=False, overwrite=True)
    assert ew.load(path).run.spec.tables[0].correlation is None


@pytest.mark.parametrize("case", ["gibbs", "nuts comparison"])
def test_without_data_the_results_stay_and_no_cell_does(case, path):
    result = CASES[case](draws=30, chains=1, seed=1)
    table = result.run.spec.tables[0]
    cells = [*table.values[:, -1 if case == "gibbs" else 1], *table.scores()[:, 1]]
    result.save(path)
    assert any(cell.tobytes() in path.read_bytes() for cell in cells if cell % 1 > 0)
    result.save(path, data=False, overwrite=True)
    assert not any(cell.tobytes() in path.read_bytes() for cell in cells if cell % 1 > 0)
    with xr.open_dataset(path, engine="h5netcdf") as file:
        assert file.attrs["holds_data"] == 0
        assert not [name for name in file if name.startswith("table_") or "snapshot" in name]
    loaded, pairs = ew.load(path), "edges" if case == "gibbs" else "differences"
    pd.testing.assert_frame_equal(getattr(loaded, pairs)(), getattr(result, pairs)())
    with pytest.raises(ew.DataError, match="cannot go on sampling"):
        loaded.extend(1)


def test_the_file_is_netcdf_that_says_what_wrote_it(fit, path):
    fit.save(path)
    with xr.open_dataset(path, engine="h5netcdf") as file:
        assert (file.attrs["format_version"], file.attrs["holds_data"], file.attrs["complete"]) == (1, 1, 1)
        assert json.loads(file.attrs["versions"])["numpy"] == np.__version__
        np.testing.assert_array_equal(file["table_values_float64"].values.reshape(-1, 5), continuous())


def test_saving_replaces_a_file_only_when_asked(fit, path):
    path.write_text("mine")
    path.chmod(0o600)
    with pytest.raises(ew.DataError, match="overwrite=True"):
        fit.save(path)
    assert path.read_text() == "mine"
    fit.save(path, overwrite=True)
    assert ew.load(path).run.draws == 60 and path.stat().st_mode & 0o777 == 0o600
    for nowhere in (path.parent, path.parent / "missing" / "fit.nc"):
        with pytest.raises(ew.DataError, match="Cannot write"):
            fit.save(nowhere, overwrite=True)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_failed_write_leaves_the_last_file_and_nothing_else(share, fit, path):
    resource = pytest.importorskip("resource")
    fit.save(path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(before)), limits[1]))
    try:
        with pytest.raises(OSError):
            fit.save(path, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_damage_is_reported_or_changes_nothing(fit, path, rng):
    fit.save(path)
    assert_same_draws(ew.load(path), fit)
    whole, refused = path.read_bytes(), 0
    cut = [whole[:length] for length in (0, 100, len(whole) // 2, len(whole) - 1)]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in rng.integers(len(whole), size=60)]
    for content in cut + flipped:
        path.write_bytes(content)
        try:
            assert_same_draws(ew.load(path), fit)
        except ew.DataError:
            refused += 1
    assert refused > len(cut)


def test_other_files_and_newer_versions_are_refused(fit, path):
    with pytest.raises(ew.DataError, match="No such file"):
        ew.load(path)
    xr.Dataset({"a": ("i", [1])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ew.DataError, match="not a fit"):
        ew.load(path)
    fit.save(path, overwrite=True)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(ew.DataError, match="Upgrade edgewise"):
        ew.load(path)


@pytest.mark.parametrize("spoil", [dict.popitem, lambda state: state.update({"model.parameters": np.zeros(3)})])
def test_the_state_of_another_sampler_gives_way_to_a_new_warm_up(spoil, fit, path):
    fit.save(path)
    loaded = ew.load(path)
    spoil(loaded.run.chains[0].snapshot)
    with pytest.warns(UserWarning, match="warmed up again"):
        loaded.extend(40)
    assert loaded.run.draws == 100 and "warmed up again" in repr(loaded)
    for longer, before in zip(loaded.run.chains, fit.run.chains, strict=True):
        np.testing.assert_array_equal(longer.draws.dense[:60], before.draws.dense)
        np.testing.assert_allclose(longer.masses.sum(axis=1), before.masses.sum(axis=1) * 100 / 60)


def test_a_version_1_file_opens_with_its_results():
    fit, expected = ew.load(DATA / "version_1.nc"), pd.read_csv(DATA / "version_1.csv")
    pd.testing.assert_frame_equal(fit.edges()[expected.columns], expected, check_dtype=False)
    assert fit.run.spec.tables[0].values.shape == (60, 4) and fit.run.settings.seed == 1


def test_a_version_1_file_goes_on_sampling():
    assert ew.load(DATA / "version_1.nc").extend(5).run.draws == 25
