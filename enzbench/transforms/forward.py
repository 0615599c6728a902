"""Forward mode: every active value gets its tangent beside it, and control flow stays as it is."""

from functools import reduce

from enzbench.analysis.kinds import Field, Kind
from enzbench.analysis.naming import tangent_name
from enzbench.analysis.nesting import root_of
from enzbench.analysis.request import Use
from enzbench.ir.builder import constant
from enzbench.ir.core import Function, Op, Role, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import COPIES
from enzbench.ir.types import I8, PTR, is_float
from enzbench.rules.terms import Term
from enzbench.transforms.checks.runtime import extent_around
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.custom import arguments_by_lane, bind_shadow_results, partial_derivatives
from enzbench.transforms.shadow.entry import bind_entry_params
from enzbench.transforms.shadow.globals import reset_shadow_globals
from enzbench.transforms.shadow.mirror import Mirror, is_sum
from enzbench.transforms.shadow.parts import SUM_FLAGS, Parts, Place
from enzbench.transforms.shadow.routines import emit_tangent
from enzbench.transforms.shadow.scaling import Linearisation, zero_wins


def forward_mode(context: Context, kind: "type[Tangents] | None" = None) -> Function:
    request, primal = context.request, context.activity.functions[0]
    entry = context.new_function("fwddiffe", primal)
    tangents = (kind or Tangents)(context, primal, entry, {})
    bind_entry_params(tangents, entry, with_floats=True)
    reset_shadow_globals(tangents)
    tangents.region(primal.body)
    with tangents.finishing(primal.body):
        entry.body.yields = [tangents.of(result) for result in primal.body.yields if request.want_value]
        for result, use in zip(primal.body.yields, request.results, strict=True):
            if use is not Use.CONSTANT:
                entry.body.yields += tangents.lanes.split(tangents.parts(result))
    return entry


