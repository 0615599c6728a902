"""Restates registrations in the engine's own form (`ir/requests.py`)."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from enzbench.analysis.request import Use
from enzbench.diagnostics import CompileError
from enzbench.frontends.enzyme.declared import Registration, take_registrations
from enzbench.frontends.enzyme.request import call_derivative
from enzbench.frontends.enzyme.rules import RuleAdapter
from enzbench.frontends.llvm.abi import Prototype
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.ir import libm, requests
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Constant, Global, Symbol, Value
from enzbench.ir.reader.listed import FunctionText, symbols_in
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import I64, PTR, ArrayType, FloatType, IntType, is_float

_SLOTS = ("partials", "forward", "augmented", "reverse")
_HEAP = frozenset({"malloc", "calloc", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam", "_Znwy", "_Znay"})


def register_all(listing: Listing, prototypes: Callable[[str], Prototype]) -> None:
    by_subject: dict[str, list[Registration]] = {}
    for registration in take_registrations(listing):
        subject, details = registration.subject, registration.details
        if registration.kind == "inactive_global":
            mark_inactive(listing, subject)
            _keep_loads(listing, subject)
        elif registration.kind == "shadow":
            add_table(listing, requests.SHADOW, [subject, details[0]])
        elif registration.kind == "allocation_like":
            _use_heap(listing, registration)
        elif registration.kind != "nofree":  # Frees are postponed wherever the reverse sweep needs it.
            by_subject.setdefault(subject, []).append(registration)
    for subject, registrations in by_subject.items():
        if any(registration.kind == "inactivefn" for registration in registrations):
            variadic = listing.functions[subject].variadic and not listing.is_defined(subject)
            mark_inactive(listing, subject if variadic else shield(listing, subject))
        else:
            _add_rules(listing, prototypes, subject, registrations)


def mark_inactive(listing: Listing, symbol: str) -> None:
    _add_constant(listing, requests.INACTIVE + symbol, Symbol(PTR, symbol))


def _add_constant(listing: Listing, name: str, content: Value) -> None:
    listing.add_global(
        Global(listing.unused_name(name), content.type, content, constant=True, align=PTR.align)
    )


def _keep_loads(listing: Listing, variable: str) -> None:
    """The optimiser would hand a stored value straight to a later load, with its derivative."""
    for function in listing.functions.values():
        inside: set[str] = set()
        for each in function.instructions():
            if variable in symbols_in(each.line) or not inside.isdisjoint(each.locals):
                if each.opcode == "load":
                    each.make_volatile()
                elif each.opcode == "getelementptr":
                    inside.add(each.result)


def add_table(listing: Listing, prefix: str, symbols: Sequence[str | None]) -> None:
    table = tuple(Symbol(PTR, symbol) if symbol else zero(PTR) for symbol in symbols)
    _add_constant(listing, f"{prefix}{symbols[0]}", Constant(ArrayType(PTR, len(table)), value=table))


def _add_rules(
    listing: Listing,
    prototypes: Callable[[str], Prototype],
    subject: str,
    registrations: Sequence[Registration],
) -> None:
    prototype, rules = prototypes(subject), {}
    if not listing.is_defined(subject):
        imitated = [each.details[0] for each in registrations if each.kind == "function_like"]
        prototype = replace(prototype, symbol=shield(listing, subject, *imitated[:1]))
    for registration in registrations:
        names = [name for name in registration.details if name in listing.functions]
        byref = [
            int(found[1]) for name in registration.details if (found := re.fullmatch(r"byref_(\d+)", name))
        ]
        adapter = RuleAdapter(listing, prototype, byref)
        if registration.kind == "function_like":
            rules["partials"] = _partials_like(listing, prototype, registration)
        elif registration.kind == "register_gradient":
            augmented, reverse = map(prototypes, names)
            rules |= {
                "augmented": adapter.augmented(augmented),
                "reverse": adapter.reverse(reverse, augmented),
            }
        elif registration.kind == "register_derivative":
            rules["forward"] = adapter.forward(prototypes(names[0]))
        else:
            rules.setdefault("forward", adapter.forward(prototypes(names[1]), prototypes(names[0])))
    ruled = shield(listing, prototype.symbol) if prototype.is_flat else _shield_flat(listing, prototype)
    add_table(listing, requests.RULE, [ruled, *(rules.get(slot) for slot in _SLOTS)])


def shield(listing: Listing, symbol: str, imitated: str | None = None) -> str:
    """Hides a function from the optimiser. One without a body is wrapped, lest it be taken for libm's."""
    function = listing.functions[symbol]
    if function.body is None:
        glue = Glue(listing, f"{symbol}.registered")
        names = {symbol: glue.name, **dict.fromkeys(_intrinsics_for(symbol), glue.name)}
        for other in listing.functions.values():
            other.rename_symbols(names)
        callee = _in_libm(imitated, function) if imitated else ""
        function = listing.functions[glue.forward_to(function, callee)]
    function.set_linkage("weak")
    kept = re.sub(r"\b(alwaysinline|inlinehint|noinline)\b", "", listing.attributes_of(function))
    listing.set_attributes(function, f"noinline {kept}")
    return function.name


