"""The user's functions: each becomes one LLVM function for each combination of kinds of arguments."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import cast

from enzbench.frontends.python.calls import closures, crossing
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.output import FunctionCode
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.statements import dispatch as statements
from enzbench.frontends.python.statements import flow, labels, temporaries, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import GroupKind, Kind, Leaf, ListKind
from enzbench.frontends.python.values import fields, heap, lists
from enzbench.frontends.python.values.model import (
    NULL,
    RESULT,
    Closure,
    Conflict,
    Frame,
    Owner,
    Tuple,
    Value,
    owners,
    parts,
)
from enzbench.frontends.signature import Capture
from enzbench.ir import core as ir
from enzbench.ir.types import PTR, Type

MAX_DEPTH = 60  # Of calls within calls that are compiled afresh.


@dataclass(eq=False)
class Compiled:
    """An LLVM function. While it is being compiled, recursive calls assume what is written here."""

    code: FunctionCode
    result: Kind | None = None  # None if it never returns.
    captures: tuple[Capture, ...] = ()
    takes_owners: bool = False  # Needed only if a result may live in an argument's block.
    writes: frozenset[int | None] = frozenset()  # Positions of parameters; None for other outside memory.
    parameters: list[Leaf] = field(default_factory=list)
    returned: list[Leaf] = field(default_factory=list)
    awaited: list[tuple[int, Owner]] = field(default_factory=list)  # Results of its recursive calls.
    flat: bool = False  # The engine calls it: no owners come or go, and each array returned is a new block.
    finished: bool = False
    recursive: bool = False

    @property
    def promises(self) -> tuple[object, ...]:
        return self.result, self.captures, self.takes_owners, self.writes


@dataclass(frozen=True)
class Registers(Value):
    """What a flat function returns if the engine's convention dictates it."""

    results: tuple[ir.Value, ...]


def enter(cx: Context, closure: Closure, arguments: dict[str, Value]) -> Frame:
    """Starts a frame for a call; the caller pops it."""
    code = closure.code
    frame = Frame(code, closure.home, code.locals, closures.opened(closure)[1])
    fields.hand_over(cx.frame, frame)
    frame.first_object = fields.next_number(frame.variables)
    cx.frames.append(frame)
    for name in sorted(code.shared | cx.unit.lessons.shared.get(code, frozenset())):
        frame.variables[name] = lists.new_list(cx, (cx.path, code, name), is_variable=True)
    for name, value in arguments.items():
        variables.bind(cx, name, temporaries.kept(cx, code.node, name, value), may_be_lazy=True)
    return frame


def run(cx: Context, closure: Closure, arguments: dict[str, Value]) -> Value:
    """Compiles a call in place."""
    depth = len(cx.frames)
    if depth > MAX_DEPTH:
        raise cx.refusal(f"`{closure.code.name}` calls itself", "define a recursive function with `def`")
    try:
        before = dict(cx.frame.variables)
        enter(cx, closure, arguments)
        flow.resume(cx, statements.run_body(cx), "return")
        result = cx.frame.variables[RESULT]
        fields.hand_over(cx.frame, cx.frames[depth - 1])
    finally:
        del cx.frames[depth:]
    for name in fields.changed(cx.frame.variables, before):
        labels.label(cx, name, cx.frame.variables[name])
    if isinstance(result, Conflict):
        message = f"`{closure.code.name}` returns {result.first} on one path and {result.second} on another"
        raise cx.refusal(message, "return the same kind of value from each `return`")
    cx.frame.loose += owners(result)
    return result


def hidden_arguments(cx: Context, captures: Sequence[Capture]) -> list[ir.Value]:
    for capture in captures:
        variables.captured(cx, capture)
    return [kinds.register(leaf) for capture in captures for leaf in cx.hidden[capture]]


def _without_lists(kind: Kind) -> Hashable:
    """Lists are known by where they were made, so that must not depend on other lists."""
    if isinstance(kind, GroupKind):
        return kind.shell, *map(_without_lists, kind.items)
    return None if isinstance(kind, ListKind | kinds.EitherKind) else kind


