"""Checks the tangents and cotangents that a caller gives, and brings them into one form."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from enzbench.calling.call import Call
from enzbench.calling.callee import Callee
from enzbench.calling.conversion import to_pointer
from enzbench.calling.trees import NDArray, Part, describe_value, optional_items, split
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Pointer, Scalar

# The shape and the type of each tangent or seed that is wanted. The first axis is that of the lanes.
Forms = Mapping[Part, tuple[tuple[int, ...], np.dtype[Any]]]


def as_lanes(
    what: str, value: Any, shape: tuple[int, ...], dtype: np.dtype[Any], width: int | None
) -> NDArray:
    """`value` as an array with a leading axis of lanes, which it has already if `width` is given."""
    try:
        array = np.asarray(value, dtype if dtype.names else None)
    except (TypeError, ValueError):
        array = np.array(None)
    if not (dtype.names and array.dtype == dtype) and not np.can_cast(array.dtype, dtype, "same_kind"):
        numbers = "numbers" if dtype.kind == "c" else "real numbers"
        raise SignatureError(f"{what} must hold {numbers}, but it is {describe_value(value)}")
    expected = shape if width is None else (width, *shape)
    if array.shape != expected:
        hint = ""
        if width is not None and array.shape == shape:
            hint = f"with width={width}, it needs a leading axis of that length"
        elif width is None and array.shape[1:] == shape:
            hint = "several at once need `width`, in ez.jvp"
        raise SignatureError(f"{what} has shape {array.shape}, but it must have shape {expected}", hint=hint)
    array = array.astype(dtype, copy=False)
    return array[np.newaxis] if width is None else array


def is_constant(value: Any, tangent: Any) -> bool:
    """Whether `tangent` marks `value` as constant. People write 0 as well as None for an integer's."""
    return tangent is None or (isinstance(value, int | np.integer) and type(tangent) is int and tangent == 0)


def tangents_of(call: Call[Any], tangents: Sequence[Any], width: int | None) -> dict[Part, NDArray]:
    """From one tangent, or None, for each leading argument."""
    callee, lanes = call.callee, {}
    with callee.quoted():
        for argument, parts, tangent in zip(callee.arguments, callee.input_parts, tangents, strict=False):
            items = split(f"the tangent of {argument.name}", argument.shape, tangent, optional_items)
            for part, item in zip(parts, items, strict=True):
                if item is not None and (converted := _tangent_of(call, part, item, width)) is not None:
                    lanes[part] = converted
    return lanes


def seeds_of(callee: Callee, cotangent: Any, forms: Forms) -> dict[Part, NDArray]:
    """From one cotangent of the result, in which None stands for zeros."""
    with callee.quoted():
        items = split("the cotangent", callee.result.shape, cotangent, optional_items)
        given = dict(zip(callee.result_parts, items, strict=True))
        return {
            part: np.zeros(shape, dtype)
            if given[part] is None
            else as_lanes("the cotangent", given[part], shape[1:], dtype, None)
            for part, (shape, dtype) in forms.items()
        }


def _tangent_of(call: Call[Any], part: Part, tangent: Any, width: int | None) -> NDArray | None:
    what = f"the tangent of `{part.name}`"
    if not call.differentiable(part):
        if not isinstance(tangent, str) and not callable(tangent) and np.any(tangent):
            raise SignatureError(
                f"`{part.name}` holds no floats, so it has no tangent", hint="pass None for it"
            )
        return None
    if isinstance(part.shape, Scalar):
        return as_lanes(what, tangent, (), part.shape.dtype, width)
    buffer = call.buffers[part]
    if buffer.array is None or buffer.holds_pointers:
        raise SignatureError(
            f"{what} cannot be copied: it holds pointers, or its size is unknown",
            hint="use ez.autodiff, with ez.Forward and ez.Duplicated",
        )
    if isinstance(part.shape, Pointer) and isinstance(tangent, ctypes.Structure | ctypes.Array):
        tangent = to_pointer(part, part.shape, tangent).array
    lanes = as_lanes(what, tangent, buffer.array.shape, buffer.array.dtype, width)
    # An array that is its own shadow would be taken for a constant.
    return lanes.copy() if np.may_share_memory(lanes, buffer.array) else lanes
