"""What a column's own words say about its categories: their order, or that they are no variable at all."""

from collections.abc import Sequence

import pandas as pd

from edgewise.data.answers import natural_order
from edgewise.data.audit.suspicions import scale_codes
from edgewise.data.limits import LIMITS
from edgewise.data.problems import ColumnError, tick_or_blank, unusable
from edgewise.data.read.cells import key, plain
from edgewise.data.read.column import Column
from edgewise.data.table import Category, Variable
from edgewise.data.wording import counted

NEGATIONS = {"no", "n", "nein", "non", "nee", "nej", "none", "never", "absent", "disagree", "incorrect"}


def worded_steps(column: Column) -> list[Category] | None:
    """A column of text from its lowest answer to its highest, if it has two or they make a known scale."""
    labels = [column.answer(value) for value in column.distinct]
    if len(labels) <= LIMITS["categories"] and (order := natural_order(labels)):
        return [labels[position] for position in order]
    if len(labels) == 2:
        return sorted(labels, key=lambda text: (key(text) not in NEGATIONS, str(key(text))))
    return None


def labelled_steps(column: Column) -> list[Category] | None:
    """The codes of a scale in which every answer has a label. They are one step apart, whatever their numbers."""
    labels = column.value_labels
    if column.ordered or not 2 <= len(labels) <= LIMITS["categories"]:
        return None
    if not all(labels.get(code) for code in column.distinct.tolist()):
        return None
    codes = scale_codes(column).tolist()
    order = natural_order([labels[code] for code in codes])
    # A scale that runs from "agree" to "disagree" keeps the direction of its codes.
    if order and order[::-1] != sorted(order):
        codes = [codes[position] for position in order]
    return [plain(code) for code in codes]


def category_names(column: Column) -> list[Category]:
    """A nominal column's answers, by their value labels if each has its own."""
    codes = column.distinct.tolist()
    names = [column.value_labels.get(code, "").strip() for code in codes]
    words = {word for name in names if name and isinstance(word := key(name), str)}
    return list(names) if len(words) == len(codes) else [column.answer(code) for code in codes]


def high_label(variable: Variable) -> str:
    """The answer that a binary variable's signs refer to, where a reader could not tell. Otherwise empty."""
    if variable.type_name != "binary":
        return ""
    words: dict[object, str] = dict(variable.value_labels)
    low, high = (words.get(category, category) for category in variable.categories)
    is_evident = not isinstance(high, str) or low == "" or natural_order([low, high]) == [0, 1]
    return "" if is_evident else str(high)


def with_high_labels(table: pd.DataFrame, variables: Sequence[Variable]) -> pd.DataFrame:
    """A table of variables or of pairs, with last columns that give their `high_label`s if any variable has one."""
    highs = {variable.name: high_label(variable) for variable in variables}
    if not any(highs.values()):
        return table
    added = {"variable": "high", "source": "source_high", "target": "target_high"}
    return table.assign(**{new: table[names].map(highs) for names, new in added.items() if names in table})


def one_value(column: Column) -> ColumnError:
    """What to say of a column in which every answer is the same."""
    answer, given = column.answer(column.distinct[0]), len(column.observed)
    blanks = len(column.values) - given - column.marked
    could_be_tick = answer != "" and key(answer) not in {0.0, *NEGATIONS}
    if could_be_tick and blanks > 0:
        return tick_or_blank(column.name, answer)
    what = f"is {answer!r} in all {counted(given, 'row')} that are used and have a value"
    return unusable(column.name, "Constant", what)
