"""The page's tables, as text that is ready to show and numbers to sort by."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from edgewise.data.table import Variable
from edgewise.data.wording import joined, printable
from edgewise.report.view import DECISIVE, View

MOST_ROWS = 1500
NAMES = ("Variable", "With")  # the headings over variables


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None  # to sort by; None for words
    note: str = ""  # in smaller print
    badge: str = ""  # the class of a verdict


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    rows: list[list[Cell]]
    total: int  # rows, those left out included

    @staticmethod
    def of(rows: Iterable[dict[str, Cell]], total: int = 0) -> "Grid":
        rows = list(rows)
        return Grid(list(rows[0]) if rows else [], [list(row.values()) for row in rows], max(total, len(rows)))


def number(value: float, form: str = "z.3f") -> Cell:
    if math.isnan(value):
        return Cell("–", 0)
    return Cell(format(value, form).replace("-", "−"), float(f"{min(max(value, -1e300), 1e300):.6g}"))


def estimate(value: float, lower: float, upper: float, form: str = "z.3f") -> Cell:
    middle, ends = number(value, form), f"[{number(lower, form).text}, {number(upper, form).text}]"
    return Cell(middle.text, middle.number, "" if math.isnan(value) else ends)


def bayes_factor(log: float) -> Cell:
    if math.isnan(log):
        return Cell("fixed", 0)
    size = math.exp(min(abs(log), DECISIVE))
    text = "1,000" if abs(log) > DECISIVE else f"{size:,.0f}" if size >= 100 else f"{size:.1f}"
    bound = "" if abs(log) <= DECISIVE else "> " if log > 0 else "< "
    return Cell(bound + ("1/" if log < 0 and text != "1.0" else "") + text, round(log, 3))


def variable_cell(variable: Variable) -> Cell:
    return Cell(printable(variable.name), note=printable(variable.label))


def pair_rows(view: View, pairs: pd.DataFrame) -> list[dict[str, Cell]]:
    rows, small = [], view.pairs.weight.abs().max() < 0.01
    for pair in pairs.itertuples():
        row = {"Variable": variable_cell(view.variables[pair.s]), "With": variable_cell(view.variables[pair.t])}
        if view.has_evidence:
            badge = ("for", "against", "undecided")[view.verdicts.index(pair.verdict)]
            row["Verdict"] = Cell(pair.verdict, note="fragile" * pair.fragile, badge=badge)
            row["Bayes factor"], row["Inclusion"] = bayes_factor(pair.log_bayes_factor), number(pair.inclusion)
        row["Standardized"] = estimate(pair.standardized, pair.low, pair.high, "z.2f")
        row["Weight"] = estimate(pair.weight, pair.lower, pair.upper, "z.2g" if small else "z.3f")
        rows.append(row | {"R-hat": number(pair.rhat, ".2f")})
    return rows


def pair_grid(view: View, most: int = MOST_ROWS) -> Grid:
    """Strongest first. If some must be left out, they are the absent ones, and then the least likely."""
    pairs = view.pairs if view.has_evidence else view.likely
    kept = pairs.assign(size=pairs.standardized.abs())
    kept = kept.assign(found=kept.verdict == view.verdicts[0]).nlargest(most, ["found", "size"])
    return Grid.of(pair_rows(view, kept.sort_values("size", ascending=False, kind="stable")), len(pairs))


def node_rows(variables: Sequence[Variable], nodes: pd.DataFrame) -> list[dict[str, Cell]]:
    measures = [column.removesuffix("_lower") for column in nodes.dropna(axis=1) if column.endswith("_lower")]
    return [
        {"Variable": variable_cell(variable)}
        | ({"Community": Cell(printable(node["community"]))} if "community" in node else {})
        | {
            _heading(measure): estimate(node[measure], node[f"{measure}_lower"], node[f"{measure}_upper"], "z.2f")
            for measure in measures
        }
        for variable, node in zip(variables, nodes.to_dict("records"), strict=True)
    ]


def variable_grid(variables: Sequence[Variable], missing: Sequence[float]) -> Grid:
    return Grid.of(
        {
            "Variable": variable_cell(v),
            "Type": Cell(v.type_name),
            "Coding": Cell(_coding(v)),
            "Missing": number(n, ",.0f"),
        }
        for v, n in zip(variables, missing, strict=True)
    )


def _coding(variable: Variable) -> str:
    if not variable.discrete:
        return f"centre {variable.center:.4g}, scale {variable.scale:.4g}"
    baseline = f"; baseline {variable.categories[variable.baseline]}" if variable.kind == "blume-capel" else ""
    return printable(joined([str(category) for category in variable.categories], 12) + baseline)


def frame_grid(frame: pd.DataFrame) -> Grid:
    """Any table of words and numbers. An estimate takes in the `lower` and `upper` beside it."""
    rows = []
    for record in frame[:MOST_ROWS].to_dict("records"):
        ends = [record.pop(end) for end in ("lower", "upper") if end in record]
        row = {_heading(name): _cell(value) for name, value in record.items()}
        for name in {"difference", "estimate"} & record.keys():
            row[name.capitalize()] = estimate(
                record[name], ends[0], ends[1], "z,.2f" if abs(record[name]) > 0.1 else "z.2g"
            )
        rows.append(row)
    return Grid.of(rows, len(frame))


def _heading(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")


def _cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return number(value, ",.0f" if isinstance(value, int) or abs(value) >= 1000 else "z.3g")
    return Cell(printable(str(value)))
