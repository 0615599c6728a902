"""grad, value_and_grad, jvp, vjp and hvp."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.call import Call
from enzbench.api.conversion import describe_value, split
from enzbench.api.function import Function, Transform, as_function
from enzbench.api.parameters import Argnums
from enzbench.api.parts import NDArray, holds_floats
from enzbench.api.pipeline import Stages
from enzbench.api.shortcuts import Learner, gradient_steps, jvp_steps
from enzbench.api.sweeps import Tape, first_lanes, forward, like_result, require_derivable_result, reverse
from enzbench.api.tangents import as_lanes, is_constant, tangents_of
from enzbench.api.workspace import Workspace, checked_width
from enzbench.backend.entry_shortcut import Arity
from enzbench.diagnostics import SignatureError
from enzbench.frontends.python import shape_of, transform
from enzbench.frontends.signature import Array, Record, Scalar


class ByArguments(Transform):
    """A derivative by the arguments that `argnums` chooses."""

    def __init__(
        self, kind: str, function: Function, doc: str, argnums: int | tuple[int, ...], **details: Any
    ) -> None:
        self.argnums = argnums
        super().__init__(kind, function, doc, argnums=argnums, **details)

    def prepare(self, values: Sequence[Any]) -> tuple[Call, tuple[int, ...]]:
        """The call, and the numbers of the chosen arguments."""
        chosen = self.parameters.positions(self.argnums, len(values))
        return self.function.call(values, dict.fromkeys(chosen, True)), chosen

    def by_argnums(self, derivatives: Sequence[Any]) -> Any:
        return tuple(derivatives) if isinstance(self.argnums, tuple) else derivatives[0]


def resolve(function: Function, argnums: Argnums) -> int | tuple[int, ...]:
    """Numbers in place of names, in a tuple only if `argnums` is a sequence."""
    positions = function.parameters.positions(argnums)
    return positions if isinstance(argnums, tuple | list | range) else positions[0]


class Gradient(ByArguments):
    def __init__(self, function: Function, argnums: int | tuple[int, ...], with_value: bool) -> None:
        self.with_value = with_value
        kind, what = ("value_and_grad", "value and gradient") if with_value else ("grad", "gradient")
        doc = f"The {what} of `{function.__name__}`, for argnums={argnums}."
        super().__init__(kind, function, doc, argnums)

    def apply(self, values: Sequence[Any]) -> Any:
        call, chosen = self.prepare(values)
        _require_one_float(call.stages)
        space = Workspace(call, Mode.REVERSE, call.chosen_parts(chosen), want_value=self.with_value)
        value, adjoints = reverse(space, [1.0])

        def arrange(value: Any, gradients: Mapping[int, Any] | Sequence[Any]) -> Any:
            gradient = self.by_argnums([gradients[argnum] for argnum in chosen])
            return (value, gradient) if self.with_value else gradient

        arity, guards = self.parameters.arity(len(values)), self.function.guards
        self._learn(call, arity, lambda shortcut: arrange(*gradient_steps(space, guards, shortcut)))
        return arrange(
            value, {argnum: call.like_argument(argnum, first_lanes(adjoints)) for argnum in chosen}
        )


def _require_one_float(stages: Stages) -> None:
    require_derivable_result(stages)
    if not isinstance(stages.result.shape, Scalar):
        what = "several values" if isinstance(stages.result.shape, Record) else "an array"
        raise SignatureError(
            f"a gradient needs a function that returns one float, but `{stages.name}` returns {what}",
            stages.span,
            hint="use ez.jacobian or ez.vjp, or return a sum",
        )


def _gradient(f: Any, argnums: Argnums, with_value: bool, options: dict[str, Any]) -> Gradient:
    function = as_function(f, options)
    chosen = resolve(function, argnums)
    return function.remember(("grad", chosen, with_value), lambda: Gradient(function, chosen, with_value))


@transform
def grad(f: Callable[..., Any], argnums: Argnums = 0, **options: Any) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its gradient, by reverse mode.

    `f` must return one float. `argnums` is the position or name of the argument to differentiate by;
    with a tuple of them, the result is a tuple too.
    """
    return _gradient(f, argnums, False, options)


@transform
def value_and_grad(f: Callable[..., Any], argnums: Argnums = 0, **options: Any) -> Callable[..., Any]:
    """As `grad`, but the function returns `(value, gradient)`."""
    return _gradient(f, argnums, True, options)


