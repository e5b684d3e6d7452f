"""Arithmetic on short vectors, written as the plain loops that LLVM vectorises."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Matrix, Vector

LOG_2 = math.log(2)
LOG_2PI = math.log(2 * math.pi)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@kernel
def dot(left: Vector, right: NDArray[np.floating]) -> float:
    """Sum of products over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def add_scaled(target: NDArray[np.floating], factor: float | np.float32, source: NDArray[np.floating]) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def copy(target: Vector, source: Vector) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def copy_matrix(target: Matrix, source: Matrix) -> None:
    for i in range(len(target)):
        copy(target[i], source[i])


@kernel
def total(values: Vector) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@kernel
def largest(values: Vector) -> float:
    result = -math.inf
    for i in range(len(values)):
        result = max(result, values[i])
    return result


@inline
def exp(x: float) -> float:
    """The exponential to 13 digits in arithmetic alone, since a call to libm's stops a loop from vectorising."""
    bounded = -700.0 if x < -700.0 else x
    power = np.floor(bounded / LOG_2 + 0.5)
    remainder = bounded - power * LOG_2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * remainder + coefficient
    two_to_power = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return series * float(two_to_power) if x < 700.0 else math.inf


@inline
def log(x: float) -> float:
    """The logarithm of a positive number, in the same manner."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = float(np.int64(bits - (power << 52)).view(np.float64))
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return series * ratio + float(np.int32(power)) * LOG_2 if x < math.inf else math.inf


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + exp(-x))


@inline
def softplus(x: float) -> float:
    return max(x, 0.0) + log(1 + exp(-abs(x)))


@kernel
def draw_index(weights: Vector, uniform: float) -> int:
    """An index drawn in proportion to `weights`."""
    remaining = uniform * total(weights)
    for i in range(len(weights) - 1):
        remaining -= weights[i]
        if remaining < 0:
            return i
    return len(weights) - 1


@inline
def pick_swap(count: int, size: int, rng: Generator) -> tuple[int, int]:
    """Two places in a list whose first `count` items are in the subset: one to leave it and one to enter."""
    return int(rng.random() * count), count + int(rng.random() * (size - count))


@kernel
def softmax(logits: Vector) -> float:
    """Turn logits into probabilities in place, and return their log normaliser."""
    peak = largest(logits)
    for i in range(len(logits)):
        logits[i] = exp(logits[i] - peak)
    mass = total(logits)
    for i in range(len(logits)):
        logits[i] /= mass
    return peak + math.log(mass)
