"""Which functions and globals a piece of IR names."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple

from enzbench.ir.core import Constant, Function, Module, Symbol, Value


def symbols_in(value: Value | None) -> Iterator[Symbol]:
    if isinstance(value, Symbol):
        yield value
    elif isinstance(value, Constant) and isinstance(value.value, tuple):
        for element in value.value:
            yield from symbols_in(element)


def addresses_in(function: Function) -> Iterator[str]:
    """The functions and globals whose address `function` takes."""
    values = list(function.body.yields)
    for op in function.body.walk():
        values += op.operands
        for region in op.regions:
            values += region.yields
    return (symbol.name for value in values if type(value) is not Value for symbol in symbols_in(value))


def callees_of(function: Function) -> Iterator[str]:
    return (op.attrs["callee"] for op in function.body.walk() if op.code == "call")


def called_from(module: Module, entry: str) -> list[Function]:
    """`entry`, then every function with a body that it may call."""
    names, seen = [entry], {entry}
    for name in names:
        for callee in callees_of(module.functions[name]):
            if callee in module.functions and callee not in seen:
                seen.add(callee)
                names.append(callee)
    return [module.functions[name] for name in names]


def reachable(module: Module, roots: Iterable[str], *, registered: bool = False) -> set[str]:
    """The roots, and all that they call or name. `registered` adds custom rules and shadows."""
    found: set[str] = set()
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in found:
            continue
        found.add(name)
        if name in module.functions:
            pending += callees_of(module.functions[name])
            pending += addresses_in(module.functions[name])
        elif name in module.globals:
            pending += (symbol.name for symbol in symbols_in(module.globals[name].initializer))
        if registered and name in module.rules:
            pending += filter(None, astuple(module.rules[name]))
        if registered and name in module.shadows:
            pending.append(module.shadows[name])
    return found