def specialise(
    cx: Context,
    code: Code,
    name: str,
    key: Hashable,
    given: dict[str, Kind],
    body: Callable[..., Value],
    *,
    flat: bool = False,
) -> Compiled:
    """The LLVM function that runs `body(cx, *parameters)`."""
    unit, full_key = cx.unit, (key, cx.unit.options, *given.values())
    found: Compiled | None = unit.functions.get(full_key)
    if found:
        found.recursive |= not found.finished
        return found
    if sum(not compiled.finished for compiled in unit.functions.values()) > MAX_DEPTH:
        raise cx.refusal(
            f"`{name}` is called with ever new kinds of arguments", "pass arrays, not growing tuples"
        )
    known = len(unit.functions)
    assumed = Compiled(cx.code, flat=flat)
    while True:
        compiled = unit.functions[full_key] = replace(
            assumed, code=FunctionCode(unit.program, code, name), awaited=[]
        )
        inner = type(cx)(unit, compiled.code, (key, *map(_without_lists, given.values())))
        inner.frames.append(Frame(code, cx.frame.home, frozenset()))
        if flat and code is cx.user_code:
            compiled.code.place = cx.code.place
        _compile(inner, compiled, given, body)
        if not compiled.recursive or compiled.promises == assumed.promises:
            compiled.finished = True
            return compiled
        assumed = replace(compiled, recursive=False, parameters=[], returned=[], awaited=[])
        for outdated in list(unit.functions)[known:]:
            del unit.functions[outdated]


def flat_types(kind: Kind) -> list[Type]:
    return [slot.type for slot in kinds.slots(kind) if not slot.is_owner]


def received(cx: Context, kind: Kind, refs: Sequence[ir.Value]) -> Value:
    """The result of a flat function."""
    leaves: list[Leaf] = []
    remaining = iter(refs)
    data: ir.Value = NULL
    for slot in kinds.slots(kind):
        leaves.append(Owner(data, fresh=True) if slot.is_owner else cx.leaf(slot, next(remaining)))
        data = kinds.register(leaves[-1]) if slot.type == PTR else data
    result = kinds.assemble(kind, iter(leaves))
    cx.frame.loose += owners(result)
    return result


def _return(cx: Context, compiled: Compiled, value: Value) -> None:
    if isinstance(value, Registers):
        cx.code.give_back(value.results)
        return
    kind = cx.kind_of(value)
    if compiled.recursive or compiled.flat:
        kind = kinds.loosened(kinds.join(compiled.result or kind, kind), lengths=True, signs=compiled.flat)
    if isinstance(kind, Conflict):
        raise cx.refusal(f"this returns {kind.first} and also {kind.second}", "return one kind of value")
    value = flow.coerce(cx, value, kind)
    cx.release(keeping=value)
    compiled.result, compiled.returned = kind, kinds.flatten(value, kind)
    cx.code.give_back(
        kinds.registers(value, kind) if compiled.flat else [*map(kinds.register, compiled.returned)]
    )


def _compile(cx: Context, compiled: Compiled, given: dict[str, Kind], body: Callable[..., Value]) -> None:
    declared: list[Leaf] = []
    values = [variables.parameter(cx, name, kind, declared, owned=True) for name, kind in given.items()]
    compiled.parameters, compiled.returned = declared, []
    cx.borrowed += [leaf for leaf in compiled.parameters if isinstance(leaf, Owner)]
    before = crossing.arrived(cx, values)
    with suppress(PathEnded):
        result = body(cx, *values)
        if not compiled.flat:
            result = crossing.with_changes(cx, result, before, is_recursive=compiled.recursive)
        crossing.forget(cx, fields.among(cx.frame.variables))
        _return(cx, compiled, result)
    for position, owner in compiled.awaited:
        owner.incoming += [
            leaf for leaf in compiled.returned[position : position + 1] if isinstance(leaf, Owner)
        ]
    compiled.takes_owners |= any(isinstance(leaf, Owner) and not leaf.fresh for leaf in compiled.returned)
    positions = {leaf: position for position, leaf in enumerate(compiled.parameters)}
    compiled.writes |= {positions.get(owner) for owner in heap.outside(cx.written, cx.borrowed)}
    compiled.captures = tuple(dict.fromkeys([*compiled.captures, *cx.hidden]))
    hidden_arguments(cx, compiled.captures)
    for leaf in [*declared, *(leaf for capture in compiled.captures for leaf in cx.hidden[capture])]:
        if isinstance(leaf, Owner) and not compiled.takes_owners:
            cx.code.literals[leaf.ref] = NULL
        else:
            cx.code.graph.function.params.append(kinds.register(leaf))


