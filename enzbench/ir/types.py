"""LLVM's types, laid out as on the 64-bit hosts that enzbench runs on."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    @property
    def size(self) -> int:
        """Bytes from one array element to the next."""
        raise NotImplementedError

    @property
    def align(self) -> int:
        return self.size


@dataclass(frozen=True)
class IntType(Type):
    bits: int

    @property
    def size(self) -> int:
        return _power_of_two((self.bits + 7) // 8)

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True)
class FloatType(Type):
    name: str
    bits: int

    @property
    def size(self) -> int:
        return _power_of_two(self.bits // 8)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class PointerType(Type):
    @property
    def size(self) -> int:
        return 8

    def __str__(self) -> str:
        return "ptr"


@dataclass(frozen=True)
class VectorType(Type):
    element: Type
    count: int

    @property
    def size(self) -> int:
        bits = self.element.bits if isinstance(self.element, IntType) else 8 * self.element.size
        return _power_of_two((bits * self.count + 7) // 8)

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True)
class ArrayType(Type):
    element: Type
    count: int

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def align(self) -> int:
        return self.element.align

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True)
class StructType(Type):
    fields: tuple[Type, ...]
    packed: bool = False

    @property
    def offsets(self) -> list[int]:
        offsets, end = [], 0
        for field in self.fields:
            offsets.append(end if self.packed else round_up(end, field.align))
            end = offsets[-1] + field.size
        return offsets

    @property
    def size(self) -> int:
        return round_up(self.offsets[-1] + self.fields[-1].size, self.align) if self.fields else 0

    @property
    def align(self) -> int:
        return 1 if self.packed else max((field.align for field in self.fields), default=1)

    def __str__(self) -> str:
        body = "{ " + ", ".join(map(str, self.fields)) + " }" if self.fields else "{}"
        return f"<{body}>" if self.packed else body


I1, I8, I16, I32, I64 = IntType(1), IntType(8), IntType(16), IntType(32), IntType(64)
F32, F64 = FloatType("float", 32), FloatType("double", 64)
PTR = PointerType()


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def scalar_of(type: Type) -> Type:
    """A vector's element type; any other type is its own."""
    return type.element if isinstance(type, VectorType) else type


def shaped_like(model: Type, scalar: Type) -> Type:
    """`scalar`, in as many lanes as `model` has."""
    return VectorType(scalar, model.count) if isinstance(model, VectorType) else scalar


def is_float(type: Type) -> bool:
    return isinstance(scalar_of(type), FloatType)


def holds_pointers(type: Type) -> bool:
    if isinstance(type, StructType):
        return any(map(holds_pointers, type.fields))
    return holds_pointers(type.element) if isinstance(type, ArrayType) else type == PTR


def leaves(type: Type, offset: int = 0) -> Iterator[tuple[int, Type]]:
    """The scalars inside `type`, in order, each with its byte offset."""
    if isinstance(type, StructType):
        for start, field in zip(type.offsets, type.fields, strict=True):
            yield from leaves(field, offset + start)
    elif isinstance(type, ArrayType | VectorType):
        for index in range(type.count):
            yield from leaves(type.element, offset + index * type.element.size)
    else:
        yield offset, type
