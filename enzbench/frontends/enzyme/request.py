"""Turns a call that has been read into the engine's own form, a nested derivative of a flat function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enzbench.analysis.request import Use
from enzbench.frontends.enzyme.grammar import FORWARDS, TAPE, Activity, Given, Invocation, is_borrowed
from enzbench.frontends.llvm.abi import SourceType, flat_version
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Symbol, Value
from enzbench.ir.requests import DERIVATIVE_ATTRIBUTES, NestedRequest, Sweep
from enzbench.ir.types import I64, PTR, Type, is_float

_FIRST_SWEEPS = (Sweep.AUGMENTED, Sweep.RECORD)


@dataclass(frozen=True)
class Field:
    """One part of what an entry point returns."""

    meaning: str  # Empty if nobody would miss it.
    type: SourceType
    leaves: Sequence[Value]


def call_derivative(
    glue: Glue, function: str, request: NestedRequest, operands: Sequence[Value], results: Sequence[Type]
) -> list[Value]:
    return glue.call_flat(results, request.symbol, [Symbol(PTR, function), *operands], DERIVATIVE_ATTRIBUTES)


def emit_request(glue: Glue, call: Invocation) -> list[Field]:
    """The call's operands must be values of `glue`."""
    function, result = flat_version(glue.listing, call.prototype), call.prototype.result.type
    uses = [use for given in call.arguments for use in _uses(call, given)]
    promises = [given.not_overwritten for given in call.arguments for _ in given.parameter.type.leaves]
    leaves = [leaf for given in call.arguments for leaf in given.parameter.type.leaves]
    whole = call.sweep in (Sweep.FORWARD, Sweep.REVERSE)
    request = NestedRequest(
        of=function,
        sweep=call.sweep,
        params=tuple(use.value for use in uses),
        results=tuple((Use.ACTIVE if active else Use.CONSTANT).value for active in _active_results(call)),
        width=call.width,
        want_value=not whole or "primal_return" in call.flags,
        strong_zero="strong_zero" in call.flags,
        overwritten=()
        if whole
        else tuple(n for n, leaf in enumerate(leaves) if leaf == PTR and not promises[n]),
    )
    operands = [operand for given in call.arguments for operand in _operands(glue, call, given)]
    if call.sweep in (Sweep.REVERSE, Sweep.SPLIT_REVERSE):
        operands += _seeds(glue, call)
    if call.sweep in (Sweep.SPLIT_REVERSE, Sweep.SPLIT_FORWARD):
        operands += call.tape.leaves(glue) if call.tape else _stored_tape(glue, call)
    gives_value = request.want_value and call.sweep not in (Sweep.SPLIT_REVERSE, Sweep.BATCH)
    types = [PTR] * (call.sweep in _FIRST_SWEEPS) + list(result.leaves) * gives_value
    types += [type for type in _derivative_types(call, leaves, uses) for _ in range(call.width)]
    return list(
        _fields(glue, call, iter(call_derivative(glue, function, request, operands, types)), gives_value)
    )


def lost_adjoints(call: Invocation) -> Iterator[str]:
    """The arguments that are marked active, but whose floats have no place to receive an adjoint."""
    for given in call.arguments:
        floats = [
            use
            for use, leaf in zip(_uses(call, given), given.parameter.type.leaves, strict=True)
            if is_float(leaf)
        ]
        if given.shadows and Use.CONSTANT in floats:
            yield given.parameter.name


def _uses(call: Invocation, given: Given) -> list[Use]:
    leaves = given.parameter.type.leaves
    if call.sweep is Sweep.BATCH or given.activity is Activity.CONST:
        return [Use.ACTIVE if given.activity is Activity.VECTOR else Use.CONSTANT] * len(leaves)
    # In reverse mode an adjoint is returned, or added to a shadow in memory. A copy could not receive it.
    floats = call.sweep in FORWARDS or all(map(is_borrowed, given.shadows))
    no_need = given.activity is Activity.NO_NEED and call.sweep in (Sweep.FORWARD, Sweep.REVERSE)
    pointer = Use.NO_NEED if no_need else Use.ACTIVE
    return [
        pointer if leaf == PTR else Use.ACTIVE if floats and is_float(leaf) else Use.CONSTANT
        for leaf in leaves
    ]


def _active_results(call: Invocation) -> list[bool]:
    leaves = call.prototype.result.type.leaves
    if call.sweep is Sweep.BATCH or "const_return" in call.flags:
        return [call.sweep is Sweep.BATCH] * len(leaves)
    return [is_float(leaf) or (leaf == PTR and call.sweep is not Sweep.REVERSE) for leaf in leaves]


