"""Source types and prototypes, from clang's debug information."""

import re
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from enzbench.diagnostics import CompileError
from enzbench.frontends.llvm.abi import MAX_LEAVES, VOID, Prototype, SourceType
from enzbench.frontends.llvm.inferred import inferred_prototype
from enzbench.frontends.signature import Pointer, Record, Scalar, Shape
from enzbench.ir.reader.debug import Node
from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import PTR, is_float

_POINTERS = {"pointer_type": "*", "reference_type": "&", "rvalue_reference_type": "&&"}
_TRANSPARENT = {"typedef", "const_type", "volatile_type", "restrict_type", "atomic_type", "enumeration_type"}
_KINDS = {"float": "f", "boolean": "b", "signed": "i", "signed_char": "i", "complex_float": "c"}


class _Unsupported(Exception):
    """A type that has no counterpart in NumPy."""


def tag(node: Node) -> str:
    return node.fields.get("tag", "").removeprefix("DW_TAG_")


def _takes_room(member: Node) -> bool:
    is_static = "DIFlagStaticMember" in member.fields.get("flags", "")
    return tag(member) in ("member", "inheritance") and not is_static


def _record(fields: dict[str, Shape]) -> Record:
    """Without the library's private names and wrappers, a std::array or a std::tuple is a plain tuple."""
    if not fields or not all(name.startswith("__") for name in fields):
        return Record(tuple(fields.values()), tuple(fields))
    if list(fields) == ["__re_", "__im_"]:
        return Record(tuple(fields.values()), ("real", "imag"))
    first, *others = fields.values()
    return first if isinstance(first, Record) and not others else Record((first, *others))


