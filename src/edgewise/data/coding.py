"""From a column to a variable: its type, its categories, and each value's step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit.suspicions import scale_codes
from edgewise.data.limits import LIMITS, check_limit
from edgewise.data.problems import unusable
from edgewise.data.read.cells import Key, key, plain
from edgewise.data.read.column import LARGEST, Column
from edgewise.data.scales import category_names, labelled_steps, one_value, worded_steps
from edgewise.data.table import Category, Variable
from edgewise.data.types import Binary, BlumeCapel, Continuous, Nominal, Ordinal, VariableType, is_fixed
from edgewise.data.wording import counted, listed, to_exclude, to_mark_missing, to_order, to_type
from edgewise.errors import DataError

MOST_INFERRED_STEPS = 12
ROWS_FOR_A_CATEGORY = 20  # of a covariate that is taken as nominal
MOST_INFERRED_LABELS = 20  # of a nominal variable
FEWEST_ROWS_A_LABEL = 5  # on average, of one that has more


def code_column(column: Column, kind: VariableType | None) -> tuple[Variable, NDArray[np.float64]]:
    """The variable that a column is, under the user's type or the inferred one, and its coded values."""
    if len(column.distinct) < 2 and not is_fixed(kind):
        raise one_value(column)
    categories: Sequence[Any] | None = None
    if isinstance(kind, Nominal) and not is_fixed(kind) and len(column.distinct) > 2:
        _refuse_scattered(column)
        categories = category_names(column)
    elif kind is None and _has_no_order(column):
        kind, categories = Nominal(), category_names(column)
    elif not isinstance(kind, Continuous):
        categories = kind.categories if kind and is_fixed(kind) else _learn_categories(column, kind)
    if column.labels is None and categories and all(isinstance(key(c), float) for c in categories):
        categories = [key(c) if isinstance(c, str) else c for c in categories]  # flags give numbers as text
    kind = kind or (Ordinal() if categories else Continuous())
    variable = declare(column.name, kind, categories, column.label)
    value_labels = tuple((code, text) for code, text in column.value_labels.items() if text and variable.discrete)
    variable = replace(variable, missing_codes=column.missing_codes, value_labels=value_labels)
    if variable.nominal:
        variable = _commonest_first(variable, code_values(column, variable))
    values = code_values(column, variable)
    return measure(variable, values, kind), values


def _refuse_scattered(column: Column) -> None:
    """Each category costs a weight for every other variable, so this would take long and show nothing."""
    count, rows = len(column.distinct), np.count_nonzero(~np.isnan(column.values))
    if count > max(MOST_INFERRED_LABELS, rows / FEWEST_ROWS_A_LABEL):
        raise DataError(
            f"Column {column.name!r} is given as nominal, but has {count:,} different values in {rows:,} rows, too "
            f"few rows for each. Join them into fewer categories, or pass {to_exclude(column.name)}."
        )


def as_covariate(
    variable: Variable, steps: NDArray[np.float64], inferred: bool
) -> tuple[Variable, NDArray[np.float64]]:
    """Codes such as 1 to 5 may be sites and not steps, so where the rows allow it each gets an effect of its own."""
    variable, count = replace(variable, role="covariate"), len(variable.categories)
    seen = ~np.isnan(steps)
    if not (inferred and variable.kind == "ordinal" and 2 < count <= seen.sum() / ROWS_FOR_A_CATEGORY):
        return variable, steps
    nominal = _commonest_first(replace(variable, kind="nominal", center=0.0, scale=1.0), steps)
    new_steps = np.array([*(nominal.categories.index(category) for category in variable.categories), np.nan])
    return nominal, new_steps[np.where(seen, steps, -1).astype(int)]