def _derivative_types(call: Invocation, leaves: Sequence[Type], uses: Sequence[Use]) -> list[Type]:
    if call.sweep in (Sweep.REVERSE, Sweep.SPLIT_REVERSE):
        return [leaf for leaf, use in zip(leaves, uses, strict=True) if is_float(leaf) and use is Use.ACTIVE]
    pairs = zip(call.prototype.result.type.leaves, _active_results(call), strict=True)
    return [leaf for leaf, active in pairs if active and (leaf == PTR or call.sweep not in _FIRST_SWEEPS)]


def _operands(glue: Glue, call: Invocation, given: Given) -> Iterator[Value]:
    lanes = [shadow.leaves(glue) for shadow in given.shadows]
    if given.stride:
        stride = glue.convert(given.stride, I64)
        steps = (glue.op("mul", stride, index(lane)) for lane in range(call.width))
        lanes = [[glue.offset(lanes[0][0], step)] for step in steps]
    for position, (leaf, use) in enumerate(zip(given.value.leaves(glue), _uses(call, given), strict=True)):
        if given.activity is not Activity.VECTOR:
            yield leaf
        if use is not Use.CONSTANT and (leaf.type == PTR or call.sweep in (*FORWARDS, Sweep.BATCH)):
            yield from (lane[position] for lane in lanes)


def _seeds(glue: Glue, call: Invocation) -> list[Value]:
    result = call.prototype.result.type
    if not call.differentiates_result:
        return []
    given = [leaf for seed in call.seeds for leaf in seed.leaves(glue)]
    for shadow in call.result_shadows:
        given += result.load(glue, shadow)
        for leaf, offset in zip(result.leaves, result.offsets, strict=True):
            if is_float(leaf):  # As for any memory that the function writes, the seed is used up.
                glue.write(zero(leaf), shadow, offset)
    given = given or [constant(leaf, 1) for _ in range(call.width) for leaf in result.leaves]
    count = len(result.leaves)
    return [seed for at, leaf in enumerate(result.leaves) if is_float(leaf) for seed in given[at::count]]


def _stored_tape(glue: Glue, call: Invocation) -> list[Value]:
    assert call.tape_storage
    return [glue.read(PTR, call.tape_storage)]


def _fields(glue: Glue, call: Invocation, results: Iterator[Value], has_value: bool) -> Iterator[Field]:
    name, result = call.prototype.name, call.prototype.result.type
    first = call.sweep in _FIRST_SWEEPS
    if first and call.tape_storage:
        glue.write(next(results), call.tape_storage)
    elif first:
        yield Field("the tape", TAPE, [next(results)])
    value = [next(results) for _ in result.leaves] if has_value else []
    if "primal_return" in call.flags or (first and "noret" not in call.flags):
        yield Field(f"the value of `{name}`" * ("primal_return" in call.flags), result, value)
    if call.sweep in (Sweep.REVERSE, Sweep.SPLIT_REVERSE):
        for given in call.arguments:
            yield from _adjoints(glue, call, given, results)
        return
    active = [
        wanted and (leaf == PTR or not first)
        for leaf, wanted in zip(result.leaves, _active_results(call), strict=True)
    ]
    meaning = {Sweep.BATCH: "the result", Sweep.AUGMENTED: "the result's shadow"}.get(
        call.sweep, "the tangent"
    )
    if any(active):
        yield from _lanes(meaning, result, active, call.width, results)


def _adjoints(glue: Glue, call: Invocation, given: Given, results: Iterator[Value]) -> Iterator[Field]:
    type = given.parameter.type
    active = [
        is_float(leaf) and use is Use.ACTIVE
        for leaf, use in zip(type.leaves, _uses(call, given), strict=True)
    ]
    if not any(active):
        return
    lanes = _lanes(f"the derivative by `{given.parameter.name}`", type, active, call.width, results)
    if given.activity is Activity.OUT:
        yield from lanes
        return
    for lane, shadow in zip(lanes, given.shadows, strict=True):
        for adjoint, offset, wanted in zip(lane.leaves, type.offsets, active, strict=True):
            if wanted:
                old = glue.read(adjoint.type, shadow.parts[0].value, offset)
                glue.write(glue.op("fadd", old, adjoint), shadow.parts[0].value, offset)


def _lanes(
    meaning: str, type: SourceType, active: Sequence[bool], width: int, results: Iterator[Value]
) -> list[Field]:
    """The engine gives each leaf's lanes in a row; users get one whole value for each lane."""
    rows = [
        [next(results) if wanted else zero(leaf) for _ in range(width)]
        for leaf, wanted in zip(type.leaves, active, strict=True)
    ]
    return [
        Field(f"lane {lane} of {meaning}" if width > 1 else meaning, type, [row[lane] for row in rows])
        for lane in range(width)
    ]
