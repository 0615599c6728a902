"""Checks the invariants of structured IR. A failure is a bug of ours, never the user's.

- A value is defined once, and used only after that, in its own region or one nested there.
- A result knows its operation; `unreachable` comes last in its region.
- Operands, results, parameters and yields have the numbers and types that `opcodes.py` gives them.
- A call matches its callee, and a symbol names something in the module.
"""

from collections.abc import Sequence

from enzbench.ir import opcodes
from enzbench.ir.core import Function, Module, Op, Region, Symbol, Value
from enzbench.ir.types import I1, I8, I64, PTR, IntType, Type, VectorType, is_float, scalar_of, shaped_like

# The operand and result types of operations that have only one signature.
_FIXED: dict[str, tuple[list[Type], list[Type]]] = {
    "unreachable": ([], []),
    "fence": ([], []),
    "memcpy": ([PTR, PTR, I64], []),
    "memmove": ([PTR, PTR, I64], []),
    "memset": ([PTR, I8, I64], []),
    "alloca": ([I64], [PTR]),
    "malloc": ([I64], [PTR]),
    "realloc": ([PTR, I64], [PTR]),
    "free": ([PTR], []),
    "block_size": ([PTR], [I64]),
    "tape_alloc": ([I64], [PTR]),
    "tape_mark": ([], [PTR]),
    "tape_release": ([PTR], []),
    "free_later": ([PTR], []),
}
_REQUIRED = {"icmp": "predicate", "fcmp": "predicate", "math": "function", "intrinsic": "function"}
_REQUIRED |= {"gep": "element", "alloca": "element", "call": "callee", "atomicrmw": "operation"}
_REQUIRED |= {"shufflevector": "mask", "extractvalue": "indices", "insertvalue": "indices"}


def verify(module: Module) -> None:
    """Raises an AssertionError that names the function and the operation at fault."""
    for name, function in module.functions.items():
        assert name == function.name, f"@{function.name} is filed under {name}"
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
            self.require(
                op.code not in _REQUIRED or _REQUIRED[op.code] in op.attrs, op, "it lacks an attribute"
            )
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
        code = op.code
        if code in _FIXED:
            return _FIXED[code]
        if code == "call":
            return self.callee(op.attrs["callee"], operands, results)
        if code in ("call_indirect", "math", "intrinsic") or code in opcodes.LANES:
            return operands, results
        if code in opcodes.CASTS:
            return operands[:1], results[:1]
        if code in opcodes.PURE:
            return _arithmetic(code, operands, results[0])
        return _memory(code, (results or operands)[0])

    def callee(self, name: str, operands: list[Type], results: list[Type]) -> tuple[list[Type], list[Type]]:
        if function := self.module.functions.get(name):
            return _types(function.params), function.result_types
        if declared := self.module.declarations.get(name):
            extra = operands[len(declared.params) :] if declared.variadic else []
            return [*declared.params, *extra], [*declared.results]
        return operands, results  # The writer declares what the runtime defines.


def _arithmetic(code: str, operands: list[Type], type: Type) -> tuple[list[Type], list[Type]] | None:
    if code in ("icmp", "fcmp"):
        return (
            (operands[:1] * 2, [shaped_like(operands[0], I1)])
            if is_float(operands[0]) == (code == "fcmp")
            else None
        )
    if code == "select":
        return [I1 if operands[0] == I1 else shaped_like(type, I1), type, type], [type]
    if code == "gep":
        widest = operands[isinstance(operands[1], VectorType)]
        return [shaped_like(operands[0], PTR), shaped_like(operands[1], I64)], [shaped_like(widest, PTR)]
    if code in opcodes.INTEGER:
        return ([type, type], [type]) if isinstance(scalar_of(type), IntType) else None
    if code in opcodes.FLOAT and not is_float(type):
        return None
    return [type] * (2 if code in opcodes.FLOAT - {"fneg"} else 1), [type]


def _memory(code: str, data: Type) -> tuple[list[Type], list[Type]] | None:
    mask, pointers = shaped_like(data, I1), shaped_like(data, PTR)
    signatures: dict[str, tuple[list[Type], list[Type]]] = {
        "load": ([PTR], [data]),
        "store": ([data, PTR], []),
        "accumulate": ([data, PTR], []),
        "atomicrmw": ([PTR, data], [data]),
        "cmpxchg": ([PTR, data, data], [data, I1]),
        "masked_load": ([PTR, mask, data], [data]),
        "masked_store": ([data, PTR, mask], []),
        "gather": ([pointers, mask, data], [data]),
        "scatter": ([data, pointers, mask], []),
    }
    return signatures.get(code)
