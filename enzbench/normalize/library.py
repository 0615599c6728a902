"""Calls of intrinsics, libm and allocators become operations, whichever compiler spelled them."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from enzbench.diagnostics import CompileError
from enzbench.ir import libm, routines
from enzbench.ir.builder import Builder, constant, index, number_in
from enzbench.ir.cfg import Graph
from enzbench.ir.core import Module, Op, Region, Value
from enzbench.ir.parallel import LIFETIME, MARKERS
from enzbench.ir.reader.instructions import packed, widened
from enzbench.ir.types import (
    F32,
    F64,
    I32,
    I64,
    PTR,
    FloatType,
    IntType,
    StructType,
    Type,
    is_float,
    scalar_of,
)
from enzbench.normalize.heap import HEAP
from enzbench.normalize.neon import NEON
from enzbench.normalize.refusals import ending_if_refused
from enzbench.normalize.roots import undo_squared_roots
from enzbench.normalize.stack import RESTORE, SAVE
from enzbench.normalize.tidy import redefine
from enzbench.normalize.x86 import X86

# Given the call and its arguments, emits operations and returns the call's value if it has one.
Lowering = Callable[..., Value | None]

_TYPE_SUFFIX = re.compile(r"(\.(v\d+)?[ifp]\d+)+$")
_FROM_INTRINSIC = {theirs: ours for ours, theirs in libm.INTRINSICS.items()}
_FROM_INTRINSIC |= {"maximumnum": "fmax", "minimumnum": "fmin"}
_FROM_INTRINSIC |= {name: name for name in ("lround", "llround", "lrint", "llrint")}
_SYNONYMS = {"scalbn": "ldexp", "drem": "remainder", "gamma": "lgamma", "pow10": "exp10"}
_PURE_INTRINSIC = re.compile(
    r"[su](max|min|cmp)|abs|ct(pop|lz|tz)|bswap|bitreverse|fsh[lr]|[su](add|sub|mul)\.with\.overflow"
    r"|([su](add|sub|shl)|fpto[su]i)\.sat|is\.fpclass|ptrmask"
)
# `scalarise` takes these apart.
_VECTOR_INTRINSIC = re.compile(r"vector\.(reduce\.\w+|reverse)|vp\..*|masked\.(expandload|compressstore)")
_IGNORED = re.compile(
    r"llvm\.(lifetime\..*|invariant\..*|assume|dbg\..*|experimental\.noalias\.scope\.decl|prefetch|donothing"
    r"|sideeffect|var\.annotation|fake\.use)|.*__rust_no_alloc_shim_is_unstable\w*"
)
_IDENTITY = re.compile(
    r"llvm\.(expect(\.with\.probability)?|(ptr\.)?annotation|(launder|strip)\.invariant\.group"
    r"|threadlocal\.address|arithmetic\.fence|canonicalize|ssa\.copy)"
)
_MASKED = {"load": "masked_load", "store": "masked_store", "gather": "gather", "scatter": "scatter"}


def lower_calls(graph: Graph, defined: Mapping[str, Graph], module: Module) -> None:
    for block in graph.blocks:
        builder = Builder(Region(), block.origin)
        with ending_if_refused(block, builder):
            for op in block.ops:
                name = op.attrs.get("callee", "")
                lowering = lowering_for(name, op) if name and name not in defined else None
                if name == LIFETIME and not MARKERS.isdisjoint(module.declarations):
                    lowering = None
                if lowering:
                    builder.origin = op.origin
                    value = lowering(builder, op, *op.operands)
                    if op.results:
                        redefine(builder, op.result, value or constant(op.result.type, 0))
                    continue
                if name in defined:
                    _check_call(op, defined[name])
                elif name in module.globals:
                    raise CompileError(f"`{name}` is called, but it is a variable", op.origin.span)
                builder.region.ops.append(op)
        block.ops = builder.region.ops
    undo_squared_roots(graph)


def _check_call(op: Op, callee: Graph) -> None:
    """The callee copies what it is given by value, so the call no longer says so."""
    function = callee.function
    given, wanted = [value.type for value in op.operands], [param.type for param in function.params]
    results = [result.type for result in op.results]
    if given[: len(wanted)] != wanted or results not in ([], [result.type for result in callee.exit.params]):
        raise CompileError(
            f"this call of `{function.source_name or function.name}` does not match its definition",
            op.origin.span,
            "declare the function with its parameters and result before calling it, and do not cast it",
        )
    op.operands = op.operands[: len(wanted)]
    op.results = op.results or [Value(result.type, op=op) for result in callee.exit.params]
    op.attrs = {"callee": function.name}


def lowering_for(name: str, op: Op) -> Lowering | None:
    """How to replace this call of a function without a body, if we know the function."""
    if name in (SAVE, RESTORE):
        return None
    stem = _TYPE_SUFFIX.sub("", name)
    if _IGNORED.fullmatch(stem):
        return lambda *_: None
    if _IDENTITY.fullmatch(stem):
        return lambda builder, op, value, *_: value
    if stem == "enzbench.stop_gradient":
        return lambda builder, op, value: builder.op("stop_gradient", value)
    if stem == "enzbench.strong_multiply":
        return _strong_multiply
    if routine := routines.named(name):
        return partial(_routine, *routine)
    if name == "enzbench_digamma":
        return lambda builder, op, value: _math(builder, "digamma", value)
    if name.startswith("llvm."):
        return X86.lowering(name) or NEON.lowering(name) or intrinsic_lowering(stem.removeprefix("llvm."), op)
    heap = next((lowering for pattern, lowering in HEAP if pattern.fullmatch(name)), None)
    return heap or _libm_lowering(name, op)


def intrinsic_lowering(name: str, op: Op) -> Lowering | None:
    if name in _FROM_INTRINSIC:
        return lambda builder, op, *operands: _pure(builder, op, "math", _FROM_INTRINSIC[name], operands)
    if _PURE_INTRINSIC.fullmatch(name) or _VECTOR_INTRINSIC.fullmatch(name):
        return lambda builder, op, *operands: _pure(builder, op, "intrinsic", name, operands)
    if name.removesuffix(".inline") in ("memcpy", "memmove", "memset"):
        return lambda builder, op, to, source, size, _: _bulk(
            builder, name.removesuffix(".inline"), to, source, size
        )
    if name.startswith("masked.") and name.removeprefix("masked.") in _MASKED:
        return lambda builder, op, *operands: _masked(builder, op, _MASKED[name.removeprefix("masked.")])
    if name in _OTHER_INTRINSICS:
        return _OTHER_INTRINSICS[name]
    if name in ("trap", "debugtrap", "ubsantrap"):
        op.attrs["callee"], op.operands = "llvm.trap", []
        return None
    hint = "write it with ordinary arithmetic, or with vector types and their operators"
    if name.startswith("va_"):
        hint = "give the function a fixed list of parameters"
    raise CompileError(f"the intrinsic `llvm.{name}` is not supported", op.origin.span, hint)


def _pure(builder: Builder, call: Op, code: str, function: str, operands: Sequence[Value]) -> Value | None:
    types = [result.type for result in call.results]
    if function in ("abs", "ctlz", "cttz"):  # Their flag lets the result be poison.
        operands = [operands[0], constant(operands[1].type, 0)]
    if types and isinstance(types[0], StructType):
        return packed(builder, builder.emit(code, operands, types[0].fields, function=function))
    return next(iter(builder.emit(code, operands, types, function=function).results), None)


def _routine(code: str, element: Type, builder: Builder, call: Op, *operands: Value) -> None:
    builder.emit(code, operands, element=element)


def _strong_multiply(builder: Builder, call: Op, scale: Value, x: Value) -> Value:
    """Zero if `scale` is, whatever `x` holds. Unlike a branch, it keeps the derivative by `scale`."""
    zero = constant(x.type, 0)
    if (number := number_in(scale)) is not None:
        return zero if number == 0 else x if number == 1 else builder.op("fmul", scale, x)
    product = builder.op("fmul", scale, x, strong=True)
    is_lost = builder.op("and", builder.compare("oeq", scale, zero), builder.compare("uno", product, product))
    return builder.select(is_lost, zero, product)


def _math(builder: Builder, function: str, *operands: Value) -> Value:
    return builder.op("math", *operands, type=operands[0].type, function=function)


def _bulk(builder: Builder, code: str, to: Value, source: Value, size: Value) -> Value:
    if code == "memset":
        byte = number_in(source)
        source = (
            builder.cast("trunc", source, IntType(8))
            if byte is None
            else constant(IntType(8), (int(byte) + 128) % 256 - 128)
        )
    builder.emit(code, [to, source, widened(builder, size, "zext")])
    return to


def _masked(builder: Builder, call: Op, code: str) -> Value | None:
    data = (call.results or call.operands)[0].type
    align = call.attrs.get("align", 1)
    attrs = {"align": align} if align < scalar_of(data).align else {}
    return next(iter(builder.emit(code, call.operands, [data] * len(call.results), **attrs).results), None)


def _multiply_add(builder: Builder, call: Op, a: Value, b: Value, c: Value) -> Value:
    product = builder.op("fmul", a, b, name="mul", flags=("contract",))
    return builder.op("fadd", product, c, flags=("contract",))


def _struct(builder: Builder, parts: Sequence[Value]) -> Value:
    whole: Value = constant(StructType(tuple(part.type for part in parts)), 0)
    for position, part in enumerate(parts):
        whole = builder.op("insertvalue", whole, part, type=whole.type, indices=(position,))
    return whole


def _fraction_and_whole(builder: Builder, x: Value) -> tuple[Value, Value]:
    """`fmod` gives the fraction its sign and its derivative; only that of infinity needs care."""
    whole = _math(builder, "trunc", x)
    infinite = builder.compare("oeq", _math(builder, "fabs", whole), constant(x.type, float("inf")))
    finite = builder.select(infinite, _math(builder, "copysign", constant(x.type, 0), whole), x)
    return _math(builder, "fmod", finite, constant(x.type, 1)), whole


_OTHER_INTRINSICS: dict[str, Lowering] = {
    "fmuladd": _multiply_add,
    "is.constant": lambda builder, op, value: None,
    "objectsize": lambda builder, op, pointer, least, *_: constant(
        op.result.type, 0 if number_in(least) else -1
    ),
    "modf": lambda builder, op, x: _struct(builder, _fraction_and_whole(builder, x)),
    "sincos": lambda builder, op, x: _struct(builder, [_math(builder, "sin", x), _math(builder, "cos", x)]),
}


def _modf(builder: Builder, call: Op, x: Value, out: Value) -> Value:
    fraction, whole = _fraction_and_whole(builder, x)
    builder.store(whole, out)
    return fraction


def _frexp(builder: Builder, call: Op, x: Value, out: Value) -> Value:
    fraction, exponent = builder.emit("math", [x], [x.type, I32], function="frexp").results
    builder.store(exponent, out)
    return fraction


def _sincos(builder: Builder, call: Op, x: Value, sine: Value, cosine: Value) -> None:
    builder.store(_math(builder, "sin", x), sine)
    builder.store(_math(builder, "cos", x), cosine)


def _remquo(builder: Builder, call: Op, x: Value, y: Value, out: Value) -> Value:
    """C promises the quotient's sign and its lowest three bits."""
    divisor = _math(builder, "fabs", y)
    reduced = _math(
        builder, "fmod", _math(builder, "fabs", x), builder.op("fmul", divisor, constant(x.type, 8))
    )
    multiple = builder.op("fsub", reduced, _math(builder, "remainder", reduced, divisor))
    quotient = _math(builder, "round", builder.op("fdiv", multiple, divisor))
    signed = _math(builder, "copysign", quotient, builder.op("fmul", x, y))
    builder.store(builder.op("intrinsic", signed, type=I32, function="fptosi.sat"), out)
    return _math(builder, "remainder", x, y)


