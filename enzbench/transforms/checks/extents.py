"""The allocation that a pointer came from: read off the code if it can be, or else asked of the runtime."""

from typing import NamedTuple

from enzbench.analysis.indices import Polynomial, address
from enzbench.analysis.nesting import Nesting
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.ir.rewrite import at_start, rewrite
from enzbench.transforms.checks.runtime import extent_around


class Extent(NamedTuple):
    """Where a pointer lies in its allocation, and the size of that, in bytes."""

    offset: Value
    size: Value


class Extents:
    """Of the root pointers in one function. End with `place_lookups`."""

    def __init__(self, module: Module, function: Function) -> None:
        self.module, self.body, self.nesting = module, function.body, Nesting(function.body)
        self.looks_up = False
        self.extents: dict[Value, Extent | None] = {}
        self.lookups: dict[Value, Region] = {}  # What finds the extent of each root pointer.

    def place_lookups(self) -> None:
        """Each goes where its pointer is defined, and so outside the loops that only use it."""

        def follow(builder: Builder, op: Op) -> list[Value] | None:
            found = [self.lookups[value] for value in op.results if value in self.lookups]
            if found:
                builder.region.ops += [op, *(inner for lookup in found for inner in lookup.ops)]
            return op.results if found else None

        rewrite(self.body, follow, inner_first=True)
        for root, lookup in self.lookups.items():
            if root.op is None:
                with at_start(self.nesting.region_of[root], Origin()) as builder:
                    builder.region.ops += lookup.ops

    def extent(self, root: Value, origin: Origin) -> Extent | None:
        if isinstance(root, Symbol):
            variable = self.module.globals.get(root.name)
            known = variable is not None and variable.initializer is not None
            return Extent(index(0), index(variable.type.size)) if variable and known else None
        if root not in self.extents and not isinstance(root, Constant):
            self.extents[root] = self._find_extent(
                root, Builder(self.lookups.setdefault(root, Region()), origin)
            )
        return self.extents.get(root)

    def _find_extent(self, root: Value, builder: Builder) -> Extent | None:
        op = root.op
        if op and op.code in ALLOCATIONS:
            return Extent(index(0), builder.bytes_of(op))
        if op and op.code == "select":
            sides = [address(side) for side in op.operands[1:]]
            a, b = (self.extent(side, builder.origin) for side, _ in sides)
            if a and b:
                offsets = [
                    (moved + Polynomial.of(side.offset)).emit(builder)
                    for side, (_, moved) in zip((a, b), sides, strict=True)
                ]
                return Extent(
                    builder.select(op.operands[0], offsets[0], offsets[1]),
                    builder.select(op.operands[0], a.size, b.size),
                )
        self.looks_up = True
        return Extent(*extent_around(builder, self.module, root))
