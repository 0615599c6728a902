"""Calls: of the module's functions, of intrinsics, of libm and of the runtime."""

from collections.abc import Sequence

from enzbench.ir import libm, opcodes
from enzbench.ir.core import Op, Value
from enzbench.ir.types import F32, F64, FloatType, Type, VectorType, is_float, scalar_of
from enzbench.ir.writer.spelling import identifier, result_type, suffix
from enzbench.ir.writer.text import FunctionText, marked

FASTMATH = ("reassoc", "nsz", "arcp", "contract", "afn")
VECTOR_MATH = "enzbench.math."  # The back end defines these, for functions that have no intrinsic.
_PURE = "memory(none) nounwind willreturn"
_RUNTIME_MATH = frozenset({"digamma", "polygamma"})
_OVERLOADED_ON_RESULT_TOO = frozenset({"fptosi.sat", "fptoui.sat", "scmp", "ucmp"})


def flags(out: FunctionText, op: Op) -> str:
    """The operation's flags, each followed by a space."""
    words = op.attrs.get("flags", ())
    if op.code in opcodes.FLOAT or op.code == "math":
        words = FASTMATH if out.shared.fastmath else [word for word in words if word in FASTMATH]
        words = () if op.attrs.get("exact") else words
    return " ".join(words) + " " if words else ""


def call(
    out: FunctionText,
    name: str,
    arguments: Sequence[Value],
    results: Sequence[Type],
    *,
    returns: str = "",
    fastmath: str = "",
    attributes: str = "",
) -> str:
    """A call of a function that the module itself need not declare."""
    result = result_type(results)
    callee = out.declare(name, returns + result, [value.type for value in arguments], attributes)
    allowed = fastmath if len(results) == 1 and is_float(results[0]) else ""
    return f"call {allowed}{result} {callee}({out.typed(*arguments)})"


def write_call(out: FunctionText, op: Op) -> None:
    """A front end may give LLVM's own words: [convention], [attributes], and [marks] for each argument."""
    module, arguments = out.shared.module, op.operands
    type = result_type([result.type for result in op.results])
    if op.code == "call_indirect":
        callee, arguments = out.operand(arguments[0]), arguments[1:]
    elif (name := op.attrs["callee"]) in module.functions or name in module.declarations:
        callee = "@" + identifier(name)
        if name not in module.functions and (declared := module.declarations[name]).variadic:
            type += f" ({', '.join([*map(str, declared.params), '...'])})"
    else:
        callee = out.declare(name, type, [value.type for value in arguments])
    marks = op.attrs.get("marks") or {at: f"byval({each})" for at, each in op.attrs.get("byval", {}).items()}
    passed = ", ".join(
        marked(value, marks.get(at, ""), out.operand(value)) for at, value in enumerate(arguments)
    )
    text = f"call {op.attrs.get('convention', '')}{type} {callee}({passed}) {op.attrs.get('attributes', '')}"
    out.define_all(op.results, text.rstrip())


def write_intrinsic(out: FunctionText, op: Op) -> None:
    function, types = op.attrs["function"], [result.type for result in op.results]
    overloads = [op.operands[-1 if function.startswith("vector.reduce.") else 0].type]
    if function in _OVERLOADED_ON_RESULT_TOO:
        overloads.insert(0, types[0])
    name = ".".join(["llvm", function, *map(suffix, overloads)])
    out.define_all(op.results, call(out, name, op.operands, types, fastmath=flags(out, op)))


def write_math(out: FunctionText, op: Op) -> None:
    function, types = op.attrs["function"], [result.type for result in op.results]
    # `llvm.powi` takes one exponent for all lanes.
    whole = function in libm.INTRINSICS and not (
        function == "powi" and isinstance(op.operands[1].type, VectorType)
    )
    if whole or not isinstance(types[0], VectorType):
        out.define_all(op.results, _math(out, op, op.operands, types))
    elif all(value.type == types[0] for value in op.operands) and types[0].element in (F32, F64):
        name = f"{VECTOR_MATH}{function}.{suffix(types[0])}"
        out.define(op.result, call(out, name, op.operands, types, attributes=_PURE))
    else:
        _write_lanes(out, op, types[0])


def _write_lanes(out: FunctionText, op: Op, type: VectorType) -> None:
    vector = "poison"
    for lane in range(type.count):
        text = _math(out, op, [out.lane(value, lane) for value in op.operands], [type.element])
        scalar = out.temporary(type.element, op.attrs["function"], text)
        text = f"insertelement {type} {vector}, {out.typed(scalar)}, i32 {lane}"
        if lane < type.count - 1:
            vector = out.operand(out.temporary(type, "lanes", text))
        else:
            out.define(op.result, text)


def _math(out: FunctionText, op: Op, operands: Sequence[Value], types: Sequence[Type]) -> str:
    function = op.attrs["function"]
    if function in _RUNTIME_MATH:
        return _in_double(out, f"enzbench_{function}", operands, types[0])
    if function in libm.INTRINSICS:
        integers = [type for type in (*(value.type for value in operands), *types) if not is_float(type)]
        name = ".".join(["llvm", libm.INTRINSICS[function], *map(suffix, [types[0], *integers])])
        return call(out, name, operands, types, fastmath=flags(out, op))
    if function in ("lround", "lrint") and types[0].size == 8:  # On Windows, a `long` has only 32 bits.
        function = f"l{function}"
    real = next(scalar_of(value.type) for value in operands if is_float(value.type))
    assert isinstance(real, FloatType)
    return call(out, libm.c_name(function, real), operands, types, fastmath=flags(out, op), attributes=_PURE)


def _in_double(out: FunctionText, name: str, operands: Sequence[Value], type: Type) -> str:
    """A call of a function that exists for doubles only. Its last operand is the float."""
    if type == F64:
        return call(out, name, operands, [F64], attributes=_PURE)
    there, back = ("fpext", "fptrunc") if type.size < F64.size else ("fptrunc", "fpext")
    argument = out.temporary(F64, "double", f"{there} {out.typed(operands[-1])} to double")
    result = out.temporary(
        F64, "double", call(out, name, [*operands[:-1], argument], [F64], attributes=_PURE)
    )
    return f"{back} {out.typed(result)} to {type}"
