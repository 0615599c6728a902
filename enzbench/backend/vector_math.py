"""Vector math, such that one input has one value. Most of it is glibc's libmvec, if the system has that.

libm and each width of libmvec round differently, and a loop has a vector body and a scalar tail. So every
call of a function goes to the widest version that this CPU has, with the spare lanes padded. The functions
that do so are ours, and the optimiser can neither fold them nor trade one for another.
"""

import ctypes
import re
from contextlib import suppress
from functools import cache
from itertools import product

from enzbench.backend import elementary, machine

_TYPES = {"f64": ("double", 64, ""), "f32": ("float", 32, "f")}
# The x86 vector ABI's letter for each instruction set, and its register's bits.
_INSTRUCTION_SETS = (("sse2", "b", 128), ("avx2", "d", 256), ("avx512f", "e", 512))
_BINARY = {"pow", "atan2", "hypot", "fmod", "remainder", "fdim", "nextafter"}
# Programs rely on log10(1000) being 3. libmvec misses such values, so it is not used for these.
_EXACT = {"exp10", "log10"}
_RUNTIME_NAMES = {"digamma": "enzbench_digamma"}
_SCALAR_CALL = re.compile(
    r"(?<== )call [^@\n]*(double|float) @((?:llvm\.)?([a-z0-9]+)(?:\.f\d\d)?)\((.*?)\)(?=, !|\n)"
)
_VECTOR_NAME = re.compile(r"@(llvm|enzbench\.math)\.([a-z0-9]+)\.v(\d+)(f64|f32)\(")
# With these constant exponents LLVM does better than the library, and rounds once.
_SMALL_POWER = re.compile(r"pow[.\w]*\(.* (-?1\.0|2\.0|0\.5)\)+(?=, !|$)")
_DEFINITION = re.compile(r"^(define .*?)((?:!dbg !\d+ )?\{)$", re.MULTILINE)
_PURE = "memory(none) nounwind willreturn"


@cache
def _libraries() -> dict[str, ctypes.CDLL]:
    found = {}
    for name in ("libm.so.6", "libmvec.so.1"):
        with suppress(OSError):
            found[name] = ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return found


def library_bases() -> list[int]:
    """Where the math libraries are loaded: the first field of each one's link map."""
    return [ctypes.c_uint64.from_address(library._handle).value for library in _libraries().values()]


@cache
def _widest(function: str, suffix: str) -> tuple[int, str] | None:
    """The lanes and the name of libmvec's widest version of a function that this CPU can run."""
    _, bits, letter = _TYPES[suffix]
    for feature, isa, size in () if function in _EXACT else reversed(_INSTRUCTION_SETS):
        name = f"_ZGV{isa}N{size // bits}{'v' * _arity(function)}_{function}{letter}"
        if hasattr(_libraries().get("libmvec.so.1"), name) and machine.has_feature(feature):
            return size // bits, name
    return None


def _is_ours(function: str, suffix: str) -> bool:
    return function in elementary.FUNCTIONS and suffix == "f64" and machine.has_feature("fma")


def _lanes(function: str, suffix: str) -> int:
    """How many numbers the function takes at once; 0 if it has no vector version."""
    if _is_ours(function, suffix):
        return 8 if machine.has_feature("avx512f") else 4
    return (_widest(function, suffix) or (0, ""))[0]


def _arity(function: str) -> int:
    return 2 if function in _BINARY else 1