def _lgamma_r(builder: Builder, call: Op, x: Value, out: Value) -> Value:
    """Gamma is negative between -1 and 0, between -3 and -2, and so on; also at -0."""
    whole = _math(builder, "floor", x)
    odd = builder.compare("oeq", _math(builder, "fmod", whole, constant(x.type, 2)), constant(x.type, -1))
    between = builder.op("and", odd, builder.compare("one", whole, x))
    pole = builder.compare(
        "oeq", builder.op("fdiv", constant(x.type, 1), whole), constant(x.type, float("-inf"))
    )
    builder.store(builder.select(builder.op("or", between, pole), constant(I32, -1), constant(I32, 1)), out)
    return _math(builder, "lgamma", x)


def _scalbln(builder: Builder, call: Op, x: Value, exponent: Value) -> Value:
    clamped = builder.op("intrinsic", exponent, index(1 << 20), function="smin")
    clamped = builder.op("intrinsic", clamped, index(-1 << 20), function="smax")
    return _math(builder, "ldexp", x, builder.cast("trunc", clamped, I32))


# By their signatures, as in `libm.SIGNATURES`; `p` is a pointer.
_COMPOSED: dict[str, tuple[str, Lowering]] = {
    "modf": ("fp:f", _modf),
    "frexp": ("fp:f", _frexp),
    "sincos": ("fpp:", _sincos),
    "remquo": ("ffp:f", _remquo),
    "lgamma_r": ("fp:f", _lgamma_r),
    "scalbln": ("fl:f", _scalbln),
}
_BULK_SIGNATURES = {"memcpy": [PTR, PTR, I64], "memmove": [PTR, PTR, I64], "memset": [PTR, I32, I64]}
_REALS = {"": F64, "f": F32, "l": FloatType("x86_fp80", 80)}


def _libm_lowering(name: str, op: Op) -> Lowering | None:
    """A function counts as libm's only if its types are libm's too."""
    given = [value.type for value in op.operands]
    if _BULK_SIGNATURES.get(name) == given:
        return lambda builder, op, *operands: _bulk(builder, name, *operands)
    real = next((type for type in given if is_float(type)), None)
    suffix = next((suffix for suffix, type in _REALS.items() if type == real), None)
    if real is None or suffix is None:
        return None
    function = re.sub(rf"{suffix}(_r)?$", r"\1", name, count=1)
    if real == F64 and function != "ceil":  # On Windows and Apple silicon, `long double` is `double`.
        function = function.removesuffix("l")
    function = _SYNONYMS.get(function, function)
    signature, lowering = _COMPOSED.get(function, (libm.SIGNATURES.get(function), None))
    letters: dict[Type, str] = {real: "f", I32: "i", I64: "l", PTR: "p"}
    spelled = [
        "".join(letters.get(value.type, "?") for value in values) for values in (op.operands, op.results)
    ]
    if ":".join(spelled) != signature:
        return None
    return lowering or (lambda builder, op, *operands: _pure(builder, op, "math", function, operands))