def call(cx: Context, closure: Closure, arguments: dict[str, Value]) -> Value:
    """Calls a function of the user's."""
    code, names = closure.code, list(arguments)
    values = {name: closures.sealed(cx, value) for name, value in arguments.items()}
    values["closure.vars"] = closures.sealed(
        cx, replace(closure, items=closure.items if closure.captured else ())
    )
    may_recur = code.name in code.free or any(
        not compiled.finished and key[0] is code for key, compiled in cx.unit.functions.items()
    )
    if may_recur:
        values = {name: fields.copied(cx, cx.frame.variables, value) for name, value in values.items()}
        values = {name: closures.sealed(cx, value) for name, value in values.items()}
    values, order = crossing.outwards(cx, values)
    given = {name: cx.kind_of(value) for name, value in values.items()}
    if may_recur:
        given = {name: kinds.loosened(kind, lengths=True) for name, kind in given.items()}

    def body(inner: Context, *parameters: Value) -> Value:
        assert isinstance(parameters[-1], Closure)
        return run(inner, parameters[-1], dict(zip(names, parameters, strict=False)))

    compiled = specialise(cx, code, code.name, code, given, body)
    result = invoke(cx, compiled, list(values.values()), list(given.values()))
    if any(isinstance(part, Closure) and part.captured for part in parts(result)):
        closures.share_rebound(cx, Tuple((closure, *arguments.values())))
    return crossing.returned(cx, result, order)


def invoke(cx: Context, compiled: Compiled, values: Sequence[Value], given: Sequence[Kind]) -> Value:
    leaves = [
        leaf for v, k in zip(values, given, strict=True) for leaf in kinds.flatten(flow.coerce(cx, v, k), k)
    ]
    slots = [slot for kind in given for slot in kinds.slots(kind)]
    arguments = [
        kinds.register(leaf)
        for s, leaf in zip(slots, leaves, strict=True)
        if compiled.takes_owners or not s.is_owner
    ]
    passed = dict(zip(compiled.parameters, leaves, strict=True))
    for parameter, leaf in passed.items():
        if isinstance(parameter, Owner) and isinstance(leaf, Owner):
            parameter.incoming.append(leaf)
    for k in compiled.writes:
        cx.note_write(Owner() if k is None else cast(Owner, leaves[k]))
    arguments += hidden_arguments(cx, compiled.captures)
    if compiled.result is None:
        cx.code.invoke(compiled.code, arguments, [])
        cx.code.unreachable()
        raise PathEnded
    if compiled.flat:
        refs = cx.code.invoke(compiled.code, arguments, flat_types(compiled.result), compiled.code.name)
        return received(cx, compiled.result, refs)
    results = kinds.slots(compiled.result)
    refs = cx.code.invoke(compiled.code, arguments, [slot.type for slot in results], compiled.code.name)
    made: list[Leaf] = []
    for position, (slot, ref) in enumerate(zip(results, refs, strict=True)):
        # What is returned just as it was passed, such as a length, is still known to be the same.
        inside = compiled.returned[position] if compiled.finished else ref
        if inside not in passed:
            leaf = passed[inside] = cx.leaf(slot, ref)
            if isinstance(leaf, Owner) and isinstance(inside, Owner):
                leaf.fresh, leaf.incoming = inside.fresh, [inside]
            elif isinstance(leaf, Owner):
                compiled.awaited.append((position, leaf))
        made.append(passed[inside])
    result = kinds.assemble(compiled.result, iter(made))
    cx.frame.loose += owners(result)
    return result