def _intrinsics_for(symbol: str) -> list[str]:
    """Clang writes some calls of libm as intrinsics."""
    forms = {symbol: "f64", symbol.removesuffix("f"): "f32"} if symbol.endswith("f") else {symbol: "f64"}
    return [f"llvm.{libm.INTRINSICS[name]}.{type}" for name, type in forms.items() if name in libm.INTRINSICS]


def _shield_flat(listing: Listing, prototype: Prototype) -> str:
    """Rules are about scalars, so the function becomes a shell around a flat one, which has the rule."""
    original = listing.functions.pop(prototype.symbol)
    shell = Glue(listing, prototype.symbol, like=original)
    original.name = listing.unused_name(f"{prototype.symbol}.body")
    original.set_linkage("internal")
    listing.functions[original.name] = original
    flat = Glue(listing, f"{prototype.symbol}.flat", like=original)
    results = replace(prototype, symbol=original.name).call(flat, prototype.flat_params(flat), "alwaysinline")
    flat.finish(results)

    params = iter(shell.params_like(original.params))
    hidden = next(params) if prototype.result.indirect else None
    leaves = [
        leaf
        for each in prototype.arguments
        for leaf in each.unpack(shell, [next(params) for _ in each.parts])
    ]
    results = shell.call_flat(prototype.result.type.leaves, flat.name, leaves)
    if hidden:
        prototype.result.type.store(shell, results, hidden)
    shell.finish(
        [] if hidden else prototype.result.pack(shell, results), original.convention.strip(), "alwaysinline"
    )
    return shield(listing, flat.name)


def _in_libm(name: str, like: FunctionText) -> str:
    type = next(iter(like.results), None)
    return libm.c_name(name, type) if isinstance(type, FloatType) and name in libm.SIGNATURES else name


def _partials_like(listing: Listing, prototype: Prototype, registration: Registration) -> str:
    """The function keeps its own value, and takes the derivative of a function of libm."""
    (name,) = registration.details
    name = name if name in libm.SIGNATURES else name.removesuffix("f")
    types = [leaf for each in prototype.arguments for leaf in each.type.leaves]
    results = prototype.result.type.leaves
    form = ":".join("".join("f" if is_float(type) else "i" for type in part) for part in (types, results))
    if (
        libm.SIGNATURES.get(name) != form
        or not prototype.is_flat
        or len({*filter(is_float, [*types, *results])}) != 1
    ):
        raise CompileError(
            f"`{prototype.name}` cannot be differentiated like `{registration.details[0]}`",
            registration.at,
            "name a function of math.h that has the same parameters and result",
        )
    function = listing.functions[prototype.symbol]
    model = Glue(listing, f"{prototype.symbol}.like", like=function)
    operands = [model.param(type) for type in types]
    model.finish(model.call_flat(results, _in_libm(name, function), operands))
    glue = Glue(listing, f"{prototype.symbol}.partials", like=function)
    uses = tuple((Use.ACTIVE if is_float(type) else Use.CONSTANT).value for type in types)
    request = requests.NestedRequest(
        model.name, requests.Sweep.REVERSE, uses, (Use.ACTIVE.value,), want_value=False
    )
    operands = [*(glue.param(type) for type in types), constant(results[0], 1)]
    return glue.finish(call_derivative(glue, model.name, request, operands, [*filter(is_float, types)]))


def _use_heap(listing: Listing, registration: Registration) -> None:
    """An allocator that is built on the heap is differentiated as it stands. Any other is replaced by it."""
    position, passed, release = registration.details
    allocate, free = listing.functions[registration.subject], listing.functions[release]
    if allocate.body and free.body and listing.reachable([allocate.name]) & _HEAP:
        return
    size = dict(enumerate(allocate.params)).get(int(position))
    blocks = [at for at, role in enumerate(passed.split(",")[: len(free.params)]) if role.strip() == "-1"]
    if not (
        size
        and isinstance(size.type, IntType)
        and blocks
        and [free.params[blocks[0]].type] == allocate.results == [PTR]
    ):
        raise CompileError(
            "`__enzyme_allocation_like` does not fit its functions",
            registration.at,
            "give the index of the allocator's size argument, and -1 for the block among the deallocator's",
        )
    for function in (allocate, free):
        del listing.functions[function.name]
        glue = Glue(listing, function.name, like=function)
        params = [glue.param(param.type) for param in function.params]
        if function is allocate:
            bytes = glue.convert(params[int(position)], I64, signed=False)
            results = glue.call_flat([PTR], "calloc", [bytes, index(1)])
        else:
            glue.call_flat([], "free", [params[blocks[0]]])
            results = [*map(zero, function.results)]
        glue.finish(results, "")
