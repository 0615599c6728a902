"""The exported function, as IR. It does natively what `calling/workspace.py` does for Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.backend import standalone
from enzbench.backend.entry import thunk_name, with_thunks
from enzbench.backend.targets import Target
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies, Plan, Shadow, plan_primal
from enzbench.calling.trees import Part
from enzbench.driver.export.variables import freeze_globals, frozen, may_keep_blocks
from enzbench.driver.job import Job
from enzbench.driver.request import Goal
from enzbench.driver.stages import Stages, warn
from enzbench.frontends.signature import Array, Pointer, Scalar
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Origin, Region, Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.references import reachable
from enzbench.ir.types import I1, I8, I32, I64, PTR, Type
from enzbench.transforms.checks.runtime import SHARE, ask


class Wanted(NamedTuple):
    """A gradient."""

    goal: Goal
    with_value: bool


@dataclass(frozen=True)
class Parameter:
    value: Value
    part: Part
    role: Literal["argument", "length", "result", "gradient"]
    is_written: bool = True
    shape: Sequence[Polynomial] = ()  # Of an array that is returned.


class Wrapper:
    def __init__(self, call: Call[Stages], gradient: Wanted | None, target: Target) -> None:
        self.stages = stages = call.callee
        self.parameters: list[Parameter] = []
        self.lengths = 0  # How many the returned arrays have.
        if gradient:
            job = Job(stages, _for_c(stages, gradient.goal))
            self.plan, module, callee = _checked(job.plan), job.derivative.module, job.derivative.entry
            warn(job.derivative.warnings)
        else:
            self.plan, module, callee = (
                plan_primal(stages, Copies.NONE, stages.written),
                stages.module,
                stages.entry,
            )
        self.module = module.copy()
        self.b = Builder(Region(), Origin(stages.span))
        self._body(call, module.functions[callee], gradient)
        name = self.module.unused_name("exported.body")
        self.module.functions[name] = Function(name, self.b.region, stages.span)
        self.takes_turns = freeze_globals(stages, self.module, reachable(self.module, [name]))
        self.stack = 2 << 20 if "linux" in target.triple else 1 << 19  # What any thread there is given.
        self.entry = self._entry(name)

    def _add(self, type: Type, part: Part, role: Any, **details: Any) -> Value:
        self.parameters.append(Parameter(Value(type), part, role, **details))
        self.b.region.params.append(self.parameters[-1].value)
        return self.parameters[-1].value

    def _body(self, call: Call[Stages], callee: Function, gradient: Wanted | None) -> None:
        b, plan = self.b, self.plan
        captured = {part for parts in self.stages.input_parts[len(self.stages.arguments) :] for part in parts}
        primals, sizes, shadows, blocks = {}, {}, {}, []
        for leaf in plan.leaves:
            part = leaf.part
            if part in captured:
                primal, own, skipped, extent = frozen(call, part, plan, self.module)
            else:
                primal, own, skipped, extent = self._argument(part, part in plan.written and not leaf.copied)
            if isinstance(part.shape, Array):
                ask(b, self.module, SHARE, primal, extent)  # C code that it is passed to checks its bounds.
                if leaf.copied:
                    blocks.append(b.op("malloc", extent, type=PTR))
                    b.emit("memcpy", [blocks[-1], primal, extent])
                    primal = blocks[-1]
                if leaf.shadow is Shadow.ZEROS:
                    blocks.append(b.op("malloc", extent, type=PTR, zeroed=True))
                    shadows[part] = [b.gep(blocks[-1], skipped)]
            primals[part], sizes[part] = b.gep(primal, skipped), own
        results, gradients = self._outputs(callee, gradient, primals, sizes)
        shadows |= {leaf.part: [gradients[leaf.part]] for leaf in plan.leaves if leaf.shadow is Shadow.LENT}
        operands = plan.operands(primals, sizes, shadows, constant(PTR, 0))
        operands += [constant(part.shape.leaves[0], 1) for part in plan.seeded]
        values, adjoints = plan.results(b.call(callee.name, operands, callee.result_types))
        for part, target in results.items():
            self._note_lengths(part, values[part])
            self._put(target, part, values[part], b.store)
        for part, target in gradients.items():
            if not isinstance(part.shape, Pointer):
                self._put(target, part, adjoints.get(part) or [*shadows[part], *sizes[part]], self._increase)
        for block in blocks:
            b.emit("free", [block])

    def _argument(self, part: Part, is_written: bool) -> tuple[Value, list[Value], Value, Value]:
        """As `frozen`."""
        b, (type, *axes) = self.b, part.shape.leaves
        value = self._add(type, part, "argument", is_written=is_written)
        lengths = [self._add(I64, part, "length") for _ in axes]
        for length in lengths:
            site = Site.at(self.stages.span, "ValueError", "an array is given a length of {0}")
            b.raise_if(b.compare("slt", length, index(0)), self.module, site, length)
        size = part.dtype.itemsize if isinstance(part.shape, Array) else 0
        return value, lengths, index(0), reduce(b.multiply, [*lengths, index(size)])

    def _outputs(
        self,
        callee: Function,
        gradient: Wanted | None,
        primals: dict[Part, Value],
        sizes: dict[Part, list[Value]],
    ) -> tuple[dict[Part, Value], dict[Part, Value]]:
        """The pointers for results and for gradients, in the order in which Python would return them."""
        plan = self.plan
        returned = [part for part in self.stages.result_parts if part.shape.leaves and plan.wants_value]
        # Without the value, what `has_aux` passes on follows the gradient.
        before, after = (returned, []) if not gradient or gradient.with_value else ([], returned[1:])
        null = constant(PTR, 0)
        outer = dict(zip(callee.params, plan.operands(primals, sizes, {}, null), strict=False))
        yields = plan.results(callee.body.yields)[0]

        def result(part: Part) -> Value:
            lengths = yields[part][1 : 1 + getattr(part.shape, "ndim", 0)]
            shape = [polynomial(length).renamed(lambda value: outer.get(value, value)) for length in lengths]
            return self._add(PTR, part, "result", shape=shape)

        results = {part: result(part) for part in before}
        gradients = {part: self._add(PTR, part, "gradient") for part in plan.active}
        return results | {part: result(part) for part in after}, gradients

    def _note_lengths(self, part: Part, words: Sequence[Value]) -> None:
        for length in words[1 : 1 + getattr(part.shape, "ndim", 0)]:
            if self.lengths == standalone.MOST_LENGTHS:
                raise self.stages.refusal("too many arrays are returned to export", "stack them into one")
            (table,) = self.b.call(standalone.LENGTHS, [], [PTR])
            self.b.store(length, self.b.gep(table, index(self.lengths), I64))
            self.lengths += 1

    def _increase(self, amount: Value, cell: Value) -> None:
        self.b.store(self.b.op("fadd", self.b.load(cell, amount.type), amount), cell)

    def _put(
        self, target: Value, part: Part, words: Sequence[Value], put: Callable[[Value, Value], None]
    ) -> None:
        """A number, or each element of an array, unless the caller has passed null."""
        b, (first, *sizes) = self.b, words

        def put_all() -> None:
            if not isinstance(part.shape, Array):
                put(b.cast("zext", first, I8) if first.type == I1 else first, target)
                return
            number = np.finfo(part.dtype).dtype if part.dtype.kind == "c" else part.dtype
            type = I8 if number.kind == "b" else Scalar(number).leaves[0]
            pair, ndim = index(part.dtype.itemsize // number.itemsize), part.shape.ndim
            lengths = [*sizes[:ndim], pair]
            packed = [reduce(b.multiply, [*lengths[axis + 1 :], index(1)]) for axis in range(ndim + 1)]
            steps = [*(b.multiply(step, pair) for step in sizes[ndim:]), index(1)] if sizes[ndim:] else packed

            def along(axis: int, source: Value, cell: Value) -> None:
                def item(i: Value) -> None:
                    moved = (
                        b.gep(at, b.multiply(i, by[axis]), type)
                        for at, by in ((source, steps), (cell, packed))
                    )
                    along(axis + 1, *moved)

                if axis > ndim:
                    put(b.load(source, type), cell)
                else:
                    b.for_(lengths[axis], [], item)

            along(0, first, target)

        b.if_(b.compare("ne", target, constant(PTR, 0)), put_all)

    def _entry(self, body: str) -> str:
        """Takes the same parameters, and hands them to the body in a frame, by way of the runtime."""
        self.module = with_thunks(self.module, [body])
        params = [Value(parameter.value.type) for parameter in self.parameters]
        b = Builder(Region(params), Origin(self.stages.span))
        frame = b.op("alloca", index(len(params) + 1), type=PTR, element=I64)
        for k, param in enumerate(params):
            b.store(param, b.gep(frame, index(k), I64))
        keeps_heap = self.stages.passes_pointers_out() or may_keep_blocks(self.stages)
        settings = map(index, (self.stack, int(keeps_heap), int(self.takes_turns)))
        b.region.yields = b.call(standalone.ATTEMPT, [Symbol(PTR, thunk_name(body)), frame, *settings], [I32])
        name = self.module.unused_name("exported.entry")
        self.module.functions[name] = Function(name, b.region, self.stages.span)
        return name


def _for_c(stages: Stages, goal: Goal) -> Goal:
    """A C pointer has no known size. So nothing is copied, and the caller's gradient is the shadow."""
    pointers = [part for part in stages.parts if isinstance(part.shape, Pointer)]
    if not pointers:
        return goal
    unchanged = frozenset(pointers).difference(goal.active, stages.written)
    return replace(goal, copies=Copies.NONE, constant=unchanged)


def _checked(plan: Plan) -> Plan:
    for leaf in plan.leaves:
        needs_memory = leaf.shadow is Shadow.ZEROS or (
            leaf.shadow is Shadow.LENT and leaf.part in plan.written
        )
        if needs_memory and isinstance(leaf.part.shape, Pointer):
            raise plan.callee.refusal(
                f"`{leaf.part.name}` is written, so it needs a shadow, but its size is unknown",
                hint="export the gradient of a Python function that takes arrays and calls this one",
            )
    return plan
