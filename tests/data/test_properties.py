"""Any small table gives finite scores or a DataError, and nothing else."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.data.load import decode, encode, inspect_table, load_groups, load_table
from edgewise.data.types import BlumeCapel, Continuous, Ordinal
from edgewise.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")
quickly = settings(derandomize=True, deadline=None, max_examples=200, database=None)

WORDS = st.sampled_from(["yes", "No", "NA", "", "1", "2,5", "1.234", "inf", "1e999", "true"])
ANYTHING = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), WORDS, st.text(max_size=3), st.dates())
HONEST = [st.integers(1, 4), st.floats(-50, 50), st.booleans(), st.none() | st.integers(0, 2)]
ODD = [st.floats(), st.sampled_from([1, 2, 9, 99, -9]), WORDS, ANYTHING]
TYPES = [None, None, "continuous", "ordinal", "binary", BlumeCapel(1), Ordinal(range(5)), Continuous(0, 1)]
OPTIONS = st.fixed_dictionaries(
    {
        "types": st.dictionaries(st.sampled_from("ab"), st.sampled_from(TYPES)),
        "missing": st.sampled_from(["impute", "drop"]),
        "missing_values": st.sampled_from([None, [99, "yes"]]),
    }
)


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 12))
    kinds = draw(st.lists(st.sampled_from(HONEST * 3 + ODD), min_size=2, max_size=4))
    cells = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    return pd.DataFrame(dict(zip("abcd", cells, strict=False)))


def assert_sound(table):
    for span, values in zip(table.spans, table.values.T, strict=True):
        assert np.array_equal(np.isfinite(table.scores()[:, span]).all(axis=1), ~np.isnan(values))
    for variable, values in zip(table.variables, table.values.T, strict=True):
        assert 0 < variable.scale < np.inf
        json.dumps(variable.categories, allow_nan=False)
        if variable.discrete:
            assert set(values[~np.isnan(values)]) <= set(range(len(variable.categories)))
    np.testing.assert_array_equal(encode(decode(table.values, table.variables), table), table.values)


@quickly
@given(frames(), OPTIONS)
def test_a_frame_loads_exactly_when_inspection_finds_no_problem(frame, options):
    if inspect_table(frame, **options).problems:
        with pytest.raises(DataError):
            load_table(frame, **options)
    else:
        assert_sound(load_table(frame, **options))


@quickly
@given(frames(), OPTIONS)
def test_any_frame_gives_sound_groups_or_a_data_error(frame, options):
    try:
        groups = load_groups(frame.assign(group=frame.index % 2), "group", **options)
    except DataError:
        return
    for table in groups.values():
        assert_sound(table)


@quickly
@given(frames(), st.sampled_from(",;\t "), st.text(',;"\n 1a', max_size=6), st.integers(0, 60))
def test_any_damaged_file_gives_a_sound_table_or_a_named_cause(tmp_path_factory, frame, separator, damage, place):
    text = frame.to_csv(sep=separator, index=False)
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text[:place] + damage + text[place:], encoding="utf-8")
    try:
        table = load_table(path)
    except DataError as error:
        assert "Cannot read" not in str(error)  # the catch-all for a library's errors would hide one of ours
    else:
        assert_sound(table)