def declare(name: str, kind: VariableType, categories: Sequence[Any] | None, label: str = "") -> Variable:
    """A variable as it is before any values are seen."""
    if isinstance(kind, Continuous):
        ranked = bool(kind.transform) and kind.center is None and kind.scale is None
        return Variable(
            name, "continuous", center=float(kind.center or 0), scale=float(kind.scale or 1), label=label, ranked=ranked
        )
    steps = tuple(map(plain, categories or ()))
    check_limit("categories", len(steps), f"Column {name!r}", f"Merge some, or pass {to_type(name, 'continuous')}.")
    keys = [key(category) for category in steps]
    if len(set(keys)) < max(len(keys), 2) or {"nan", np.inf, -np.inf} & set(keys):
        raise DataError(f"Column {name!r} needs two or more categories, each listed once, not {list(steps)!r}.")
    variable = Variable(name, "ordinal", steps, center=(len(steps) - 1) / 2, label=label)
    if isinstance(kind, Nominal) and len(steps) > 2:  # two categories are a binary variable, whatever their order
        return replace(variable, kind="nominal", center=0.0, shares=(1 / len(steps),) * len(steps))
    if not isinstance(kind, BlumeCapel):
        return variable
    if key(kind.baseline) not in keys:
        raise DataError(
            f"The baseline {plain(kind.baseline)!r} is not a category of column {name!r}, which has "
            f"{listed(steps, 12)}. Choose one of those, or list the whole scale with categories= or --order."
        )
    return replace(variable, kind="blume-capel", baseline=keys.index(key(kind.baseline)))


def code_values(column: Column, variable: Variable) -> NDArray[np.float64]:
    """The column as steps of a discrete variable, or as values of a continuous one."""
    if not variable.discrete:
        if column.labels is None:
            return column.values
        numbers = [key(label) for label in column.labels]
        if all(isinstance(number, float) for number in numbers):  # True and False, or a descending categorical
            return np.array([*numbers, np.nan])[np.nan_to_num(column.values, nan=-1).astype(int)]
        raise DataError(
            f"Column {column.name!r} is continuous but holds text: {listed(column.labels, 4)}. "
            f"Correct that, or leave it out with {to_exclude(column.name)}."
        )
    step_of = {key(category): step for step, category in enumerate(variable.categories)}
    # A code and its label are two ways to write one category.
    synonyms = [(code, word) for code, text in variable.value_labels if isinstance(word := key(text), str)]
    pairs: list[tuple[Key, Key]] = [*synonyms, *((word, code) for code, word in synonyms)]
    step_of = {other: step_of[known] for known, other in pairs if known in step_of} | step_of
    meanings = column.distinct.tolist() if column.labels is None else [key(column.answer(v)) for v in column.distinct]
    steps = np.array([*(step_of.get(meaning, np.nan) for meaning in meanings), np.nan])
    if len(others := column.distinct[np.isnan(steps[:-1])]):
        answers = [column.answer(value) for value in others]
        cells = counted(int(np.isin(column.values, others).sum()), "cell")
        raise DataError(
            f"Column {column.name!r} has {listed(answers)} in {cells}, "
            f"but its categories are {listed(variable.categories, 12)}. Correct one or the other, or, "
            f"if that means 'no answer', pass {to_mark_missing(column.name, answers)}."
        )
    return steps[np.searchsorted(column.distinct, column.values)]  # NaN sorts last


def measure(
    variable: Variable,
    values: NDArray[np.float64],
    kind: VariableType | None,
    weights: NDArray[np.float64] | None = None,
) -> Variable:
    """The variable with the mean and SD of these values, unless its type fixes them or the values give none."""
    if variable.nominal or (isinstance(kind, Continuous) and is_fixed(kind)):
        return variable
    missing = np.isnan(values)
    seen = values[~missing] if missing.any() else values
    if not len(seen):
        return replace(variable, scale=1.0)
    center = float(np.average(seen, weights=None if weights is None else weights[~missing]))
    deviations = seen - center
    if weights is not None:
        deviations *= np.sqrt(weights[~missing] / weights[~missing].mean())
    scale = float(np.sqrt(np.einsum("i,i", deviations, deviations) / max(len(seen) - 1, 1)))
    if isinstance(kind, Continuous):
        center, scale = float(center if kind.center is None else kind.center), float(kind.scale or scale)
    if not variable.discrete and scale < 1 / LARGEST:
        raise DataError(f"Column {variable.name!r} varies too little to compute with. Rescale it.")
    return replace(variable, center=center, scale=scale or 1.0)


