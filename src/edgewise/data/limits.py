"""How large an input may be. Each limit is checked before the work that it guards."""

from edgewise.errors import DataError

LIMITS = {
    "bytes": 1_000_000_000,
    "rows": 5_000_000,
    "columns": 20_000,  # in the source, of which some may be chosen
    "cells": 200_000_000,
    "variables": 2_000,
    "categories": 101,
    "groups": 50,
}


def check_limit(what: str, count: int, subject: str, advice: str = "Pass a part of it.") -> None:
    if count > LIMITS[what]:
        raise DataError(f"{subject} has {count:,} {what}, past the limit of {LIMITS[what]:,}. {advice}")


def check_shape(rows: int, columns: int) -> None:
    for what, count in (("rows", rows), ("columns", columns), ("cells", rows * columns)):
        check_limit(what, count, "The table")
