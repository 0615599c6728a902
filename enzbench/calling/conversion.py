"""Turns one Python value into what native code takes for it, or says why it does not fit."""

import ctypes
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.calling.floats import dtype_holds_floats, scalars_in
from enzbench.calling.trees import NDArray, Part, describe_value
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer

_FUNCTION = ctypes.CFUNCTYPE(None).__mro__[1]
_CTYPES_DATA = (ctypes.Array, ctypes.Structure, ctypes.Union, ctypes._SimpleCData)
_CTYPES_POINTERS: Any = (ctypes._Pointer, _FUNCTION, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p)
_BYREF: Any = type(ctypes.byref(ctypes.c_int()))


@dataclass(eq=False, slots=True)
class Buffer:
    """The memory behind one pointer or array."""

    given: Any  # What the caller passed.
    array: NDArray | None  # What native code gets. None for a bare address, whose extent is unknown.
    address: int = 0
    original: NDArray | None = None  # The caller's own memory, if `given` has any.
    holds_pointers: bool = False

    @property
    def converted(self) -> bool:
        return self.array is not self.original

    @property
    def opacity(self) -> str:
        """Why it can be neither copied nor given a shadow, if that is so."""
        return "its size is unknown" if self.address else "it holds pointers" if self.holds_pointers else ""

    @property
    def is_writable_as_given(self) -> bool:
        return self.array is None or (self.array.flags.writeable and not self.converted)

    @property
    def operand(self) -> NDArray | int:
        return self.address if self.array is None else self.array

    def require_writable(self, name: str) -> None:
        """Refuses memory in which the caller would not see what native code stores."""
        if self.array is None:
            return
        if self.original is None:
            if not _is_nested_list(self.given, self.array.ndim):
                raise SignatureError(
                    f"`{name}` may be written, but {describe_value(self.given)} cannot change",
                    hint="pass a NumPy array",
                )
            if len(rows := _rows(self.given, self.array.ndim)) > len(set(map(id, rows))):
                raise SignatureError(
                    f"`{name}` may be written, but it holds one row several times",
                    hint="pass a NumPy array, or make each row on its own",
                )
        elif not self.original.flags.writeable:
            raise SignatureError(f"`{name}` may be written, but it is read-only", hint="pass a copy of it")
        elif dtype_holds_floats(self.array.dtype) and not dtype_holds_floats(self.original.dtype):
            raise SignatureError(
                f"floats may be written to `{name}`, but it is {describe_value(self.given)}",
                hint=f"convert it first, with .astype(np.{self.array.dtype.name})",
            )

    def write_back(self) -> None:
        assert self.array is not None
        if self.original is None:
            _refill(self.given, self.array)
        else:
            self.original[...] = self.array

    def dress(self, derivative: NDArray) -> Any:
        """A derivative in the form of the value: a ctypes object for one, and a number for a number."""
        if isinstance(self.given, _CTYPES_DATA) and not self.converted:
            return type(self.given).from_buffer_copy(derivative.tobytes())
        return derivative.item() if self.original is None and derivative.ndim == 0 else derivative


def _mismatch(part: Part, wanted: str, value: object, hint: str = "") -> SignatureError:
    declared = f" ({part.declared})" if part.declared else ""
    return SignatureError(
        f"`{part.name}`{declared} takes {wanted}, but got {describe_value(value)}", hint=hint
    )


def to_number(part: Part, dtype: np.dtype[Any], value: Any) -> int | float:
    if isinstance(value, ctypes._SimpleCData):
        value = value.value
    elif hasattr(type(value), "__array__") and np.ndim(value) == 0:
        value = np.asarray(value).item()
    if dtype.kind == "f":
        if not isinstance(value, float | int):
            raise _mismatch(part, "a number", value)
        return float(value) if dtype.itemsize == 8 else ctypes.c_float(value).value
    if dtype.itemsize == 1 and isinstance(value, str | bytes) and len(value) == 1:
        value = ord(value)
    if not hasattr(value, "__index__") or isinstance(value, np.ndarray):
        raise _mismatch(
            part, "an integer", value, "convert it with int()" if isinstance(value, float) else ""
        )
    number = operator.index(value)
    if dtype.kind == "b":
        return bool(number)
    half = 1 << (8 * dtype.itemsize - 1)
    low, high = (0, 2 * half) if dtype.kind == "u" else (-half, half)
    if not low <= number < high:
        raise SignatureError(
            f"`{part.name}` is out of range for {part.declared or dtype}",
            hint=f"it must lie between {low} and {high - 1}",
        )
    return number - 2 * half if number >= half else number


