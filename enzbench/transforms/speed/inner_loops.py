"""Readies the innermost loops of a derivative for LLVM's vectoriser."""

from collections.abc import Iterator
from itertools import combinations

from enzbench.ir.builder import Builder, constant, number_in, twin
from enzbench.ir.core import Function, Op, Region, Role, Value
from enzbench.ir.types import I1
from enzbench.transforms.derivative import Decision
from enzbench.transforms.speed.registers import hold_in_registers, is_stencil, stays_put
from enzbench.transforms.speed.streams import Stream, streams_of, surely_apart
from enzbench.transforms.speed.sums import carried_sums

_MOST_OVERLAP_TESTS = 24
_MOST_STREAMS = 64
_Pairs = list[tuple[Stream, Stream]]


class InnerLoops:
    def __init__(self, function: Function, decisions: list[Decision], scopes: Iterator[int]) -> None:
        self.function, self.decisions, self.scopes = function, decisions, scopes

    def improve(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            streams = streams_of(op) if op.origin.role is Role.ADJOINT else None
            if streams and len(streams) <= _MOST_STREAMS:
                self._loop(Builder(region, op.origin), op, streams)
            else:
                for inner in op.regions:
                    self.improve(inner)
                region.ops.append(op)

    def _decide(self, name: str, loop: Op, reason: str) -> None:
        self.decisions.append(Decision(name, loop.origin.span, reason))

    def _loop(self, b: Builder, loop: Op, streams: list[Stream]) -> None:
        # Two sums commute, so they may overlap. Any other pair with a write must not.
        doubts = [
            (one, other)
            for one, other in combinations(streams, 2)
            if (one.writes or other.writes) and not (one.only_accumulates and other.only_accumulates)
            if not surely_apart(one, other, self.function)
        ]
        gains = any(is_stencil(stream) or stays_put(stream) for stream in streams)
        can_test = all(stream.step is not None for pair in doubts for stream in pair)
        if not doubts:
            self._rewrite(b, loop, streams, [])
        elif gains and can_test and len(doubts) <= _MOST_OVERLAP_TESTS:
            self._version(b, loop, streams, doubts)
        else:
            b.region.ops.append(loop)

    def _version(self, b: Builder, loop: Op, streams: list[Stream], doubts: _Pairs) -> None:
        bounds = {
            stream: stream.bounds(b, loop) for stream in streams if any(stream in pair for pair in doubts)
        }
        apart: Value = constant(I1, 1)
        for one, other in doubts:
            (low, high), (other_low, other_high) = bounds[one], bounds[other]
            either = b.op("or", b.compare("ule", high, other_low), b.compare("ule", other_high, low))
            apart = b.op("and", apart, either, name="apart")
        results, fast, careful = loop.results, Region(label="apart"), Region(label="overlapping")
        with b.inside(careful):
            copy = b.copy(loop, {})
            copy.attrs["hints"] = ("no_vectorize", "no_unroll")
            careful.yields = copy.results
        loop.set_carried([column._replace(result=twin(column.result)) for column in loop.carried])
        fast.yields = list(loop.results)
        with b.inside(fast):
            self._rewrite(b, loop, streams, doubts)
        b.region.ops.append(Op("if", [apart], results, loop.origin, regions=[fast, careful]))
        reason = (
            "The shadows in this loop might overlap. That is tested before it, and a plain copy runs if so."
        )
        self._decide("test for overlap", loop, reason)

    def _rewrite(self, b: Builder, loop: Op, streams: list[Stream], tested: _Pairs) -> None:
        """Here no two streams overlap, unless both are sums."""
        if loop.attrs.get("descending") and _order_is_free(loop, streams):
            loop.attrs["descending"] = False
            self._decide(
                "run upwards", loop, "The reversed iterations are independent, and vectorise best upwards."
            )
        b.region.ops.append(loop)
        for stream in streams:
            if stays_put(stream):
                self._decide(
                    "registers", loop, "A shadow cell is the same in every iteration, and only added to."
                )
            elif is_stencil(stream):
                self._decide(
                    "gather", loop, "Neighbouring iterations add to the same shadow cells, now once each."
                )
            else:
                continue
            hold_in_registers(b, loop, stream)
        # A test holds for one run of the loop, which LLVM would forget if it unrolled the loop away.
        self._tell_llvm(loop, streams, tested if number_in(loop.operands[0]) is None else [])

    def _tell_llvm(self, loop: Op, streams: list[Stream], tested: _Pairs) -> None:
        scope = {stream: next(self.scopes) for stream in streams}
        apart = {*tested, *(pair for pair in combinations(streams, 2) if surely_apart(*pair, self.function))}
        for stream in streams:
            others = tuple(scope[o] for o in streams if (stream, o) in apart or (o, stream) in apart)
            pointers = {member.op.operands[-1] for member in stream.members}
            for op in loop.body.walk():
                if op.code in {"load", "store", "accumulate"} and op.operands[-1] in pointers:
                    op.attrs["scopes"] = scope[stream], others


def _order_is_free(loop: Op, streams: list[Stream]) -> bool:
    def keeps_to_itself(stream: Stream) -> bool:
        """Whether no cell is touched by two iterations."""
        step = stream.step.number if stream.step else None
        span = max(m.offset + m.size for m in stream.members) - min(m.offset for m in stream.members)
        return step is not None and span <= abs(step)

    is_safe = all(
        not stream.writes or stream.only_accumulates or keeps_to_itself(stream) for stream in streams
    )
    return is_safe and len(carried_sums(loop)) == len(loop.carried)
