"""The forward sweep: the primal, with shadow memory made ready for the adjoints that come later."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from enzbench.analysis.kinds import Field, Kind
from enzbench.analysis.memory import MemoryObject
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Carried, Function, Op, Region, Role, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import COPIES
from enzbench.ir.types import I64, PTR
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.custom import arguments_by_lane, bind_shadow_results, partial_derivatives
from enzbench.transforms.shadow.mirror import Mirror
from enzbench.transforms.shadow.parts import Parts, Place


@dataclass
class Halves:
    """A callee's two sweeps, as two functions."""

    augmented: Function
    reverse: Function
    unused: frozenset[int] = frozenset()  # Parameters of `reverse`; none until it is complete.


@dataclass
class Trail:
    """What the forward sweep leaves for the reverse sweep to find, by primal operation."""

    copies: dict[Op, Op] = field(default_factory=dict)  # Of branches and loops.
    tapes: dict[Op, list[Value]] = field(
        default_factory=dict
    )  # Of calls; one for each lane of a custom rule.
    partials: dict[Op, dict[int, Value]] = field(default_factory=dict)


class ForwardSweep(Mirror):
    def __init__(
        self, context: Context, function: Function, into: Region, halves_of: Callable[[Function], Halves]
    ):
        super().__init__(context, function, into)
        self.halves_of = halves_of
        self.trail = Trail()
        # Loops that are swept in some other way than by copying them.
        self.special: dict[Op, Callable[[ForwardSweep, Op], Op]] = {}

    def carries(self, value: Value) -> bool:
        return self.shadows.has_shadow(value)

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """For primal code that runs again during the reverse sweep."""
        outer, self.role = self.role, Role.RECOMPUTED
        yield
        self.role = outer

    def op(self, op: Op) -> None:
        # An inner derivative's tape must outlast it, since our reverse sweep will revisit it.
        if op.code != "tape_release":
            super().op(op)

    def branch(self, op: Op) -> Op:
        self.trail.copies[op] = super().branch(op)
        return self.trail.copies[op]

    def loop(self, op: Op) -> Op:
        self.trail.copies[op] = self.special.get(op, ForwardSweep.copy_loop)(self, op)
        return self.trail.copies[op]

    def copy_loop(self, op: Op) -> Op:
        loop = super().loop(op)
        if loop.code == "while" and not _counts_from_zero(loop):
            counter = Value(I64, "iv")
            following = Builder(loop.body, op.derive(Role.TAPE_WRITE)).add(counter, index(1), "iv.next")
            loop.set_carried([Carried(index(0), counter, following, Value(I64, "trips")), *loop.carried])
        return loop

    def allocate(self, op: Op, size: Value) -> Value:
        """The reverse sweep needs a shadow after its block is gone, so it lives in the arena."""
        target = self.activity.memory.sites[op]
        if target in self.shadows.escaping and op.code == "malloc":
            return self.b.op("malloc", size, type=PTR, zeroed=True, align=op.attrs.get("align", 16))
        return self.b.op("tape_alloc", size, type=PTR, zeroed=True)

    def routine(self, op: Op) -> None:
        """Nothing, since it writes no pointers."""

    def effect(self, op: Op) -> None:
        for access in accesses(op):
            pointer, value = access.pointer, access.value
            if not access.writes and value is not None and self.carries(value):
                self.shadow[value] = self._addresses_in(self.load(op), self.activity.kinds.of(value))
            elif access.writes and self.carries(pointer):
                self._write(op, pointer, value)
        if op.code in {"free", "free_later"}:
            targets = self.activity.memory.pointees(op.operands[0])
            if targets and all(map(self._has_heap_shadow, targets)):
                for part in self.parts(op.operands[0]):
                    self.b.emit("free_later", [part])

    def _has_heap_shadow(self, target: MemoryObject) -> bool:
        shadows = self.shadows
        return target in shadows.objects and target in shadows.escaping and target in shadows.allocated_here

    def _addresses_in(self, parts: Parts, kind: Kind) -> Parts:
        if parts[0].type == PTR or not kind & Kind.REAL:
            return parts
        return [self.context.bits(self.b, kind).address_in(parts[0])]

    def _write(self, op: Op, pointer: Value, value: Value | None) -> None:
        lanes, kinds = self.lanes, self.activity.kinds
        if value is None:
            if kinds.layout([pointer], op.operands[2]).only(Kind.POINTER).fields:
                place = self.place(pointer)
                lanes.if_real(place, lambda: self._write_block(op, place))
        elif Kind.POINTER in kinds.at(pointer, value.type.size):
            # A number written over an address must erase the shadow address, but never a caller's seed.
            is_private = all(target.is_local for target in self.activity.memory.pointees(pointer))
            if Kind.POINTER in kinds.of(value) or is_private:
                place = self.written_place(op, pointer)
                lanes.if_real(place, lambda: self._store_address(place, self.parts(value), kinds.of(value)))

    def _store_address(self, place: Place, parts: Parts, kind: Kind) -> None:
        if Kind.POINTER in kind and kind & Kind.REAL:
            # These bytes may turn out to be a float, and then a seed in their shadow must stay.
            b, (address,), (old,) = self.b, parts, self.lanes.load(place, I64)
            seed = b.op("xor", old, self.context.bits(b, kind).address_in(old))
            parts = [b.select(b.compare("ne", address, self.lanes.zero(I64)), address, seed)]
        self.lanes.store(place, parts)

    def _write_block(self, op: Op, target: Place) -> None:
        if op.code not in COPIES or not self.carries(op.operands[1]):
            self._write_pointers(op, target, None)
            return
        source = self.place(op.operands[1])
        if op.code == "memcpy":
            self._write_pointers(op, target, source)
            return
        upwards = self.b.compare("ugt", self.of(op.operands[0]), self.of(op.operands[1]))
        self.b.if_(
            upwards,
            lambda: self._write_pointers(op, target, source, True),
            lambda: self._write_pointers(op, target, source),
        )

    def _write_pointers(self, op: Op, target: Place, source: Place | None, descending: bool = False) -> None:
        lanes, length = self.lanes, self.of(op.operands[2])

        def write(field: Field, offset: Value) -> None:
            def constant() -> Parts:
                written = self.b.load(self.b.gep(self.of(op.operands[0]), offset), field.type)
                return self.constant_shadow(written, field.kind)

            def copied() -> Parts:
                assert source
                return self._addresses_in(lanes.load(lanes.at(source, offset), field.type), field.kind)

            parts = lanes.if_real(source, copied, constant) if source else constant()
            self._store_address(lanes.at(target, offset), parts, field.kind)

        layout = self.activity.kinds.layout(op.operands[: 1 + (op.code in COPIES)], length)
        for_each_field(self.b, layout.only(Kind.POINTER), length, write, descending)

    def call(self, op: Op) -> None:
        name, module = op.attrs["callee"], self.activity.memory.module
        rule = module.rules.get(name)
        if rule is None:
            callee = module.functions[name]
            arguments = self.doubled(op.operands[: len(callee.params)], callee.params)
            types = [PTR, *(value.type for value in self.doubled_twins(callee.body.yields))]
            with self.b.at(op.derive(self.role, f"`{name}`, which also returns its tape")):
                tape, *results = self.b.call(
                    self.halves_of(callee).augmented.name, arguments, types, "subcache"
                )
            self.trail.tapes[op] = [tape]
            self.bind(op.results, results, callee.body.yields)
        elif rule.reverse and rule.augmented:
            pointers = [result for result in op.results if result.type == PTR]
            types = [PTR, *(result.type for result in [*op.results, *pointers])]
            calls = [
                self.b.call(rule.augmented, lane, types, "subcache")
                for lane in arguments_by_lane(self, op, False)
            ]
            self.trail.tapes[op] = [results[0] for results in calls]
            self.primal.update(zip(op.results, calls[0][1:], strict=False))
            bind_shadow_results(self, pointers, [results[1 + len(op.results) :] for results in calls])
        else:
            self.copy(op)
            if rule.partials and not rule.reverse:
                self.trail.partials[op] = partial_derivatives(self, op, rule.partials)


def _counts_from_zero(loop: Op) -> bool:
    if not loop.carried:
        return False
    initial, counter, following, _ = loop.carried[0]
    step = following.op
    if counter.type != I64 or number_in(initial) != 0 or step is None or step.code != "add":
        return False
    return step.operands[0] is counter and number_in(step.operands[1]) == 1
