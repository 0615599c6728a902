"""One derivative of one function, and the means to run it: what the views, checks and timings start from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Request, Use
from enzbench.api.call import Call
from enzbench.api.function import Function, as_function
from enzbench.api.gradients import default_floats
from enzbench.api.locking import once
from enzbench.api.parameters import Argnums
from enzbench.api.parts import Part, holds_floats
from enzbench.api.sweeps import Tape, first_lanes, like_result, result_tangents, returns_arrays
from enzbench.api.workspace import Workspace, checked_width, choose_derivative, private_request
from enzbench.backend.entry import Operand
from enzbench.diagnostics import SignatureError
from enzbench.frontends.python import shape_of
from enzbench.frontends.signature import Scalar
from enzbench.ir import core
from enzbench.ir.builder import Builder, twin
from enzbench.transforms.derivative import Derivative


@dataclass(frozen=True)
class Outcome:
    value: Any
    # Reverse and split mode: the adjoint of each chosen argument, by name. Forward mode: the tangent of
    # the "result". If the function returns no float: the final shadow of each array. All of lane 0.
    derivatives: dict[str, Any]
    tape_bytes: int  # The measured peak.


class Job:
    """Every tangent and every seed is 1. If the function returns no float, its arrays are its outputs."""

    def __init__(
        self,
        f: Any,
        examples: Sequence[Any] | None = None,
        mode: str = "reverse",
        argnums: Argnums | None = None,
        width: int = 1,
        **options: Any,
    ) -> None:
        """Without `examples`, the types are the declared or guessed ones, and nothing can be run.

        `argnums` defaults to all that hold floats. A returned array turns reverse mode into split mode.
        """
        if mode not in (modes := [choice.value for choice in Mode]):
            raise SignatureError(f"mode is {mode!r}", hint=f"choose one of {', '.join(modes)}")
        self.function: Function = as_function(f, options).differentiable
        self._cache: dict[str, Any] = {}
        self.width = checked_width(width)
        self.call = None if examples is None else self._prepare(examples, argnums)
        self.stages = self.call.stages if self.call else self.function.stages()
        self.argnums = self._choose(argnums)
        self.active = [part for argnum in self.argnums for part in self._float_parts(argnum)]
        self.mode = Mode.SPLIT if mode == "reverse" and returns_arrays(self.stages) else Mode(mode)

    def _prepare(self, examples: Sequence[Any], argnums: Argnums | None) -> Call:
        function = self.function
        values = function.parameters.bind(examples)
        if argnums is not None:
            return function.call(
                values, dict.fromkeys(function.parameters.positions(argnums, len(values)), True)
            )
        floats = default_floats(function, values)
        if not function.declares_types:
            # People type `3` for 3.0, so an integer is a float where the function's text takes it for one.
            shapes = [shape_of(value) for value in values]
            if not floats and not any(map(holds_floats, shapes)):
                guesses = zip(shapes, function.definition.default_shapes(), strict=False)
                floats = {
                    n: True
                    for n, (shape, guess) in enumerate(guesses)
                    if isinstance(shape, Scalar) and holds_floats(guess)
                }
        return function.call(values, floats)

    def _float_parts(self, argnum: int) -> list[Part]:
        if self.call:
            return self.call.float_parts(argnum)
        return [part for part in self.stages.input_parts[argnum] if holds_floats(part.shape)]

    def _choose(self, argnums: Argnums | None) -> tuple[int, ...]:
        stages, count = self.stages, len(self.stages.arguments)
        if argnums is None:
            return tuple(argnum for argnum in range(count) if self._float_parts(argnum))
        chosen = tuple(dict.fromkeys(self.function.parameters.positions(argnums, count)))
        for argnum in chosen:
            if not self._float_parts(argnum):
                raise SignatureError(
                    f"`{stages.arguments[argnum].name}` holds no floats, so it has no derivative",
                    stages.span,
                    hint="choose another argument",
                )
        return chosen

    @property
    def request(self) -> Request:
        buffers = self.call.buffers if self.call else {}
        foreign = [
            position for position, buffer in buffers.items() if buffer.address or buffer.holds_pointers
        ]
        request = private_request(self.stages, self.mode, self.active, self.width, unshadowed=foreign)
        if self.stages.float_results:
            return request
        params = tuple(
            Use.ACTIVE
            if use is Use.INPUT or (use is Use.SCRATCH and position in self.stages.written)
            else use
            for position, use in enumerate(request.params)
        )
        return replace(request, params=params)

    @property
    def derivative(self) -> Derivative:
        """The very one that `run` runs."""
        return (
            choose_derivative(self.call, self.request)[0]
            if self.call
            else self.stages.derivative(self.request)
        )

    def workspace(self) -> Workspace:
        """Fresh copies and shadows for one run, with the tangents or the seeds of output arrays in place."""
        assert self.call is not None, "a job without examples cannot run"
        space = Workspace(self.call, self.mode, self.active, self.width, request=self.request)
        if self.mode is Mode.FORWARD:
            space.allocate_shadows({part.position: self._ones(space, part.position) for part in self.active})
        else:
            space.allocate_shadows()
            if not self.stages.float_results:
                for position in space.written.intersection(space.shadows):
                    space.shadows[position][...] = 1
        return space

    def _ones(self, space: Workspace, position: int) -> np.ndarray[Any, Any]:
        leaf = np.asarray(space.leaves[position])
        return np.ones((self.width, *leaf.shape), leaf.dtype)

    @property
    def seeds(self) -> list[float]:
        """What follows the parameters in a reverse sweep: the lanes of each scalar float result."""
        scalars = [part for part in self.stages.float_results if not part.is_memory]
        return [] if self.mode is Mode.FORWARD else [1.0] * (self.width * len(scalars))

    def operands(self) -> list[Operand]:
        """Fresh flat arguments for the derivative's entry. In split mode its tape must follow them."""
        return [*self.workspace().operands(), *self.seeds]

    def run(self) -> Outcome:
        space, stages = self.workspace(), self.stages
        if self.mode is Mode.SPLIT:
            seeded = {position: shadow.copy() for position, shadow in space.shadows.items()}
            tape = Tape(space)
            seeds = {
                position: np.ones((self.width, *shape)) for position, shape in tape.output_shapes.items()
            }
            return Outcome(tape.value, self._by_name(tape.pull(seeds, seeded)), tape.run.tape_bytes)
        with space.entries[0].run([*space.operands(), *self.seeds]) as run:
            flat = run.results
            if self.mode is Mode.REVERSE:
                derivatives = self._by_name(space.adjoints(flat[len(stages.result.shape.leaves) :]))
            elif stages.float_results:
                derivatives = {
                    "result": like_result(stages, result_tangents(stages, flat, self.width), batched=False)
                }
            else:
                outputs = sorted(space.written.intersection(space.shadows))
                derivatives = {
                    stages.parts[position].name: space.shadows[position][0] for position in outputs
                }
            return Outcome(space.call.read(flat), derivatives, run.tape_bytes)

    def _by_name(self, adjoints: dict[int, Any]) -> dict[str, Any]:
        assert self.call is not None
        first = first_lanes(adjoints)
        return {self.stages.arguments[n].name: self.call.like_argument(n, first) for n in self.argnums}

    def seconds(self, count: int) -> float:
        """The time of `count` runs in a native loop. Each starts from the same arrays."""
        space = once(self._cache, "timed", self.workspace)  # Fresh memory would add its page faults.
        written = space.written.intersection(space.call.arrays)
        restored = [space.leaves[position] for position in written]
        restored += [space.shadows[position] for position in written if position in space.shadows]
        entry = space.entries[0]
        if self.mode is Mode.SPLIT:
            entry = once(self._cache, "both", lambda: self.stages.link(*_both_sweeps(space.derivative))[0])
        return entry.seconds([*space.operands(), *self.seeds], count, restored)


def _both_sweeps(derivative: Derivative) -> tuple[core.Module, str]:
    """A module with a function that runs the two halves of split mode in a row, and its name."""
    module = derivative.module.copy()
    first, second = module.functions[derivative.augmented or ""], module.functions[derivative.entry]
    b = Builder(core.Region([*map(twin, second.params[:-1])]), core.Origin(first.span))
    tape, *results = b.call(first.name, b.region.params[: len(first.params)], first.result_types)
    b.region.yields = [*results, *b.call(second.name, [*b.region.params, tape], second.result_types)]
    name = module.unused_name("both_sweeps")
    module.functions[name] = core.Function(name, b.region, first.span)
    return module, name
