"""Where things are in a tree of regions."""

from collections.abc import Iterator

from enzbench.ir.core import Constant, Op, Origin, Region, Symbol, Value
from enzbench.ir.opcodes import LOOPS


class Nesting:
    """An index of `root` as it is now; it does not follow later edits."""

    def __init__(self, root: Region) -> None:
        self.root = root
        self.region_of: dict[Op | Value, Region] = dict.fromkeys(root.params, root)
        self.owner: dict[Region, Op] = {}
        self.position: dict[Op, int] = {}
        self._index(root)

    def _index(self, region: Region) -> None:
        for op in region.ops:
            self.position[op] = len(self.position)
            self.region_of[op] = region
            for result in op.results:
                self.region_of[result] = region
            for inner in op.regions:
                self.owner[inner] = op
                self.region_of.update(dict.fromkeys(inner.params, inner))
                self._index(inner)

    def regions_around(self, item: Op | Value) -> Iterator[Region]:
        """From the innermost outwards; none for something that is not in this tree."""
        region = self.region_of.get(item)
        while region is not None:
            yield region
            region = self.region_of[self.owner[region]] if region in self.owner else None

    def ops_around(self, item: Op | Value) -> list[Op]:
        """From the innermost outwards."""
        return [self.owner[region] for region in self.regions_around(item) if region in self.owner]

    def loops_around(self, item: Op | Value) -> list[Op]:
        """From the innermost outwards."""
        return [op for op in self.ops_around(item) if op.code in LOOPS]

    def is_inside(self, item: Op | Value, scope: Op | Region) -> bool:
        return any(scope is region or scope is self.owner.get(region) for region in self.regions_around(item))

    def exists_before(self, value: Value, op: Op) -> bool:
        """Whether code just before `op` could use `value`."""
        if value not in self.region_of:
            return True
        is_earlier = value.op is None or (
            self.position[value.op] < self.position[op] and not self.is_inside(op, value.op)
        )
        return is_earlier and self.is_inside(op, self.region_of[value])


def is_literal(value: Value) -> bool:
    return isinstance(value, Constant | Symbol)


def defined_in(op: Op) -> set[Value]:
    """The values defined in the regions of `op`."""
    values = {value for region in op.regions for inner in region.walk() for value in inner.results}
    return values | {param for inner in op.walk() for region in inner.regions for param in region.params}


def uses_in(op: Op) -> Iterator[tuple[Value, Op]]:
    """Every use of a value by `op` or inside it. What a region yields counts as used by its owner."""
    for inner in op.walk():
        for value in inner.operands:
            yield value, inner
        for region in inner.regions:
            for value in region.yields:
                yield value, inner


def free_values(op: Op | Region) -> list[Value]:
    """The outer values that it uses, in order of first use."""
    if isinstance(op, Region):
        op = Op("if", [], [], Origin(), regions=[op])
    inside = defined_in(op) if op.regions else ()
    used = dict.fromkeys(value for value, _ in uses_in(op))
    return [value for value in used if value not in inside and not is_literal(value)]


def root_of(pointer: Value) -> Value:
    """The pointer from which `pointer` is reached by address arithmetic alone."""
    while pointer.op and pointer.op.code == "gep":
        pointer = pointer.op.operands[0]
    return pointer
