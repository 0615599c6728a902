"""Pipelines that Halide compiled: a runtime for them, and an entry that takes NumPy arrays."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.frontends.signature import Argument, Array, Scalar, Signature, Static
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.llvm import parsed
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import I32, PTR

ON_ARRAYS = "_arrays"  # After a pipeline's name, for the version that takes arrays.

# From HalideRuntime.h: halide_filter_argument_t, halide_type_code_t, halide_buffer_t and halide_dimension_t.
_ARGUMENT = re.compile(r"ptr @([\w.]+), i32 (\d), i32 (\d+), %[\w.]+ \{ i8 (\d), i8 (\d+), i16 1 \}")
_KINDS = "iufu"
_BUFFER_BYTES, _HOST, _TYPE, _RANK, _AXES = 56, 16, 32, 36, 40
_AXIS_BYTES, _EXTENT, _STRIDE = 16, 4, 8
_MOST_ELEMENTS = 2**31 - 1


@dataclass(frozen=True)
class _Parameter:
    name: str
    shape: Scalar | Array
    type: int  # As halide_type_t.


def pipelines_in(listing: Listing) -> list[str]:
    return [name for name in listing.functions if f"{name}_metadata_storage" in listing.globals]


def with_runtime(listing: Listing) -> Listing:
    """Halide's own, if it was pasted too, gives way to ours: it starts threads and keeps a heap."""
    if not any(name.startswith("halide_") for name in listing.functions):
        return listing
    for name, function in listing.functions.items():
        if name.startswith("halide_") and function.linkage.startswith("weak"):
            function.body, function.suffix = None, ""
            function.set_linkage("")
    if pipelines_in(listing):
        own = (name for name, function in listing.functions.items() if function.body and not function.linkage)
        listing.keep_only(listing.reachable(own))
    for name, function in list(listing.functions.items()):
        if name.startswith("halide_error_") and not function.body:
            _define_error(listing, name)
        elif "_par_for_" in name and function.body:  # One iteration of a parallel loop.
            listing.set_attributes(function, "alwaysinline nounwind")
    runtime = Path(__file__).with_suffix(".ll").read_text(encoding="utf-8")
    with parsed(str(listing), listing.sources, runtime) as module:
        return Listing(str(module), listing.sources)


def _define_error(listing: Listing, name: str) -> None:
    """It raises, where Halide's would print and return a code."""
    function = listing.functions.pop(name)
    glue = Glue(listing, name)
    for param in function.params:
        glue.param(param.type)
    what = name.removeprefix("halide_error_").replace("_", " ")
    hint = "check the arrays' shapes against what the pipeline reads and writes"
    glue.fail(Site.at(None, "ValueError", f"the Halide pipeline reports: {what}", hint))
    glue.finish(list(map(zero, function.results)))


def add_entry_on_arrays(listing: Listing, pipeline: str) -> tuple[str, Signature]:
    """Halide's first axis is NumPy's last. The outputs are arguments too, and are written in place."""
    parameters, function = _parameters_of(listing, pipeline), listing.functions[pipeline]
    glue = Glue(listing, pipeline + ON_ARRAYS, like=function)
    operands = []
    for each in parameters:
        first, *lengths = (glue.param(type, each.name) for type in each.shape.leaves)
        operands.append(_buffer(glue, each, first, lengths) if isinstance(each.shape, Array) else first)
    passed = [glue.convert(value, param.type) for value, param in zip(operands, function.params, strict=True)]
    glue.call_listed(function, passed, "alwaysinline")
    arguments = tuple(Argument(each.name, each.shape) for each in parameters)
    return glue.finish([], linkage=""), Signature(arguments, Argument("return", Static(None)))


def _parameters_of(listing: Listing, pipeline: str) -> list[_Parameter]:
    table = listing.references(f"{pipeline}_metadata_storage")[0]
    found = []
    for label, kind, rank, code, bits in _ARGUMENT.findall(listing.globals[table]):
        dtype = np.dtype(bool if bits == "1" else f"{_KINDS[int(code)]}{int(bits) // 8}")
        name = re.sub(r"\W", "_", listing.string(Symbol(PTR, label)) or label)
        shape = Scalar(dtype) if kind == "0" else Array(dtype, int(rank))
        found.append(_Parameter(name, shape, int(code) | int(bits) << 8 | 1 << 16))
    return found


def _buffer(glue: Glue, parameter: _Parameter, data: Value, lengths: list[Value]) -> Value:
    buffer, axes = glue.slot(_BUFFER_BYTES, "buffer"), glue.slot(_AXIS_BYTES * len(lengths), "axes")
    for offset in (0, 8, 24, 48):  # No device, and no flags.
        glue.write(index(0), buffer, offset)
    glue.write(data, buffer, _HOST)
    glue.write(constant(I32, parameter.type), buffer, _TYPE)
    glue.write(constant(I32, len(lengths)), buffer, _RANK)
    glue.write(axes, buffer, _AXES)
    stride: Value = index(1)
    for axis, length in enumerate(reversed(lengths)):
        glue.write(zero(I32), axes, _AXIS_BYTES * axis)
        glue.write(glue.convert(length, I32), axes, _AXIS_BYTES * axis + _EXTENT)
        glue.write(glue.convert(stride, I32), axes, _AXIS_BYTES * axis + _STRIDE)
        stride = glue.multiply(stride, length)
    with glue.when(glue.compare("sgt", stride, index(_MOST_ELEMENTS))):
        glue.fail(
            Site.at(None, "ValueError", f"`{parameter.name}` has more elements than Halide can count", "")
        )
    return buffer
