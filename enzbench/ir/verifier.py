"""Checks the invariants of structured IR. A failure is a bug of ours, never the user's.

- A value is defined once, and used only after that, in its own region or one nested there.
- A result knows its operation; `unreachable` comes last in its region.
- Operands, results, parameters and yields have the numbers and types that `opcodes.py` gives them.
- A call matches its callee, and a symbol names something in the module.
"""

from collections.abc import Iterable, Sequence

from enzbench.ir import opcodes
from enzbench.ir.core import Function, Module, Op, Region, Symbol, Value
from enzbench.ir.types import I1, I8, I64, PTR, IntType, Type, VectorType, is_float, scalar_of, shaped_like

_NAMED: dict[str, Type] = {"i1": I1, "i8": I8, "i64": I64, "ptr": PTR}


def verify(module: Module, functions: Iterable[Function] | None = None) -> None:
    """Raises an AssertionError that names the function and the operation at fault."""
    for function in module.functions.values() if functions is None else functions:
        assert module.functions.get(function.name) is function, f"@{function.name} is filed elsewhere"
        _Verifier(module, function).region(function.body)


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _show(types: Sequence[Type]) -> str:
    return f"({', '.join(map(str, types))})"


class _Verifier:
    def __init__(self, module: Module, function: Function) -> None:
        self.module, self.function = module, function
        self.visible: set[Value] = set()
        self.defined: set[Value] = set()

    def require(self, holds: object, op: Op | None, complaint: str) -> None:
        if not holds:
            what = f"`{op.code}` {op.attrs or ''} for {op.origin.span or 'no line'}" if op else "its body"
            raise AssertionError(f"in @{self.function.name}, {what}: {complaint}")

    def define(self, values: Sequence[Value], op: Op | None) -> None:
        for value in values:
            if type(value) is not Value or value in self.defined:
                self.require(False, op, f"{value} is defined twice, or is a constant")
            self.defined.add(value)
            self.visible.add(value)

    def use(self, values: Sequence[Value], op: Op | None) -> None:
        for value in values:
            if isinstance(value, Symbol):
                known = self.module.unused_name(value.name) != value.name
                self.require(known, op, f"@{value.name} is not in the module")
            elif type(value) is Value and value not in self.visible:
                self.require(False, op, f"{value} is not visible here")

    def region(self, region: Region, owner: Op | None = None) -> None:
        self.define(region.params, owner)
        for op in region.ops:
            self.use(op.operands, op)
            self.require(op.code != "unreachable" or op is region.ops[-1], op, "it is not last in its region")
            self.require(
                all(result.op is op for result in op.results), op, "a result names another operation"
            )
            needed = opcodes.TABLE[op.code].attribute
            self.require(not needed or needed in op.attrs, op, "it lacks an attribute")
            for inner in op.regions:
                self.region(inner, op)
            self.signature(op)
            self.define(op.results, op)
        self.use(region.yields, owner)
        self.visible.difference_update(region.params, *(op.results for op in region.ops))

    def signature(self, op: Op) -> None:
        operands, results = _types(op.operands), _types(op.results)
        try:
            wanted = self.control(op, results) if op.regions else self.expected(op, operands, results)
        except (IndexError, ValueError):
            wanted = None
        if wanted != (operands, results):
            expected = f", not {_show(wanted[0])} -> {_show(wanted[1])}" if wanted else ""
            self.require(False, op, f"its types are {_show(operands)} -> {_show(results)}{expected}")

    def control(self, op: Op, results: list[Type]) -> tuple[list[Type], list[Type]]:
        signatures: dict[str, tuple[list[Type], list[Type], list[Type]]] = {
            "if": ([I1], [], results),
            "for": ([I64, *results], [I64, *results], results),
            "while": (results, results, [I1, *results]),
        }
        operands, params, yields = signatures[op.code]
        self.require(
            len(op.regions) == (2 if op.code == "if" else 1), op, "it has the wrong number of regions"
        )
        for region in op.regions:
            found = _types(region.params), _types(region.yields)
            if found != (params, yields):
                complaint = f"a region is {_show(found[0])} -> {_show(found[1])}"
                self.require(False, op, f"{complaint}, not {_show(params)} -> {_show(yields)}")
        return operands, results

    def expected(
        self, op: Op, operands: list[Type], results: list[Type]
    ) -> tuple[list[Type], list[Type]] | None:
        """The operand and result types that `op` should have, judging by one of them."""
        row = opcodes.TABLE[op.code]
        if op.code == "call":
            return self.callee(op.attrs["callee"], operands, results)
        if op.code == "gep":
            widest = operands[isinstance(operands[1], VectorType)]
            return [shaped_like(operands[0], PTR), shaped_like(operands[1], I64)], [shaped_like(widest, PTR)]
        if row.operands == ("*",):
            return operands, results[: None if row.results == ("*",) else 1]
        given = zip(row.results + row.operands, results + operands, strict=True)
        data = next((type for word, type in given if word == "T"), PTR)
        if not _computes_on(op.code, data):
            return None
        mask = I1 if op.code == "select" and operands[0] == I1 else shaped_like(data, I1)
        types = _NAMED | {"T": data, "mask": mask, "pointers": shaped_like(data, PTR)}
        return [types[word] for word in row.operands], [types[word] for word in row.results]

    def callee(self, name: str, operands: list[Type], results: list[Type]) -> tuple[list[Type], list[Type]]:
        if function := self.module.functions.get(name):
            return _types(function.params), function.result_types
        if declared := self.module.declarations.get(name):
            extra = operands[len(declared.params) :] if declared.variadic else []
            return [*declared.params, *extra], [*declared.results]
        return operands, results  # The writer declares what the runtime defines.


def _computes_on(code: str, type: Type) -> bool:
    if code in opcodes.INTEGER:
        return isinstance(scalar_of(type), IntType)
    return is_float(type) if code in opcodes.FLOAT or code == "fcmp" else code != "icmp" or not is_float(type)