def to_array(part: Part, shape: Array, value: Any) -> Buffer:
    """For a Python function. The shape was chosen for the value, so only its layout may be wrong."""
    original = np.asarray(value) if hasattr(value, "__array__") else None
    array = _numbers(part, value) if original is None else original
    if array.ndim != shape.ndim:
        raise _mismatch(part, f"a {shape.ndim}-D array", value)
    flags = array.flags
    usable = flags.c_contiguous or not (shape.contiguous or any(s % array.itemsize for s in array.strides))
    if array.dtype != shape.dtype or not (usable and flags.aligned):
        array = _convert(part, array, shape.dtype, value)
    return Buffer(value, array, original=original)


def to_pointer(part: Part, shape: Pointer, value: Any, *, floats: bool = False) -> Buffer:
    """For C, C++ and IR. `floats` says that the argument is differentiated."""
    value = _pointee(value)
    if value is None:
        return Buffer(None, None)
    if isinstance(value, _CTYPES_POINTERS) or type(value) is _BYREF:
        return Buffer(value, None, ctypes.cast(value, ctypes.c_void_p).value or 0)
    if isinstance(value, _CTYPES_DATA) and (memory := _opaque_bytes(value)) is not None:
        if shape.element is not None and memory.size < shape.element.itemsize:
            raise _mismatch(part, f"at least {shape.element.itemsize} bytes", value)
        return Buffer(value, memory, original=memory, holds_pointers=_ctype_holds_pointers(type(value)))
    original = _memory_of(value)
    array = _new_array(part, shape, value) if original is None else original
    if array.dtype.hasobject:
        raise _mismatch(part, "numbers", value)
    element = array.dtype.newbyteorder("=") if shape.element is None else shape.element
    if shape.element is None and floats and element.kind in "biu":
        element = np.dtype(np.float64)
    if _same_layout(array.dtype, element):
        if not (array.flags.c_contiguous and array.flags.aligned):
            array = array.copy()
    elif shape.holds_pointers:
        raise _mismatch(part, "memory that holds pointers", value, "build it with ctypes")
    else:
        array = _convert(part, array, element, value)
    return Buffer(value, array, original=original, holds_pointers=shape.holds_pointers)


def _pointee(value: Any) -> Any:
    """The object of `byref(object)` or `pointer(object)`, whose size is known. Anything else as it is."""
    if isinstance(value, _BYREF):
        target = value._obj
    elif isinstance(value, ctypes._Pointer) and isinstance(value._objects, dict):
        target = value._objects.get("1")
    else:
        return value
    address = ctypes.cast(value, ctypes.c_void_p).value
    is_data = isinstance(target, _CTYPES_DATA) and not isinstance(target, _CTYPES_POINTERS)
    return target if is_data and ctypes.addressof(target) == address else value


def _ctype_holds_pointers(ctype: Any) -> bool:
    if issubclass(ctype, ctypes.Array):
        return _ctype_holds_pointers(ctype._type_)
    fields = getattr(ctype, "_fields_", ())
    return issubclass(ctype, _CTYPES_POINTERS) or any(_ctype_holds_pointers(field[1]) for field in fields)


def _opaque_bytes(value: Any) -> NDArray | None:
    """The bytes of a ctypes object that NumPy cannot describe: it has pointers or bit fields."""
    try:
        np.dtype(type(value))
    except TypeError:
        return np.frombuffer(value, np.uint8)
    return np.frombuffer(value, np.uint8) if _ctype_holds_pointers(type(value)) else None


