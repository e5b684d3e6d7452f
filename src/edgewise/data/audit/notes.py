"""What was assumed on the way in, said once for all the columns it concerns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit.wild_values import wild_cells
from edgewise.data.coding import MOST_INFERRED_STEPS
from edgewise.data.read.column import Column
from edgewise.data.table import Variable
from edgewise.data.wording import counted, joined, listed, shown

Remark = tuple[str, str]  # a sentence with a gap, and one column's entry for that gap
WILD = "Check what lies far from the rest of its column: "  # the one note that quotes a cell


def without_cells(notes: Iterable[str]) -> tuple[str, ...]:
    """For what is to be shared without the data."""
    return tuple(
        note.partition(WILD)[0] + "Some cells lie far from the rest of their column." if WILD in note else note
        for note in notes
    )


def gather(remarks: Iterable[Remark]) -> list[str]:
    entries = defaultdict(list)
    for sentence, entry in remarks:
        entries[sentence].append(entry)
    return [sentence.format(joined(phrases)) for sentence, phrases in entries.items()]


def coding_remarks(column: Column, variable: Variable, *, inferred: bool) -> Iterable[Remark]:
    name, categories = shown(column.name), variable.categories
    if column.marked:
        yield "Treated as missing, as asked: {}.", f"{name} ({counted(column.marked, 'cell')})"
    if not variable.discrete:
        yield from ((WILD + "{}.", cell) for cell in wild_cells(column))
    if len(categories) == 2 and (column.labels is not None or variable.value_labels):
        words: dict[object, str] = dict(variable.value_labels)
        low, high = (shown(words.get(category, category)) for category in categories)
        yield "Coded as binary: {}.", f"{name} ({low} = 0, {high} = 1)"
    if inferred and variable.nominal:
        yield "Taken as nominal, with no order (`Ordinal([lowest, ...])` or --order gives one): {}.", name
    elif len(categories) > 2 and not column.ordered and inferred:
        by_codes = column.labels is None and bool(np.all(np.diff(np.array(categories)) > 0))
        order = "with the order of the codes assumed" if by_codes else "in the order that the words suggest"
        yield f"Taken as ordinal, {order}: {{}}.", name
    if inferred and not categories and len(column.distinct) <= min(MOST_INFERRED_STEPS, len(column.observed) // 2):
        yield "Taken as continuous, because the few values are unevenly spaced: {}.", name


def category_remarks(variable: Variable, steps: NDArray[np.float64]) -> Iterable[Remark]:
    if not variable.discrete:
        return
    counts = np.bincount(steps[~np.isnan(steps)].astype(int), minlength=len(variable.categories)).tolist()
    for count, sentence in enumerate(("Chosen by nobody, and kept as a step: {}.", "Chosen only once: {}.")):
        if count in counts:
            rare = [category for category, seen in zip(variable.categories, counts, strict=True) if seen == count]
            yield sentence, f"{shown(variable.name)} ({listed(rare)})"


def row_notes(values: NDArray[np.float64], rows_given: int, reasons: Sequence[str] = ()) -> list[str]:
    notes = []
    if len(values) < rows_given:
        why = f": left out {' and '.join(reasons)}" if reasons else ""
        notes.append(f"Used {len(values):,} of {counted(rows_given, 'row')}{why}.")
    if missing := int(np.isnan(values).sum()):
        notes.append(f"Imputing {counted(missing, 'missing cell')} ({missing / values.size:.1%} of all).")
    return notes
