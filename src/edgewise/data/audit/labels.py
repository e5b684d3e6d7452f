"""Text that would pass for a nominal variable, but is a scale with slips in it, or numbers with a unit."""

import re

import numpy as np

from edgewise.data.answers import natural_order
from edgewise.data.problems import ColumnError, Finding, among_words, unusable
from edgewise.data.read.column import Column
from edgewise.data.wording import counted, listed, shown, to_mark_missing, to_type

WITH_UNIT = re.compile(r"[$€£¥]\s?[+-]?\d[\d.,]*|[+-]?\d[\d.,]*\s?([%$€£¥]|[^\W\d]{1,3}|years?|days?|hours?)")
# These affect which tables are refused.
MOST_LABELS = 20
MOST_SLIPS = 3  # different ones
SLIPS_SHARE = 0.05  # of the answers


def doubt_labels(column: Column) -> ColumnError | None:
    if column.labels is None or column.ordered or not 2 < len(column.distinct) <= MOST_LABELS:
        return None
    name, counts = column.name, np.unique(column.observed, return_counts=True)[1]
    rarest_first = np.argsort(counts, kind="stable")
    labels = [column.answer(value) for value in column.distinct[rarest_first]]
    if natural_order(labels):
        return None
    otherwise = f"If they are categories in no order, pass {to_type(name, 'nominal')}."
    units = {re.sub(r"[\d.,\s+-]|s$", "", str(label)) for label in labels}
    if len(units) == 1 and all(WITH_UNIT.fullmatch(str(label)) for label in labels):
        what = f"holds numbers with a unit ({listed(labels, 3)}), which need to be plain numbers"
        return unusable(name, "Numbers with a unit, which need to be plain numbers", what, otherwise)
    for slips in range(1, min(MOST_SLIPS, len(labels) - 2) + 1):
        cells = int(counts[rarest_first[:slips]].sum())
        if cells <= max(SLIPS_SHARE * len(column.observed), 1) and (order := natural_order(labels[slips:])):
            odd, scale = labels[:slips], [labels[slips + position] for position in order]
            first = column.row_of(column.distinct[rarest_first[0]])
            message = (
                f"Column {name!r} holds the scale {listed(scale)}, but also {listed(odd)} in {counted(cells, 'cell')} "
                f"({shown(odd[0])} in data row {first}). Correct that, or pass {to_mark_missing(name, odd)}. "
                f"{otherwise}"
            )
            return ColumnError(message, among_words, Finding(name, listed(odd), odd))
    return None
