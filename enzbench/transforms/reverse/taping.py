"""Carries out a tape plan: writes in the forward sweep, and reads or recomputation in the reverse one."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping

from enzbench.analysis.nesting import free_values
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Carried, Op, Origin, Region, Role, Value
from enzbench.ir.opcodes import is_guard
from enzbench.ir.types import I1, I64, PTR
from enzbench.plan.layout import Array, Layout, Record
from enzbench.plan.sweeps import Sweeps
from enzbench.plan.tape import SavedTogether, Slot, TapePlan

_ABSURD_COUNT = index(1 << 54)  # Too many for any machine, yet its size in bytes does not overflow.


def install_tape(
    sweeps: Sweeps, plan: TapePlan, layout: Layout, arguments: MutableMapping[Value, Value]
) -> None:
    """Edits both sweeps. `arguments` gives the reverse sweep's own names for parameters and the tape."""
    shared = _Tape(sweeps, plan, layout)
    _Reader(shared, arguments).fill(sweeps.backward)
    writer = _Writer(shared)
    writer.fill(sweeps.forward)
    for value, outermost in shared.handed_out.items():
        writer.hand_out(value, outermost)


class _Tape:
    def __init__(self, sweeps: Sweeps, plan: TapePlan, layout: Layout) -> None:
        self.sweeps, self.layout = sweeps, layout
        self.slots: dict[Value, Slot] = {slot.value: slot for slot in plan.slots}
        # A value inside a branch and outside every loop gets to the reverse sweep as a result of the branch.
        self.handed_out = {
            value: Value(value.type, f"{value.name}_cache", variable=value.variable)
            for value, home in layout.homes.items()
            if home is None and layout.region_of[value] is not sweeps.forward
        }

    def origin(self, value: Value, role: Role) -> Origin:
        definition = value.op or self.sweeps.nesting.owner.get(self.layout.region_of[value])
        slot = self.slots.get(value)
        note = f"{slot.name}: {slot.reason}" if slot else ""
        return (
            Origin(definition.origin.span, role, definition.origin.primal, note)
            if definition
            else Origin(None, role)
        )

    def address(self, b: Builder, value: Value, record: Value | None, own: Callable[[Value], Value]) -> Value:
        """Where `value` is saved. `own` gives this sweep's version of a counter, count or block."""
        home = self.layout.homes[value]
        assert home
        name = f"{value.name}_slot"
        if isinstance(home, Record):
            assert record
            return b.gep(record, index(home.offsets[value]), name=name)
        position = own(home.loops[0].body.params[0])
        for loop in home.loops[1:]:
            position = b.add(b.multiply(position, own(loop.operands[0])), own(loop.body.params[0]))
        return b.gep(own(home.block), position, value.type, name)


class _Writer:
    def __init__(self, tape: _Tape) -> None:
        self.tape, self.layout = tape, tape.layout
        self.records: dict[Op | None, Value] = {}
        self.arrays: dict[Op, list[tuple[Value, Array]]] = {}
        for value, home in self.layout.homes.items():
            if isinstance(home, Array):
                self.arrays.setdefault(home.loops[0], []).append((value, home))

    def fill(self, region: Region, loop: Op | None = None) -> None:
        ops, region.ops = region.ops, []
        b = Builder(region, Origin(loop.origin.span if loop else None, Role.TAPE_WRITE))
        if (loop or region is self.tape.sweeps.forward) and loop in self.layout.records:
            self._begin_record(b, self.layout.records[loop])
        for param in region.params:
            self._save(b, param)
        for op in ops:
            for value, array in self.arrays.get(op, ()):
                self._allocate(b, value, array)
            for inner in op.regions:
                self.fill(inner, op if op.code == "while" else None)
            region.ops.append(op)
            for result in op.results:
                self._save(b, result)

    def _begin_record(self, b: Builder, record: Record) -> None:
        saved = SavedTogether(tuple(self.tape.slots[value] for value in record.offsets))
        block = Value(PTR, "record") if record.loop else record.block
        with b.at(self.tape.origin(saved.chief.value, Role.TAPE_WRITE)):
            b.region.ops.append(Op("tape_alloc", [index(record.size)], [block], b.origin, {"slot": saved}))
        self.records[record.loop] = block
        if loop := record.loop:
            loop.set_carried(
                [*loop.carried, Carried(constant(PTR, 0), self.layout.links[loop], block, record.block)]
            )

    def _allocate(self, b: Builder, value: Value, array: Array) -> None:
        with b.at(self.tape.origin(value, Role.TAPE_WRITE)):
            count, *inner = (
                b.op("intrinsic", loop.operands[0], index(0), function="smax") for loop in array.loops
            )
            for other in inner:
                product, wrapped = b.emit(
                    "intrinsic", [count, other], [I64, I1], function="umul.with.overflow"
                ).results
                count = b.select(wrapped, _ABSURD_COUNT, product)
            for condition, side in array.conditions:
                taken = b.op("freeze", condition)
                count = b.select(taken, count, index(0)) if side else b.select(taken, index(0), count)
            size = b.multiply(
                b.op("intrinsic", count, _ABSURD_COUNT, function="umin"), index(value.type.size)
            )
            saved = SavedTogether((self.tape.slots[value],))
            b.region.ops.append(Op("tape_alloc", [size], [array.block], b.origin, {"slot": saved}))
        self._save(b, array.block)

    def _save(self, b: Builder, value: Value) -> None:
        home = self.layout.homes.get(value)
        if home is not None:
            with b.at(self.tape.origin(value, Role.TAPE_WRITE)):
                record = self.records[home.loop] if isinstance(home, Record) else None
                b.store(value, self.tape.address(b, value, record, lambda own: own))

    def hand_out(self, value: Value, outermost: Value) -> None:
        for branch, side in self.layout.path(self.layout.region_of[value]):
            for region in branch.regions:
                region.yields.append(value if region is side else constant(value.type, 0))
            is_last = self.layout.region_of[branch] is self.tape.sweeps.forward
            value = outermost if is_last else twin(outermost)
            branch.results, value.op = [*branch.results, value], branch


