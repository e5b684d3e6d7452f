"""How often the audit refuses honest columns, and how often it finds planted missing codes.

    python studies/false_alarms.py [TABLES]

Each kind of column is simulated in tables of 8 columns that share one factor, at 30 to 3,000 rows.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from edgewise.data.audit.wild_values import wild_cells
from edgewise.data.load import inspect_table
from edgewise.data.read.column import Column

Matrix = NDArray[np.float64]
Margin = Callable[[Matrix, np.random.Generator], Matrix]  # from standard Normal scores to the values of a column

WIDTH = 8
ROWS = (30, 100, 300, 1000, 3000)


def scale(low: int, points: int, shift: float = 0.0) -> Margin:
    def margin(scores: Matrix, rng: np.random.Generator) -> Matrix:
        cuts = np.linspace(-1.8, 1.8, points + 1)[1:-1] + rng.normal(0, 0.1, points - 1)
        return low + np.searchsorted(np.sort(cuts), scores + rng.normal(shift, 0.5, WIDTH)).astype(float)

    return margin


def law(make: Callable[[Matrix], stats.rv_continuous], low: float, high: float, digits: int = 0) -> Margin:
    return lambda scores, rng: make(rng.uniform(low, high, WIDTH)).ppf(stats.norm.cdf(scores)).round(digits)


def days_a_week(scores: Matrix, rng: np.random.Generator) -> Matrix:
    shares = np.cumsum([0.3, 0.12, 0.14, 0.13, 0.07, 0.09, 0.02])
    return np.searchsorted(shares, stats.norm.cdf(scores)).astype(float)


HONEST: dict[str, Margin] = {
    "binary": scale(0, 2),
    "0 to 3, floor": scale(0, 4, -1.5),
    "0 to 4": scale(0, 5),
    "1 to 5": scale(1, 5),
    "1 to 6": scale(1, 6),
    "1 to 7": scale(1, 7),
    "1 to 7, floor": scale(1, 7, -1.5),
    "1 to 9": scale(1, 9),
    "0 to 10": scale(0, 11),
    "0 to 10, floor": scale(0, 11, -1.5),
    "-3 to 3": scale(-3, 7, 0.5),
    "days a week": days_a_week,
    "Poisson": law(stats.poisson, 0.3, 6),
    "overdispersed counts": law(lambda mean: stats.nbinom(1, 1 / (1 + mean)), 0.3, 4),
    "age": law(lambda mean: stats.gamma(4, 18, (mean - 18) / 4), 30, 50),
    "percentages": lambda scores, rng: (100 * stats.beta(4, 1.5).ppf(stats.norm.cdf(scores))).round(),
    "Normal": lambda scores, rng: scores,
    "log-normal": law(stats.lognorm, 0.5, 2, digits=2),
    "t, 4 degrees of freedom": law(stats.t, 4, 4, digits=2),
}
PLANTED = [("binary", 1, [7]), ("binary", 1, [7, 9]), ("0 to 3, floor", 0, [7, 9]), ("1 to 5", 0, [7, 9])]
PLANTED += [("1 to 5", 0, [7]), ("1 to 5", 0, [9]), ("0 to 10", 0, [77, 99]), ("age", 0, [777, 999])]


def simulate(kind: str, rows: int, rng: np.random.Generator) -> Matrix:
    shared = rng.uniform(0, 0.9)
    scores = np.sqrt(shared) * rng.normal(size=(rows, 1)) + np.sqrt(1 - shared) * rng.normal(size=(rows, WIDTH))
    values = HONEST[kind](scores, rng)
    return values[np.argsort(values[:, 0])] if rng.random() < 0.3 else values  # people sort their tables


def refused(values: Matrix) -> int:
    """The columns that a problem names. One that nobody varied on is no false alarm."""
    frame = pd.DataFrame(values[:, values.std(axis=0) > 0]).add_prefix("x")
    problems = " ".join(inspect_table(frame).problems)
    return sum(repr(name) in problems for name in frame)


def called_wild(values: Matrix) -> int:
    return sum(bool(wild_cells(Column("x", column))) for column in values.T)


def main(tables: int) -> None:
    rng = np.random.default_rng(0)
    alarms, wild, found = {}, {}, {}
    for rows in ROWS:
        for kind in HONEST:
            samples = [simulate(kind, rows, rng) for _ in range(tables)]
            alarms[kind, rows], wild[kind, rows] = sum(map(refused, samples)), sum(map(called_wild, samples))
        for kind, shift, codes in PLANTED:
            samples = [simulate(kind, rows, rng) + shift for _ in range(max(tables // 4, 1))]
            for values in samples:
                cells = rng.random(values.shape).argsort(axis=0) < max(2, rows // 50)
                values[cells] = rng.choice(codes, cells.sum())
            found[f"{kind}: {codes}", rows] = 100 * sum(map(refused, samples)) / (len(samples) * WIDTH)
    for title, counts in (("refused", alarms), ("with a note on a wild value", wild)):
        shares = 100 * pd.Series(counts) / (tables * WIDTH)
        print(f"Honest columns {title}: {shares.mean():.3f}% of {len(shares) * tables * WIDTH:,}")
        print(shares.unstack().round(2)[lambda table: table.any(axis=1)], end="\n\n")
    print("Columns with codes in 2% of their cells that were refused (%)", pd.Series(found).unstack().round(), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
