"""How the rows were sampled: their weights, clusters and strata."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgewise.data.options import DataOptions
from edgewise.data.read.column import Column, read_column
from edgewise.data.read.source import Source
from edgewise.data.table import Table
from edgewise.data.wording import counted, listed, shown
from edgewise.errors import DataError

FEWEST_CLUSTERS = 8  # more than there are strata. With fewer, their spread says too little about the error


@dataclass(frozen=True, eq=False)
class Design:
    """The columns that describe the sampling, over all the rows given."""

    weight: Column | None
    clusters: list[Column]  # that together identify one
    strata: list[Column]

    @property
    def counted_rows(self) -> NDArray[np.bool_] | bool:
        """A weight of zero leaves its row out."""
        return True if self.weight is None else self.weight.values != 0

    def applied_to(self, table: Table) -> Table:
        positions, parts = table.positions, []
        if self.weight is not None:
            table = replace(table, weights=_weights(self.weight, positions))
            parts.append(f"weighted by {shown(self.weight.name)}")
        if self.strata:
            table = replace(table, strata=_codes("stratum", self.strata, positions))
        if self.clusters:  # the same label in two strata is two clusters
            table = replace(table, clusters=_codes("cluster", self.strata + self.clusters, positions))
        for codes, columns, noun in (
            (table.clusters, self.clusters, "clusters"),
            (table.strata, self.strata, "strata"),
        ):
            if codes is not None:
                parts.append(f"in {codes.max() + 1:,} {noun} ({listed(column.name for column in columns)})")
        return replace(table, design=", ".join(parts))


def read_design(source: Source, options: DataOptions) -> Design:
    def read(name: str) -> Column:
        named = [raw for raw in source.columns if raw.name == name]
        if len(named) != 1:
            raise DataError(f"{len(named)} columns are named {name!r}. Rename all but one.")
        return read_column(named[0], options.own_missing_codes(name))

    if len(options.weight_columns) > 1:
        raise DataError("sample_weight= or --sample-weight names one column.")
    weight = read(options.weight_columns[0]) if options.weight_columns else None
    return Design(weight, list(map(read, options.cluster_columns)), list(map(read, options.strata_columns)))


def check_enough_clusters(table: Table, where: str = "The rows") -> None:
    if table.clusters is None:
        return
    clusters = len(np.unique(table.clusters))
    strata = 1 if table.strata is None else len(np.unique(table.strata))
    if clusters - strata + 1 < FEWEST_CLUSTERS:
        within = f" in {strata:,} strata" if table.strata is not None else ""
        raise DataError(
            f"{where} fall into {counted(clusters, 'cluster')}{within}, which is too few to tell how much results "
            f"would vary: that takes at least {FEWEST_CLUSTERS - 1 + strata}. To hold a few sites or waves fixed, "
            "name their column with adjust= or --adjust."
        )


def _weights(column: Column, positions: NDArray[np.int64]) -> NDArray[np.float64] | None:
    if column.labels is not None:
        raise DataError(f"The weights in column {column.name!r} must be numbers, not {listed(column.labels, 3)}.")
    weights = column.values[positions]
    _refuse_rows(f"The weight {column.name!r} is missing", positions[np.isnan(weights)], "Give 0 to leave a row out.")
    _refuse_rows(f"The weight {column.name!r} is negative", positions[weights < 0], "A weight is 0 or more.")
    # In single precision, so that weights which differ by a constant factor give the same digits.
    relative = np.maximum(weights / weights.max(), 1e-30).astype(np.float32).astype(float)
    return None if (relative == 1).all() else relative / relative.mean()


def _codes(what: str, columns: list[Column], positions: NDArray[np.int64]) -> NDArray[np.int64]:
    for column in columns:
        gaps = positions[np.isnan(column.values[positions])]
        _refuse_rows(f"Column {column.name!r} names no {what}", gaps, "Fill that in, or delete the rows.")
    labels = np.column_stack([column.values[positions] for column in columns])
    return np.unique(labels, axis=0, return_inverse=True)[1].ravel()


def _refuse_rows(fault: str, rows: NDArray[np.int64], advice: str) -> None:
    if len(rows):
        raise DataError(f"{fault} in {counted(len(rows), 'row')} (data row {listed((rows + 1).tolist(), 5)}). {advice}")
