"""Raises at run time, after a warning, for what cannot be compiled and only some calls reach."""

from enzbench.diagnostics import EnzymeError, describe
from enzbench.ir import libc
from enzbench.ir.builder import Builder, copy_function, undefined
from enzbench.ir.core import Function, Module, Op, Origin, Region, Symbol
from enzbench.ir.failure import Site
from enzbench.ir.references import reachable
from enzbench.normalize.refusals import inevitable


def defer_refusals(module: Module, entry: str) -> tuple[Module, list[str]]:
    """The module without them, and the warnings. `normalize/refusals.py` has the rest of the story."""
    outside = [*module.declarations, *(name for name, each in module.globals.items() if not each.initializer)]
    missing = {name for name in outside if libc.is_refused(name) and name not in module.rules}
    if missing:  # What every call needs is refused by whoever first misses it: the engine or the linker.
        missing -= {name for op in inevitable(module, entry) for name in _names_in(op)}
    module, warnings = module.copy(), list[str]()
    for name, function in list(module.functions.items()):
        unwanted = set() if name in module.rules else missing  # A rule may stand in for the whole body.
        if any(_refusal(op, unwanted) for op in function.body.walk()):
            module.functions[name] = copy_function(function)
            warnings += _defer(module, module.functions[name].body, unwanted)
    for name in sorted(missing & module.declarations.keys()):
        _give_an_address(module, name)
    return module, warnings


def _names_in(op: Op) -> list[str]:
    if op.code == "call":
        return [op.attrs["callee"], *(value.name for value in op.operands if isinstance(value, Symbol))]
    return [value.name for value in op.operands if isinstance(value, Symbol) and op.code != "icmp"]


def _refusal(op: Op, missing: set[str]) -> EnzymeError | None:
    at = op.origin.span
    used = [name for name in _names_in(op) if name in missing] if at and at.source.lang != "python" else []
    return libc.refusal(used[0], at) if used else op.attrs.get("refusal")


def _defer(module: Module, region: Region, missing: set[str]) -> list[str]:
    warnings = []
    for position, op in enumerate(region.ops):
        if error := _refusal(op, missing):
            del region.ops[position:]
            _raise(module, Builder(region, op.origin), error)
            message = f"{error.message}, so a call that gets here will raise {type(error).__name__}"
            warnings += [] if op.attrs.get("told") else [describe(message, error.at, error.hint)]
            break
        for inner in op.regions:
            warnings += _defer(module, inner, missing)
    return warnings


def _raise(module: Module, builder: Builder, error: EnzymeError) -> None:
    message = error.message.replace("{", "{{").replace("}", "}}")
    builder.raise_(module, Site.at(error.at, type(error).__name__, message, error.hint))
    builder.emit("unreachable", [])
    builder.region.yields = [undefined(value.type) for value in builder.region.yields]


def _give_an_address(module: Module, name: str) -> None:
    """For a table of functions. A call through it has become a direct one, so this body is a last resort."""
    if name in reachable(module, module.globals):
        del module.declarations[name]
        module.functions[name] = Function(name, Region())
        _raise(module, Builder(module.functions[name].body, Origin()), libc.refusal(name, None))
