"""The file of `--communities`: a variable and its community on each line."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from edgewise.data.read.files import open_source
from edgewise.data.read.source import Reading, with_blanks
from edgewise.data.wording import refuse
from edgewise.errors import DataError, unknown
from edgewise.results.summaries.communities import as_name, membership


def read_communities(path: Path, names: Collection[str]) -> pd.Series:
    """By name. The community is in the column of that heading, or else the second. The headings may be left out."""
    columns = open_source(path, Reading(header=1)).columns
    if len(columns) < 2:
        raise DataError(f"{str(path)!r} needs two columns: each variable's name, and its community.")
    chosen = next((column for column in columns[1:] if column.name.casefold() == "community"), columns[1])
    variables, communities = (
        [(as_name(cell) or "").strip() for cell in (column.name, *with_blanks(column.cells))]
        for column in (columns[0], chosen)
    )
    variables = [name if name in names else name.removeprefix("'") for name in variables]  # as our own CSV guards it
    lines = [(name, own) for name, own in zip(variables, communities, strict=True) if name]
    lines = lines[variables[0] != "" and variables[0] not in names :]
    refuse([f"In {str(path)!r}: {unknown('variable', name, names)}" for name, _ in lines if name not in names])
    return membership(pd.Series([own for _, own in lines], [name for name, _ in lines]), list(names))
