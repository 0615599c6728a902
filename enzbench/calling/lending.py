"""Calls that work in place. The caller lends its own arrays, and for `ez.autodiff` their shadows too."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from enzbench.calling.aliasing import copies_of
from enzbench.calling.call import Call
from enzbench.calling.conversion import Buffer, to_array, to_pointer
from enzbench.calling.plan import Groups, Plan, Shadow
from enzbench.calling.trees import Part
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer


def lent_shadow(part: Part, primal: Buffer, given: Any) -> Buffer:
    """The caller's shadow, or a stand-in for it if it is the primal, or is not laid out like it."""
    named = replace(part, name=f"{part.name}'")
    if given is None and primal.given is not None:
        raise SignatureError(f"the shadow of `{part.name}` is None", hint="use ez.Const for a constant")
    if isinstance(shape := part.shape, Pointer):
        if shape.element is None and primal.array is not None:
            shape = Pointer(primal.array.dtype)
        shadow = to_pointer(named, shape, given)
    else:
        assert isinstance(shape, Array)
        shadow = to_array(named, shape, given)
    if primal.array is None or shadow.array is None:
        return shadow
    if shadow.array.shape != primal.array.shape or shadow.array.nbytes != primal.array.nbytes:
        raise SignatureError(
            f"`{part.name}` has shape {primal.array.shape} and type {primal.array.dtype}, "
            f"but its shadow has shape {shadow.array.shape} and type {shadow.array.dtype}",
            hint=f"make the shadow with np.zeros_like({part.name})",
        )
    both_contiguous = primal.array.flags.c_contiguous and shadow.array.flags.c_contiguous
    is_primal = _address(shadow) == _address(primal)  # Then it would be taken for a constant.
    if is_primal or (not both_contiguous and shadow.array.strides != primal.array.strides):
        (stand_in,) = copies_of([primal.array])
        stand_in[...] = shadow.array
        shadow.array = stand_in
    return shadow


def converted_outputs(plan: Plan, call: Call[Any]) -> list[Buffer]:
    """Makes sure that the caller will see what is written. Returns the buffers to write back."""
    outputs = []
    for part in filter(plan.written.__contains__, call.arrays):
        call.require_aliases_kept(part)
        outputs.append((part.name, call.buffers[part]))
    for part in filter(plan.changed_shadows.__contains__, call.lent):
        for shadow in call.lent[part]:
            outputs.append((f"{part.name}'", shadow))
            for other, primal in call.buffers.items():
                if _share_memory(shadow, primal):
                    raise call.callee.refusal(
                        f"the shadow of `{part.name}` overlaps `{other.name}`",
                        hint=f"make a separate one, with np.zeros_like({part.name})",
                    )
    for name, buffer in outputs:
        with call.callee.quoted():
            buffer.require_writable(name)
    return [buffer for _, buffer in outputs if buffer.converted]


def shadows_may_meet(plan: Plan, call: Call[Any], groups: Groups) -> bool:
    """Whether a lent shadow that changes can be reached in two ways. Senseless overlaps are refused."""
    for group in groups:
        for first, second in combinations(filter(call.lent.__contains__, group), 2):
            _require_same_overlap(call, first, second)
        _require_shadows_lent(plan, call, group)
    shadows = [(part, shadow) for part, lanes in call.lent.items() for shadow in lanes]
    shared = False
    for (first, one), (second, other) in combinations(shadows, 2):
        if not plan.changed_shadows.isdisjoint((first, second)) and _share_memory(one, other):
            if one.converted or other.converted or first is second:
                names = "` and `".join(sorted({first.name, second.name}))
                raise call.callee.refusal(f"two shadows of `{names}` overlap", "make separate ones")
            shared = True
    return shared or bool(call.opaque) or any(shadow.opacity for _, shadow in shadows)


def _require_shadows_lent(plan: Plan, call: Call[Any], group: Sequence[Part]) -> None:
    """A captured array gets a shadow of its own, from which no derivative could reach a lent one."""
    captured = [leaf.part for leaf in plan.leaves if leaf.shadow in (Shadow.ZEROS, Shadow.UNUSED)]
    for lent, other in product(filter(call.lent.__contains__, group), filter(group.__contains__, captured)):
        if _share_memory(call.buffers[lent], call.buffers[other]):
            raise call.callee.refusal(
                f"`{lent.name}` overlaps `{other.name}`, which has no annotation, and one of them is written",
                hint=f"pass a copy for `{lent.name}`, or pass `{other.name}` in ez.Duplicated too",
            )


def _require_same_overlap(call: Call[Any], first: Part, second: Part) -> None:
    one, other = call.buffers[first], call.buffers[second]
    distance = _address(one) - _address(other)
    lanes = zip(call.lent[first], call.lent[second], strict=True)
    if _share_memory(one, other) and any(_address(a) - _address(b) != distance for a, b in lanes):
        raise call.callee.refusal(
            f"`{first.name}` and `{second.name}` overlap and are written, "
            "but their shadows do not overlap in the same way",
            hint="take the same views of one shadow array",
        )


def _address(buffer: Buffer) -> int:
    return buffer.address if buffer.array is None else buffer.array.ctypes.data


def _share_memory(one: Buffer, other: Buffer) -> bool:
    if one.original is None or other.original is None:
        return one.given is other.given and one.given is not None
    return np.shares_memory(one.original, other.original)
