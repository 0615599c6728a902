"""Scalar functions that feed a batch: one for W calls written out, and a loop for any number of items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from enzbench.analysis.updates import Updates
from enzbench.ir.builder import Builder, index, twin
from enzbench.ir.core import Constant, Function, Global, Module, Origin, Region, Symbol, Value
from enzbench.ir.types import I1, I8, I64, PTR, ArrayType, Type, VectorType
from enzbench.normalize import scalarise
from enzbench.transforms.batch.prepare import interference
from enzbench.transforms.batch.program import Batched, batch
from enzbench.transforms.parallel.promises import outside_call
from enzbench.transforms.parallel.shares import cut_into_shares


def batch_calls(module: Module, function: str, per_lane: Collection[int], width: int) -> Batched:
    """The entry takes W operands for each of `per_lane`, and gives each result W times."""
    scalar = module.functions[function]
    warning = (
        interference(module, function, set(range(len(scalar.params))) - set(per_lane)) if width > 1 else None
    )
    batched = batch(module, function, per_lane, width, opaque=[function] if warning else [])
    builder, arguments = Builder(Region(), Origin(scalar.span)), []
    for position, param in enumerate(scalar.params):
        lanes = [twin(param) for _ in range(width if position in per_lane else 1)]
        builder.region.params += lanes
        arguments.append(builder.vector(lanes, param.name) if position in per_lane else lanes[0])
    vectors = builder.call(
        batched.entry, arguments, [VectorType(type, width) for type in scalar.result_types]
    )
    builder.region.yields = [builder.lane(vector, lane) for vector in vectors for lane in range(width)]
    entry = _add(batched.module, f"{batched.entry}.lanes", builder, scalar)
    return replace(batched, entry=entry, warnings=(warning,) if warning else ())


class Passing(Enum):
    """How each item of a batch gets one parameter, and so what the loop takes for it."""

    SHARED = "the value"
    ELEMENT = "an array with one value for each item"
    ROW = "a pointer, then the bytes from one item's memory to the next's"
    COPIED_ROW = "as ROW, but each item works on a copy, so that bounds checks know where it ends"
    COPIED = "a pointer, then a number of 8-byte words: each item works on its own copy"


_COPIES = (Passing.COPIED, Passing.COPIED_ROW)


@dataclass(frozen=True)
class Item:
    function: str
    passing: tuple[Passing, ...]


def batch_loop(
    module: Module, item: Item, width: int, *, threads: int = 1, count_lanes: bool = False
) -> Batched:
    """The entry is `(start, stop, what each parameter's Passing says..., an array for each result)`.

    It runs the items from `start` up to `stop`, W at a time, with a mask for the last few. At width 1 it is
    a plain scalar loop that LLVM may not vectorise. With `count_lanes`, it returns how many operations ran
    in lanes that needed them, and how many in all.
    """
    module = scalarise(module)
    warning = interference(module, item.function, ()) if width * threads > 1 else None
    single = module.functions[_add_item(module, item)]
    tally = module.unused_name("lane.tally") if count_lanes else None
    if tally:
        module.globals[tally] = Global(tally, ArrayType(I64, 2), Constant(ArrayType(I64, 2), value=0))
    opaque = [item.function] if warning else []
    batched = batch(module, single.name, [0], width, masked=True, consecutive=0, opaque=opaque, tally=tally)
    start, stop, *rest = params = [Value(I64, "start"), Value(I64, "stop"), *map(twin, single.params[1:])]
    builder = Builder(Region(params), Origin(single.span))
    counters: list[Value] = [Symbol(PTR, tally, offset=offset) for offset in (0, I64.size)] if tally else []
    for counter in counters:
        builder.store(index(0), counter)

    def step(number: Value) -> None:
        first = builder.add(start, builder.multiply(number, index(width)), "first")
        if width == 1 and not tally:
            builder.call(single.name, [first, *rest], [])
            return
        places = Constant(VectorType(I64, width), value=tuple(map(index, range(width))))
        live = builder.compare("slt", places, builder.splat(builder.op("sub", stop, first), width), "live")
        builder.call(batched.entry, [first, *rest, live], [])

    padded = builder.add(builder.op("sub", stop, start), index(width - 1))
    builder.for_(
        builder.op("sdiv", padded, index(width)), [], step, "items", hints=("no_vectorize", "no_unroll")
    )
    if threads > 1 and not warning and not outside_call(builder.region.ops[-1], batched.module):
        cut_into_shares(builder, builder.region.ops.pop(), batched.module, threads, Updates())
    builder.region.yields = [builder.load(counter, I64) for counter in counters]
    entry = _add(batched.module, f"{batched.entry}.loop", builder, single)
    return replace(batched, entry=entry, warnings=(warning,) if warning else ())


def _add(module: Module, wanted: str, builder: Builder, model: Function) -> str:
    name = module.unused_name(wanted)
    module.functions[name] = Function(name, builder.region, model.span, source_name=model.source_name)
    return name


def _add_item(module: Module, item: Item) -> str:
    """A scalar function that fetches one item's arguments, makes the call and stores its results."""
    scalar, number = module.functions[item.function], Value(I64, "item")
    builder = Builder(Region([number]), Origin(scalar.span))
    # What is returned may lie in memory that the item allocated. That then lives until the loop's call ends.
    mark = None if PTR in scalar.result_types else builder.emit("tape_mark", [], [PTR]).result
    arguments = [_fetch(builder, number, *pair) for pair in zip(scalar.params, item.passing, strict=True)]
    for value in builder.call(scalar.name, arguments, scalar.result_types):
        (results,) = _take(builder, "results", PTR)
        stored = builder.cast("zext", value, I8) if value.type == I1 else value
        builder.store(stored, builder.gep(results, number, stored.type))
    if mark:
        for copy in (value for value, how in zip(arguments, item.passing, strict=True) if how in _COPIES):
            builder.emit("free", [copy])
        builder.emit("tape_release", [mark])
    return _add(module, f"{scalar.name}.item", builder, scalar)


def _take(builder: Builder, name: str, *types: Type) -> Sequence[Value]:
    params = [Value(type, name) for type in types]
    builder.region.params += params
    return params


def _fetch(builder: Builder, number: Value, param: Value, passing: Passing) -> Value:
    if passing is Passing.SHARED:
        return _take(builder, param.name, param.type)[0]
    if passing is Passing.ELEMENT:
        return builder.load(
            builder.gep(_take(builder, param.name, PTR)[0], number, param.type), param.type, param.name
        )
    pointer, amount = _take(builder, param.name, PTR, I64)
    if passing is Passing.COPIED:
        size = builder.multiply(amount, index(I64.size))
    else:
        pointer, size = builder.gep(pointer, builder.multiply(number, amount), name=param.name), amount
    if passing is Passing.ROW:
        return pointer
    copy = builder.op("malloc", size, type=PTR, name=param.name)
    builder.emit("memcpy", [copy, pointer, size])
    return copy
