"""Which k of n correlated measurements carry a unit shift: x ~ Normal(u, Σ), u uniform over subsets of size k."""

from numpy.random import Generator

from edgewise.kernels.jit import inline


@inline
def pick_swap(count: int, size: int, rng: Generator) -> tuple[int, int]:
    """Two places in a list whose first `count` items are in the subset: one to leave it and one to enter."""
    return int(rng.random() * count), count + int(rng.random() * (size - count))
