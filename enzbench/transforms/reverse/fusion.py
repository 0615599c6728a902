"""Both sweeps of a sum's loop in one loop: each iteration runs, and is reversed at once.

Reversing an iteration takes the adjoint of the sum. If that can be worked out before the loop, the fused loop
stands *early*, in the forward sweep, and computes the sum as well. Otherwise it stands *late*, in the reverse
sweep, and the forward sweep runs the loop without a tape, or not at all if nobody wants the sum.
"""

from collections import ChainMap
from functools import reduce
from typing import NamedTuple

from enzbench.analysis.fusion import FusibleLoop, factors_of
from enzbench.analysis.naming import adjoint_name
from enzbench.analysis.sums import Link
from enzbench.ir.builder import constant, twin
from enzbench.ir.core import Op, Region, Role, Value
from enzbench.transforms.reverse.adjoints import ReverseSweep
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.reverse.replay import drop_tape, replay
from enzbench.transforms.reverse.sweep import ForwardSweep
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.shadow.scaling import Linearisation


class Scratch(NamedTuple):
    """A block that each iteration fills for itself, and could as well allocate for itself."""

    block: Value
    size: Value
    zeroed: bool


class _Fused:
    def __init__(self, mode: ReverseMode, fusible: FusibleLoop) -> None:
        self.mode, self.fusible = mode, fusible

    def _scratch(self, sweep: ForwardSweep) -> dict[str, list[Scratch]]:
        """The attributes of the fused loop."""
        if self.fusible.scratch is None:
            return {}
        blocks = []
        for site in self.fusible.scratch:
            size = sweep.allocation_size(site)
            blocks.append(Scratch(sweep.of(site.result), size, bool(site.attrs.get("zeroed"))))
            blocks += [Scratch(part, size, True) for part in sweep.shadow.get(site.result, ())]
        return {"scratch": blocks}


class FusedEarly(_Fused):
    """The loop carries its own sums, and then the adjoints of the outer values that it uses."""

    def sweep(self, sweep: ForwardSweep, loop: Op) -> Op:
        b, adjoints = sweep.b, ReverseSweep(sweep, self.mode.discarded)
        adjoints.special = self.mode.reverse_loops
        columns, outer = adjoints.loop_state(loop)
        with b.at(loop.derive(Role.ADJOINT)):
            weights = self._weights(sweep)
            seeds = [weights.get(column.result) or sweep.lanes.zero(column.result.type) for column in columns]
            attrs = loop.attrs | self._scratch(sweep)
            shares = [adjoints.new_adjoint(value) for value in outer]
            body = Region([*map(twin, loop.body.params), *shares], label=loop.body.label)
            sweep.primal.update(zip(loop.body.params, body.params, strict=False))

            def run() -> list[Value]:
                sweep.region(loop.body)
                return list(map(sweep.of, loop.body.yields))

            def reverse() -> list[Value]:
                return adjoints.iteration(loop, [*seeds, *shares])[len(seeds) :]

            with b.inside(body):
                body.yields = replay(adjoints, self.mode.join, run, reverse, loop)
            initial = [*map(sweep.of, loop.operands), *(constant(share.type, 0) for share in shares)]
        fused = b.structured("for", initial, [body], **attrs)
        sweep.bind(loop.results, fused.results[: len(loop.results)])
        return fused

    def reverse(self, adjoints: ReverseSweep, loop: Op) -> None:
        columns, outer = adjoints.loop_state(loop)
        for column in columns:
            adjoints.add(column.initial, adjoints.adjoint.pop(column.result, None))
        shares = adjoints.sweep.trail.copies[loop].results[len(loop.results) :]
        for value, share in zip(outer, shares, strict=True):
            adjoints.add(value, share)

    def _weights(self, sweep: ForwardSweep) -> dict[Value, Value]:
        """Reverses the way from the sums to the result, ahead of its time."""
        assert self.fusible.weights
        b, found = sweep.b, dict[Value, Value]()
        primal = ChainMap({}, sweep.primal)
        for value, links in self.fusible.weights.links.items():
            shares = [sweep.lanes.join(seeds)[0] for result, seeds in self.mode.seeds if result is value]
            for link in links:
                if link.target in found:
                    with b.at(link.op.derive(Role.ADJOINT, f"{adjoint_name(value)}, known before its loop")):
                        shares.append(self._share(sweep, link, found[link.target], primal))
            if shares:
                found[value] = reduce(lambda one, other: b.op("fadd", one, other, flags=SUM_FLAGS), shares)
        return found

    def _share(self, sweep: ForwardSweep, link: Link, weight: Value, primal: ChainMap[Value, Value]) -> Value:
        assert self.fusible.weights
        b, op = sweep.b, link.op
        if link.column or self.fusible.loop in op.walk():
            return weight
        start = len(b.region.ops)
        factors = [self.fusible.weights.invariants.copy(b, factor, primal) for factor in factors_of(link)]
        for copied in b.region.ops[start:]:
            copied.origin = op.derive(Role.RECOMPUTED)
        if op.code in ("if", "select"):
            zero, if_true = constant(weight.type, 0), link.k == (1 if op.code == "select" else 0)
            return b.select(factors[0], weight if if_true else zero, zero if if_true else weight)
        strong_zero = sweep.context.request.options.strong_zero or op in self.mode.discarded
        share = Linearisation(sweep.context, b, op, primal, strong_zero).backward(link.k, weight)
        assert share
        return share.value


class FusedLate(_Fused):
    def sweep(self, sweep: ForwardSweep, loop: Op) -> Op:
        if sweep.context.request.want_value and sweep.role is Role.PRIMAL:
            copy = sweep.copy_loop(loop)
            drop_tape(sweep, copy.body)
            return copy
        # Only its count is left. Its sums go nowhere, so zeros stand in.
        sweep.primal.update({result: constant(result.type, 0) for result in loop.results})
        body = Region([twin(loop.counter)], label=loop.body.label)
        sweep.primal[loop.counter] = body.params[0]
        return sweep.b.structured("for", [sweep.of(loop.operands[0])], [body], **loop.attrs)

    def reverse(self, adjoints: ReverseSweep, loop: Op) -> None:
        sweep, region = adjoints.sweep, adjoints.b.region
        sweep.primal.update({column.param: constant(column.param.type, 0) for column in loop.carried})

        def run() -> list[Value]:
            with sweep.repeating():
                sweep.region(loop.body)
            return []

        def iteration(carried: list[Value]) -> list[Value]:
            return replay(adjoints, self.mode.join, run, lambda: adjoints.iteration(loop, carried), loop)

        attrs = self._scratch(sweep)
        final = adjoints.reversed_loop(loop, adjoints.enter_loop(loop), iteration)
        region.ops[-1].attrs |= attrs
        adjoints.leave_loop(loop, final)
