"""`ez.export`: a header and an object file, for a program that has no Python."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from enzbench.api.function import Function, as_function
from enzbench.api.gradients import Gradient
from enzbench.calling.call import Call
from enzbench.calling.trees import join, parts_of
from enzbench.diagnostics import SignatureError
from enzbench.driver.export import Wanted, exported, target_named
from enzbench.driver.export.header import RESERVED
from enzbench.driver.stages import Stages
from enzbench.frontends.signature import Argument, Array, Pointer, Record, Scalar, Shape, Static
from enzbench.ir import libc


def export(f: Callable[..., Any], path: str | os.PathLike[str], *examples: Any, target: str = "host") -> None:
    """Writes `path.h` and `path.o`, with `f` as a C function that is named after the last part of `path`.

    `f` may be a transform. `examples` give the types of the arguments, but not the lengths of arrays.
    `target` is "host", "sse2", "avx2", "avx512", "aarch64" or "wasm".
    """
    stem, processor = _stem(path), target_named(target)
    if isinstance(f, Function) and isinstance(inner := f.origin, Gradient):  # It has been through `ez.jit`.
        options = dict(f.choices + inner.choices)
        f = Gradient(inner.function.with_options(options), inner.argnums, inner.with_value, inner.has_aux)
    function = (f.function if isinstance(f, Gradient) else as_function(f)).with_options({"threads": 1})
    if isinstance(f, Gradient):
        f = Gradient(function, f.argnums, f.with_value, f.has_aux)
    values = function.parameters.bind(examples or [*map(_example_of, function.stages().arguments)])
    if isinstance(f, Gradient):
        job = f.job(values)
        assert job.call is not None
        call = _for_any_lengths(function.differentiable, job.call)
        twins = dict(zip(job.stages.parts, call.callee.parts, strict=False))
        wanted = Wanted(
            replace(job.goal, active=tuple(twins[part] for part in job.goal.active)), f.with_value
        )
    else:
        call, wanted = _for_any_lengths(function, function.call(values)), None
    if call.callee.assigns and not wanted:
        raise call.callee.refusal(
            f"`{call.callee.name}` assigns to an attribute or a key of an object, which C cannot see",
            hint="return the new value",
        )
    files = exported(call, wanted, stem.name, processor)
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".h").write_text(files.header, encoding="utf-8")
    stem.with_suffix(".o").write_bytes(files.object_code)


def _stem(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SignatureError("the path comes before the examples", hint='write ez.export(f, "name", x)')
    stem = Path(path).expanduser()
    stem = stem.with_suffix("") if stem.suffix in (".h", ".o") else stem
    hint = "end the path in a name such as `my_gradient`"
    if not re.fullmatch(r"[A-Za-z]\w*", stem.name, re.ASCII) or RESERVED.fullmatch(stem.name):
        raise SignatureError(f"{stem.name!r} cannot be the name of a C function", hint=hint)
    if libc.is_in_c_library(stem.name) or stem.name.startswith("enzbench_"):
        raise SignatureError(f"the C library or enzbench already has a `{stem.name}`", hint=hint)
    return stem


def _for_any_lengths(function: Function, call: Call[Stages]) -> Call[Stages]:
    """A call from Python may get a program that serves only arrays which lie much as its own do."""

    def general(shape: Shape) -> Shape:
        if isinstance(shape, Record):
            return replace(shape, fields=tuple(map(general, shape.fields)))
        return replace(shape, contiguous=True, layout=None) if isinstance(shape, Array) else shape

    arguments = call.callee.arguments
    return Call(function.stages([general(each.shape) for each in arguments]), call.values[: len(arguments)])


def _example_of(argument: Argument) -> Any:
    """For a type that C declares, or that was guessed for Python."""

    def leaf(shape: Shape) -> Any:
        match shape:
            case Scalar(dtype):
                return dtype.type(1) if dtype.itemsize != 8 else dtype.type(1).item()
            case Array(dtype, ndim):
                return np.zeros((2,) * ndim, dtype)
            case Pointer(element):
                return np.zeros(1, element)
        assert isinstance(shape, Static)
        return shape.value

    return join(argument.shape, (leaf(part.shape) for part in parts_of([argument])[0]))
