"""Carries `s -= t` as `-s += t`, which rounds alike: LLVM can keep the order of a sum's terms only."""

from enzbench.analysis.sums import additions, keeps_its_order
from enzbench.ir.builder import Builder, constant
from enzbench.ir.core import Op, Value
from enzbench.ir.rewrite import renew_results, rewrite
from enzbench.transforms.speed.streams import is_innermost
from enzbench.transforms.speed.subject import Subject


def negate_differences(subject: Subject) -> None:
    def negate(b: Builder, loop: Op) -> list[Value] | None:
        columns = range(len(loop.results)) if is_innermost(loop) else ()
        found = {k: step for k in columns if (step := _subtraction(loop, k))}
        if not found:
            return None
        for k, step in found.items():
            loop.operands[1 + k], step.code = b.op("fneg", loop.operands[1 + k]), "fadd"
        b.region.ops.append(loop)
        renewed = renew_results(loop)
        # Subtracting from zero gives the sum's own zero, where negating would give -0.
        return [b.op("fsub", constant(v.type, 0), v) if k in found else v for k, v in enumerate(renewed)]

    if not subject.request.options.fastmath:
        for loop in rewrite(subject.function.body, negate):
            subject.decide(
                "negate a difference", loop, "Its terms are subtracted in order, but computed in vectors."
            )


def _subtraction(loop: Op, k: int) -> Op | None:
    steps = additions(loop, loop.carried[k]) or []
    return steps[0] if [step.code for step in steps] == ["fsub"] and keeps_its_order(steps) else None
