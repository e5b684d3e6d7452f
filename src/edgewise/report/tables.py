"""The page's tables, as text that is ready to show and numbers to sort by."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.table import Variable
from edgewise.data.wording import joined, printable
from edgewise.io.spreadsheet import as_csv
from edgewise.report.glossary import GLOSSARY
from edgewise.report.style import counted_as_high
from edgewise.report.view import View
from edgewise.results.summaries.communities import Communities
from edgewise.results.summaries.evidence import MEASURABLE

MOST_ROWS = 1500
MOST_DOWNLOADED = 10_000  # rows, which the page has to hold: every pair of 141 variables
NAMES = ("Variable", "With")  # the headings over variables
ROW_HEADINGS = (*NAMES, "Group", "Contrast", "Source", "Target", "Chain")  # of columns that say what a row is about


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
    csv: str  # to download, with every column and more digits
    rows_each: int = 1  # that the download has for one of the table's

    @staticmethod
    def of(rows: Iterable[dict[str, Cell]], frame: pd.DataFrame) -> Grid:
        """`rows` show the first of the `frame`'s."""
        rows, csv = list(rows), as_csv(frame[:MOST_DOWNLOADED], "%.6g")
        return Grid(list(rows[0]) if rows else [], [list(row.values()) for row in rows], len(frame), csv)

    @property
    def downloaded(self) -> int:
        return min(self.total, MOST_DOWNLOADED // self.rows_each)

    @property
    def naming(self) -> int:
        """How many of the first columns stay in view while the rest scroll."""
        return min(len(list(takewhile(ROW_HEADINGS.__contains__, self.headings))), 2)

    @property
    def glossary(self) -> dict[str, str]:
        return {heading: GLOSSARY[heading] for heading in self.headings if heading in GLOSSARY}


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
    size = math.exp(min(abs(log), MEASURABLE))
    text = f"{size:,.0f}" if size >= 100 else f"{size:.1f}"
    bound = "" if abs(log) < MEASURABLE else "> " if log > 0 else "< "
    return Cell(bound + ("1/" if log < 0 and text != "1.0" else "") + text, round(log, 3))


def variable_cell(variable: Variable) -> Cell:
    return Cell(printable(variable.name) + counted_as_high(variable), note=printable(variable.label))


def pair_rows(view: View, pairs: pd.DataFrame) -> list[dict[str, Cell]]:
    rows, small = [], "weight" in pairs and view.pairs.weight.abs().max() < 0.01
    for pair in pairs.itertuples():
        row = _ends(view, pair)
        if view.has_evidence:
            row["Verdict"] = _verdict(view, pair, view.marks.get(pair.reason, "fragile" * pair.fragile))
            if "reading" in pairs:
                row["Reading"] = _reading(pair)
            row["Bayes factor"], row["Inclusion"] = bayes_factor(pair.log_bayes_factor), number(pair.inclusion)
        if "weight" in pairs:
            row["Standardized"] = _standardized(pair)
            row["Weight"] = estimate(pair.weight, pair.lower, pair.upper, "z.2g" if small else "z.3f")
        else:
            row["Lowest"], row["Highest"] = number(pair.lowest, "z.2f"), number(pair.highest, "z.2f")
        rows.append(row | {"R-hat": number(pair.rhat, ".2f")})
    return rows


def _ends(view: View, pair: Any) -> dict[str, Cell]:
    return {"Variable": variable_cell(view.variables[pair.s]), "With": variable_cell(view.variables[pair.t])}


def _verdict(view: View, pair: Any, note: str) -> Cell:
    return Cell(pair.verdict, note=note, badge=("for", "against", "undecided")[view.verdicts.index(pair.verdict)])


def _reading(pair: Any) -> Cell:
    """Nothing where the data lean towards no difference, since the sign is then noise."""
    reference = getattr(pair, "reference", "")
    words = "" if pair.log_bayes_factor < 0 else pair.reading
    return Cell(printable(words), note=printable(f"against {reference}") if reference else "")


def _standardized(pair: Any) -> Cell:
    cell = estimate(pair.standardized, pair.standardized_lower, pair.standardized_upper, "z.2f")
    return cell if pair.signed else replace(cell, note=f"{cell.note} no sign")


def group_grid(views: Mapping[str, View], shown: Sequence[str]) -> Grid:
    """The groups' edges side by side, strongest first. Its download has a row for each pair in each group."""
    first, frames = next(iter(views.values())), {name: own.pairs[list(own.columns)] for name, own in views.items()}
    sizes = np.max([own.pairs.standardized.abs() for own in views.values()], axis=0)
    order = np.argsort(-sizes, kind="stable")
    rows = [_ends(first, pair) for pair in first.pairs.loc[order[: MOST_ROWS // len(shown)]].itertuples()]
    for name in shown:
        for row, pair in zip(rows, views[name].pairs.loc[order[: len(rows)]].itertuples(), strict=True):
            size = _standardized(pair)
            cell = replace(_verdict(views[name], pair, f"{size.text} {size.note}"), number=size.number)
            row[f"In {printable(name)}"] = cell if views[name].has_evidence else size
    frame = pd.concat(frames, names=["group", "pair"]).swaplevel().loc[order].reset_index("group")
    return replace(Grid.of(rows, frame), total=len(order), rows_each=len(views))


def pair_grid(view: View, most: int = MOST_ROWS) -> Grid:
    """Strongest first. If some must be left out, they are the absent ones, and then the least likely."""
    pairs = view.pairs if view.has_evidence else view.likely
    ranked = pairs.assign(
        found=(pairs.verdict == view.verdicts[0]) | (pairs.reason != ""), size=pairs.standardized.abs()
    )
    ranked = ranked.sort_values(["found", "size"], ascending=False)
    shown = ranked[:most].sort_values("size", ascending=False, kind="stable")
    return Grid.of(pair_rows(view, shown), pd.concat([shown, ranked[most:]])[list(view.columns)])


def node_rows(variables: Sequence[Variable], nodes: pd.DataFrame) -> list[dict[str, Cell]]:
    named = {variable.name: variable for variable in variables}
    measures = [name.removesuffix("_lower") for name in nodes.dropna(axis=1, how="all") if name.endswith("_lower")]
    return [
        ({"Group": Cell(printable(node["group"]))} if "group" in node else {})
        | {"Variable": variable_cell(named[node["variable"]])}
        | ({"Community": _cell(node["community"])} if "community" in node else {})
        | {
            _heading(measure): estimate(
                node[measure], node[f"{measure}_lower"], node[f"{measure}_upper"], _digits(measure)
            )
            for measure in measures
        }
        for node in nodes.to_dict("records")
    ]


def _digits(measure: str) -> str:
    return "z.3f" if measure == "closeness" else "z.2f"  # which is small, and differs little between variables


def node_grid(variables: Sequence[Variable], nodes: pd.DataFrame) -> Grid:
    """In order of strength, as the plot is. A variable's groups stay together."""
    ranked = nodes.assign(mean=nodes.groupby("variable").strength.transform("mean").to_numpy())
    ranked = ranked.sort_values(["mean", "variable"], ascending=False, kind="stable").drop(columns="mean")
    return Grid.of(node_rows(variables, ranked[:MOST_ROWS]), ranked)


def community_grid(variables: Sequence[Variable], found: Communities) -> Grid:
    table = found.table().sort_values(["community", "probability"], ascending=[True, False])
    rows = (
        {"Variable": variable_cell(variables[row.Index]), "Community": Cell(str(row.community))}
        | {"Sure": number(row.probability, ".2f")}
        for row in table.dropna()[:MOST_ROWS].itertuples()
    )
    return Grid.of(rows, table.dropna())


def variable_grid(variables: Sequence[Variable], missing: Sequence[float]) -> Grid:
    facts = [(v.name, v.label, v.type_name, _coding(v), n) for v, n in zip(variables, missing, strict=True)]
    rows = (
        {"Variable": variable_cell(v), "Type": Cell(kind), "Coding": Cell(coding), "Missing": number(gaps, ",.0f")}
        for v, (_, _, kind, coding, gaps) in zip(variables, facts, strict=True)
    )
    return Grid.of(rows, pd.DataFrame(facts, columns=["variable", "label", "type", "coding", "missing"]))


def _coding(variable: Variable) -> str:
    if variable.margin is not None:
        return "by the order of its values"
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
        for name in {"difference", "estimate", "weight"} & record.keys():
            form = "z,.2f" if abs(record[name]) > 0.1 else "z.2g"
            row[name.capitalize()] = estimate(record[name], ends[0], ends[1], form)
        rows.append(row)
    return Grid.of(rows, frame)


def _heading(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")


def _cell(value: object) -> Cell:
    if pd.isna(value):
        return Cell("–")
    if isinstance(value, int | float):
        return number(value, ",.0f" if isinstance(value, int) or abs(value) >= 1000 else "z.3g")
    return Cell(printable(str(value)))
