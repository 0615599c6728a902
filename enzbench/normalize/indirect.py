"""A call through a pointer becomes a choice among direct calls, which the engine can differentiate."""

from collections.abc import Iterator, Sequence

from enzbench.ir import requests
from enzbench.ir.builder import Builder, constant, twin
from enzbench.ir.cfg import Block, Edge, Graph
from enzbench.ir.core import Function, Module, Op, Origin, Region, Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.llvm import is_registration
from enzbench.ir.references import symbols_in
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I1, PTR, Type
from enzbench.normalize.library import lowering_for

LONGEST_CHAIN = 4


def wrap_library_functions(module: Module, graphs: Sequence[Graph]) -> list[Graph]:
    """Gives a body to each function of libm or the heap whose address is taken, such as `sin`."""
    values = [variable.initializer for variable in module.globals.values()]
    for block in (block for graph in graphs for block in graph.blocks):
        values += [value for op in block.ops for value in op.operands if type(value) is not Value]
        values += [value for edge in block.edges for value in edge.arguments]
    symbols = [symbol for value in values for symbol in symbols_in(value)]
    wrappers = {}
    for name in dict.fromkeys(symbol.name for symbol in symbols if symbol.name in module.declarations):
        declared = module.declarations[name]
        params, entry = [Value(type, "x") for type in declared.params], Block("entry")
        call = Builder(Region(ops=entry.ops), Origin()).emit("call", params, declared.results, callee=name)
        if lowering_for(name, call):
            exit = Block("return", [twin(result) for result in call.results])
            entry.edges = [Edge(exit, call.results)]
            wrappers[name] = Graph(Function(f"{name}.body", Region(params), source_name=name), [entry], exit)
    for symbol in symbols:
        if symbol.name in wrappers:
            symbol.name = wrappers[symbol.name].function.name
    return list(wrappers.values())


def devirtualise(module: Module) -> None:
    """Edits the module's functions. A call that no known function fits stays a `call_indirect`."""
    functions = [
        f for f in module.functions.values() if any(op.code == "call_indirect" for op in f.body.walk())
    ]
    candidates: dict[tuple[tuple[Type, ...], tuple[Type, ...]], list[str]] = {}
    for name in dict.fromkeys(_address_taken(module)) if functions else ():
        if callee := module.functions.get(name):
            types = tuple(param.type for param in callee.params), tuple(callee.result_types)
            candidates.setdefault(types, []).append(name)
        elif (declared := module.declarations.get(name)) and "noreturn" not in declared.attrs:
            candidates.setdefault((declared.params, declared.results), []).append(name)

    def choose(builder: Builder, op: Op) -> list[Value] | None:
        if op.code != "call_indirect":
            return None
        types = tuple(value.type for value in op.operands[1:]), tuple(value.type for value in op.results)
        return _choose(builder, op, candidates[types], module) if types in candidates else None

    for function in functions:
        rewrite(function.body, choose)


def _address_taken(module: Module) -> Iterator[str]:
    """Naming a function in order to differentiate it, or to register it, does not count."""
    values = [variable.initializer for name, variable in module.globals.items() if not is_registration(name)]
    for function in module.functions.values():
        values += function.body.yields
        for op in function.body.walk():
            values += op.operands[op.attrs.get("callee", "").startswith(requests.DERIVATIVE) :]
            values += [value for region in op.regions for value in region.yields]
    return (symbol.name for value in values for symbol in symbols_in(value))


def _choose(builder: Builder, op: Op, names: list[str], module: Module) -> list[Value]:
    pointer, *arguments = op.operands
    matches = {name: builder.compare("eq", pointer, Symbol(PTR, name), "callee") for name in names}

    def any_of(names: list[str]) -> Value:
        found = matches[names[0]]
        for name in names[1:]:
            found = builder.op("or", found, matches[name], name="callee")
        return found

    def call(names: list[str]) -> list[Value]:
        if len(names) == 1:
            return builder.call(names[0], arguments, [result.type for result in op.results])
        split = 1 if len(names) <= LONGEST_CHAIN else len(names) // 2
        return builder.if_(any_of(names[:split]), lambda: call(names[:split]), lambda: call(names[split:]))

    site = Site.at(
        op.origin.span,
        "NativeFault",
        "this pointer is null, or is not the address of a function of the right type in this cell",
        "point it at a function that the cell defines or names",
    )
    builder.raise_if(builder.op("xor", any_of(names), constant(I1, 1), name="unknown"), module, site)
    return call(names)
