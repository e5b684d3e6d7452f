"""The tables in tests/reference, and the settings under which the package has bgms's posterior."""

from pathlib import Path

import pandas as pd

import edgewise as ew

AS_BGMS = {
    "likelihood": "pseudo",
    "standardize": False,
    "missing": "drop",
    "priors": ew.Priors(thresholds=ew.BetaPrime(0.5, 0.5), hierarchical=False),
}


def bgms_cases(anes, wine):
    """The data and types behind each reference table that the examples allow."""
    fifth = anes.iloc[::5]
    small = fifth[["selfLR", "educ", "vote", "TVnews"]].join(_z_scored(fifth[["age", "income", "logpopul"]]))
    scales = fifth[["selfLR", "ClinLR", "DoleLR", "PID", "educ", "TVnews"]]
    return {
        "wine": (_z_scored(wine), None),
        "anes_small": (small, None),
        "anes_blume_capel": (scales, ew.BlumeCapel(4)),
    }


def _z_scored(data):
    return (data - data.mean()) / data.std()


def by_pair(edges):
    """Sorted by pair, whichever of its ends was named first."""
    pairs = [" ".join(sorted(pair)) for pair in zip(edges.source, edges.target, strict=True)]
    return edges.set_axis(pairs).sort_index()


def beside(edges, name):
    """`edges` and a reference table, row for row."""
    edges, reference = by_pair(edges), by_pair(pd.read_csv(Path(__file__).parents[1] / "reference" / f"{name}.csv"))
    assert edges.index.equals(reference.index)
    return edges, reference
