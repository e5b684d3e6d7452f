"""The small languages inside flags: lists, NAME=VALUE, priors, graphs and labelled matrices."""

import csv
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgewise.errors import DataError, unknown
from edgewise.model.priors import stated as priors

if TYPE_CHECKING:
    import pandas as pd

LAWS: dict[str, Any] = {
    "normal": priors.Normal,
    "cauchy": priors.Cauchy,
    "beta-prime": priors.BetaPrime,
    "dirichlet": priors.Dirichlet,
    "exponential": priors.Exponential,
    "gamma": priors.Gamma,
    "bernoulli": priors.Bernoulli,
    "beta-bernoulli": priors.BetaBernoulli,
    "stochastic-block": priors.StochasticBlock,
    "fixed-count": priors.FixedCount,
}


def listed(*texts: str) -> list[str]:
    """Items parted by commas. One that holds a comma goes in double quotes, as in a CSV file."""
    try:
        return [item.strip() for text in texts for item in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        raise DataError(f"In {' '.join(texts)!r}, an item with a line break needs double quotes.") from None


def by_column(texts: list[str] | None, *, values_may_hold_equals: bool = False) -> Iterator[tuple[str | None, str]]:
    """Each NAME=VALUE, with None as the name of a bare VALUE. A name such as `=1+1` may hold the sign itself."""
    for text in texts or []:
        cut = text.find("=", 1) if values_may_hold_equals else text.rfind("=")
        yield (text[:cut].strip(), text[cut + 1 :].strip()) if cut > 0 else (None, text.strip())


def law(text: str) -> Any:
    """A prior from `name`, `name:1,2` or `name:b=2`, whose parameters are those of its class."""
    name, _, parameters = text.lower().partition(":")
    if name not in LAWS:
        raise DataError(f"{unknown('prior', name, LAWS)} Parameters follow a colon, as in cauchy:2.5.")
    given = list(by_column(listed(parameters)))
    try:
        in_order = [_number(value) for key, value in given if key is None]
        return LAWS[name](*in_order, **{key: _number(value) for key, value in given if key is not None})
    except DataError:
        raise
    except TypeError, ValueError:
        names = ", ".join(field.name for field in fields(LAWS[name]))
        raise DataError(f"Cannot read the prior {text!r}. The numbers that {name} takes are: {names}.") from None


def edge_prior(text: str) -> Any:
    if text.lower().endswith(".csv"):
        return priors.Bernoulli(labelled_table(Path(text)))
    return law(text if text[:1].isalpha() else f"bernoulli:{text}")


def graph(whole: str | None, edges: list[str] | None) -> Any:
    """From `--graph full` or `--graph FILE`, or from each `--edge A,B`."""
    if whole and edges:
        raise DataError("Give --graph or --edge, not both.")
    if whole is None or whole == "full":
        return [listed(edge) for edge in edges] if edges else whole
    table = labelled_table(Path(whole))
    if table.columns.empty:
        raise DataError(f"{whole!r} needs a header, and then a line with two names for each edge.")
    return list(zip(table.index, table.iloc[:, 0], strict=True))


def labelled_table(path: Path) -> pd.DataFrame:
    """A CSV file with a header and names in its first column. Cells stay text, so that a name like 01 or NA is kept."""
    import pandas as pd

    from edgewise.data.limits import check_limit

    try:
        check_limit("bytes", path.stat().st_size, "The file")
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False, skipinitialspace=True).to_numpy()
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {str(path)!r}: {getattr(error, 'strerror', None) or error}") from error
    return pd.DataFrame(cells[1:, 1:], cells[1:, 0], cells[0, 1:], dtype=object)


def _number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)
