"""Vector math from glibc's libmvec, where the system has it.

LLVM calls `sin` lane by lane unless it is told of a vector version. So each scalar call gets an attribute
that names those versions, for the loop vectoriser, and each call on a vector becomes a function of ours.
"""

import ctypes
import re
from contextlib import suppress
from functools import cache

from enzbench.backend import machine

_TYPES = {"f64": ("double", 64, ""), "f32": ("float", 32, "f")}
# The x86 vector ABI's letter for each instruction set, and its register's bits.
_INSTRUCTION_SETS = (("sse2", "b", 128), ("avx2", "d", 256), ("avx512f", "e", 512))
_BINARY = {"pow", "atan2", "hypot", "fmod", "remainder", "fdim", "nextafter"}
_RUNTIME_NAMES = {"digamma": "enzbench_digamma"}
_SCALAR_CALL = re.compile(
    r"call [^@\n]*(double|float) @((?:llvm\.)?([a-z0-9]+)(?:\.f\d\d)?)\((.*?)\)(?=, !|\n)"
)
_VECTOR_NAME = re.compile(r"@(llvm|enzbench\.math)\.([a-z0-9]+)\.v(\d+)(f64|f32)\(")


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
def _variants(function: str, suffix: str) -> dict[int, str]:
    """libmvec's versions of a function that this CPU can run, by number of lanes."""
    _, bits, letter = _TYPES[suffix]
    names = {
        size // bits: f"_ZGV{isa}N{size // bits}{'v' * _arity(function)}_{function}{letter}"
        for feature, isa, size in _INSTRUCTION_SETS
        if machine.has_feature(feature)
    }
    return {lanes: name for lanes, name in names.items() if hasattr(_libraries().get("libmvec.so.1"), name)}


def _arity(function: str) -> int:
    return 2 if function in _BINARY else 1


def _declaration(name: str, type: str, arity: int) -> str:
    return f"declare {type} @{name}({', '.join([type] * arity)}) memory(none) nounwind willreturn\n"


def with_vector_math(text: str) -> str:
    extra: dict[str, str] = {}  # Declarations and definitions to append, by name.

    def name_variants(call: re.Match[str]) -> str:
        scalar, callee, function, arguments = call.groups()
        suffix = "f64" if scalar == "double" else "f32"
        function = function.removesuffix("f") if suffix == "f32" and callee == function else function
        # With a constant exponent LLVM does better, by multiplying.
        if f" @{callee}(" in defined or (function == "pow" and _is_small_power(arguments)):
            return call[0]
        variants, shape = _variants(function, suffix), "v" * _arity(function)
        for lanes, name in variants.items():
            extra[name] = _declaration(name, f"<{lanes} x {scalar}>", _arity(function))
        listed = ",".join(f"_ZGV_LLVM_N{lanes}{shape}_{callee}({name})" for lanes, name in variants.items())
        return f'{call[0]} "vector-function-abi-variant"="{listed}"' if variants else call[0]

    def redirect(line: str) -> str:
        found = _VECTOR_NAME.search(line)
        if not found or (found[1] == "llvm" and not _variants(found[2], found[4])):
            return line
        name = f"enzbench.math.{found[2]}.v{found[3]}{found[4]}"
        extra[name] = _in_pieces(name, found[2], int(found[3]), found[4], extra)
        return "" if line.startswith("declare") else line.replace(found[0], f"@{name}(")

    defined = "".join(line for line in text.splitlines() if line.startswith("define"))
    text = "\n".join(map(redirect, _SCALAR_CALL.sub(name_variants, text).splitlines()))
    extra = {
        name: code for name, code in extra.items() if not re.search(rf"^declare .* @{name}\(", text, re.M)
    }
    if kept := [f"ptr @{name}" for name in extra if name.startswith("_ZGV")]:
        text += f"\n@llvm.compiler.used = appending global [{len(kept)} x ptr] [{', '.join(kept)}]"
        text += ', section "llvm.metadata"'
    return "\n".join([text, *extra.values()])


def _is_small_power(arguments: str) -> bool:
    return arguments.rpartition(" ")[2] in {"1.0", "2.0", "-1.0", "0.5"}


def _in_pieces(name: str, function: str, width: int, suffix: str, extra: dict[str, str]) -> str:
    """Defines a function of `width` lanes from a vector version, or failing that the scalar one."""
    scalar, _, letter = _TYPES[suffix]
    variants, arity, whole = _variants(function, suffix), _arity(function), f"<{width} x {scalar}>"
    lanes = min((n for n in variants if n >= width), default=max(variants, default=1))
    piece = f"<{lanes} x {scalar}>" if variants else "double" if function in _RUNTIME_NAMES else scalar
    callee = variants.get(lanes) or _RUNTIME_NAMES.get(function, function + letter)
    extra[callee] = _declaration(callee, piece, arity)
    lines, result = [], "poison"
    for start in range(0, width, lanes):
        # A piece that overhangs repeats the last lane.
        mask = ", ".join(f"i32 {min(start + k, width - 1)}" for k in range(lanes))
        for k in range(arity):
            if variants:
                lines.append(
                    f"%in{k}.{start} = shufflevector {whole} %x{k}, {whole} poison, <{lanes} x i32> <{mask}>"
                )
            else:
                lines.append(f"%lane{k}.{start} = extractelement {whole} %x{k}, i32 {start}")
                lines.append(f"%in{k}.{start} = {_convert(f'%lane{k}.{start}', scalar, piece)}")
        arguments = ", ".join(f"{piece} %in{k}.{start}" for k in range(arity))
        lines.append(f"%out{start} = call {piece} @{callee}({arguments})")
        for at in range(start, min(start + lanes, width)):
            taken = f"extractelement {piece} %out{start}, i32 {at - start}"
            lines.append(f"%y{at} = {taken if variants else _convert(f'%out{start}', piece, scalar)}")
            lines.append(f"%so.far{at} = insertelement {whole} {result}, {scalar} %y{at}, i32 {at}")
            result = f"%so.far{at}"
    params = ", ".join(f"{whole} %x{k}" for k in range(arity))
    return "\n".join(
        [f"define internal {whole} @{name}({params}) alwaysinline {{", *lines, f"ret {whole} {result}", "}"]
    )


def _convert(value: str, source: str, target: str) -> str:
    code = "bitcast" if source == target else "fpext" if target == "double" else "fptrunc"
    return f"{code} {source} {value} to {target}"
