"""A C function that is called again and again is told what its checks need, and need not ask the runtime.

Its caller mostly knows the extent of each pointer that it passes, or can look it up once, before its loop.
And a function that is told how deep it has recursed looks at the stack only now and then.
"""

from dataclasses import astuple, dataclass, field, replace

from enzbench.analysis.indices import Polynomial, address
from enzbench.ir.builder import Builder, copy_function, index, number_in
from enzbench.ir.core import Function, Module, Op, Origin, Role, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.prune import prune
from enzbench.ir.references import addresses_in, callees_of, symbols_in
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I64
from enzbench.ir.watch import passed
from enzbench.transforms.checks.extents import Extent, Extents
from enzbench.transforms.checks.library import VAST
from enzbench.transforms.checks.limits import STACK_MARGIN, recursive_functions
from enzbench.transforms.checks.runtime import OFFSET_OF, SIZE_AT, STACK_LEFT
from enzbench.transforms.checks.sharing import unshare_unasked

_CALLS_PER_LOOK = 32  # A power of two.
_LARGEST_LOCALS = STACK_MARGIN // _CALLS_PER_LOOK // 4  # The rest of a frame is registers and shadows.


@dataclass
class _Told:
    """What a function is passed after its own parameters."""

    extents: dict[int, Extent] = field(default_factory=dict)  # By the position of a pointer.
    depth: Value | None = None


def pass_answers_down(module: Module, entry: str) -> Module:
    if module.declarations.keys().isdisjoint([OFFSET_OF, STACK_LEFT]) or not (told := _questions(module)):
        return module
    module = module.copy()
    # Where others rely on a function's parameters, it stays as the way into a copy.
    pinned = _pinned(module, entry)
    names = {name: module.unused_name(f"{name}.told") if name in pinned else name for name in told}
    for name, function in list(module.functions.items()):
        if name in told:
            copy = replace(
                copy_function(function), name=names[name], source_name=function.source_name or name
            )
            module.functions[copy.name] = _answered(module, copy, told[name], told, names)
        if names.get(name) != name and not told.keys().isdisjoint(callees_of(function)):
            module.functions[name] = _answered(module, copy_function(function), _Told(), told, names)
    unshare_unasked(module, entry)
    passed("pass answers down", module)
    return module


def _questions(module: Module) -> dict[str, _Told]:
    """What each function that is called often would ask, itself or for those that it calls."""
    loops = (op for f in module.functions.values() for op in f.body.walk() if op.code in LOOPS)
    often = {op.attrs.get("callee") for loop in loops for op in loop.walk()} | recursive_functions(module)
    functions = [
        function
        for name, function in module.functions.items()
        if name in often and name not in module.rules and name not in module.inactive
        if function.span and function.span.source.lang != "python"
    ]
    told = {function.name: _Told() for function in functions}
    before = -1
    while (count := sum(len(each.extents) for each in told.values())) > before:
        before = count
        for function in functions:
            for op in function.body.walk():
                callee = op.attrs.get("callee", "")
                if callee == STACK_LEFT and _has_small_frame(function):
                    told[function.name].depth = Value(I64, "depth")
                asked = [0] if callee in (OFFSET_OF, SIZE_AT) else list(told.get(callee, _Told()).extents)
                for root in (address(op.operands[position])[0] for position in asked):
                    if root in function.params:
                        extent = Extent(Value(I64, f"{root.name}.offset"), Value(I64, f"{root.name}.size"))
                        told[function.name].extents.setdefault(function.params.index(root), extent)
    return {name: each for name, each in told.items() if each.extents or each.depth}


def _has_small_frame(function: Function) -> bool:
    local = [op for op in function.body.walk() if op.code == "alloca"]
    return (
        sum((number_in(op.operands[0]) or VAST) * op.attrs["element"].size for op in local) <= _LARGEST_LOCALS
    )


def _pinned(module: Module, entry: str) -> set[str]:
    names = {entry, *(name for rule in module.rules.values() for name in astuple(rule))}
    names.update(symbol.name for each in module.globals.values() for symbol in symbols_in(each.initializer))
    return names.union(*map(addresses_in, module.functions.values()))


def _answered(
    module: Module, function: Function, own: _Told, told: dict[str, _Told], names: dict[str, str]
) -> Function:
    """Edits `function` to use what it is told, and to tell its callees."""
    given = {function.params[position]: extent for position, extent in own.extents.items()}
    function.params.extend(
        [*(value for extent in given.values() for value in extent), *filter(None, [own.depth])]
    )
    extents = Extents(module, function)
    extents.extents |= given

    def around(b: Builder, pointer: Value) -> Extent:
        root, moved = address(pointer)
        offset, size = extents.extent(root, b.origin) or Extent(index(VAST), index(2 * VAST))
        return Extent((moved + Polynomial.of(offset)).emit(b), size)

    def answer(b: Builder, op: Op) -> list[Value] | None:
        callee, b.origin = op.attrs.get("callee"), Origin(op.origin.span, Role.CHECK)
        if callee in (OFFSET_OF, SIZE_AT) and address(op.operands[0])[0] in given:
            return [around(b, op.operands[0])[callee == SIZE_AT]]
        if callee == STACK_LEFT and own.depth:
            is_due = b.compare("eq", b.op("and", own.depth, index(_CALLS_PER_LOOK - 1)), index(0))
            return b.if_(is_due, lambda: b.copy(op, {}).results, lambda: [index(VAST)])
        if callee in told:
            op.operands += [value for at in told[callee].extents for value in around(b, op.operands[at])]
            op.operands += [b.add(own.depth or index(-1), index(1))] if told[callee].depth else []
            op.attrs["callee"] = names[callee]
        return None

    rewrite(function.body, answer)
    extents.place_lookups()
    prune(function)
    return function
