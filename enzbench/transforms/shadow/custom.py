"""Calls of users' rules. A rule is written for one lane, so it is called once for each."""

from collections.abc import Iterator

from enzbench.analysis.flows import opaque_effects
from enzbench.diagnostics import NoDerivativeError
from enzbench.ir.core import Op, Value
from enzbench.ir.opcodes import Effect
from enzbench.ir.types import PTR, is_float
from enzbench.transforms.shadow.mirror import Mirror


def partial_derivatives(mirror: Mirror, call: Op, partials: str) -> dict[int, Value]:
    """Calls a rule that returns partial derivatives; the result is by operand position."""
    if any(target in mirror.activity.varied for target in mirror.activity.memory.handed_to(call)):
        raise NoDerivativeError(
            f"`{call.attrs['callee']}` has partials for its numbers, but is passed an active array",
            call.origin.span,
            "give it a forward and a reverse rule instead",
        )
    floats = [k for k, operand in enumerate(call.operands) if is_float(operand.type)]
    types = mirror.context.module.functions[partials].result_types
    return dict(
        zip(
            floats,
            mirror.b.call(partials, list(map(mirror.of, call.operands)), types, "partial"),
            strict=True,
        )
    )


def arguments_by_lane(mirror: Mirror, call: Op, with_floats: bool) -> Iterator[list[Value]]:
    """For each lane, the call's operands with the shadows that a rule expects."""
    if mirror.lanes.width > 1:
        _require_repeatable(mirror, call)
    shadows = [
        mirror.lanes.split(mirror.parts(value))
        if value.type == PTR or (with_floats and is_float(value.type))
        else []
        for value in call.operands
    ]
    for lane in range(mirror.lanes.width):
        pairs = zip(call.operands, shadows, strict=True)
        yield [v for value, shadow in pairs for v in (mirror.of(value), *shadow[lane : lane + 1])]


def _require_repeatable(mirror: Mirror, call: Op) -> None:
    memory = mirror.activity.memory
    updated = set(opaque_effects(call, memory, Effect.CHANGES)) & set(
        opaque_effects(call, memory, Effect.SEES)
    )
    if updated.intersection(memory.handed_to(call)):
        raise NoDerivativeError(
            f"the rule for `{call.attrs['callee']}` would run once a lane, but may update memory in place",
            call.origin.span,
            "use a width of 1",
        )


def bind_shadow_results(mirror: Mirror, results: list[Value], by_lane: list[list[Value]]) -> None:
    for result, lanes in zip(results, zip(*by_lane, strict=True), strict=True):
        mirror.shadow[result] = mirror.lanes.join(lanes, f"{result.name}'")
