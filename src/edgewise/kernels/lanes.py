"""A value that holds dozens of numbers at once, and stays in the processor's vector registers.

LLVM vectorises a plain loop, but then each term of a long sum is a pass through memory. With `Lanes`, the loop over
terms goes inside the loop over numbers. They add and multiply, with each other or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDEST = 64
WIDTH = WIDEST if binding.get_host_cpu_features().get("avx512f") else WIDEST // 2  # or a sum would leave the registers
FOLDED = 16  # partial sums that `fold_into` leaves
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def padded(count: int) -> int:
    """A row length of whole `Lanes` on any processor. An odd number, or all rows would compete for one cache set."""
    return WIDEST * (-(-count // WIDEST) | 1) if count else 0


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"lanes of {dtype}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), WIDTH))


def _address(context: Any, builder: Any, kind: types.Array, row: Any, start: Any, width: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, row).data, [start])
    return builder.bitcast(first, ir.VectorType(context.get_value_type(kind.dtype), width).as_pointer())


def _pick(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(places))(places))


def _as_lanes(context: Any, builder: Any, value: Any, given: types.Type, wanted: Lanes) -> Any:
    """A number fills every lane, and float32 lanes widen to float64."""
    vector = context.get_value_type(wanted)
    if isinstance(given, Lanes):
        return builder.fpext(value, vector)
    number = context.cast(builder, value, given, wanted.dtype)
    return _pick(builder, builder.insert_element(vector(None), number, ir.IntType(32)(0)), [0] * WIDTH)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """The result is of the left operand's type."""

    @type_callable(operation)
    def result_type(_: Any) -> Callable[[Any, Any], Lanes | None]:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(operation, Lanes, types.Any)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _as_lanes(context, builder, values[1], signature.args[1], signature.return_type)
        return getattr(builder, instruction)(values[0], right)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")


@intrinsic
def zeros(_: Any) -> Any:
    return Lanes(types.float32)(), lambda context, builder, signature, _: ir.VectorType(ir.FloatType(), WIDTH)(None)


@intrinsic
def load(_: Any, row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, row, values[0], values[1], WIDTH), align=4)

    return Lanes(row.dtype)(row, types.intp), emit


@intrinsic
def store(_: Any, row: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, row, values[0], values[1], WIDTH), align=4)

    return types.void(row, types.intp, Lanes(row.dtype)), emit


@intrinsic
def where_equal(_: Any, lanes: Any, number: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes that equal `number`, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, *others = (
            _as_lanes(context, builder, *given, lanes) for given in zip(values, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("==", own, others[0]), *others[1:])

    return lanes(lanes, number, chosen, otherwise), emit


@intrinsic
def fold_into(_: Any, sums: Any, lanes: Any) -> Any:
    """Add the lanes to `FOLDED` partial sums."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, sums, values[0], ir.IntType(64)(0), FOLDED)
        result = builder.load(address, align=4)
        for start in range(0, WIDTH, FOLDED):
            result = builder.fadd(result, _pick(builder, values[1], list(range(start, start + FOLDED))))
        builder.store(result, address, align=4)

    return types.void(sums, Lanes(sums.dtype)), emit
