"""The job that a report, a check or a timing is about: a function, perhaps with example arguments."""

from collections.abc import Collection, Sequence
from typing import Any

from enzbench.analysis.request import Mode
from enzbench.api.function import Function, as_function
from enzbench.api.gradients import default_floats
from enzbench.calling.call import Call
from enzbench.calling.floats import holds_floats
from enzbench.calling.parameters import Argnums
from enzbench.calling.results import Outcome
from enzbench.calling.trees import Part
from enzbench.driver.cache import once
from enzbench.driver.job import Job
from enzbench.driver.request import Goal, checked_mode, checked_width
from enzbench.driver.stages import Stages
from enzbench.frontends.python import shape_of
from enzbench.frontends.signature import Scalar
from enzbench.ir import core
from enzbench.ir.builder import Builder, twin
from enzbench.transforms.derivative import Derivative


class Example(Job):
    def __init__(
        self,
        f: Any,
        examples: Sequence[Any] | None = None,
        mode: str = "reverse",
        argnums: Argnums | None = None,
        width: int = 1,
        constants: Collection[int] = (),
        **options: Any,
    ) -> None:
        """Without `examples`, the types are the declared or guessed ones, and nothing can be run.

        `argnums` defaults to all that hold floats, except the `constants`, which get no shadow at all.
        A returned array turns reverse mode into split mode.
        """
        self.mode, self.width = checked_mode(mode), checked_width(width)
        self.function: Function = as_function(f, options).differentiable
        self.call = None if examples is None else self._prepare(examples, argnums)
        if self.call:
            self.call.generators.stay_put = True
        self.stages = stages = self.call.callee if self.call else self.function.stages()
        self.argnums = tuple(argnum for argnum in self._argnums(argnums) if argnum not in constants)
        self.active = tuple(part for argnum in self.argnums for part in self._float_parts(argnum))
        if self.mode is Mode.REVERSE and stages.returns_arrays:
            self.mode = Mode.SPLIT
        constant = frozenset(part for argnum in constants for part in stages.input_parts[argnum])
        super().__init__(stages, Goal(self.mode, self.active, self.width, constant=constant), self.call)
        self._cache: dict[str, Any] = {}

    def _prepare(self, examples: Sequence[Any], argnums: Argnums | None) -> Call[Stages]:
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

    def _argnums(self, argnums: Argnums | None) -> tuple[int, ...]:
        stages, count = self.stages, len(self.stages.arguments)
        if argnums is None:
            return tuple(argnum for argnum in range(count) if self._float_parts(argnum))
        chosen = tuple(dict.fromkeys(self.function.parameters.positions(argnums, count)))
        for argnum in chosen:
            if not self._float_parts(argnum):
                raise stages.refusal(
                    f"`{stages.arguments[argnum].name}` holds no floats, so it has no derivative",
                    hint="choose another argument",
                )
        return chosen

    def derivatives_by_name(self, outcome: Outcome) -> dict[str, Any]:
        """Lane 0 of each chosen argument's adjoint, or of each output's tangent."""
        if self.mode is not Mode.FORWARD:
            return {self.stages.arguments[argnum].name: outcome.adjoint(argnum) for argnum in self.argnums}
        if self.stages.float_results:
            return {"result": outcome.tangent()}
        found = outcome.derivatives
        return {part.name: found[part][0] for part in self.stages.parts if part in found}

    def seconds(self, count: int) -> float:
        """The time of `count` runs in a native loop. Each starts from the same arrays."""
        space = once(self._cache, "timed", self.workspace)  # Fresh memory would add its page faults.
        written = self.plan.written.intersection(space.call.arrays)
        restored = [space.primals[part] for part in written]
        restored += [space.shadows[part] for part in written if part in space.shadows]
        entry = self.entries[0]
        if self.mode is Mode.SPLIT:
            entry = once(self._cache, "both", lambda: self.stages.link(*_both_sweeps(self.derivative))[0])
        seeds = [1.0] * (self.width * len(self.plan.seeded))
        return entry.seconds([*space.operands(), *seeds], count, restored)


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
