"""Readies the innermost loops of a derivative for LLVM's vectoriser."""

from collections import Counter
from itertools import combinations

from enzbench.analysis.dependence import Verdict, all_apart
from enzbench.analysis.sums import only_sums
from enzbench.ir.builder import Builder, number_in
from enzbench.ir.core import Op, Region, Role, Value
from enzbench.ir.effects import is_plain_access
from enzbench.ir.opcodes import Effect
from enzbench.ir.parallel import is_threaded
from enzbench.ir.rewrite import renew_results, rewrite
from enzbench.plan.costs import LIBRARY_CALL, cost_of
from enzbench.transforms.speed.registers import hold_in_registers, is_stencil, stays_put
from enzbench.transforms.speed.streams import Stream, is_innermost, streams_of
from enzbench.transforms.speed.subject import Subject

_MOST_OVERLAP_TESTS = 24
_MOST_STREAMS = 64
_Pair = tuple[Stream, Stream]


def improve_inner_loops(subject: Subject) -> None:
    def improve(b: Builder, op: Op) -> list[Value] | None:
        if is_threaded(op):  # What waits in a register would pass from one iteration to the next.
            return None
        if not is_innermost(op) or all(each.origin.role is not Role.ADJOINT for each in op.walk()):
            return None
        streams = streams_of(op, subject.dependences)
        return _InnerLoop(subject, op, streams).improve(b) if 0 < len(streams) <= _MOST_STREAMS else None

    rewrite(subject.function.body, improve)


def keep_code_small(subject: Subject) -> None:
    """A function such as `exp` fills the registers, so interleaving its loop only takes longer to compile.

    Where one waits for another, though, a second vector has something to do meanwhile.
    """
    for loop in (op for op in subject.function.body.walk() if op.code == "for"):
        in_a_row = Counter[Value]()
        for op in loop.body.ops:
            is_long = op.code == "math" and cost_of(op) >= LIBRARY_CALL
            before = max((in_a_row[operand] for operand in op.operands), default=0)
            in_a_row.update(dict.fromkeys(op.results, before + is_long))
        if longest := max(in_a_row.values(), default=0):
            loop.attrs.setdefault("hints", (("interleave", min(longest, 2)),))


class _InnerLoop:
    def __init__(self, subject: Subject, loop: Op, streams: list[Stream]) -> None:
        self.subject, self.loop, self.streams = subject, loop, streams
        self.dependences = dependences = subject.dependences
        self.apart: set[_Pair] = set()  # They never overlap.
        self.apart_here: dict[_Pair, Verdict] = {}  # In one run of the loop they do not, or must not.
        for one, other in combinations(streams, 2):
            if one.reference.effect is other.reference.effect is Effect.READS:
                continue
            if dependences.overlap(one.reference, other.reference, subject.function.body).independent:
                self.apart.add((one, other))
                continue
            verdict = dependences.overlap(one.reference, other.reference, loop)
            if (
                verdict.independent
                or not dependences.between(one.reference, other.reference, loop).independent
            ):
                self.apart_here[one, other] = verdict

    def improve(self, b: Builder) -> list[Value] | None:
        doubts = [verdict for verdict in self.apart_here.values() if not verdict.independent]
        if not doubts:
            return self._rewrite(b)
        tests = [doubt.if_apart for doubt in doubts if doubt.if_apart]
        gains = any(is_stencil(stream) or stays_put(stream) for stream in self.streams)
        if not gains or len(tests) < len(doubts) or len(tests) > _MOST_OVERLAP_TESTS:
            return None
        reason = f"Here {doubts[0].reason}. That is tested before the loop, and a plain copy runs if so."
        self.subject.decide("test for overlap", self.loop, reason)
        careful = Builder(Region(), b.origin).copy(self.loop, {})
        careful.attrs["hints"] = ("no_vectorize", "no_unroll")

        def plain() -> list[Value]:
            b.region.ops.append(careful)
            return careful.results

        results = b.if_(all_apart(b, tests), lambda: self._rewrite(b), plain)
        for side, label in zip(b.region.ops[-1].regions, ("apart", "overlapping"), strict=True):
            side.label = label
        return results

    def _rewrite(self, b: Builder) -> list[Value]:
        """Here no two streams overlap, unless both are sums."""
        loop, decide = self.loop, self.subject.decide
        results = renew_results(loop)
        if loop.attrs.get("descending") and only_sums(loop) and all(map(self._keeps_to_itself, self.streams)):
            loop.attrs["descending"] = False
            decide(
                "run upwards", loop, "The reversed iterations are independent, and vectorise best upwards."
            )
        b.region.ops.append(loop)
        for stream in self.streams:
            if stays_put(stream):
                decide("registers", loop, "A shadow cell is the same in every iteration, and only added to.")
            elif is_stencil(stream):
                decide("gather", loop, "Neighbouring iterations add to the same shadow cells, now once each.")
            else:
                continue
            hold_in_registers(b, loop, stream)
        self._tell_llvm()
        return results

    def _keeps_to_itself(self, stream: Stream) -> bool:
        return self.dependences.between(stream.reference, stream.reference, self.loop, later=True).independent

    def _tell_llvm(self) -> None:
        # What holds for one run of the loop, LLVM would take to hold for all if it unrolled the loop away.
        apart = self.apart | set(self.apart_here if number_in(self.loop.operands[0]) is None else ())
        scope = {stream: next(self.subject.scopes) for stream in self.streams}
        for stream in self.streams:
            others = tuple(scope[o] for o in self.streams if (stream, o) in apart or (o, stream) in apart)
            pointers = {member.op.operands[-1] for member in stream.members}
            for op in self.loop.body.walk():
                if is_plain_access(op) and op.operands[-1] in pointers:
                    op.attrs["scopes"] = scope[stream], others