def regular_grid(codes: NDArray[np.float64], most: int) -> list[Category] | None:
    """The coarsest evenly spaced grid through these sorted codes, if it has at most `most` points."""
    if len(codes) > most:
        return None
    low, high = float(codes[0]), float(codes[-1])
    shares = ((codes - low) / (high - low)).tolist()
    for gaps in range(len(codes) - 1, most):
        if all(abs(share * gaps - round(share * gaps)) < 1e-4 for share in shares):
            chosen = {round(share * gaps): code for share, code in zip(shares, codes.tolist(), strict=True)}
            digits = 9 - int(np.log10(high - low))
            grid = [chosen.get(step, round(low + (high - low) * step / gaps, digits)) for step in range(gaps + 1)]
            return list(map(plain, grid)) if len(chosen) == len(codes) else None
    return None


def _has_no_order(column: Column) -> bool:
    """Whether it has a few labels that recur, and make no known scale. Taking those as nominal assumes nothing."""
    count = len(column.distinct)
    if column.labels is None:
        return column.nominal and count > 2 and all(code in column.value_labels for code in column.distinct.tolist())
    recur = 2 < count <= min(MOST_INFERRED_LABELS, len(column.observed) / 2)
    return recur and not column.ordered and worded_steps(column) is None


def _commonest_first(variable: Variable, steps: NDArray[np.float64]) -> Variable:
    """Ties go to the category seen first, so that no name and no listed order changes a digit of the result."""
    seen, count = steps[~np.isnan(steps)].astype(int), len(variable.categories)
    counts, firsts = (
        np.bincount(seen, minlength=count),
        np.unique(np.append(seen, np.arange(count)), return_index=True)[1],
    )
    order = np.lexsort([firsts, -counts])
    shares = counts[order] / counts.sum()
    return replace(variable, categories=tuple(variable.categories[c] for c in order), shares=tuple(shares.tolist()))


def _learn_categories(column: Column, kind: Ordinal | BlumeCapel | Nominal | None) -> Sequence[Category] | None:
    """The categories that the column shows, or None if it is continuous."""
    name = column.name
    if isinstance(kind, Binary) and len(column.distinct) > 2:
        raise DataError(
            f"Column {name!r} is given as binary but has {counted(len(column.distinct), 'value')}: "
            f"{listed(map(column.answer, column.distinct))}. Pass {to_type(name, 'ordinal')}, "
            "or mark some as missing with missing_values= or --missing-values."
        )
    if column.labels is not None:
        return column.labels if column.ordered and not isinstance(kind, Binary | Nominal) else _order_labels(column)
    most = LIMITS["categories"] if kind or column.ordered else MOST_INFERRED_STEPS
    if not isinstance(kind, Binary | Nominal) and (steps := labelled_steps(column)) and len(steps) <= most:
        return steps
    codes = column.distinct if isinstance(kind, Binary | Nominal) else scale_codes(column)
    grid = regular_grid(codes, most) or regular_grid(column.distinct, most)
    if grid is None and column.ordered:
        return [plain(code) for code in codes]
    if grid is None and kind:
        raise DataError(
            f"Column {name!r} cannot be ordinal as it stands: its {counted(len(column.distinct), 'value')} "
            f"({listed(map(plain, column.distinct), 6)}) need more evenly spaced categories than the limit of {most}. "
            f"Pass {to_type(name, 'continuous')}, or list the categories with {to_order(name)}."
        )
    return grid


def _order_labels(column: Column) -> list[Category]:
    """Two labels may go in either order. More need an order that their words or the user must give."""
    name, labels = column.name, [column.answer(value) for value in column.distinct]
    if len(labels) == 2 and column.ordered:
        return labels
    if steps := worded_steps(column):
        return steps
    if len(labels) <= MOST_INFERRED_STEPS:
        raise DataError(
            f"Column {name!r} has {len(labels)} labels in no known order: {listed(labels, 12)}. If they have an order, "
            f"pass {to_order(name)}. If not, pass {to_type(name, 'nominal')}."
        )
    raise unusable(
        name,
        "IDs, dates or free text",
        f"holds {len(labels):,} different texts ({listed(labels, 3)}), as an ID, a timestamp, free text or numbers "
        "with units would",
        f"If they are categories, pass {to_type(name, 'nominal')}, or give their order with {to_order(name)}.",
    )
