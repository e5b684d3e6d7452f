import json
from dataclasses import fields

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from running import AWKWARD, CASES, assert_same_draws, continuous

import edgewise as ew
from edgewise.data.table import Table
from edgewise.data.variable import Margin, Variable
from edgewise.io import schema
from edgewise.io.storage import sampler
from edgewise.model.spec import Scales, Spec
from edgewise.sampling.normaliser.checks import Checks
from edgewise.sampling.run.draws import Draws, Evidence
from edgewise.sampling.run.state import ChainResult, Run, Settings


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


@pytest.mark.parametrize("by", [None, "wave"])
def test_without_data_the_results_stay_and_no_cell_does(by, rng, path):
    secret = pd.DataFrame(rng.lognormal(size=(300, 4)), columns=["a", "b", "age", "weight"])
    secret.loc[7, "a"] = 98765.4321
    data = secret.assign(school=[f"school {n}" for n in range(30)] * 10, wave=np.repeat([1, 2], 150))
    design = {"adjust": ["age"], "sample_weight": "weight", "cluster": "school", "draws": 20, "warmup": 20, "chains": 1}
    result = ew.compare(data, by, **design) if by else ew.fit(data.drop(columns="wave"), **design)
    cells = [cell.tobytes() for cell in (*secret.to_numpy().ravel(), *result.run.spec.tables[0].weights)]
    result.save(path)
    assert sum(map(path.read_bytes().__contains__, cells)) > 1000
    result.save(path, data=False, overwrite=True)
    assert not any(map(path.read_bytes().__contains__, [*cells, b"school 1", b"98765", b"98,765"]))
    with xr.open_datatree(path, engine="h5netcdf") as file:
        assert file.attrs["holds_data"] == 0 and "sampler" not in file
        assert not any(group.sizes.get("row") for group in file.subtree)
    loaded, pairs = ew.load(path), "differences" if by else "edges"
    pd.testing.assert_frame_equal(getattr(loaded, pairs)(), getattr(result, pairs)())
    with pytest.raises(ew.DataError, match="cannot go on sampling"):
        loaded.extend(1)


def test_without_data_a_transformed_column_is_still_predicted(wine, path):
    fit = ew.fit(wine.assign(hue=wine.hue.clip(upper=1)), draws=50, chains=1, seed=1)
    fit.save(path, data=False)
    coarse, fine = (own.predict(wine, draws=20) for own in (ew.load(path), fit))
    assert ((coarse - fine).std() < 0.25 * wine.std()).all()  # a bin of 10 in 178 rows spans about a fifth of an SD
    assert ew.load(path).simulate(500, seed=1).hue.max() == 1


def test_each_reason_comes_back_as_itself(rng, path):
    rows = pd.DataFrame(rng.normal(size=(600, 3)), columns=["x", "y", "follow_up"]).assign(asked=np.arange(600) % 2)
    rows = rows.assign(y=rows.y + rows.x.abs() * 2, follow_up=rows.follow_up.where(rows.asked == 1))
    fit = ew.fit(rows, draws=50, chains=1, seed=1)
    fit.save(path)
    np.testing.assert_array_equal(ew.load(path).run.spec.tables[0].blind_spots, [2, 0, 0, 0, 0, 1])


def test_xarray_shows_the_file_by_name(fit, path):
    fit.save(path)
    edge = fit.edges().iloc[3]
    with xr.open_datatree(path, engine="h5netcdf") as file:
        assert (file.attrs["format_version"], file.attrs["holds_data"], file.attrs["complete"]) == (2, 1, 1)
        assert json.loads(file.attrs["versions"])["numpy"] == np.__version__
        np.testing.assert_array_equal(file["table_0/cells"].sel(variable="ash"), continuous().ash)
        assert file["estimates/weight"].sel(source=edge.target, target=edge.source) == np.float32(edge.weight)
        precisions = file["draws/value"].sel(chain=1, parameter="precision ash")
        np.testing.assert_array_equal(precisions, fit.run.chains[1].draws.dense[:, 7])


@pytest.mark.parametrize(
    ("record", "stored", "stored_apart"),
    [
        (Run, schema.RUN, {"spec", "settings", "chains", "versions", "warming"}),
        (Settings, schema.SETTINGS, set()),
        (Spec, schema.SPEC, {"tables", "priors", "differences", "fitted_scales"}),
        (Scales, schema.SCALES, set()),
        (Table, schema.TABLE, {"variables"}),
        (Variable, schema.VARIABLE, {"margin"}),
        (Margin, schema.MARGIN, set()),
        (Draws, schema.DRAWS, {"statistics"}),
        (ChainResult, schema.TALLIES, {"draws", "evidence", "checks", "snapshot"}),
        (Evidence, schema.EVIDENCE, set()),
        (Checks, schema.CHECKS, set()),
    ],
)
def test_the_schema_leaves_no_field_out(record, stored, stored_apart):
    assert {field.name for field in fields(record)} == {own.field for own in stored} | stored_apart


@pytest.mark.parametrize("draws", [1, 5])
def test_a_fit_with_no_data_no_edges_and_hardly_a_draw_comes_back(draws, path):
    fit = ew.sample_prior({"a": "continuous", "b": "continuous"}, graph=[], draws=draws, chains=2, seed=1)
    fit.save(path)
    assert_same_draws(ew.load(path).extend(9), fit.extend(9))


@pytest.mark.parametrize("loss", ["deleted", "damaged", "of another version"])
def test_the_result_outlives_the_sampler_state(loss, fit, path, monkeypatch):
    fit.save(path)
    with h5py.File(path, "r+") as file:
        if loss == "deleted":
            del file["sampler"]
        elif loss == "damaged":
            file["sampler/state"][0] ^= 1
        else:
            monkeypatch.setattr(sampler, "SAMPLER_VERSION", "later")
    loaded = ew.load(path)
    assert_same_draws(loaded, fit)
    with pytest.warns(UserWarning, match="warmed up again"):
        assert loaded.extend(5).run.draws == 65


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
        file.attrs["format_version"] = 3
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