@transform
def jvp(
    f: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    width: int | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    """`(value, tangent)`: the value of `f(*primals)` and its derivative along `tangents`, by forward mode.

    A tangent of None marks a constant. With `width=W`, the tangents and the result's tangent have a
    leading axis of length W, and the W directions are computed side by side.
    """
    function = as_function(f, options)
    for name, given in (("primals", primals), ("tangents", tangents)):
        if not isinstance(given, tuple | list):
            raise SignatureError(
                f"`{name}` must be a tuple with an entry per argument, but it is {describe_value(given)}",
                hint="for one argument, write ez.jvp(f, (x,), (v,))",
            )
    if len(primals) != len(tangents):
        raise SignatureError(
            f"there are {len(primals)} primals but {len(tangents)} tangents",
            hint="give a tangent for each, or None for a constant",
        )
    return pushforward(function, None if width is None else checked_width(width))(
        tuple(primals), tuple(tangents)
    )


class Pushforward(Learner):
    """`jvp` for one function and one width. It takes the tuple of primals and that of tangents."""

    def __init__(self, function: Function, width: int | None) -> None:
        self.function, self.width = function, width
        self._forget()

    def _general(self, /, *args: Any, **kwargs: Any) -> Any:
        primals, given = args
        function, batched = self.function, self.width is not None
        tangents = [None if is_constant(*pair) else pair[1] for pair in zip(primals, given, strict=True)]
        floats = {number: tangent for number, tangent in enumerate(tangents) if tangent is not None}
        call = function.call(function.parameters.bind(primals), floats)
        require_derivable_result(call.stages)
        space, value, outputs = forward(call, tangents_of(call, tangents, self.width), self.width or 1)
        self._learn(
            call, Arity(2, 2, (None, None)), partial(jvp_steps, space, function.guards, given, batched)
        )
        return value, like_result(call.stages, outputs, batched=batched)


def pushforward(function: Function, width: int | None) -> Callable[..., tuple[Any, Any]]:
    return function.remember(("jvp", width), lambda: Pushforward(function, width))


class Pullback:
    """Takes a cotangent of the result, and returns a tuple with one cotangent for each argument.

    It owns the tape and a copy of the arguments, and may be called any number of times.
    """

    def __init__(self, tape: Tape, count: int) -> None:
        self._tape, self._count = tape, count

    def __call__(self, cotangent: Any) -> tuple[Any, ...]:
        call = self._tape.space.call
        try:
            seeds = self._seeds(call.stages, cotangent)
        except SignatureError as error:
            raise call.refusal(error.message, error.hint) from None
        adjoints = first_lanes(self._tape.pull(seeds))
        return tuple(call.like_argument(argnum, adjoints) for argnum in range(self._count))

    def _seeds(self, stages: Stages, cotangent: Any) -> dict[int, NDArray]:
        shapes = self._tape.output_shapes
        seeds = {}
        items = split("the cotangent", stages.result.shape, cotangent, optional=True)
        for part, item in zip(stages.result_parts, items, strict=True):
            if isinstance(part.shape, Scalar | Array) and part.position in shapes:
                shape = shapes[part.position]
                seed = np.zeros(shape) if item is None else item
                seeds[part.position] = as_lanes("the cotangent", seed, shape, part.shape.dtype, None)
        return seeds

    def __repr__(self) -> str:
        return f"<pullback of {self._tape.space.call.stages.name}: {self._tape.run.tape_bytes} bytes of tape>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise SignatureError(
            "a pullback cannot be pickled or copied: its tape is in this process",
            hint="send the function, and call ez.vjp where it arrives",
        )


@transform
def vjp(f: Callable[..., Any], *primals: Any, **options: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """`(value, pullback)`: runs the forward sweep of `f(*primals)` now, and leaves the reverse one for later.

    `pullback(cotangent)` returns a tuple with one entry for each primal, None for an integer.
    """
    function = as_function(f, options)
    call = function.differentiable.call(function.parameters.bind(primals), default_floats(function, primals))
    require_derivable_result(call.stages)
    active = [part for argnum in range(len(primals)) for part in call.float_parts(argnum)]
    tape = Tape(Workspace(call, Mode.SPLIT, active, outlives_call=True))
    return tape.value, Pullback(tape, len(primals))


def default_floats(function: Function, values: Sequence[Any]) -> dict[int, Any]:
    """What to differentiate by when nobody said: the floats, or failing those, the arrays of integers."""
    if function.declares_types:
        return {}
    shapes = [shape_of(value) for value in values]
    arrays = [number for number, shape in enumerate(shapes) if isinstance(shape, Array)]
    if any(map(holds_floats, shapes)):
        arrays = [number for number in arrays if holds_floats(shapes[number])]
    return dict.fromkeys(arrays, True)


@transform
def hvp(f: Callable[..., Any], x: Any, v: Any, *args: Any, **options: Any) -> Any:
    """The Hessian of `f(x, *args)` by `x`, times `v`, by forward mode over reverse mode."""
    return jvp(grad(f, **options), (x, *args), (v, *[None] * len(args)))[1]
