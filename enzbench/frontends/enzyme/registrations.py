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
from enzbench.frontends.llvm.listing import FunctionText, Listing, renamed
from enzbench.frontends.llvm.syntax import NAME, Operand, spelled
from enzbench.ir import libm, requests
from enzbench.ir.types import I64, PTR, FloatType, IntType, is_float

_SLOTS = ("partials", "forward", "augmented", "reverse")
_HEAP = frozenset({"malloc", "calloc", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam"})


def register_all(listing: Listing, prototypes: Callable[[str], Prototype]) -> None:
    by_subject: dict[str, list[Registration]] = {}
    for registration in take_registrations(listing):
        subject, details = registration.subject, registration.details
        if registration.kind == "inactive_global":
            mark_inactive(listing, subject)
            _keep_loads(listing, subject)
        elif registration.kind == "shadow":
            _add_table(listing, requests.SHADOW, [subject, details[0]])
        elif registration.kind == "allocation_like":
            _use_heap(listing, registration)
        elif registration.kind != "nofree":  # Frees are postponed wherever the reverse sweep needs it.
            by_subject.setdefault(subject, []).append(registration)
    for subject, registrations in by_subject.items():
        if any(registration.kind == "inactivefn" for registration in registrations):
            variadic = listing.functions[subject].variadic and not listing.is_defined(subject)
            mark_inactive(listing, subject if variadic else _shield(listing, subject))
        else:
            _add_rules(listing, prototypes, subject, registrations)


def mark_inactive(listing: Listing, symbol: str) -> None:
    listing.globals[listing.unused_name(requests.INACTIVE + symbol)] = f"constant ptr @{spelled(symbol)}"


def _keep_loads(listing: Listing, variable: str) -> None:
    """The optimiser would hand a stored value straight to a later load, with its derivative."""
    for body in (function.body for function in listing.functions.values() if function.body):
        inside = {f"@{spelled(variable)}"}
        for position, line in enumerate(body):
            found = re.match(rf" *(%{NAME}) = (load(?! volatile| atomic)|getelementptr) (.*)", line)
            if found and not inside.isdisjoint(re.findall(rf"[@%]{NAME}", found[3])):
                if found[2] == "load":
                    body[position] = line.replace(" = load ", " = load volatile ", 1)
                else:
                    inside.add(found[1])


def _add_table(listing: Listing, prefix: str, symbols: Sequence[str | None]) -> None:
    pointers = ", ".join(f"ptr @{spelled(symbol)}" if symbol else "ptr null" for symbol in symbols)
    listing.globals[listing.unused_name(f"{prefix}{symbols[0]}")] = (
        f"constant [{len(symbols)} x ptr] [{pointers}]"
    )


def _add_rules(
    listing: Listing,
    prototypes: Callable[[str], Prototype],
    subject: str,
    registrations: Sequence[Registration],
) -> None:
    prototype, rules = prototypes(subject), {}
    if not listing.is_defined(subject):
        imitated = [each.details[0] for each in registrations if each.kind == "function_like"]
        prototype = replace(prototype, symbol=_shield(listing, subject, *imitated[:1]))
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
    ruled = _shield(listing, prototype.symbol) if prototype.is_flat else _shield_flat(listing, prototype)
    _add_table(listing, requests.RULE, [ruled, *(rules.get(slot) for slot in _SLOTS)])


def _shield(listing: Listing, symbol: str, imitated: str | None = None) -> str:
    """Hides a function from the optimiser. One without a body is wrapped, lest it be taken for libm's."""
    function = listing.functions[symbol]
    if function.body is None:
        glue = Glue(listing, f"{symbol}.registered")
        names = {symbol: glue.name, **dict.fromkeys(_intrinsics_for(symbol), glue.name)}
        for other in listing.functions.values():
            other.body = other.body and [renamed(line, names) for line in other.body]
        callee = _declare_libm(listing, imitated, function) if imitated else symbol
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
    flat.finish(flat.return_flat(results))

    params = iter([shell.param(param.type, "x", param.attributes) for param in original.params])
    hidden = next(params) if prototype.result.indirect else None
    leaves = [
        leaf
        for each in prototype.arguments
        for leaf in each.unpack(shell, [next(params) for _ in each.parts])
    ]
    results = shell.call_flat(prototype.result.type.leaves, flat.name, leaves)
    if hidden:
        prototype.result.type.store(shell, results, hidden)
    shell.return_flat([] if hidden else prototype.result.pack(shell, results))
    shell.finish(original.result, original.convention.strip(), "alwaysinline")
    return _shield(listing, flat.name)


def _declare_libm(listing: Listing, name: str, like: FunctionText) -> str:
    type = listing.type(like.result)
    name = libm.c_name(name, type) if isinstance(type, FloatType) and name in libm.SIGNATURES else name
    listing.declare(f"{like.result} @{spelled(name)}({', '.join(param.type for param in like.params)})")
    return name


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
    model.finish(
        model.return_flat(model.call_flat(results, _declare_libm(listing, name, function), operands))
    )
    glue = Glue(listing, f"{prototype.symbol}.partials", like=function)
    uses = tuple((Use.ACTIVE if is_float(type) else Use.CONSTANT).value for type in types)
    request = requests.NestedRequest(
        model.name, requests.Sweep.REVERSE, uses, (Use.ACTIVE.value,), want_value=False
    )
    operands = [*(glue.param(type) for type in types), Operand(function.result, "1.0")]
    return glue.finish(
        glue.return_flat(call_derivative(glue, model.name, request, operands, [*filter(is_float, types)]))
    )


def _use_heap(listing: Listing, registration: Registration) -> None:
    """An allocator that is built on the heap is differentiated as it stands. Any other is replaced by it."""
    index, passed, release = registration.details
    allocate, free = listing.functions[registration.subject], listing.functions[release]
    if allocate.body and free.body and listing.reachable([allocate.name]) & _HEAP:
        return
    size = dict(enumerate(allocate.params)).get(int(index))
    blocks = [
        param for param, role in zip(free.params, passed.split(","), strict=False) if role.strip() == "-1"
    ]
    if not (
        size
        and isinstance(listing.type(size.type), IntType)
        and blocks
        and blocks[0].type == allocate.result == "ptr"
    ):
        raise CompileError(
            "`__enzyme_allocation_like` does not fit its functions",
            registration.at,
            "give the index of the allocator's size argument, and -1 for the block among the deallocator's",
        )
    listing.declare("ptr @calloc(i64, i64)")
    listing.declare("void @free(ptr)")
    for function in (allocate, free):
        del listing.functions[function.name]
        glue = Glue(listing, function.name, like=function)
        params = {param: glue.param(param.type) for param in function.params}
        if function is allocate:
            bytes = glue.convert(params[size], I64, signed=False)
            results = glue.call_flat([PTR], "calloc", [bytes, Operand("i64", "1")])
        else:
            glue.call("void", "free", [params[blocks[0]]])
            results = [] if function.result == "void" else [zero(listing.type(function.result))]
        glue.finish(glue.return_flat(results), "")
