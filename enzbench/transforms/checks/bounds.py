"""A guard before every access of C, C++ or IR code, against the allocation that its pointer came from."""

from collections.abc import Collection

from enzbench.analysis.indices import Polynomial, address
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role, Symbol, Value
from enzbench.ir.effects import Access, accesses
from enzbench.ir.failure import Site
from enzbench.ir.rewrite import rewrite
from enzbench.ir.routines import Matrix
from enzbench.transforms.checks.extents import Extents
from enzbench.transforms.checks.library import VAST, check_library_call
from enzbench.transforms.checks.runtime import needs_checks

_HINT = "check the index, and that any length you pass is no more than the array's"


def check_bounds(
    module: Module, function: Function, bounds_checked: bool, only: Collection[Value] | None = None
) -> bool:
    """`only` picks the pointers to check. Returns whether any check asks the runtime for an extent."""
    checker = _Checker(module, function, bounds_checked, only)
    rewrite(function.body, checker.guard)
    checker.place_lookups()
    return checker.looks_up


class _Checker(Extents):
    def __init__(
        self, module: Module, function: Function, bounds_checked: bool, only: Collection[Value] | None
    ) -> None:
        super().__init__(module, function)
        self.only, self.bounds_checked = only, bounds_checked
        self.checked: dict[object, Region] = {}  # Where each range was last checked.

    def guard(self, builder: Builder, op: Op) -> list[Value] | None:
        if op.code == "realloc" or not needs_checks(op, self.bounds_checked):
            return None
        builder.origin = Origin(op.origin.span, Role.CHECK)
        if op.code == "call" and op.attrs["callee"] not in self.module.functions and self.only is None:
            return check_library_call(builder, self.module, op, self.room_at)
        for access in accesses(op):
            (self.matrix if access.matrix else self.access)(builder, access)
        return None

    def room_at(self, builder: Builder, pointer: Value) -> tuple[Value, str]:
        root, moved = address(pointer)
        if (extent := self.extent(root, builder.origin)) is None:
            return index(VAST), _name(root)
        start = (moved + Polynomial.of(extent.offset)).emit(builder)
        return builder.op("intrinsic", extent.size, start, name="room", function="usub.sat"), _name(root)

    def access(self, builder: Builder, access: Access) -> None:
        root, moved = address(access.pointer)
        if self.only is not None and root not in self.only:
            return
        extent, length, whole = self.extent(root, builder.origin), access.length, access.value is None
        key = root, moved, Polynomial.of(length)
        if extent is None or (key in self.checked and self.nesting.is_inside(access.op, self.checked[key])):
            return
        self.checked[key] = self.nesting.region_of[access.op]
        start = moved + Polynomial.of(extent.offset)
        room = (Polynomial.of(extent.size) - Polynomial.of(length) - start).number
        if start.number is not None and room is not None and min(start.number, room) >= 0:
            return
        (self._check_block if whole else self._check_element)(
            builder, root, start.emit(builder), length, extent.size
        )

    def matrix(self, builder: Builder, access: Access) -> None:
        """Unless it is empty, its lowest and its highest element must be inside."""
        (root, moved), matrix = address(access.pointer), access.matrix
        assert matrix is not None
        if not (self.only is None or root in self.only) or not (extent := self.extent(root, builder.origin)):
            return
        length = index(access.op.attrs["element"].size)

        def check() -> None:
            first = (moved + Polynomial.of(extent.offset)).emit(builder)
            for furthest in ("smin", "smax"):
                start = builder.add(first, builder.multiply(_reach(builder, matrix, furthest), length))
                self._check_element(builder, root, start, length, extent.size)

        shortest = builder.op("intrinsic", matrix.rows, matrix.columns, function="smin")
        builder.if_(builder.compare("sgt", shortest, index(0)), check)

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


def _reach(builder: Builder, matrix: Matrix, furthest: str) -> Value:
    """How many elements away its lowest ("smin") or its highest ("smax") element lies."""
    down, across = (
        builder.op(
            "intrinsic", builder.multiply(builder.add(n, index(-1)), step), index(0), function=furthest
        )
        for n, step in ((matrix.rows, matrix.down), (matrix.columns, matrix.across))
    )
    return builder.add(down, across)


def _name(root: Value) -> str:
    name = root.variable or (
        root.name.rpartition(".")[2] if isinstance(root, Symbol) else "" if root.op else root.name
    )
    return f"`{name}`" if name.isidentifier() else "this array"
