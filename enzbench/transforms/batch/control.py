"""Branches and loops. One that lanes take differently runs for all of them, under a mask."""

from collections.abc import Callable

from enzbench.ir import opcodes
from enzbench.ir.builder import constant, twin, undefined
from enzbench.ir.core import Op, Region, Value
from enzbench.transforms.batch.counterparts import Lanes

Emit = Callable[[Region], None]  # Appends the batched operations of a scalar region.

CHEAP_SIDE = 8  # Operations. To compute so few costs less than to ask whether any lane wants them.
_CHEAP = opcodes.PURE - opcodes.DIVISIONS - {"math", "frem"}


def batch_control(lanes: Lanes, op: Op, emit: Emit) -> None:
    decider = op.body.yields[0] if op.code == "while" else op.operands[0]
    if not lanes.facts.varies(decider):
        _together(lanes, op, emit)
    else:
        {"if": _divergent_if, "for": _divergent_for, "while": _divergent_while}[op.code](lanes, op, emit)


def _append(lanes: Lanes, op: Op, operands: list[Value], regions: list[Region], results: list[Value]) -> None:
    attrs = {key: value for key, value in op.attrs.items() if key not in ("parallel", "team")}
    lanes.builder.region.ops.append(Op(op.code, operands, results, lanes.builder.origin, attrs, regions))


def _together(lanes: Lanes, op: Op, emit: Emit) -> None:
    """All live lanes go the same way, so the branch or loop stays as it is."""
    carried = [] if op.code == "if" else op.carried
    operands = [lanes.get(op.operands[0])] if op.code != "while" else []
    operands += [lanes.like(column.param, column.initial) for column in carried]
    receivers = op.results if op.code == "if" else [column.param for column in carried]
    regions = []
    for region in op.regions:
        with lanes.inside(Region([*map(lanes.fresh, region.params)], label=region.label), lanes.mask) as new:
            emit(region)
            again = region.yields[: op.code == "while"]
            new.yields = [
                *map(lanes.get, again),
                *map(_yielding(lanes, region), receivers, region.yields[len(again) :]),
            ]
        regions.append(new)
    _append(lanes, op, operands, regions, [*map(lanes.fresh, op.results)])


def _yielding(lanes: Lanes, region: Region) -> Callable[[Value, Value], Value]:
    return (lambda receiver, _: undefined(lanes.type_of(receiver))) if region.never_ends else lanes.like


def _divergent_if(lanes: Lanes, op: Op, emit: Emit) -> None:
    condition = lanes.get(op.operands[0])
    then = _side(lanes, op, op.regions[0], condition, emit)
    with lanes.masking("the lanes that take the other side") as builder:
        opposite = builder.op("xor", condition, constant(condition.type, 1), name="not")
    otherwise = _side(lanes, op, op.regions[1], opposite, emit)
    with lanes.masking("each lane takes the result of its own side") as builder:
        for result, a, b in zip(op.results, then, otherwise, strict=True):
            lanes.define(result, builder.select(condition, a, b))


def _side(lanes: Lanes, op: Op, region: Region, condition: Value, emit: Emit) -> list[Value]:
    """Runs one side, if any lane takes it."""
    builder = lanes.builder
    mask = lanes.narrowed(condition, "the live lanes that take this side")
    cheap = len(region.ops) <= CHEAP_SIDE and all(inner.code in _CHEAP for inner in region.ops)
    with lanes.inside(builder.region if cheap else Region(label=region.label), mask) as new:
        emit(region)
        values = [*map(_yielding(lanes, region), op.results, region.yields)]
    if cheap:
        return values
    new.yields = values
    skipped = Region(yields=[undefined(value.type) for value in values])
    with lanes.masking("skipped when no lane takes it"):
        return builder.structured("if", [lanes.any(mask)], [new, skipped]).results


def _divergent_for(lanes: Lanes, op: Op, emit: Emit) -> None:
    """The loop runs as often as its longest lane needs. Its counter stays uniform, in either direction."""
    builder, body = lanes.builder, op.body
    operands = [lanes.largest(op.operands[0], "smax"), *map(lanes.vector, op.operands[1:])]
    with lanes.inside(Region([*map(lanes.fresh, body.params)], label=body.label), lanes.mask) as new:
        with lanes.masking("the lanes that have this iteration"):
            within = builder.compare("slt", lanes.vector(body.params[0]), lanes.get(op.operands[0]), "within")
        lanes.mask = lanes.narrowed(within, "the live lanes that have this iteration")
        emit(body)
        new.yields = [] if body.never_ends else [_kept(lanes, c.next, lanes.get(c.param)) for c in op.carried]
        new.yields = new.yields or new.params[1:]
    _append(lanes, op, operands, [new], [*map(lanes.fresh, op.results)])


def _divergent_while(lanes: Lanes, op: Op, emit: Emit) -> None:
    """The loop carries its mask, and runs until the last lane leaves."""
    body, columns = op.body, op.carried
    # Lanes that are still running agree on these, but each leaves with the value of its own last iteration.
    agreed = [column for column in columns if not lanes.facts.varies(column.param)]
    running = Value(lanes.live.type, "running")
    left_with = [Value(lanes.wide(column.param.type), f"{column.param.name}.final") for column in agreed]
    operands = [lanes.live, *(lanes.like(column.param, column.initial) for column in columns)]
    operands += [undefined(value.type) for value in left_with]
    params = [running, *map(lanes.fresh, body.params), *left_with]
    with lanes.inside(Region(params, label=body.label), running) as new:
        emit(body)
        following = [
            _kept(lanes, c.next, lanes.get(c.param)) if lanes.facts.varies(c.param) else lanes.get(c.next)
            for c in columns
        ]
        following += [_kept(lanes, column.next, old) for column, old in zip(agreed, left_with, strict=True)]
        staying = lanes.narrowed(lanes.get(body.yields[0]), "the lanes that go round again")
        new.yields = [lanes.any(staying), staying, *following]
    results = [twin(param) for param in params]
    _append(lanes, op, operands, [new], results)
    lanes.values.update(zip(op.results, results[1:], strict=False))
    lanes.values.update(zip((column.result for column in agreed), results[1 + len(columns) :], strict=True))


def _kept(lanes: Lanes, following: Value, old: Value) -> Value:
    return lanes.where_live(lanes.vector(following), old, "an idle lane keeps its value")
