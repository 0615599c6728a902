"""The entry points that ask for no derivative."""

from collections.abc import Callable

from enzbench.frontends.enzyme.grammar import TAPE
from enzbench.frontends.enzyme.registrations import mark_inactive
from enzbench.frontends.enzyme.site import CallSite
from enzbench.frontends.llvm.glue import zero
from enzbench.ir.builder import index
from enzbench.ir.cfg import PURE
from enzbench.ir.core import Value
from enzbench.ir.requests import SERIES_LENGTH
from enzbench.ir.types import F32, F64, I64, PTR, IntType


def _type_hint(site: CallSite) -> None:
    """Type analysis needs none."""
    _finish(site)


def _augmentsize(site: CallSite) -> None:
    _finish(site, index(TAPE.size))


def _virtualreverse(site: CallSite) -> None:
    """Indirect calls become direct ones before differentiation, so a function can be its own shadow."""
    _finish(site, _scalars(site, 1)[0])


def _iter(site: CallSite) -> None:
    operands = [site.glue.convert(operand, I64) for operand in _scalars(site, 2)]
    _finish(site, *site.glue.call_flat([I64], SERIES_LENGTH, operands, PURE))


def _ignore_derivatives(site: CallSite) -> None:
    (value,) = _scalars(site, 1)
    type = value.type
    if type == PTR:
        raise site.error("takes a number, not a pointer", "apply it to each value that you load")
    if isinstance(type, IntType):
        _finish(site, value)
        return
    name = f"enzbench.stop_gradient.f{8 * type.size}"
    _finish(site, *site.glue.call_flat([type], name, [value], PURE))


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
        glue.convert(each.value, param.type) for param, each in zip(callee.params, given, strict=True)
    ]
    _finish(site, *glue.call_listed(callee, operands), inactive=True)


def _scalars(site: CallSite, count: int) -> list[Value]:
    types = [operand.type for operand in site.operands]
    if (
        site.result_slot
        or len(types) != count
        or not all(t in (F32, F64, PTR) or isinstance(t, IntType) for t in types)
    ):
        wanted = "two integers" if count == 2 else "one plain value"
        raise site.error(f"takes {wanted}", "for a struct, apply it to each field")
    return [site.inside(operand).value for operand in site.operands]


def _finish(site: CallSite, value: Value | None = None, *, inactive: bool = False) -> None:
    results = [site.glue.convert(value, type) if value else zero(type) for type in site.call.results]
    if inactive:
        site.finish(results, "weak", "noinline")
        mark_inactive(site.listing, site.glue.name)
    else:
        site.finish(results)


MINOR_ENTRY_POINTS: dict[str, Callable[[CallSite], None]] = {
    "augmentsize": _augmentsize,
    "virtualreverse": _virtualreverse,
    "iter": _iter,
    "ignore_derivatives": _ignore_derivatives,
    "call_inactive": _call_inactive,
    **dict.fromkeys(("double", "float", "integer", "pointer"), _type_hint),
}