def with_vector_math(text: str) -> str:
    extra: dict[str, str] = {}  # Declarations and definitions to append, by name.

    def redirect_scalar(call: re.Match[str]) -> str:
        scalar, callee, function, arguments = call.groups()
        suffix = "f64" if scalar == "double" else "f32"
        function = function.removesuffix("f") if suffix == "f32" and callee == function else function
        lanes = _lanes(function, suffix)
        if not lanes or f" @{callee}(" in defined or _SMALL_POWER.search(call[0]):
            return call[0]
        name, shape = _define(function, 0, suffix, extra), "v" * _arity(function)
        # For the loop vectoriser. A loop over floats that also has doubles takes half as many lanes.
        widths = (lanes // 2, lanes) if suffix == "f32" else (lanes,)
        versions = {n: _define(function, n, suffix, extra) for n in widths}
        listed = ",".join(f"_ZGV_LLVM_N{n}{shape}_{name}({version})" for n, version in versions.items())
        return f'call {scalar} @{name}({arguments}) "vector-function-abi-variant"="{listed}"'

    def redirect_vector(line: str) -> str:
        found = _VECTOR_NAME.search(line)
        if not found or (found[1] == "llvm" and not _lanes(found[2], found[4])):
            return line
        if line.startswith("declare"):
            return line if found[1] == "llvm" else ""
        if _SMALL_POWER.search(line):
            return line
        return line.replace(found[0], f"@{_define(found[2], int(found[3]), found[4], extra)}(")

    defined = "".join(line for line in text.splitlines() if line.startswith("define"))
    text = _SCALAR_CALL.sub(redirect_scalar, "\n".join(map(redirect_vector, text.splitlines())))
    # With fastmath, 1 / sqrt(x) would be a refined estimate, which is NaN at zero and at infinity.
    text = _DEFINITION.sub(r'\1"reciprocal-estimates"="none" \2', text)
    extra = {
        name: code for name, code in extra.items() if not re.search(rf"^declare .* @{name}\(", text, re.M)
    }
    return "\n".join([text, *extra.values()])


def _define(function: str, width: int, suffix: str, extra: dict[str, str]) -> str:
    """Adds our function of `width` lanes, or of a scalar if that is 0, to `extra`. Returns its name."""
    name = f"enzbench.math.{function}.{f'v{width}' * bool(width)}{suffix}"
    if name not in extra:
        code = elementary.Code(width)
        type = code.type(_TYPES[suffix][0])
        attributes = f"{_PURE} speculatable {machine.INLINED_LAST}"
        if _is_ours(function, suffix):
            attributes += " noinline" * (not width)  # An unrolled tail would take long to compile.
            result = elementary.FUNCTIONS[function](code, "%x0")
        else:
            result = _from_library(code, function, suffix, extra)
        params = ", ".join(f"{type} %x{k}" for k in range(_arity(function)))
        header = f"define weak {type} @{name}({params}) {attributes} {{"
        extra[name] = "\n".join([header, *code.lines, f"ret {type} {result}", "}"])
    return name


def _from_library(code: elementary.Code, function: str, suffix: str, extra: dict[str, str]) -> str:
    """Calls libmvec's version as often as it takes, or failing that the scalar one for each lane."""
    scalar, _, letter = _TYPES[suffix]
    width, whole, arity, lines = code.width, code.type(scalar), _arity(function), code.lines
    if widest := _widest(function, suffix):
        lanes, callee = widest
        piece = f"<{lanes} x {scalar}>"
    else:
        lanes, callee = 1, _RUNTIME_NAMES.get(function, function + letter)
        piece = "double" if function in _RUNTIME_NAMES else scalar
    extra[callee] = f"declare {piece} @{callee}({', '.join([piece] * arity)}) {_PURE}"
    if width == lanes and widest:
        lines.append(f"%y = call {piece} @{callee}({', '.join(f'{piece} %x{k}' for k in range(arity))})")
        return "%y"
    # An awkward number in a spare lane would send the whole call down the library's slow path.
    padding = f"splat ({scalar} {1.5 if function == 'acosh' else 0.5})"
    result = "poison"
    for start in range(0, width or 1, lanes):
        used = range(start, min(start + lanes, width or 1))
        arguments = [padding] * arity
        for k, at in product(range(arity), used):
            lane = f"extractelement {whole} %x{k}, i32 {at}" if width else _convert(f"%x{k}", scalar, scalar)
            lines.append(f"%x{k}.{at} = {lane}")
            put = f"insertelement {piece} {arguments[k]}, {scalar} %x{k}.{at}, i32 {at - start}"
            lines.append(f"%in{k}.{at} = {put if widest else _convert(f'%x{k}.{at}', scalar, piece)}")
            arguments[k] = f"%in{k}.{at}"
        lines.append(f"%out{start} = call {piece} @{callee}({', '.join(f'{piece} {a}' for a in arguments)})")
        for at in used:
            taken = f"extractelement {piece} %out{start}, i32 {at - start}"
            lines.append(f"%y{at} = {taken if widest else _convert(f'%out{start}', piece, scalar)}")
            if width:
                lines.append(f"%so.far{at} = insertelement {whole} {result}, {scalar} %y{at}, i32 {at}")
            result = f"%so.far{at}" if width else f"%y{at}"
    return result


def _convert(value: str, source: str, target: str) -> str:
    code = "bitcast" if source == target else "fpext" if target == "double" else "fptrunc"
    return f"{code} {source} {value} to {target}"
