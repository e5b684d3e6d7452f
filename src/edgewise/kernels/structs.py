"""Mutable records that Python and kernels share, passed to a kernel as one pointer.

Named tuples of arrays are copied field by field at every call, which costs both run time and compile time.
A `Struct` instead keeps a row of machine words: its numbers, and the address and shape of each array.
Python owns the arrays, so kernels count no references. Kernels may assign to numbers, and into arrays.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, get_args, get_origin

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Vector = Annotated[NDArray[np.float64], np.float64, 1]
Matrix = Annotated[NDArray[np.float64], np.float64, 2]
Stack = Annotated[NDArray[np.float64], np.float64, 3]
Indices = Annotated[NDArray[np.int64], np.int64, 1]
IndexMatrix = Annotated[NDArray[np.int64], np.int64, 2]
Bytes = Annotated[NDArray[np.uint8], np.uint8, 2]
Scores = Annotated[NDArray[np.float32], np.float32, 2]

CACHE_LINE = 64
_NUMBERS = {float: types.float64, int: types.int64, bool: types.int64}


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A C-ordered copy that starts on a cache line. NumPy's own need not, and then every vector load straddles two."""
    result = aligned_zeros(array.shape, array.dtype)
    result[...] = array
    return result


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """The system gives them no memory until they are used."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def whole_lines(count: int) -> int:
    """The least row length from `count` up that keeps every row of an aligned array aligned."""
    return count + -count % (CACHE_LINE // 4)


class _StructType(types.Type):
    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(f"{struct.__module__}.{struct.__name__}")


def _numba_type(annotation: Any) -> types.Type:
    if annotation in _NUMBERS:
        return _NUMBERS[annotation]
    if annotation is Generator:
        return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    if get_origin(annotation) is Annotated:
        _, dtype, dimensions = get_args(annotation)
        return types.Array(from_dtype(np.dtype(dtype)), dimensions, "C")
    if get_origin(annotation) is tuple:  # of structs: kernels can index it, but must be told its length
        return types.CPointer(_numba_type(get_args(annotation)[0]))
    return _StructType(annotation)


_GENERATOR_WORDS = ("state_address", "next_uint64", "next_uint32", "next_double")


def _words(kind: types.Type, value: Any) -> tuple[list[int], Any]:
    """The words that describe a field that is not a number, and what must stay alive for them to hold."""
    if isinstance(kind, types.Array):
        if value.dtype.name != kind.dtype.name or value.ndim != kind.ndim or not value.flags.c_contiguous:
            raise TypeError(f"expected {kind}, got {value.ndim}-dimensional {value.dtype}")
        return [value.ctypes.data, *value.shape], None
    if isinstance(kind, types.CPointer):
        addresses = np.array([item.address for item in value], np.int64)
        return [addresses.ctypes.data], addresses
    if isinstance(kind, _StructType):
        return [value.address], None
    state, *functions = (getattr(value.bit_generator.ctypes, name) for name in _GENERATOR_WORDS)
    return [state, *(int.from_bytes(function, "little") for function in functions)], None


class Struct:
    """Declare fields as in a dataclass. `saved` names those that carry state from one iteration to the next."""

    saved: ClassVar[tuple[str, ...]] = ()
    fields: ClassVar[dict[str, tuple[types.Type, int]]]  # each field's type and first word
    _numba_type_: ClassVar[types.Type]
    _defaults: ClassVar[dict[str, float]]
    _size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls._numba_type_, cls.fields, cls._defaults, cls._size = _StructType(cls), {}, {}, 0
        for name, annotation in cls.__annotations__.items():
            kind = _numba_type(annotation)
            cls.fields[name] = kind, cls._size
            cls._size += len(_GENERATOR_WORDS) if annotation is Generator else 1 + getattr(kind, "ndim", 0)
            if name in vars(cls):
                cls._defaults[name] = getattr(cls, name)
                delattr(cls, name)

    def __init__(self, **values: Any) -> None:
        memory = np.zeros(self._size, np.int64)
        vars(self).update(_memory=memory, _alive={}, address=memory.ctypes.data)
        values = self._defaults | values
        for name in self.fields:
            setattr(self, name, values[name])

    def __setattr__(self, name: str, value: Any) -> None:
        kind, word = self.fields[name]
        if isinstance(kind, types.Number):
            self._memory.view(kind.name)[word] = value
        else:
            words, self._alive[name] = _words(kind, value)
            self._memory[word : word + len(words)] = words
            vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        if name not in self.fields:
            raise AttributeError(name)
        kind, word = self.fields[name]
        return self._memory.view(kind.name)[word].item()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.fields}

    def __setstate__(self, values: dict[str, Any]) -> None:
        Struct.__init__(self, **values)

    def saved_fields(self, path: str = "") -> Iterator[tuple[str, Struct, str]]:
        """The path, owner and name of every saved number and array, here and in the saved structs below."""
        for name in self.saved:
            value = getattr(self, name)
            if isinstance(value, Struct):
                yield from value.saved_fields(f"{path}{name}.")
            elif isinstance(value, tuple):
                for index, item in enumerate(value):
                    yield from item.saved_fields(f"{path}{name}.{index}.")
            else:
                yield path + name, self, name


register_model(_StructType)(models.OpaqueModel)


@unbox(_StructType)
def _unbox(kind: _StructType, instance: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(instance, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, owner: _StructType, name: str) -> types.Type | None:  # type: ignore[override]
        return owner.struct.fields.get(name, (None,))[0]


def _word(context: Any, builder: Any, pointer: Any, word: int, kind: types.Type) -> Any:
    return cgutils.pointer_add(builder, pointer, 8 * word, context.get_value_type(kind).as_pointer())


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, owner: _StructType, pointer: Any, name: str) -> Any:
    kind, first = owner.struct.fields[name]

    def load(offset: int, stored: types.Type) -> Any:
        return builder.load(_word(context, builder, pointer, first + offset, stored))

    if isinstance(kind, types.Array):
        shape = [load(1 + axis, types.intp) for axis in range(kind.ndim)]
        strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(kind)(context, builder)
        return populate_array(array, load(0, types.CPointer(kind.dtype)), shape, strides, strides[-1], None)._getvalue()
    if isinstance(kind, types.NumPyRandomGeneratorType):
        bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bits"))(context, builder)
        for offset, part in enumerate(("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")):
            setattr(bits, part, load(offset, types.uintp))
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()
    return load(0, kind)


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (owner, given), (pointer, value) = signature.args, arguments
    kind, word = owner.struct.fields[name]
    builder.store(context.cast(builder, value, given, kind), _word(context, builder, pointer, word, kind))
