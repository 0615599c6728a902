"""Private sums: each share adds to its own copy of some cells, and the copies are summed after the loop."""

from collections.abc import Sequence
from functools import reduce

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import address
from enzbench.analysis.references import Reference
from enzbench.analysis.updates import Updates, Way, element_of
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Module, Op, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import ALLOCATIONS, Effect
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I8, I64, PTR
from enzbench.transforms.checks.runtime import extent_around

_APART = 128  # Bytes. Threads that write to one cache line slow each other as if they shared a cell.


def copies_for(
    b: Builder, updates: Updates, loop: Op, dependences: Dependences, module: Module
) -> list["Copies"]:
    groups: dict[object, list[Reference]] = {}
    for one in [*updates.by(Way.PRIVATE), *updates.copyable]:
        assert one.cells
        groups.setdefault((one.cells.root, element_of(one), updates.ways[one]), []).append(one)
    return [Copies(b, group, loop, dependences, module) for group in groups.values()]


class Copies:
    """Of the cells, in one block, to which `sums` may add. With a single share there are none.

    Those for atomic sums are *optional*: they are made only if that turns out to be cheap.
    """

    def __init__(
        self, b: Builder, sums: Sequence[Reference], loop: Op, dependences: Dependences, module: Module
    ) -> None:
        assert sums[0].cells
        self.b, self.ops, self.root = b, {one.op for one in sums}, sums[0].cells.root
        self.element, self.is_optional = element_of(sums[0]), bool(sums[0].op.attrs.get("atomic"))
        footprints = [dependences.footprint_in(one, loop) for one in sums]
        if all(footprints):
            lows, highs = zip(*(each.bounds(b) for each in footprints if each), strict=True)
            low, high = self._extreme("smin", lows), self._extreme("smax", highs)
            self.start, size = b.op("sub", low, b.cast("ptrtoint", self.root, I64)), b.op("sub", high, low)
        else:
            before, size = self._whole_block(module)
            self.start = b.op("sub", index(0), b.op("and", before, index(-self.element.size)))
        self.cells = b.op("sdiv", self._extreme("smax", [size, index(0)]), index(self.element.size))
        padded = b.op("add", b.op("mul", self.cells, index(self.element.size)), index(2 * _APART - 1))
        self.bytes = b.op("and", padded, index(-_APART), name="copy.bytes")

    def _extreme(self, function: str, values: Sequence[Value]) -> Value:
        return reduce(lambda one, other: self.b.op("intrinsic", one, other, function=function), values)

    def _whole_block(self, module: Module) -> tuple[Value, Value]:
        """The root's offset in it, and its size. One that the runtime does not know is too vast to copy."""
        site = self.root.op
        if site and site.code in ALLOCATIONS:
            return index(0), self.b.bytes_of(site)
        return extent_around(self.b, module, self.root)

    def allocate(self, shares: Value, is_cheap: Value) -> None:
        b = self.b
        is_shared = b.compare("sgt", shares, index(1))
        is_made = b.op("and", is_shared, is_cheap) if self.is_optional else is_shared
        self.count = b.select(is_made, shares, index(0), "copies")
        self.is_private = b.compare("eq", is_made, is_shared, "is.private")
        self.block = b.op(
            "malloc", b.multiply(self.count, self.bytes), type=PTR, name="private", align=_APART
        )

    def redirect(self, share: Value, loop: Op, is_resumed: Value | None) -> None:
        """Emits the start of a share, and makes the sums in `loop` go to its copy."""
        b = self.b

        def own() -> list[Value]:
            copy = b.gep(self.block, b.multiply(share, self.bytes))
            b.emit(
                "memset",
                [
                    copy,
                    constant(I8, 0),
                    b.select(is_resumed, index(0), self.bytes) if is_resumed else self.bytes,
                ],
            )
            return [b.gep(copy, b.op("sub", index(0), self.start))]

        (root,) = b.if_(b.compare("sgt", self.count, index(0)), own, lambda: [self.root])
        root.name, root.variable = f"{self.root.name}.private", self.root.variable

        def move(inside: Builder, op: Op) -> list[Value] | None:
            if op in self.ops:
                (old,) = (access.pointer for access in accesses(op) if access.effect is Effect.ADDS)
                op.operands[op.operands.index(old)] = inside.gep(root, address(old)[1].emit(inside))
            if op not in self.ops or not self.is_optional:
                return None
            return inside.if_(
                self.is_private,
                lambda: inside.emit("accumulate", op.operands).results,
                lambda: inside.copy(op, {}).results,
            )

        rewrite(loop.body, move)

    def merge(self) -> None:
        """In the order of the shares, so that the result does not depend on which thread was first."""
        b, element = self.b, self.element
        shared = b.gep(self.root, self.start)

        def add(copy: Value, cell: Value) -> None:
            amount = b.load(b.gep(copy, cell, element), element)
            # A cell that nothing was added to may be no float, or even lie outside the block.
            was_used = b.compare("une", amount, constant(element, 0))
            b.if_(was_used, lambda: b.emit("accumulate", [amount, b.gep(shared, cell, element)]).results)

        def add_copy(share: Value) -> None:
            copy = b.gep(self.block, b.multiply(share, self.bytes))
            b.for_(self.cells, [], lambda cell: add(copy, cell), "merge")

        b.for_(self.count, [], add_copy, "merge.copies")
        b.emit("free", [self.block])
