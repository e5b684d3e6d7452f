"""The errors that edgewise raises on purpose."""

import difflib
from collections.abc import Iterable
from numbers import Integral
from typing import Any


class DataError(ValueError):
    """Something is wrong with the input: the data, an argument or a saved file."""


class SamplingError(RuntimeError):
    """The input is sound, but the posterior that was asked for could not be sampled."""


def unknown(what: str, given: object, valid: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    nearest = difflib.get_close_matches(str(given), list(valid), n=1, cutoff=0)
    return f"Unknown {what} {given!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else "")


def whole(name: str, value: Any, least: int, most: int = 10**9) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise DataError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)
