"""A guard before every access of C, C++ or IR code, against the allocation that its pointer came from."""

from collections import ChainMap
from collections.abc import Collection
from typing import NamedTuple

from enzbench.analysis.affine import Polynomial, address
from enzbench.analysis.memory import accesses
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Role, Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.transforms.checks.runtime import OFFSET_OF, SIZE_AT, ask, bytes_of, needs_checks

_HINT = "check the index, and that any length you pass is no more than the array's"


class Extent(NamedTuple):
    """Where a pointer lies in its allocation, and the size of that, in bytes."""

    offset: Value
    size: Value


def check_bounds(
    module: Module, function: Function, bounds_checked: bool, only: Collection[Value] | None = None
) -> bool:
    """`only` picks the pointers to check. Returns whether any check asks the runtime for an extent."""
    checker = _Checker(module, bounds_checked, only)
    checker.region(function.body, ChainMap())
    return checker.looks_up


class _Checker:
    def __init__(self, module: Module, bounds_checked: bool, only: Collection[Value] | None) -> None:
        self.only = only
        self.module, self.bounds_checked, self.looks_up = module, bounds_checked, False
        self.extents: dict[Value, Extent | None] = {}
        self.after: dict[Value, Region] = {}  # What will be inserted where each pointer is defined.

    def region(self, region: Region, checked: ChainMap[object, None]) -> None:
        pieces = [Region()]
        self.after.update(dict.fromkeys(region.params, pieces[0]))
        for op in region.ops:
            for inner in op.regions:
                self.region(inner, checked.new_child())
            builder = Builder(Region(), Origin(op.origin.span, Role.CHECK))
            for pointer, _, value in accesses(op) if op.code != "realloc" else ():
                if needs_checks(op, self.bounds_checked):
                    self.access(builder, op, pointer, value, checked)
            builder.region.ops.append(op)
            pieces.append(builder.region)
            self.after.update(dict.fromkeys(op.results, builder.region))
        region.ops = [op for piece in pieces for op in piece.ops]

    def extent(self, root: Value, origin: Origin) -> Extent | None:
        if isinstance(root, Symbol):
            variable = self.module.globals.get(root.name)
            known = variable is not None and variable.initializer is not None
            return Extent(index(root.offset), index(variable.type.size)) if variable and known else None
        if root not in self.extents and not isinstance(root, Constant):
            self.extents[root] = self._find_extent(root, Builder(self.after[root], origin))
        return self.extents.get(root)

    def _find_extent(self, root: Value, builder: Builder) -> Extent | None:
        op = root.op
        if op and op.code in ALLOCATIONS:
            return Extent(index(0), bytes_of(builder, op))
        if op and op.code == "select":
            sides = [address(side) for side in op.operands[1:]]
            a, b = (self.extent(side, builder.origin) for side, _ in sides)
            if a and b:
                offsets = [
                    (moved + _term(side.offset)).emit(builder)
                    for side, (_, moved) in zip((a, b), sides, strict=True)
                ]
                return Extent(
                    builder.select(op.operands[0], offsets[0], offsets[1]),
                    builder.select(op.operands[0], a.size, b.size),
                )
        self.looks_up = True
        return Extent(ask(builder, self.module, OFFSET_OF, root), ask(builder, self.module, SIZE_AT, root))

    def access(
        self, builder: Builder, op: Op, pointer: Value, value: Value | None, checked: ChainMap[object, None]
    ) -> None:
        root, moved = address(pointer)
        if self.only is not None and root not in self.only:
            return
        extent = self.extent(root, builder.origin)
        whole = op.code in ("memcpy", "memmove", "memset")
        length = op.operands[2] if whole else index((value or op.operands[0]).type.size)
        key = root, moved, length if number_in(length) is None else number_in(length)
        if extent is None or key in checked:
            return
        checked[key] = None
        start = moved + _term(extent.offset)
        room = (_term(extent.size) - _term(length) - start).number
        if start.number is not None and room is not None and min(start.number, room) >= 0:
            return
        (self._check_block if whole else self._check_element)(
            builder, root, start.emit(builder), length, extent.size
        )

    def _check_element(self, builder: Builder, root: Value, start: Value, length: Value, size: Value) -> None:
        bytes = int(number_in(length) or 1)
        limit = builder.op("intrinsic", size, index(bytes - 1), name="limit", function="usub.sat")

        def fail() -> None:
            shift = index(bytes.bit_length() - 1)
            message = f"index {{0}} is out of bounds for {_name(root)}, of length {{1}}"
            site = Site.at(builder.origin.span, "IndexError", message, _HINT)
            builder.raise_(
                self.module, site, builder.op("ashr", start, shift), builder.op("ashr", size, shift)
            )
            builder.emit("unreachable", [])

        builder.if_(builder.compare("uge", start, limit, "outside"), fail)

    def _check_block(self, builder: Builder, root: Value, start: Value, length: Value, size: Value) -> None:
        room = builder.op("intrinsic", size, start, name="room", function="usub.sat")
        message = f"{{0}} bytes are copied or set, but {_name(root)} has room for {{1}}"
        site = Site.at(builder.origin.span, "IndexError", message, _HINT)
        builder.raise_if(builder.compare("ugt", length, room, "outside"), self.module, site, length, room)


def _term(value: Value) -> Polynomial:
    number = number_in(value)
    return Polynomial.of(value if number is None else int(number))


def _name(root: Value) -> str:
    name = root.variable or (
        root.name.rpartition(".")[2] if isinstance(root, Symbol) else "" if root.op else root.name
    )
    return f"`{name}`" if name.isidentifier() else "this array"
