"""Branches and loops in SSA form: where paths meet, variables are brought to one kind and get phis."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn

from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.output import ir_name, name_after
from enzbench.frontends.python.reading.syntax import Names
from enzbench.frontends.python.statements.labels import label
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import (
    ArrayKind,
    EitherKind,
    GroupKind,
    Kind,
    Leaf,
    NumberKind,
    Slot,
)
from enzbench.frontends.python.values import arrays, fields, scalars
from enzbench.frontends.python.values.integers import COUNT
from enzbench.frontends.python.values.model import (
    FALSE,
    ONE,
    RESULT,
    TRUE,
    UNBOUND,
    Array,
    Conflict,
    DType,
    Either,
    Group,
    Index,
    Lazy,
    Number,
    Owner,
    Value,
    owners,
)
from enzbench.frontends.python.values.widening import Widening
from enzbench.ir import core as ir
from enzbench.ir.cfg import Block
from enzbench.ir.types import I64

_DEEPEST = 8


@dataclass
class Edge:
    block: Block  # Still open: conversions may be added before its jump.
    variables: dict[str, Value]


@dataclass
class Target:
    """A place that paths lead to."""

    live: Names
    pinned: tuple[Value, ...] = ()
    edges: list[Edge] = field(default_factory=list)
    renewed: Collection[str] = ()  # Variables that hold a different object at each arrival.


def coerce(cx: Context, value: Value, kind: Kind) -> Value:
    """Converts a value to a kind that was joined from its own."""
    match value, kind:
        case _, Conflict():
            return kind
        case _, EitherKind(usual, other):
            if kinds.rank(cx.kind_of(value)) > kinds.rank(other):
                return Either(TRUE, coerce(cx, value, usual), kinds.blank(other))
            if isinstance(value, Either):
                return Either(value.is_usual, coerce(cx, value.usual, usual), coerce(cx, value.other, other))
            return Either(FALSE, kinds.blank(usual), coerce(cx, value, other))
        case Number(), NumberKind():
            return scalars.convert(cx, value, kind.dtype, kind.weak)
        case Array() | Lazy(), ArrayKind():
            if isinstance(value, Lazy) or value.dtype != kind.dtype:
                value = _converted(cx, value, kind.dtype)
            return value if kind.contiguous else replace(value, strides=arrays.strides_of(cx, value))
        case Group(), GroupKind():
            pairs = zip(value.items, kind.items, strict=True)
            return replace(value, items=tuple(coerce(cx, item, item_kind) for item, item_kind in pairs))
    return value


def _converted(cx: Context, array: Array | Lazy, dtype: DType) -> Array:
    made, widenings = arrays.copy(cx, array, dtype), cx.unit.widenings
    if array.dtype != dtype:
        held = [owner for frame in cx.frames for value in frame.variables.values() for owner in owners(value)]
        is_seen = isinstance(array, Array) and (not array.owner.fresh or held.count(array.owner) > 1)
        original = array.owner if isinstance(array, Array) and is_seen else None
        of_integers = array.dtype.kind in "biu" and not getattr(array, "is_list", False)
        widenings.made.append(Widening(cx.span, made.owner, original, of_integers, len(widenings.writes)))
        cx.undo.append(widenings.made.pop)
    return made


def keep_only(cx: Context, live: Names) -> None:
    """Drops the variables that are never read again, and frees what only they held."""
    frame = cx.frame
    for name in frame.variables.keys() - live - set(fields.among(frame.variables)):
        frame.loose += owners(frame.variables.pop(name))
    for name in fields.garbage(frame):
        frame.loose += owners(frame.variables.pop(name))
    frame.loose.sort(key=lambda owner: owner.age)
    cx.release()


def arrive(cx: Context, target: Target) -> None:
    frame = cx.frame
    for value in frame.pinned[len(target.pinned) :]:
        frame.loose += owners(value)
    frame.pinned = target.pinned
    fields.copy_variables(cx, frame.variables, target.renewed)
    keep_only(cx, target.live)
    target.edges.append(Edge(cx.code.block, dict(frame.variables)))
    cx.undo.append(target.edges.pop)


def leave(cx: Context, target: Target) -> NoReturn:
    arrive(cx, target)
    raise PathEnded


def resume(cx: Context, target: Target, name: str) -> None:
    """Goes on from where the paths to `target` meet."""
    cx.frame.pinned, cx.frame.loose = target.pinned, []
    merge(cx, target.edges, name)


def merge(cx: Context, edges: list[Edge], name: str) -> None:
    if not edges:
        raise PathEnded
    if len(edges) == 1:
        cx.code.block, cx.frame.variables = edges[0].block, dict(edges[0].variables)
        return
    variables: dict[str, Value] = {}
    ended = fields.reconcile(cx, [edge.variables for edge in edges])
    differing: dict[str, Kind] = {}
    for variable in dict.fromkeys(variable for edge in edges for variable in edge.variables):
        first, *others = (edge.variables.get(variable, UNBOUND) for edge in edges)
        if variable in ended:
            differing[variable] = Conflict("", "")
        elif all(other is first for other in others):
            variables[variable] = first
        else:
            differing[variable] = _joined(cx, cx.kind_of(first), others)
    block = Block(name)
    arrivals = [_conform(cx, edge, differing, block) for edge in edges]
    cx.code.start(block)
    for variable, kind in differing.items():
        columns = zip(*(leaves[variable] for _, leaves in arrivals), strict=True)
        merged = []
        for slot, incoming in zip(kinds.slots(kind), columns, strict=True):
            if all(leaf == incoming[0] for leaf in incoming):
                merged.append(incoming[0])
            else:
                merged.append(_new_leaf(cx, slot, variable))
                _phi(block, merged[-1], incoming, [source for source, _ in arrivals])
        if variable not in ended:
            variables[variable] = kinds.assemble(kind, iter(merged))
    cx.frame.variables = variables
    for variable in filter(variables.__contains__, differing):
        label(cx, variable, variables[variable])


def _joined(cx: Context, kind: Kind, values: Iterable[Value]) -> Kind:
    for value in values:
        kind = kinds.join(kind, cx.kind_of(value))
    return kind


def _conform(
    cx: Context, edge: Edge, wanted: dict[str, Kind], to: Block
) -> tuple[Block, dict[str, list[Leaf]]]:
    """Converts variables at the end of an edge, and closes it."""
    frame, since = cx.frame, len(cx.frame.loose)
    cx.code.block, frame.variables = edge.block, dict(edge.variables)
    leaves = {}
    for name, kind in wanted.items():
        old = frame.variables.get(name, UNBOUND)
        new = frame.variables[name] = coerce(cx, old, kind)
        frame.loose += owners(old)
        leaves[name] = kinds.flatten(new, kind)
    cx.release(since)
    cx.code.jump(to)
    return cx.code.block, leaves


def _new_leaf(cx: Context, slot: Slot, variable: str) -> Leaf:
    is_field = isinstance(variable, fields.Field)  # `label` knows what the user calls it.
    name = ("field" if is_field else variable.strip("<>")) + slot.suffix
    ref = ir.Value(slot.type, ir_name(name))
    if variable != RESULT and not cx.in_library and not is_field:
        name_after(ref, name)
    return cx.leaf(slot, ref)


def _phi(at: Block, leaf: Leaf, incoming: Sequence[Leaf], sources: list[Block]) -> None:
    at.params.append(kinds.register(leaf))
    for passed, source in zip(incoming, sources, strict=True):
        source.edges[0].arguments.append(kinds.register(passed))
    if isinstance(leaf, Owner):
        leaf.incoming += [owner for owner in incoming if isinstance(owner, Owner)]


def branch(cx: Context, condition: Number, names: tuple[str, str], arm: Callable[[bool], object]) -> None:
    """Compiles `arm` for each value that the condition can have, starting from the same variables."""
    if condition.const is not None:
        with suppress(PathEnded):
            arm(condition.const)
        return
    frame = cx.frame
    variables, pinned, loose = frame.variables, frame.pinned, frame.loose
    for truth, block in zip((True, False), cx.code.fork(condition.ref, *names), strict=True):
        frame.variables, frame.pinned, frame.loose = dict(variables), pinned, list(loose)
        cx.code.start(block)
        with suppress(PathEnded), cx.ints.assuming(condition, truth):
            arm(truth)
    frame.pinned, frame.loose = pinned, loose


def choose(cx: Context, condition: Number, arm: Callable[[bool], Value]) -> Value:
    """A branch within an expression."""
    if condition.const is not None:
        return arm(condition.const)
    frame, since = cx.frame, len(cx.frame.loose)
    edges: list[Edge] = []

    def compute(truth: bool) -> None:
        result = arrays.settled(cx, arm(truth))
        frame.variables[RESULT] = result
        cx.release(since)
        edges.append(Edge(cx.code.block, frame.variables))

    branch(cx, condition, ("cond.true", "cond.false"), compute)
    merge(cx, edges, "cond.end")
    return take_result(cx)


def for_both(cx: Context, value: Either, function: Callable[[Value], Value]) -> Value:
    return choose(cx, value.is_usual, lambda usual: function(value.usual if usual else value.other))


def take_result(cx: Context) -> Value:
    result = cx.frame.variables.pop(RESULT)
    if isinstance(result, Conflict):
        raise cx.refusal(
            f"this is {result.first} on one path and {result.second} on another",
            "give both paths the same kind of value; call a function within its own branch",
        )
    cx.frame.loose += owners(result)
    return result


def _steady_shapes(cx: Context, key: Hashable, carried: Iterable[str]) -> dict[str, Index]:
    """Of the arrays that a loop is taken not to resize. That spares it broadcasting, if a length may be 1."""
    held = {v: cx.frame.variables.get(v) for v in carried if (key, v) not in cx.resized}
    return {
        v: value.shape
        for v, value in held.items()
        if isinstance(value, Array) and any(n.const is None and cx.ints.lowest(n) < 2 for n in value.shape)
    }


def _has_shape(cx: Context, value: Value | None, shape: Index) -> bool:
    own = value.shape if isinstance(value, Array | Lazy) else ()
    return len(own) == len(shape) and all(map(cx.ints.same, own, shape))


def require_bounded(cx: Context, kind: Kind, wider: Kind) -> None:
    """A kind is widened until it holds all values, which for a linked list it never does."""
    if kinds.depth(wider) > max(kinds.depth(kind), _DEEPEST):
        raise cx.refusal(
            "a value here holds an earlier one of its own kind, ever more deeply",
            "keep the items in a list, and refer to them by their indices",
        )


def loop(
    cx: Context,
    key: Hashable,
    live: Names,
    assigned: Names,
    body: Callable[[Target, Number | None], object],
    first: Number | None = None,
) -> None:
    """Compiles a loop, again and again until the kinds of its variables are wide enough.

    `body` starts at the loop's head. It is given the target for going round again and, if the loop
    counts up from `first`, the counter. Each of its paths must arrive there or at some other target.
    """
    frame, code, name = cx.frame, cx.code, "for" if first else "while"
    changed, renewed = cx.loop_objects.setdefault((cx.path, key), (set(), set()))
    start_again = partial(loop, cx, key, live, assigned, body, first)
    to_start = cx.mark()
    fields.copy_variables(cx, frame.variables, renewed)
    keep_only(cx, live)
    existing = fields.by_owner(frame.variables)
    names = (assigned & live).union(field for field in fields.among(changed) if field.owner in existing)
    carried = {v: kinds.loosened(cx.kind_of(frame.variables.get(v, UNBOUND))) for v in sorted(names)}
    key = cx.path, key, *carried.items()
    carried = cx.loop_kinds.get(key, carried)
    steady = _steady_shapes(cx, key, carried)
    rewind = cx.mark()
    while True:
        header, again = Block(name), Target(live, frame.pinned, renewed=renewed)
        arrivals = [_conform(cx, Edge(code.block, frame.variables), carried, header)]
        code.start(header)
        phis = {v: [_new_leaf(cx, slot, v) for slot in kinds.slots(kind)] for v, kind in carried.items()}
        for variable, kind in carried.items():
            value = kinds.assemble(kind, iter(phis[variable]))
            if variable in steady and isinstance(value, Array):
                value = replace(value, shape=steady[variable])
            frame.variables[variable] = value
        for variable in carried:
            label(cx, variable, frame.variables[variable])
        counter = first and cx.ints.note(
            ir.Value(I64, "i"), cx.ints.lowest(first), cx.ints.magnitude(first) + COUNT
        )
        head = dict(frame.variables)
        cx.loop_depth += 1
        with suppress(PathEnded):
            body(again, counter)
        cx.loop_depth -= 1
        ends = [edge.variables for edge in again.edges]
        if fields.learn_loop(head, ends, changed, renewed):
            to_start()
            start_again()
            return
        wider = {
            v: kinds.loosened(_joined(cx, k, (end.get(v, UNBOUND) for end in ends)))
            for v, k in carried.items()
        }
        resized = {
            v for v, shape in steady.items() if not all(_has_shape(cx, end.get(v), shape) for end in ends)
        }
        if wider == carried and not resized:
            break
        for variable, kind in wider.items():
            require_bounded(cx, carried[variable], kind)
        cx.resized |= {(key, v) for v in resized}
        steady = {v: shape for v, shape in steady.items() if v not in resized}
        carried = cx.loop_kinds[key] = wider
        rewind()
    counts = [first.ref] if first else []
    if again.edges:
        resume(cx, again, f"{name}.next")
        counts += [code.op("add", counter.ref, ONE.ref, name="next", flags=("nsw",))] if counter else []
        arrivals.append(_conform(cx, Edge(code.block, frame.variables), carried, header))
    sources = [source for source, _ in arrivals]
    if counter:
        _phi(header, counter.ref, counts, sources)
    for variable in carried:
        columns = zip(*(leaves[variable] for _, leaves in arrivals), strict=True)
        for leaf, incoming in zip(phis[variable], columns, strict=True):
            _phi(header, leaf, incoming, sources)
