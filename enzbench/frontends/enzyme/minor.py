"""The entry points that ask for no derivative."""

from collections.abc import Callable
from dataclasses import replace

from enzbench.frontends.enzyme.grammar import TAPE
from enzbench.frontends.enzyme.registrations import mark_inactive
from enzbench.frontends.enzyme.site import CallSite
from enzbench.frontends.llvm.glue import zero
from enzbench.frontends.llvm.syntax import Operand
from enzbench.ir.requests import SERIES_LENGTH
from enzbench.ir.types import F32, F64, I64, PTR, IntType

_PURE = "nounwind willreturn memory(none)"


def _type_hint(site: CallSite) -> None:
    """Type analysis needs none."""
    _finish(site, None)


def _augmentsize(site: CallSite) -> None:
    _finish(site, Operand("i64", str(TAPE.size)))


def _virtualreverse(site: CallSite) -> None:
    """Indirect calls become direct ones before differentiation, so a function can be its own shadow."""
    _finish(site, _scalars(site, 1)[0])


def _iter(site: CallSite) -> None:
    site.listing.declare(f"i64 @{SERIES_LENGTH}(i64, i64) {_PURE}")
    operands = [site.glue.convert(operand, I64) for operand in _scalars(site, 2)]
    _finish(site, site.glue.call("i64", SERIES_LENGTH, operands))


def _ignore_derivatives(site: CallSite) -> None:
    (value,) = _scalars(site, 1)
    type = site.listing.type(value.type)
    if type == PTR:
        raise site.error("takes a number, not a pointer", "apply it to each value that you load")
    if isinstance(type, IntType):
        _finish(site, value)
        return
    name = f"enzbench.stop_gradient.f{8 * type.size}"
    site.listing.declare(f"{type} @{name}({type}) {_PURE}")
    _finish(site, site.glue.call(value.type, name, [value]))


def _call_inactive(site: CallSite) -> None:
    targets, glue = site.targets or [], site.glue
    callee = site.listing.functions[targets[0]] if len(targets) == 1 else None
    given = [site.inside(operand) for operand in [*filter(None, [site.result_slot]), *site.operands[1:]]]
    if callee is None or callee.variadic or len(callee.params) != len(given):
        raise site.error(
            "needs a named function and one operand for each of its parameters",
            "wrap the call in a function of its own, and mark that one inactive",
        )
    operands = [
        replace(param, value=glue.convert(value, site.listing.type(param.type)).value)
        for param, value in zip(callee.params, given, strict=True)
    ]
    _finish(site, glue.call(callee.result, callee.name, operands, callee.convention), inactive=True)


def _scalars(site: CallSite, count: int) -> list[Operand]:
    types = [site.listing.type(operand.type) for operand in site.operands]
    if (
        site.result_slot
        or len(types) != count
        or not all(t in (F32, F64, PTR) or isinstance(t, IntType) for t in types)
    ):
        wanted = "two integers" if count == 2 else "one plain value"
        raise site.error(f"takes {wanted}", "for a struct, apply it to each field")
    return [site.inside(operand) for operand in site.operands]


def _finish(site: CallSite, value: Operand | None, inactive: bool = False) -> None:
    type = site.declared_type
    result = None if site.call.type == "void" else site.glue.convert(value, type) if value else zero(type)
    if inactive:
        site.finish(result, "weak", "noinline")
        mark_inactive(site.listing, site.glue.name)
    else:
        site.finish(result)


MINOR_ENTRY_POINTS: dict[str, Callable[[CallSite], None]] = {
    "augmentsize": _augmentsize,
    "virtualreverse": _virtualreverse,
    "iter": _iter,
    "ignore_derivatives": _ignore_derivatives,
    "call_inactive": _call_inactive,
    **dict.fromkeys(("double", "float", "integer", "pointer"), _type_hint),
}