def _memory_of(value: Any) -> NDArray | None:
    """A view of the memory that `value` owns, if it has any."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, _CTYPES_DATA):
        dtype = np.dtype(type(value))
        shape: tuple[int, ...] = ()
        while dtype.subdtype:
            shape, dtype = shape + dtype.shape, dtype.subdtype[0]
        return np.ndarray(shape, dtype, memoryview(value))
    if isinstance(value, list | tuple | str | bytes | int | float | np.generic):
        return None
    array = np.asarray(value)  # Such as a bytearray, an `array.array` or a pandas column.
    return None if array.dtype.hasobject else array


def _new_array(part: Part, shape: Pointer, value: Any) -> NDArray:
    element = shape.element
    if isinstance(value, str | bytes) and (element is None or element.itemsize == 1):
        return np.frombuffer((value.encode() if isinstance(value, str) else value) + b"\0", np.uint8)
    if element is not None and element.names and isinstance(value, list | tuple | np.void):
        try:
            return np.array(value, element)
        except (TypeError, ValueError):
            raise _mismatch(part, f"tuples of ({', '.join(element.names)})", value) from None
    array = _numbers(part, value)
    if array.ndim == 0 and not part.declared.endswith("&"):
        raise _mismatch(part, "an array", value, "pass a NumPy array, or None for a null pointer")
    return array


def _numbers(part: Part, value: Any) -> NDArray:
    try:
        array = np.asarray(value)
    except ValueError:
        raise _mismatch(part, "rows of equal length", value) from None
    if array.dtype.kind not in "biufc":
        raise _mismatch(part, "an array of numbers", value)
    return array


def _same_layout(have: np.dtype[Any], want: np.dtype[Any]) -> bool:
    """Whether memory of one type reads right as the other. Names and signedness do not matter."""
    if have == want:
        return True
    layouts = [
        [(offset, scalar.kind == "f", scalar.itemsize, scalar.isnative) for offset, scalar in _reals(dtype)]
        for dtype in (have, want)
    ]
    if layouts[0] == layouts[1] and have.itemsize == want.itemsize:
        return True
    # Such as a matrix with three columns, for an array of `struct { double x, y, z; }`.
    return len({scalar[1:] for layout in layouts for scalar in layout}) == 1


def _reals(dtype: np.dtype[Any]) -> list[tuple[int, np.dtype[Any]]]:
    """As `scalars_in`, but a complex number is two floats."""
    reals = []
    for offset, scalar in scalars_in(dtype):
        if scalar.kind == "c":
            half = np.dtype(f"{scalar.byteorder}f{scalar.itemsize // 2}")
            reals += [(offset, half), (offset + half.itemsize, half)]
        else:
            reals.append((offset, scalar))
    return reals


def _convert(part: Part, array: NDArray, dtype: np.dtype[Any], value: Any) -> NDArray:
    """A contiguous copy of type `dtype`, unless that would change the numbers by more than rounding."""
    dtype = dtype.base
    integers = array.dtype.kind in "iu" and dtype.kind in "iu"
    if not (integers or array.size == 0 or np.can_cast(array.dtype, dtype, "same_kind")) or (
        bool(array.dtype.names) != bool(dtype.names)
    ):
        raise _mismatch(part, f"an array of {dtype}", array if isinstance(value, list) else value)
    converted = array.astype(dtype, order="C")
    if integers and not np.array_equal(converted, array):
        raise SignatureError(f"`{part.name}` holds integers that are out of range for {dtype}")
    return converted


def _is_nested_list(value: Any, depth: int) -> bool:
    return isinstance(value, list) and (depth == 1 or all(_is_nested_list(row, depth - 1) for row in value))


def _rows(table: list[Any], depth: int) -> list[list[Any]]:
    return [table] if depth == 1 else [row for inner in table for row in _rows(inner, depth - 1)]


def _refill(rows: list[Any], array: NDArray) -> None:
    if array.ndim == 1:
        rows[:] = array.tolist()
    else:
        for row, values in zip(rows, array, strict=True):
            _refill(row, values)
