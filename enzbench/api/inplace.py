"""`autodiff`: Enzyme's own calling convention, in which the caller provides the shadows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import as_function
from enzbench.calling.call import Call
from enzbench.calling.floats import holds_floats, may_carry_floats
from enzbench.calling.lending import lent_shadow
from enzbench.calling.plan import Copies
from enzbench.calling.tangents import as_lanes
from enzbench.calling.trees import NDArray, Part, describe_value, optional_items, split
from enzbench.diagnostics import SignatureError
from enzbench.driver.job import Job, ones
from enzbench.driver.request import Goal, checked_width
from enzbench.driver.stages import Stages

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
    with call.callee.quoted():
        width = _batch_width(annotations)
        goal, tangents = _goal(call, mode, annotations, width or 1)
    found = Job(call.callee, goal, call).run(ones if mode is Reverse else lambda _: tangents)
    if mode is Forward:
        return Result(found.value(), found.tangent(batched=width is not None))
    adjoints = (
        found.adjoint(number, batched=width is not None) if isinstance(annotation, Active) else None
        for number, annotation in enumerate(annotations)
    )
    return Result(found.value(), tuple(adjoints))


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


def _goal(
    call: Call[Stages], mode: Mode, annotations: Sequence[Annotation], width: int
) -> tuple[Goal, dict[Part, NDArray]]:
    """Lends the caller's shadows to `call`. Returns the goal, and the tangents of the numbers."""
    stages = call.callee
    numbers: list[Part] = []
    tangents: dict[Part, NDArray] = {}
    for number, annotation in enumerate(annotations):
        if isinstance(annotation, Active):
            numbers += _active_parts(call, mode, number)
        elif not isinstance(annotation, Const):
            for part, lanes in _shadows(stages, mode, number, annotation).items():
                if may_carry_floats(part.shape):
                    call.lent[part] = [lent_shadow(part, call.buffers[part], lane) for lane in lanes]
                elif holds_floats(part.shape) and mode is Forward:
                    what = f"the shadow of `{part.name}`"
                    tangents[part] = np.hstack([as_lanes(what, lane, (), part.dtype, None) for lane in lanes])
    if mode is Reverse and (len(stages.float_results) > 1 or stages.returns_arrays):
        raise SignatureError(
            f"reverse mode seeds one float result with 1, but `{stages.name}` returns several",
            hint="use ez.vjp, which takes a seed for each",
        )
    # The arrays that a Python function captures cannot be annotated, and so are not constant.
    annotated = {
        part: annotation
        for parts, annotation in zip(stages.input_parts, annotations, strict=False)
        for part in parts
    }
    active = (*numbers, *tangents, *call.lent)
    constant = frozenset(annotated).difference(active)
    unneeded = frozenset(part for part in call.lent if isinstance(annotated[part], DuplicatedNoNeed))
    return Goal(mode, active, width, copies=Copies.NONE, constant=constant, unneeded=unneeded), tangents


def _active_parts(call: Call[Stages], mode: Mode, number: int) -> Sequence[Part]:
    name = call.callee.arguments[number].name
    if mode is Forward:
        raise SignatureError(
            f"`{name}` is Active, which is for reverse mode", hint=f"write ez.Duplicated({name}, tangent)"
        )
    parts = call.chosen_parts([number])
    if any(part.is_memory for part in parts):
        raise SignatureError(
            f"`{name}` is Active, which is for numbers, but it holds an array",
            hint=f"write ez.Duplicated({name}, shadow), with an array of zeros to take the gradient",
        )
    return parts


def _shadows(
    stages: Stages, mode: Mode, number: int, annotation: Duplicated | BatchDuplicated
) -> dict[Part, Sequence[Any]]:
    """What the caller gave for each part of an argument, lane by lane."""
    argument, parts = stages.arguments[number], stages.input_parts[number]
    if not holds_floats(argument.shape) and not any(may_carry_floats(part.shape) for part in parts):
        raise SignatureError(f"`{argument.name}` holds no floats, so it has no shadow", hint="use ez.Const")
    if mode is Reverse and not any(part.is_memory for part in parts):
        raise SignatureError(
            f"`{argument.name}` is passed by value, so reverse mode cannot write to its shadow",
            hint=f"write ez.Active({argument.name}), and read the result's .derivative",
        )
    given = [annotation.shadow] if isinstance(annotation, Duplicated) else annotation.shadows
    lanes = [split(f"the shadow of {argument.name}", argument.shape, lane, optional_items) for lane in given]
    return dict(zip(parts, zip(*lanes, strict=True), strict=True))
