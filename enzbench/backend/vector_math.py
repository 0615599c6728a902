"""Vector math, such that one input has one value: glibc's libmvec where that exists, else `elementary/`.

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
# Ours are used even where libmvec exists, whose versions take three times as long as libm's on one number.
# A derivative needs both `sin` and `cos`, and ours share their work.
_ALWAYS_OURS = {"exp", "log", "log10", "tanh", "sin", "cos"}
# Failing libmvec these are called lane by lane, so that the rest of their loop is still vectorised.
_BY_LANES = {"cbrt", "erf", "erfc"}
_RUNTIME_NAMES = {"digamma": "enzbench_digamma"}
_SCALAR_CALL = re.compile(
    r"(?<== )call [^@\n]*(double|float) @((?:llvm\.)?([a-z0-9]+)(?:\.f\d\d)?)\((.*?)\)(?=, !|\n)"
)
_VECTOR_NAME = re.compile(r"@(llvm|enzbench\.math)\.([a-z0-9]+)\.v(\d+)(f64|f32)\(")
# With these constant exponents LLVM does better than the library, and rounds once.
_SMALL_POWER = re.compile(r"pow[.\w]*\(.* (-?1\.0|2\.0|0\.5)\)+(?=, !|$)")
_PURE = "memory(none) nounwind willreturn"

Extra = dict[str, str]  # Declarations and definitions to append, by name.
Version = tuple[int, str]  # The lanes and the name of a function of libmvec.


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
def _widest(function: str, suffix: str) -> Version | None:
    """The widest version of a function that libmvec has and this CPU can run."""
    _, bits, letter = _TYPES[suffix]
    for feature, isa, size in () if function in _EXACT else reversed(_INSTRUCTION_SETS):
        name = f"_ZGV{isa}N{size // bits}{'v' * _arity(function)}_{function}{letter}"
        if hasattr(_libraries().get("libmvec.so.1"), name) and machine.has_feature(feature):
            return size // bits, name
    return None


def _arity(function: str) -> int:
    return 2 if function in _BINARY else 1


def with_vector_math(text: str, elsewhere: machine.Vectors | None = None) -> str:
    """For this process, unless `elsewhere` describes a machine that has only libm."""
    functions = _Functions(elsewhere or machine.vectors(), may_use_libmvec=not elsewhere)

    def redirect_scalar(call: re.Match[str]) -> str:
        scalar, callee, function, arguments = call.groups()
        suffix = "f64" if scalar == "double" else "f32"
        function = function.removesuffix("f") if suffix == "f32" and callee == function else function
        lanes = functions.lanes(function, suffix)
        if not lanes or f" @{callee}(" in defined or _SMALL_POWER.search(call[0]):
            return call[0]
        name, shape = functions.define(function, 0, suffix), "v" * _arity(function)
        # For the loop vectoriser. A loop over floats that also has doubles takes half as many lanes.
        widths = (lanes // 2, lanes) if suffix == "f32" else (lanes,)
        versions = {n: functions.define(function, n, suffix) for n in widths}
        listed = ",".join(f"_ZGV_LLVM_N{n}{shape}_{name}({version})" for n, version in versions.items())
        return f'call {scalar} @{name}({arguments}) "vector-function-abi-variant"="{listed}"'

    def redirect_vector(line: str) -> str:
        found = _VECTOR_NAME.search(line)
        if not found or (found[1] == "llvm" and not functions.lanes(found[2], found[4])):
            return line
        if line.startswith("declare"):
            return line if found[1] == "llvm" else ""
        if _SMALL_POWER.search(line):
            return line
        return line.replace(found[0], f"@{functions.define(found[2], int(found[3]), found[4])}(")

    defined = "".join(line for line in text.splitlines() if line.startswith("define"))
    text = _SCALAR_CALL.sub(redirect_scalar, "\n".join(map(redirect_vector, text.splitlines())))
    # With fastmath, 1 / sqrt(x) would be a refined estimate, which is NaN at zero and at infinity.
    text = machine.with_attributes(text, '"reciprocal-estimates"="none"')
    if not (declared := functions.declared):
        return text
    listed = f"[{len(declared)} x ptr] [{', '.join(f'ptr @{name}' for name in declared)}]"
    kept = f'@{machine.KEPT} = appending global {listed}, section "llvm.metadata"'
    return "\n".join([text, *declared.values(), kept, machine.LINKED_LAST, *functions.extra.values()])


class _Functions:
    """Chooses how each function is computed, and collects the code."""

    def __init__(self, vectors: machine.Vectors, *, may_use_libmvec: bool) -> None:
        self.vectors, self.may_use_libmvec = vectors, may_use_libmvec
        self.extra: Extra = {}
        self.declared: Extra = {}  # What the optimiser sees of them.

    def _in_libmvec(self, function: str, suffix: str) -> Version | None:
        return _widest(function, suffix) if self.may_use_libmvec else None

    def _is_ours(self, function: str, suffix: str) -> bool:
        is_preferred = function in _ALWAYS_OURS and suffix == "f64"
        can_be = function in elementary.FUNCTIONS and self.vectors.have_fma
        return can_be and (is_preferred or not self._in_libmvec(function, suffix))

    def lanes(self, function: str, suffix: str) -> int:
        """How many numbers the function takes at once; 0 if it has no vector version."""
        is_ours = self._is_ours(function, suffix)
        if not is_ours and (version := self._in_libmvec(function, suffix)):
            return version[0]
        return self.vectors.bits // _TYPES[suffix][1] if is_ours or function in _BY_LANES else 0

    def define(self, function: str, width: int, suffix: str) -> str:
        """Adds our function of `width` lanes, or of a scalar if that is 0. Returns its name."""
        name = f"enzbench.math.{function}.{f'v{width}' * bool(width)}{suffix}"
        if name not in self.extra:
            code, scalar = elementary.Code(width), _TYPES[suffix][0]
            type, arity, is_inlined = code.type(scalar), _arity(function), True
            if self._is_ours(function, suffix):
                is_inlined = bool(width)  # An unrolled tail would take long to compile.
                result = self._ours(code, function, scalar)
            else:
                result = _from_library(code, function, suffix, self._in_libmvec(function, suffix), self.extra)
            self._add(name, code, type, arity, result, "alwaysinline" if is_inlined else "noinline")
            self.declared[name] = f"declare {type} @{name}({', '.join([type] * arity)}) {_PURE} speculatable"
        return name

    def _add(
        self, name: str, code: elementary.Code, type: str, arity: int, result: str, attributes: str
    ) -> None:
        params = ", ".join(f"{type} %x{k}" for k in range(arity))
        header = f"define linkonce_odr {type} @{name}({params}) {_PURE} {attributes} {{"
        self.extra[name] = "\n".join([header, "entry:", *code.lines, f"ret {type} {result}", "}"])

    def _ours(self, code: elementary.Code, function: str, scalar: str) -> str:
        """A float is computed as a double, and so is rounded correctly almost always."""
        arguments = [elementary.Lanes(code, f"%x{k}", scalar) for k in range(_arity(function))]
        if scalar == "float":
            arguments = [argument.cast("fpext", "double") for argument in arguments]
        result = elementary.FUNCTIONS[function](*arguments)
        if isinstance(result, elementary.Partly):
            result = self._completed(result, function, arguments)
        return (result.cast("fptrunc", scalar) if scalar == "float" else result).name

    def _completed(
        self, partly: elementary.Partly, function: str, arguments: list[elementary.Lanes]
    ) -> elementary.Lanes:
        """Unusual lanes get libm's value. The others keep ours, whatever their neighbours are."""
        code, (is_usual, value) = partly.value.code, partly
        doubles, libm = code.type("double"), elementary.Code(code.width)
        name = f"enzbench.libm.{function}.{code.width}"
        params = (elementary.Lanes(libm, f"%x{k}") for k in range(len(arguments)))
        self._add(
            name, libm, doubles, len(arguments), elementary.call(function, *params).name, "noinline cold"
        )
        all_usual = is_usual
        if code.width:
            all_usual = code.emit(f"call i1 @llvm.vector.reduce.and({code.type('i1')} {is_usual.name})")
        code.lines += [f"br i1 {all_usual.name}, label %done, label %unusual", "unusual:"]
        mended = elementary.where(
            is_usual, value, code.emit(f"call {doubles} @{name}({code.doubles(*arguments)})")
        )
        code.lines += ["br label %done", "done:"]
        return code.emit(f"phi {doubles} [{value.name}, %entry], [{mended.name}, %unusual]")


def _from_library(
    code: elementary.Code, function: str, suffix: str, widest: Version | None, extra: Extra
) -> str:
    """Calls libmvec's version as often as it takes, or failing that the scalar one for each lane."""
    scalar, _, letter = _TYPES[suffix]
    width, whole, arity, lines = code.width, code.type(scalar), _arity(function), code.lines
    if widest:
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