class _Reader:
    """Provides each forward value in the region that mirrors its own, just before it is first used."""

    def __init__(self, tape: _Tape, arguments: MutableMapping[Value, Value]) -> None:
        self.tape, self.layout, self.sweeps = tape, tape.layout, tape.sweeps
        self.available = arguments
        self.open: dict[Region, Region] = {self.sweeps.forward: self.sweeps.backward}
        self.records: dict[Op | None, Value] = {}
        if None in self.layout.records:
            self.records[None] = arguments[self.layout.records[None].block]

    def fill(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            op.operands = list(map(self.provide, op.operands))
            for inner in op.regions:
                self._fill_inner(op, inner)
            region.ops.append(op)
        region.yields = list(map(self.provide, region.yields))

    def _fill_inner(self, op: Op, region: Region) -> None:
        forward = self.sweeps.mirrored.get(region)
        loop = self.sweeps.nesting.owner.get(forward) if forward else None
        if forward and loop:
            self.open[forward] = region
            if op.code == "for":
                self.available[forward.params[0]] = region.params[0]
        if loop is None or loop not in self.layout.records:
            self.fill(region)
            return
        self.records[loop] = record = Value(PTR, "record")
        last = self.provide(self.layout.records[loop].block)
        self.fill(region)
        op.set_carried(
            [*op.carried, Carried(last, record, self.provide(self.layout.links[loop]), Value(PTR))]
        )

    def provide(self, wanted: Value) -> Value:
        pending = [wanted]
        while pending:  # Not recursive: a chain of recomputation can be as long as the function.
            value = pending[-1]
            if self._is_at_hand(value):
                pending.pop()
            elif value in self.tape.handed_out:
                self.available[value] = self.tape.handed_out[value]
            elif value in self.layout.homes:
                self._read(value)
            else:
                assert value.op
                missing = [operand for operand in free_values(value.op) if not self._is_at_hand(operand)]
                pending += missing
                if not missing:
                    self._recompute(value.op)
        return self.available.get(wanted, wanted)

    def _is_at_hand(self, value: Value) -> bool:
        if value in self.available or value not in self.layout.region_of:
            return True
        is_in_register = value in self.layout.homes and self.layout.homes[value] is None
        return self.layout.region_of[value] is self.sweeps.forward and (
            is_in_register or value in self.sweeps.forward.params
        )

    def _read(self, value: Value) -> None:
        b = Builder(self.open[self.layout.region_of[value]], self.tape.origin(value, Role.TAPE_READ))
        home = self.layout.homes[value]
        record = self.records[home.loop] if isinstance(home, Record) else None
        self.available[value] = b.load(
            self.tape.address(b, value, record, self.provide), value.type, value.name
        )
        self.available[value].variable = value.variable

    def _recompute(self, op: Op) -> None:
        b = Builder(self.open[self.layout.region_of[op]], op.origin)
        copy = b.copy(op, ChainMap({}, self.available))
        for inner in copy.walk():
            inner.origin = Origin(inner.origin.span, Role.RECOMPUTED, inner.origin.primal)
            for region in inner.regions:
                region.ops = [
                    kept for kept in region.ops if not is_guard(kept)
                ]  # They passed the first time.
        for result, again in zip(op.results, copy.results, strict=True):
            again.name = again.name and f"{again.name}_unwrap"
            if result not in self.layout.homes:
                self.available[result] = again
