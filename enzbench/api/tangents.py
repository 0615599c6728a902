"""Checks the tangents and cotangents that a caller gives, and brings them into one form."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from enzbench.api.call import Call
from enzbench.api.conversion import describe_value, split, to_pointer
from enzbench.api.parts import NDArray, Part
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Pointer, Scalar


def as_lanes(
    what: str, value: Any, shape: tuple[int, ...], dtype: np.dtype[Any], width: int | None
) -> NDArray:
    """`value` as an array with a leading axis of lanes, which it has already if `width` is given."""
    try:
        array = np.asarray(value, dtype if dtype.names else None)
    except (TypeError, ValueError):
        array = np.array(None)
    if not (dtype.names and array.dtype == dtype) and not np.can_cast(array.dtype, dtype, "same_kind"):
        raise SignatureError(f"{what} must hold real numbers, but it is {describe_value(value)}")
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


def tangents_of(call: Call, tangents: Sequence[Any], width: int | None) -> dict[int, NDArray]:
    """One tangent, or None, for each leading argument, as lanes by position."""
    lanes = {}
    try:
        for argument, parts, tangent in zip(
            call.stages.arguments, call.stages.input_parts, tangents, strict=False
        ):
            if tangent is not None:
                items = split(f"the tangent of {argument.name}", argument.shape, tangent, optional=True)
                for part, item in zip(parts, items, strict=True):
                    if item is not None and (converted := _tangent_of(call, part, item, width)) is not None:
                        lanes[part.position] = converted
    except SignatureError as error:
        raise call.refusal(error.message, error.hint) from None
    return lanes


def _tangent_of(call: Call, part: Part, tangent: Any, width: int | None) -> NDArray | None:
    what = f"the tangent of `{part.name}`"
    if not call.differentiable(part):
        if np.any(tangent):
            raise SignatureError(
                f"`{part.name}` holds no floats, so it has no tangent", hint="pass None for it"
            )
        return None
    if isinstance(part.shape, Scalar):
        return as_lanes(what, tangent, (), part.shape.dtype, width)
    buffer = call.buffers[part.position]
    if buffer.array is None or buffer.holds_pointers:
        raise SignatureError(
            f"{what} cannot be copied: it holds pointers, or its size is unknown",
            hint="use ez.autodiff, with ez.Forward and ez.Duplicated",
        )
    if isinstance(part.shape, Pointer) and isinstance(tangent, ctypes.Structure | ctypes.Array):
        tangent = to_pointer(part, part.shape, tangent).array
    return as_lanes(what, tangent, buffer.array.shape, buffer.array.dtype, width)