class Tangents(Mirror):
    def __init__(self, context: Context, primal: Function, into: Function, derived: dict[str, str]) -> None:
        super().__init__(context, primal, into.body)
        self._derived = derived  # The derivative of each callee, by name; shared by all functions.

    def carries(self, value: Value) -> bool:
        return self.shadows.has_shadow(value) or (value.type != PTR and self.activity.is_active(value))

    def pure(self, op: Op) -> Parts:
        result = op.results[0]
        if result.type == PTR or not self.activity.is_active(result):
            return super().pure(op)
        with self.b.at(op.derive(Role.TANGENT)):
            if op.code in {"select", "freeze"}:
                return super().pure(op)
            start = len(self.b.region.ops)
            linear = Linearisation(
                self.context, self.b, op, self.primal, self.context.request.options.strong_zero
            )
            active = [(k, value) for k, value in enumerate(op.operands) if self.activity.is_active(value)]
            shares = [linear.forward(k, self.parts(value)[0]) for k, value in active]
            if self.shadows.has_shadow(result) and not any(shares):
                return super().pure(op)  # Bytes that are at times a float, but are an address here.
            return [self._total(result, [share for share in shares if share], start)]

    def _total(self, result: Value, shares: list[Term], start: int) -> Value:
        """Sums the shares, and labels the operations from `start` on with the formula."""

        def add(left: Value, right: Value) -> Value:
            if is_float(left.type):
                return self.b.op("fadd", left, right, flags=SUM_FLAGS)
            return self.context.add_bits(self.b, left, right, self.activity.kinds.of(result))

        total = reduce(add, (share.value for share in shares)) if shares else self.lanes.zero(result.type)
        formula = " + ".join(share.within(2) if len(shares) > 1 else share.text for share in shares)
        for emitted in self.b.region.ops[start:]:
            emitted.origin = emitted.origin.noting(f"{tangent_name(result)} = {formula}".replace("+ −", "− "))
            if emitted is total.op:
                total.name, total.variable = f"{result.name}'", result.variable
        return total

    def allocate(self, op: Op, size: Value) -> Value:
        target = self.activity.memory.sites[op]
        # Every write to a plain array of floats is mirrored, so its shadow can start as undefined as it does.
        zeroed = op.attrs.get("zeroed") or self.activity.kinds.inside(target) not in {Kind.FLOAT, Kind.DOUBLE}
        zeroed = bool(zeroed or not self.activity.is_active(target))
        if op.code == "malloc":
            align = 64 if target in self.shadows.adjacent else op.attrs.get("align", 16)
            return self.b.op("malloc", size, type=PTR, zeroed=zeroed, align=align)
        if op.code == "tape_alloc":
            return self.b.op("tape_alloc", size, type=PTR, zeroed=zeroed, slot=op.attrs.get("slot"))
        block = self.b.op("alloca", size, type=PTR, element=I8, align=16)
        if zeroed:
            self.b.emit("memset", [block, constant(I8, 0), size])
        return block

    def routine(self, op: Op) -> None:
        emit_tangent(self, op)

    def effect(self, op: Op) -> None:
        if op.code in {"free", "free_later"}:
            self._free(op)
            return
        writes = [access for access in accesses(op) if access.writes]
        if op.results and accesses(op) and not is_sum(op) and self.carries(op.results[0]):
            with self.b.at(op.derive(Role.SHADOW if op.results[0].type == PTR else Role.TANGENT)):
                self.shadow[op.results[0]] = self.load(op)
        if writes and self.shadows.has_shadow(writes[0].pointer):
            with self.b.at(op.derive(Role.TANGENT, "the shadow memory changes as the primal memory does")):
                self._write(op, self.written_place(op, writes[0].pointer), writes[0].value)

    def _write(self, op: Op, place: Place, value: Value | None) -> None:
        lanes = self.lanes
        if value is None:
            lanes.if_real(place, lambda: self._write_block(op, place))
        elif op.code == "accumulate":
            lanes.if_real(place, lambda: lanes.accumulate(place, self.parts(value)[0]))
        elif is_sum(op):
            amount = self.parts(value)
            self.shadow[op.result] = lanes.if_real(
                place,
                lambda: lanes.update(place, amount, op.attrs["operation"], f"{op.result.name}'"),
                lambda: [lanes.zero(value.type)],
            )
        elif self.activity.kinds.at(accesses(op)[-1].pointer, value.type.size) is not Kind.INTEGER:
            ordering = {"ordering": "monotonic"} if "ordering" in op.attrs else {}
            lanes.if_real(place, lambda: lanes.store(place, self.parts(value), **ordering))

    def _write_block(self, op: Op, target: Place) -> None:
        if op.code in COPIES and self.shadows.has_shadow(op.operands[1]):
            source = self.place(op.operands[1])
            self.lanes.if_real(
                source, lambda: self._copy(op, source, target), lambda: self._forget(op, target)
            )
        else:
            self._forget(op, target)

    def _copy(self, op: Op, source: Place, target: Place) -> None:
        lanes, length = self.lanes, self.of(op.operands[2])
        if op.attrs.get("whole_argument"):
            skipped, length = self._held_by_every_row(root_of(op.operands[1]))
            source, target = lanes.at(source, skipped), lanes.at(target, skipped)
        if source.adjacent == target.adjacent:
            for pair in zip(target.parts, source.parts, strict=True):
                self.b.emit(op.code, [*pair, lanes.bytes(length, target.adjacent)])
            return

        def transpose(field: Field, offset: Value) -> None:
            lanes.store(lanes.at(target, offset), lanes.load(lanes.at(source, offset), field.type))

        for_each_field(self.b, self.activity.kinds.layout(op.operands[:2], length), length, transpose)

    def _held_by_every_row(self, argument: Value) -> tuple[Value, Value]:
        """A start and a length. An argument's extent takes in overlapping views; its shadows' do not."""
        b = self.b
        extents = [
            extent_around(b, self.context.module, p) for p in [self.of(argument), *self.parts(argument)]
        ]
        before, after = (
            reduce(lambda x, y: b.op("intrinsic", x, y, function="umin"), lengths)
            for lengths in zip(
                *((offset, b.op("sub", size, offset)) for offset, size in extents), strict=True
            )
        )
        return b.op("sub", extents[0][0], before), b.add(before, after)

    def _forget(self, op: Op, target: Place) -> None:
        """Constant bytes were written: their tangents are zero."""
        self.lanes.clear(target, self.of(op.operands[2]))
        if op.code in COPIES:
            self.mirror_constant_pointers(op, target)

    def _free(self, op: Op) -> None:
        pointer = op.operands[0]
        shadowed = self.shadows.objects.intersection(self.activity.memory.pointees(pointer))
        if shadowed and shadowed <= self.shadows.allocated_here:
            place = self.place(pointer)

            def free_parts() -> None:
                for part in place.parts:
                    self.b.emit(op.code, [part])

            self.lanes.if_real(place, free_parts)

    def call(self, op: Op) -> None:
        name = op.attrs["callee"]
        rule = self.activity.memory.module.rules.get(name)
        if rule is None:
            callee = self.activity.memory.module.functions[name]
            arguments = self.doubled(op.operands[: len(callee.params)], callee.params)
            types = [value.type for value in self.doubled_twins(callee.body.yields)]
            with self.b.at(op.derive(Role.TANGENT, f"`{name}` and its tangent, in one call")):
                self.bind(
                    op.results, self.b.call(self._derivative_of(callee), arguments, types), callee.body.yields
                )
        elif rule.forward is None and rule.partials:
            self.copy(op)
            with self.b.at(op.derive(Role.TANGENT)):
                self._by_partials(op, rule.partials)
        else:
            assert rule.forward
            with self.b.at(op.derive(Role.TANGENT, f"the custom rule for `{name}`")):
                shadowed = [result for result in op.results if result.type == PTR or is_float(result.type)]
                types = [result.type for result in [*op.results, *shadowed]]
                calls = [self.b.call(rule.forward, lane, types) for lane in arguments_by_lane(self, op, True)]
                self.primal.update(zip(op.results, calls[0], strict=False))
                bind_shadow_results(self, shadowed, [results[len(op.results) :] for results in calls])

    def _by_partials(self, op: Op, partials: str) -> None:
        start, shares = len(self.b.region.ops), []
        for k, partial in partial_derivatives(self, op, partials).items():
            if self.activity.is_active(op.operands[k]):
                d = Term(self.b, self.parts(op.operands[k])[0], tangent_name(op.operands[k]))
                slope = Term(self.b, partial, f"∂{k + 1}{op.attrs['callee']}").to(op.operands[k].type)
                share = d * slope
                if self.context.request.options.strong_zero:
                    share = zero_wins(slope, zero_wins(d, share))
                shares.append(share.to(op.result.type))
        self.shadow[op.result] = [self._total(op.result, shares, start)]

    def _derivative_of(self, callee: Function) -> str:
        if callee.name not in self._derived:
            function = self.context.new_function("fwddiffe", callee)
            function.attrs = set(callee.attrs)
            self._derived[callee.name] = function.name  # Before its body, which may call it.
            inner = type(self)(self.context, callee, function, self._derived)
            function.body.params = inner.doubled_twins(callee.params)
            inner.bind(callee.params, function.params)
            inner.region(callee.body)
            with inner.finishing(callee.body):
                function.body.yields = inner.doubled(callee.body.yields, callee.body.yields)
        return self._derived[callee.name]
