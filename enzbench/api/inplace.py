"""`autodiff`: Enzyme's own calling convention, in which the caller provides the shadows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from enzbench.analysis.request import Mode, Request, Use
from enzbench.api.aliasing import copies_of, lanes_of, overlapping, zeros_like
from enzbench.api.call import Call
from enzbench.api.conversion import Buffer, describe_value, split, to_array, to_pointer
from enzbench.api.function import as_function
from enzbench.api.parts import Part, holds_floats, join
from enzbench.api.pipeline import warn
from enzbench.api.sweeps import like_result, result_tangents
from enzbench.api.tangents import as_lanes
from enzbench.api.workspace import checked_width, may_carry_floats, request_for
from enzbench.backend.entry import Operand, address_of
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer, Scalar
from enzbench.transforms.derivative import Derivative

Forward, Reverse = Mode.FORWARD, Mode.REVERSE


@dataclass(frozen=True, eq=False)
class Const:
    """An argument with no derivative. Active data stored in a constant array loses its derivative."""

    value: Any


@dataclass(frozen=True, eq=False)
class Active:
    """A float, or a tuple of floats, whose derivative reverse mode returns."""

    value: Any


@dataclass(frozen=True, eq=False)
class Duplicated:
    """An argument and its shadow.

    Reverse mode adds the gradient to an input's shadow, and takes an output's shadow as its seed.
    Forward mode takes an input's shadow as its tangent, and overwrites an output's.
    """

    value: Any
    shadow: Any


class DuplicatedNoNeed(Duplicated):
    """As `Duplicated`, for an output of which only the shadow is wanted. It may be left unwritten."""


@dataclass(frozen=True, eq=False)
class BatchDuplicated:
    """An argument and W shadows: a sequence of them, or an array with a leading axis of length W."""

    value: Any
    shadows: Any


Annotation = Const | Active | Duplicated | BatchDuplicated


class Result(NamedTuple):
    value: Any
    derivative: Any


def autodiff(mode: Mode, f: Callable[..., Any], *annotated: Any, **options: Any) -> Result:
    """Differentiates one call of `f` in place, in mode `ez.Reverse` or `ez.Forward`.

    Each argument is wrapped in `Const`, `Active`, `Duplicated`, `DuplicatedNoNeed` or `BatchDuplicated`.
    The result has the `.value` of `f` and a `.derivative`: in forward mode the tangent of the value, and
    in reverse mode a tuple with an entry for each argument, None unless it is `Active`.
    """
    if mode not in (Forward, Reverse):
        raise SignatureError(f"mode is {mode!r}", hint="write ez.autodiff(ez.Reverse, f, ...), or ez.Forward")
    function = as_function(f, options).differentiable
    annotations = [_annotation(number, given) for number, given in enumerate(annotated)]
    values = function.parameters.bind([annotation.value for annotation in annotations])
    floats = {
        number: annotation.shadow if isinstance(annotation, Duplicated) else True
        for number, annotation in enumerate(annotations)
        if not isinstance(annotation, Const)
    }
    call = function.call(values, floats)
    try:
        plan = _InPlace(call, mode, annotations)
    except SignatureError as error:
        raise call.refusal(error.message, error.hint) from None
    return plan.run()


def _annotation(number: int, given: Any) -> Annotation:
    if isinstance(given, Annotation):
        return given
    if given is None or isinstance(given, int | np.integer | str) or callable(given):
        return Const(given)  # It could be nothing else.
    raise SignatureError(
        f"argument {number} is {describe_value(given)} with no annotation",
        hint="wrap it in ez.Const(x), ez.Active(x) or ez.Duplicated(x, dx)",
    )


def _batch_width(annotations: Sequence[Annotation]) -> int | None:
    widths = set()
    for annotation in annotations:
        if isinstance(annotation, BatchDuplicated):
            if not isinstance(annotation.shadows, tuple | list) and np.ndim(annotation.shadows) == 0:
                raise SignatureError(
                    "BatchDuplicated takes a sequence of shadows", hint="for one, use Duplicated"
                )
            widths.add(checked_width(len(annotation.shadows)))
    if widths and any(isinstance(annotation, Duplicated) for annotation in annotations):
        widths.add(1)
    if len(widths) > 1:
        raise SignatureError(
            f"the arguments have different numbers of shadows: {' and '.join(map(str, sorted(widths)))}",
            hint="give each of them the same number, with ez.BatchDuplicated",
        )
    return widths.pop() if widths else None


class _InPlace:
    """One call of `autodiff`: the use of each parameter, and the caller's shadows."""

    def __init__(self, call: Call, mode: Mode, annotations: Sequence[Annotation]) -> None:
        self.call, self.mode, self.annotations = call, mode, annotations
        width = _batch_width(annotations)
        self.batched, self.width = width is not None, width or 1
        self.uses: dict[int, Use] = {}
        self.shadows: dict[int, list[Buffer]] = {}
        self.tangents: dict[int, list[float]] = {}
        for number, annotation in enumerate(annotations):
            if isinstance(annotation, Active):
                self._activate(number)
            elif not isinstance(annotation, Const):
                self._duplicate(number, annotation)
        # The caller cannot annotate the arrays that a Python function captures.
        for parts in call.stages.input_parts[len(annotations) :]:
            self.uses |= {part.position: Use.SCRATCH for part in parts if may_carry_floats(part)}
        outputs = call.stages.float_results
        if mode is Reverse and (len(outputs) > 1 or any(part.is_memory for part in outputs)):
            raise SignatureError(
                f"reverse mode seeds one float result with 1, but `{call.stages.name}` returns several",
                hint="use ez.vjp, which takes a seed for each",
            )

    def _activate(self, number: int) -> None:
        name = self.call.stages.arguments[number].name
        if self.mode is Forward:
            raise SignatureError(
                f"`{name}` is Active, which is for reverse mode", hint=f"write ez.Duplicated({name}, tangent)"
            )
        parts = self.call.chosen_parts([number])
        if any(part.is_memory for part in parts):
            raise SignatureError(
                f"`{name}` is Active, which is for numbers, but it holds an array",
                hint=f"write ez.Duplicated({name}, shadow), with an array of zeros to take the gradient",
            )
        self.uses |= {part.position: Use.ACTIVE for part in parts}

    def _duplicate(self, number: int, annotation: Duplicated | BatchDuplicated) -> None:
        argument, parts = self.call.stages.arguments[number], self.call.stages.input_parts[number]
        if not holds_floats(argument.shape) and not any(map(may_carry_floats, parts)):
            raise SignatureError(
                f"`{argument.name}` holds no floats, so it has no shadow", hint="use ez.Const"
            )
        if self.mode is Reverse and not any(part.is_memory for part in parts):
            raise SignatureError(
                f"`{argument.name}` is passed by value, so reverse mode cannot write to its shadow",
                hint=f"write ez.Active({argument.name}), and read the result's .derivative",
            )
        given = [annotation.shadow] if isinstance(annotation, Duplicated) else annotation.shadows
        lanes = [
            split(f"the shadow of {argument.name}", argument.shape, lane, optional=True) for lane in given
        ]
        for part, items in zip(parts, zip(*lanes, strict=True), strict=True):
            if may_carry_floats(part):
                self.shadows[part.position] = [self._shadow(part, item) for item in items]
                self.uses[part.position] = (
                    Use.NO_NEED if isinstance(annotation, DuplicatedNoNeed) else Use.ACTIVE
                )
            elif isinstance(part.shape, Scalar) and holds_floats(part.shape) and self.mode is Forward:
                what = f"the shadow of `{part.name}`"
                self.tangents[part.position] = [
                    as_lanes(what, x, (), part.shape.dtype, None).item() for x in items
                ]
                self.uses[part.position] = Use.ACTIVE

    def _shadow(self, part: Part, given: Any) -> Buffer:
        """The caller's shadow, or a stand-in for it if it is not laid out like the primal."""
        primal = self.call.buffers[part.position]
        named = replace(part, name=f"{part.name}'")
        if given is None and primal.given is not None:
            raise SignatureError(f"the shadow of `{part.name}` is None", hint="use ez.Const for a constant")
        if isinstance(part.shape, Pointer):
            typed = part.shape.element is not None or primal.array is None
            shadow = to_pointer(named, part.shape if typed else Pointer(primal.operand.dtype), given)  # type: ignore[union-attr]
        else:
            assert isinstance(part.shape, Array)
            shadow = to_array(named, part.shape, given)
        if primal.array is None or shadow.array is None:
            return shadow
        if shadow.array.shape != primal.array.shape or shadow.array.nbytes != primal.array.nbytes:
            raise SignatureError(
                f"`{part.name}` has shape {primal.array.shape} and type {primal.array.dtype}, "
                f"but its shadow has shape {shadow.array.shape} and type {shadow.array.dtype}",
                hint=f"make the shadow with np.zeros_like({part.name})",
            )
        both_contiguous = primal.array.flags.c_contiguous and shadow.array.flags.c_contiguous
        if not both_contiguous and shadow.array.strides != primal.array.strides:
            (stand_in,) = copies_of([primal.array])
            stand_in[...] = shadow.array
            shadow.array = stand_in
        return shadow

    def run(self) -> Result:
        stages = self.call.stages
        request = request_for(stages, self.mode, self.uses, self.width)
        derivative = stages.derivative(request)
        changed = set(self.shadows) - derivative.unused_shadows
        if self.mode is Forward:
            changed &= derivative.written
        converted = self.call.lend(derivative.written) + self._lend_shadows(changed)
        if self._overlaps(derivative, changed):
            derivative = stages.derivative(replace(request, disjoint=False))
        warn(derivative.warnings)
        seeds = [1.0] * self.width * len(stages.float_results) if self.mode is Reverse else []
        try:
            with stages.entries(derivative)[0].run([*self._operands(derivative), *seeds]) as run:
                return Result(self.call.read(run.results), self._derivative(request, run.results))
        finally:
            for buffer in converted:
                buffer.write_back()

    def _lend_shadows(self, changed: set[int]) -> list[Buffer]:
        shadows = [(position, shadow) for position in changed for shadow in self.shadows[position]]
        for position, shadow in shadows:
            name = self.call.stages.parts[position].name
            try:
                shadow.require_writable(f"{name}'")
            except SignatureError as error:
                raise self.call.refusal(error.message, error.hint) from None
            for other, primal in self.call.buffers.items():
                if _share_memory(shadow, primal):
                    raise self.call.refusal(
                        f"the shadow of `{name}` overlaps `{self.call.stages.parts[other].name}`",
                        hint=f"make a separate one, with np.zeros_like({name})",
                    )
        return [shadow for _, shadow in shadows if shadow.converted]

    def _overlaps(self, derivative: Derivative, changed: set[int]) -> bool:
        """Whether any memory that is written, primal or shadow, can be reached in two ways."""
        groups = overlapping(self.call.arrays, derivative.written)
        for group in groups:
            for first, second in combinations(filter(self.shadows.__contains__, group), 2):
                self._require_same_overlap(first, second)
        shadows = [(position, shadow) for position, lanes in self.shadows.items() for shadow in lanes]
        shared = False
        for (first, one), (second, other) in combinations(shadows, 2):
            if (first in changed or second in changed) and _share_memory(one, other):
                if one.converted or other.converted or first == second:
                    names = sorted({self.call.stages.parts[position].name for position in (first, second)})
                    raise self.call.refusal(
                        f"two shadows of `{'` and `'.join(names)}` overlap", "make separate ones"
                    )
                shared = True
        buffers = [*self.call.buffers.values(), *(shadow for _, shadow in shadows)]
        return bool(groups) or shared or any(buffer.address or buffer.holds_pointers for buffer in buffers)

    def _require_same_overlap(self, first: int, second: int) -> None:
        one, other = self.call.buffers[first], self.call.buffers[second]
        distance = _address(one) - _address(other)
        lanes = zip(self.shadows[first], self.shadows[second], strict=True)
        if _share_memory(one, other) and any(_address(a) - _address(b) != distance for a, b in lanes):
            names = " and ".join(f"`{self.call.stages.parts[position].name}`" for position in (first, second))
            raise self.call.refusal(
                f"{names} overlap and are written, but their shadows do not overlap in the same way",
                hint="take the same views of one shadow array",
            )

    def _operands(self, derivative: Derivative) -> list[Operand]:
        operands = []
        for position, leaf in enumerate(self.call.leaves):
            operands.append(leaf)
            if position in self.shadows:
                operands += [shadow.operand for shadow in self.shadows[position]]
            elif self.uses.get(position) is Use.SCRATCH:
                unused = position in derivative.unused_shadows
                operands += [0] * self.width if unused else lanes_of(zeros_like([leaf], self.width)[0])
            else:
                operands += self.tangents.get(position, ())
        return operands

    def _derivative(self, request: Request, flat: Sequence[Any]) -> Any:
        stages = self.call.stages
        if self.mode is Forward:
            return like_result(stages, result_tangents(stages, flat, self.width), batched=self.batched)
        active = sorted(position for position in self.uses if position not in self.call.buffers)
        lanes = dict(zip(active, np.reshape(flat[len(request.results) :], (-1, self.width)), strict=True))

        def of(number: int) -> Any:
            if not self.batched:
                return self.call.like_argument(number, {position: row[0] for position, row in lanes.items()})
            parts = stages.input_parts[number]
            rows = [lanes.get(part.position) if part.shape.leaves else None for part in parts]
            return join(stages.arguments[number].shape, rows)

        return tuple(of(n) if isinstance(given, Active) else None for n, given in enumerate(self.annotations))


def _address(buffer: Buffer) -> int:
    return buffer.address if buffer.array is None else address_of(buffer.array)


def _share_memory(one: Buffer, other: Buffer) -> bool:
    if one.original is None or other.original is None:
        return one.given is other.given and one.given is not None
    return np.shares_memory(one.original, other.original)
