"""Lets Python pass a NumPy array for a `std::vector` or `std::span` of numbers, and get a vector back."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzbench.diagnostics import CompileError
from enzbench.frontends.c.debuginfo import DebugInfo, tag
from enzbench.frontends.llvm.abi import Passed, Prototype, flat_version, inlining, leaf_names
from enzbench.frontends.llvm.glue import Glue
from enzbench.frontends.signature import Argument, Array, Pointer, Record, Scalar, Signature
from enzbench.ir.builder import index
from enzbench.ir.core import Value
from enzbench.ir.failure import Site
from enzbench.ir.reader.debug import Node
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import I64, PTR

_OFFSETS = (0, 8, 16)  # A vector is three pointers: to its start, its end and the end of its capacity.


@dataclass(frozen=True)
class _Vector:
    element: np.dtype[Any]
    by_value: bool
    const: bool

    def argument(self, passed: Passed, passing: str) -> Argument:
        return Argument(passed.name, Array(self.element, 1), passed.type.declared, passing)


def python_entry(listing: Listing, prototype: Prototype) -> tuple[str, Signature]:
    function, info = listing.functions[prototype.symbol], DebugInfo(listing)
    types = info.signature(listing.attached(function.suffix))
    returned, *vectors = (_as_vector(info, type) for type in types)
    for passed, type in zip([prototype.result, *prototype.arguments], types, strict=False):
        if passed.type.in_memory and info.holds_pointers(type) and not _as_vector(info, type):
            raise CompileError(
                f"Python cannot pass or receive a `{passed.type.declared}`, which `{prototype.name}` needs",
                listing.span(function.suffix),
                "call it from a function that takes numbers, pointers, plain structs or vectors of numbers",
            )
    if not any([returned, *vectors]):
        entry, signature = flat_version(listing, prototype), prototype.signature
    else:
        entry, signature = _Wrapper(listing, prototype).build(vectors, returned)
    return entry, replace(signature, arguments=tuple(map(_span_as_array, signature.arguments)))


def _span_as_array(argument: Argument) -> Argument:
    """A std::span is a pointer and a length, just as an array is."""
    match argument.shape:
        case Record((Pointer(element), Scalar())) if (
            argument.declared.startswith("span<") and element is not None
        ):
            return replace(argument, shape=Array(element, 1))
    return argument


def _as_vector(info: DebugInfo, type: Node) -> _Vector | None:
    by_value = tag(info.plain(type)) not in ("reference_type", "rvalue_reference_type")
    target = type if by_value else info.base(info.plain(type))
    record = info.plain(target)
    if not re.fullmatch(r"vector<[\w ]+, std::(__1::)?allocator<[\w ]+> ?>", record.text("name")):
        return None
    parameter = info.listing.node(info.listing.child(record, "templateParams").items[0])
    element = info.plain(info.listing.child(parameter, "type"))
    if element.kind != "DIBasicType" or element.text("name") in ("bool", "long double"):
        return None
    return _Vector(info.dtype(element), by_value, info.is_const(target))


class _Wrapper:
    def __init__(self, listing: Listing, prototype: Prototype) -> None:
        self.function = listing.functions[prototype.symbol]
        self.glue = Glue(listing, f"{prototype.name.partition('<')[0]}.arrays", like=self.function)
        self.prototype = prototype
        self.copies: list[tuple[Passed, _Vector, Value, Value, Value]] = []

    def build(self, vectors: list[_Vector | None], returned: _Vector | None) -> tuple[str, Signature]:
        glue, prototype = self.glue, self.prototype
        arguments, passed, operands = [], [], []
        for each, vector in zip(prototype.arguments, vectors, strict=True):
            if vector:
                arguments.append(vector.argument(each, "as a vector that is built from the array"))
                passed.append(replace(each, type=replace(each.type, shape=Pointer(None)), indirect=False))
                operands.append([self._vector_from_array(each, vector)])
            else:
                names = leaf_names(each.name, each.type.shape)
                arguments.append(each.argument)
                passed.append(each)
                operands.append([glue.param(*leaf) for leaf in zip(each.type.leaves, names, strict=True)])
        results = replace(prototype, arguments=tuple(passed)).call(
            glue, operands, inlining(glue.listing, prototype)
        )
        result = prototype.result.argument
        if returned:
            results = self._array_from_vector(results, returned)
            result = returned.argument(prototype.result, "as a vector, whose elements are copied out")
        for copy in self.copies:
            self._finish_copy(*copy)
        return glue.finish(results), Signature(tuple(arguments), result)

    def _vector_from_array(self, passed: Passed, vector: _Vector) -> Value:
        """A vector that cannot change is a view of the array. Any other must own its memory."""
        glue = self.glue
        data, length = glue.param(PTR, passed.name), glue.param(I64, f"{passed.name}.size")
        bytes = glue.op("mul", length, index(vector.element.itemsize), name="bytes", flags=("nsw",))
        header, start = glue.slot(len(_OFFSETS) * PTR.size, f"{passed.name}.vector"), data
        if not vector.const:
            start = self._copy_to_heap(data, bytes)
            self.copies.append((passed, vector, header, data, bytes))
        end = glue.offset(start, bytes)
        for offset, pointer in zip(_OFFSETS, (start, end, end), strict=True):
            glue.write(pointer, header, offset)
        return header

    def _finish_copy(self, passed: Passed, vector: _Vector, header: Value, data: Value, bytes: Value) -> None:
        glue = self.glue
        start = glue.read(PTR, header)
        if not vector.by_value:
            final = self._distance(start, glue.read(PTR, header, PTR.size))
            with glue.when(glue.compare("ne", final, bytes)):
                message = f"`{passed.name}` was resized, but the array that stands for it cannot be"
                hint = "pass an array of the final length, or return the vector"
                glue.fail(Site.at(glue.listing.span(self.function.suffix), "ValueError", message, hint))
            glue.emit("memcpy", [data, start, bytes])
        glue.call_flat([], "free", [start])

    def _array_from_vector(self, leaves: list[Value], vector: _Vector) -> list[Value]:
        """The caller copies the elements out before the call's arena is released."""
        glue = self.glue
        start, end = leaves[:2] if vector.by_value else (glue.read(PTR, leaves[0], at) for at in _OFFSETS[:2])
        bytes = self._distance(start, end)
        data = glue.tape_block(bytes)
        glue.emit("memcpy", [data, start, bytes])
        if vector.by_value:
            glue.call_flat([], "free", [start])
        return [data, glue.op("sdiv", bytes, index(vector.element.itemsize), name="size", flags=("exact",))]

    def _distance(self, start: Value, end: Value) -> Value:
        first, last = (self.glue.cast("ptrtoint", pointer, I64) for pointer in (start, end))
        return self.glue.op("sub", last, first, name="bytes")

    def _copy_to_heap(self, data: Value, bytes: Value) -> Value:
        (copy,) = self.glue.call_flat([PTR], "malloc", [bytes])
        self.glue.emit("memcpy", [copy, data, bytes])
        return copy