class DebugInfo:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing

    def prototype(self, function: FunctionText, name: str) -> Prototype:
        subprogram = self.listing.attached(function.suffix)
        if not subprogram.kind:
            return inferred_prototype(self.listing, function, name)
        result, *types = self.signature(subprogram)
        variables = map(self.listing.node, self.listing.child(subprogram, "retainedNodes").items)
        names = {variable.number("arg"): variable.text("name") for variable in variables}
        try:
            arguments = [
                (names.get(n) or f"arg{n}", self.source_type(type)) for n, type in enumerate(types, 1)
            ]
            found = Prototype.match(function, name, arguments, self.source_type(result))
        except _Unsupported as error:
            raise CompileError(
                f"`{name}` takes or returns {error}, which cannot be passed by value",
                self.listing.span(function.suffix),
                "use float, double, integers of up to 64 bits, pointers, and small structs of those",
            ) from None
        return found or inferred_prototype(self.listing, function, name)

    def signature(self, subprogram: Node) -> list[Node]:
        """The result's type, then each argument's."""
        types = self.listing.child(self.listing.child(subprogram, "type"), "types").items
        result, *arguments = map(self.listing.node, types or ["null"])
        return [result, *(argument for argument in arguments if argument.kind)]

    def base(self, node: Node) -> Node:
        return self.listing.child(node, "baseType")

    def plain(self, node: Node) -> Node:
        """The type without typedefs and qualifiers."""
        return self.plain(self.base(node)) if tag(node) in _TRANSPARENT else node

    def is_const(self, node: Node) -> bool:
        see_through = tag(node) in _TRANSPARENT or tag(node) == "array_type"
        return tag(node) == "const_type" or (see_through and self.is_const(self.base(node)))

    def declared(self, node: Node) -> str:
        if tag(node) in _POINTERS:
            target = self.declared(self.base(node))
            if target.endswith("]"):
                return target.replace("[", f" ({_POINTERS[tag(node)]})[", 1)
            return target + " " * (target[-1] not in "*&") + _POINTERS[tag(node)]
        if tag(node) == "const_type" and tag(self.base(node)) not in _POINTERS:
            return f"const {self.declared(self.base(node))}"
        if tag(node) == "array_type":
            return self.declared(self.base(node)) + "".join(f"[{n or ''}]" for n in self._extents(node))
        if node.kind == "DISubroutineType":
            return "function"
        if node.fields.get("encoding") == "DW_ATE_complex_float":
            return "float complex" if node.number("size") == 64 else "double complex"
        if name := node.text("name"):
            return re.sub(r", std::allocator<[\w ]+> ?", "", name.replace("std::__1::", "std::"))
        return (
            "struct"
            if node.kind == "DICompositeType"
            else self.declared(self.base(node))
            if node.kind
            else "void"
        )

    def source_type(self, node: Node) -> SourceType:
        declared, plain = self.declared(node), self.plain(node)
        if not plain.kind:
            return VOID
        if tag(plain) in _POINTERS or tag(plain) == "unspecified_type":
            return SourceType(self._pointer(self.base(plain)), declared, PTR.size)
        if plain.kind == "DIBasicType":
            dtype = self._number(plain)
            if dtype.kind != "c":
                return SourceType(Scalar(dtype), declared, dtype.itemsize)
            half = dtype.itemsize // 2
            parts = Record((Scalar(np.dtype(f"f{half}")),) * 2, ("real", "imag"))
            return SourceType(parts, declared, dtype.itemsize, (0, half))
        if plain.kind != "DICompositeType" or plain.number("size") > 64 * MAX_LEAVES:
            raise _Unsupported(f"`{declared}`")
        if tag(plain) == "array_type":
            return self._array(self.source_type(self.base(plain)), self._extents(plain), declared)
        members = [(name, offset, self.source_type(type)) for name, offset, type in self._members(plain)]
        shape = _record({name: type.shape for name, _, type in members})
        offsets = tuple(start + offset for _, start, type in members for offset in type.offsets)
        in_memory = "DIFlagTypePassByReference" in plain.fields.get("flags", "")
        return SourceType(shape, declared, plain.number("size") // 8, offsets, in_memory)

    def _array(self, element: SourceType, extents: list[int], declared: str) -> SourceType:
        for count in reversed(extents):
            offsets = tuple(at * element.size + offset for at in range(count) for offset in element.offsets)
            element = SourceType(Record((element.shape,) * count), declared, count * element.size, offsets)
        return element

    def _extents(self, array: Node) -> list[int]:
        ranges = map(self.listing.node, self.listing.child(array, "elements").items)
        return [max(0, each.number("count")) for each in ranges]

    def _members(self, record: Node) -> list[tuple[str, int, Node]]:
        """The name, byte offset and type of each field that takes room. A union counts as one member."""
        members: list[tuple[str, int, Node]] = []
        for name, offset, type in self._declared_members(record):
            is_taken = any(name == other for other, *_ in members)  # By a base class.
            members.append((f"{name}_{len(members)}" if is_taken else name, offset, type))
        if tag(record) != "union_type" or not members:
            return members

        def rank(member: tuple[str, int, Node]) -> tuple[int, bool]:
            type = self.source_type(member[2])
            return type.size, any(map(is_float, type.leaves))

        return [max(members, key=rank)]

    def _declared_members(self, record: Node) -> Iterator[tuple[str, int, Node]]:
        storage_end = 0
        for member in map(self.listing.node, self.listing.child(record, "elements").items):
            flags, offset = member.fields.get("flags", ""), member.number("offset") // 8
            if not _takes_room(member):
                continue
            if "DIFlagBitField" in flags:  # Its bytes are passed as they are.
                end = -(-(member.number("offset") + member.number("size")) // 8)
                byte = Node("DIBasicType", {"size": "8", "name": "unsigned char"})
                yield from ((f"bits{at}", at, byte) for at in range(max(offset, storage_end), end))
                storage_end = end
            elif member.text("name"):
                yield member.text("name"), offset, self.base(member)
            else:  # A base class, or an anonymous struct or union.
                inner = self._members(self.plain(self.base(member)))
                yield from ((name, offset + start, type) for name, start, type in inner)

    def _number(self, node: Node) -> np.dtype[Any]:
        kind = _KINDS.get(node.fields.get("encoding", "").removeprefix("DW_ATE_"), "u")
        size = node.number("size") // 8
        if size not in {"f": (4, 8), "c": (8, 16)}.get(kind, (1, 2, 4, 8)):
            raise _Unsupported(f"`{self.declared(node)}`")
        return np.dtype(f"{kind}{size}")

    def _pointer(self, target: Node) -> Pointer:
        element = self.plain(target)
        while tag(element) == "array_type":  # A pointer to rows takes an array of their elements.
            element = self.plain(self.base(element))
        try:
            dtype = self.dtype(element)
        except _Unsupported:
            return Pointer(None, self.is_const(target))
        return Pointer(dtype, self.is_const(target), self.holds_pointers(element))

    def holds_pointers(self, node: Node) -> bool:
        plain = self.plain(node)
        if tag(plain) == "array_type":
            return self.holds_pointers(self.base(plain))
        members = map(self.listing.node, self.listing.child(plain, "elements").items)
        fields = (self.base(member) for member in members if _takes_room(member))
        return tag(plain) in _POINTERS or any(map(self.holds_pointers, fields))

    def dtype(self, node: Node) -> np.dtype[Any]:
        plain = self.plain(node)
        if tag(plain) in _POINTERS:
            return np.dtype(np.uintp)
        if plain.kind == "DIBasicType":
            return self._number(plain)
        if tag(plain) == "array_type":
            extents = self._extents(plain)
            return np.dtype((self.dtype(self.base(plain)), tuple(extents) if prod(extents) else (0,)))
        if plain.kind != "DICompositeType" or not plain.number("size"):
            raise _Unsupported(f"`{self.declared(node)}`")
        fields = {name: (self.dtype(type), offset) for name, offset, type in self._members(plain)}
        if list(fields) == ["__re_", "__im_"]:
            return np.dtype(f"c{plain.number('size') // 8}")
        formats, offsets = [field[0] for field in fields.values()], [field[1] for field in fields.values()]
        return np.dtype(
            {
                "names": list(fields),
                "formats": formats,
                "offsets": offsets,
                "itemsize": plain.number("size") // 8,
            }
        )
