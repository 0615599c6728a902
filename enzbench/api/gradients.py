"""grad, value_and_grad, jvp and vjp."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from enzbench.analysis.request import Mode
from enzbench.api.function import Function, Transform, as_function
from enzbench.calling.call import Call
from enzbench.calling.floats import holds_floats
from enzbench.calling.parameters import Argnums, Arity
from enzbench.calling.plan import Copies
from enzbench.calling.results import Answer
from enzbench.calling.shortcuts import Learner
from enzbench.calling.tangents import is_constant, seeds_of, tangents_of
from enzbench.calling.tape import Tape
from enzbench.calling.trees import describe_value
from enzbench.diagnostics import SignatureError
from enzbench.driver.job import Job
from enzbench.driver.request import Goal, checked_width
from enzbench.driver.stages import Stages
from enzbench.frontends.python import shape_of, transform
from enzbench.frontends.signature import Array, Record, Scalar


class ByArguments(Transform):
    """A derivative by the arguments that `argnums` chooses."""

    def __init__(
        self, kind: str, function: Function, doc: str, argnums: int | tuple[int, ...], **details: Any
    ) -> None:
        self.argnums = argnums
        super().__init__(kind, function, doc, argnums=argnums, **details)

    def prepare(self, values: Sequence[Any]) -> tuple[Call[Stages], tuple[int, ...]]:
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
    def __init__(
        self, function: Function, argnums: int | tuple[int, ...], with_value: bool, has_aux: bool = False
    ) -> None:
        self.with_value = with_value
        kind, what = ("value_and_grad", "value and gradient") if with_value else ("grad", "gradient")
        doc = f"The {what} of `{function.__name__}`, for argnums={argnums}."
        super().__init__(kind, function, doc, argnums, has_aux=has_aux)

    @property
    def has_aux(self) -> bool:
        return bool(self.details.get("has_aux"))

    def job(self, values: Sequence[Any]) -> Job:
        call, chosen = self.prepare(values)
        _require_one_float(call.callee, self.has_aux)
        wants_value = self.with_value or self.has_aux
        goal = Goal(Mode.REVERSE, call.chosen_parts(chosen), want_value=wants_value, has_aux=self.has_aux)
        return Job(call.callee, goal, call)

    def apply(self, values: Sequence[Any]) -> Any:
        job, answer = self.job(values), partial(self._answer, len(values))
        result = answer(job.run())
        self._learn(job.shortcut(self.parameters.arity(len(values)), answer, self.function.guards))
        return result

    def _answer(self, count: int, found: Answer) -> Any:
        gradient = self.by_argnums([found.adjoint(n) for n in self.parameters.positions(self.argnums, count)])
        if self.with_value:
            return found.value(), gradient
        return (gradient, found.value()[1]) if self.has_aux else gradient


def _require_one_float(stages: Stages, has_aux: bool) -> None:
    value, name = stages.result.shape, stages.name
    if has_aux:
        if not (isinstance(value, Record) and value.kind is tuple and len(value.fields) == 2):
            raise stages.refusal(
                f"with has_aux=True, `{name}` must return a tuple of two", "write `return value, aux`"
            )
        value = value.fields[0]
    stages.require_derivable_result()
    if isinstance(value, Record) and value.kind is complex:
        raise stages.refusal(
            f"a gradient needs a real result, but `{name}` returns a complex number",
            "return its .real or its abs(...), or use ez.jacobian or ez.jvp",
        )
    if not (isinstance(value, Scalar) and value.dtype.kind == "f"):
        what = {Record: "several values", Array: "an array"}.get(type(value), "no float")
        hint = "use ez.jacobian or ez.vjp, or return a sum"
        if isinstance(value, Record) and len(value.fields) == 2 and not has_aux:
            hint += "; if the second is only to be passed on, give has_aux=True"
        raise stages.refusal(
            f"a gradient needs a function that returns one float, but `{name}` returns {what}", hint
        )


def _gradient(f: Any, argnums: Argnums, with_value: bool, has_aux: bool, options: dict[str, Any]) -> Gradient:
    function = as_function(f, options)
    details = resolve(function, argnums), with_value, bool(has_aux)
    return function.remember(("grad", *details), lambda: Gradient(function, *details))


@transform
def grad(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, **options: Any
) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its gradient, by reverse mode.

    `f` must return one float. `argnums` is the position or name of the argument to differentiate by;
    with a tuple of them, the result is a tuple too. With `has_aux`, `f` returns `(value, aux)`, and the
    result is `(gradient, aux)`.
    """
    return _gradient(f, argnums, False, has_aux, options)


@transform
def value_and_grad(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, **options: Any
) -> Callable[..., Any]:
    """As `grad`, but the function returns `(value, gradient)`, or `((value, aux), gradient)`."""
    return _gradient(f, argnums, True, has_aux, options)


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
        function = self.function
        tangents = [None if is_constant(*pair) else pair[1] for pair in zip(primals, given, strict=True)]
        floats = {number: tangent for number, tangent in enumerate(tangents) if tangent is not None}
        call = function.call(function.parameters.bind(primals), floats)
        self._admit(call)
        lanes = tangents_of(call, tangents, self.width)
        job = Job(call.callee, Goal(Mode.FORWARD, tuple(lanes), self.width or 1), call)
        result = self._answer(job.run(lambda _: lanes))
        self._learn(job.shortcut(Arity(2, 2, (None, None)), self._answer, function.guards, given))
        return result

    def _admit(self, call: Call[Stages]) -> None:
        call.callee.require_derivable_result()

    def _answer(self, found: Answer) -> tuple[Any, Any]:
        return found.value(), found.tangent(batched=self.width is not None)


def pushforward(function: Function, width: int | None) -> Callable[..., tuple[Any, Any]]:
    return function.remember(("jvp", width), lambda: Pushforward(function, width))


class Pullback:
    """Takes a cotangent of the result, and returns a tuple with one cotangent for each argument.

    It owns the tape and a copy of the arguments, and may be called any number of times.
    """

    def __init__(self, tape: Tape, count: int) -> None:
        self._tape, self._count = tape, count

    def __call__(self, cotangent: Any) -> tuple[Any, ...]:
        tape = self._tape
        found = tape.pull(seeds_of(tape.space.plan.callee, cotangent, tape.forms))
        return tuple(found.adjoint(argnum) for argnum in range(self._count))

    def __repr__(self) -> str:
        tape = self._tape
        return f"<pullback of {tape.space.plan.callee.name}: {tape.bytes} bytes of tape>"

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
    call.callee.require_derivable_result()
    active = tuple(part for argnum in range(len(primals)) for part in call.float_parts(argnum))
    tape = Job(call.callee, Goal(Mode.SPLIT, active, copies=Copies.ALL), call).record()
    return tape.recorded.value(), Pullback(tape, len(primals))


def default_floats(function: Function, values: Sequence[Any]) -> dict[int, Any]:
    """What to differentiate by when nobody said: the floats, or failing those, the arrays of integers."""
    if function.declares_types:
        return {}
    shapes = [shape_of(value) for value in values]
    arrays = [number for number, shape in enumerate(shapes) if isinstance(shape, Array)]
    if any(map(holds_floats, shapes)):
        arrays = [number for number in arrays if holds_floats(shapes[number])]
    return dict.fromkeys(arrays, True)
