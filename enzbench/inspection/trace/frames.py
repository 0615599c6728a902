"""Replays a trace in the source's terms: a frame for each call, inlined or not, with its variables.

A variable shows the value that `Places` says it holds, once the run has computed that value. Only the
forward sweep changes variables: what the reverse sweep reads back is an older value, and assigns nothing.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from enzbench.inspection.trace.places import Places, serial_of, serials_in
from enzbench.inspection.trace.steps import Arrays, Frame, Reading, SourceStep, Step, Trace
from enzbench.ir.core import Constant, Op, Origin, Role
from enzbench.ir.history import State, Variable
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.variables import Scope, Version
from enzbench.transforms.derivative import Derivative

LARGEST_ARRAY = 256  # Elements. A larger argument would cost too much to copy for each step that writes it.

Numbers = dict[int | None, int | float]  # By the serial of a version.


@dataclass
class _Call:
    """One call of a function that was not inlined."""

    places: Places | None
    origin: Origin = field(default_factory=Origin)  # Of the operation that it has reached.
    contents: Numbers = field(default_factory=dict)
    derivatives: Numbers = field(default_factory=dict)
    state: State = field(default_factory=dict)
    values: Mapping[Variable, int | float] = field(default_factory=dict)  # As the forward sweep left them.
    is_reversing: bool = False

    def record(self, readings: Iterable[Reading], *, replacing: bool = True) -> None:
        """Of two that bear one version, the second is a copy that a loop carries from its last iteration."""
        for reading in reversed(list(readings)) if replacing else readings:
            known = self.derivatives if "'" in reading.value.name else self.contents
            serial = serial_of(reading.value)
            is_new = replacing or known is self.derivatives or serial not in known
            if is_new and serial is not None and isinstance(reading.content, int | float):
                known[serial] = reading.content

    def forget(self, serials: Iterable[int | None]) -> None:
        for serial in serials:
            self.contents.pop(serial, None)
            self.derivatives.pop(serial, None)

    def look_up(self, state: State, known: Numbers) -> dict[Variable, int | float]:
        found: dict[Variable, int | float] = {}
        for variable, held in state.items():
            if not isinstance(held, Version):
                found |= {variable: held} if known is self.contents else {}
            elif self.places and (serials := [s for s in self.places.serials(held) if s in known]):
                found[variable] = known[serials[0]]
        return found

    def reach(self, state: State | None) -> None:
        if state is not None:
            self.state, self.values = state, self.look_up(state, self.contents)

    def frames(self, *, is_outermost: bool) -> list[Frame]:
        """Its own, and those of the inlined calls that it is in. A library's function has none."""
        if self.places is None or self.places.function.span is None:
            return []
        function, scope = self.places.function, self.origin.scope or self.places.home
        if scope is None:
            return [Frame(function.source_name or function.name, self.origin.span, {}, {})]
        found, span, adjoints = [], self.origin.span, self.look_up(self.state, self.derivatives)
        for each in scope.outwards():
            values = self.values
            if self.is_reversing and (each.caller or not is_outermost):  # This call ended long ago.
                values = self.look_up(self.places.steady(each.body), self.contents)
            found.append(
                Frame(
                    each.function,
                    span,
                    _paired(_visible(values, each)),
                    _paired(_visible(adjoints, each), 0.0),
                )
            )
            span = each.call
        return found[::-1]


def _visible(numbers: Mapping[Variable, int | float], scope: Scope) -> dict[str, Any]:
    outer = _visible(numbers, scope.enclosing) if scope.enclosing else {}
    return outer | {name: number for (home, name), number in numbers.items() if home is scope}


def _paired(numbers: dict[str, Any], missing: float | None = None) -> dict[str, Any]:
    """With one complex number for `z.real` and `z.imag`. A part that has no adjoint yet has `missing`."""
    found = {name: number for name, number in numbers.items() if not name.endswith((".real", ".imag"))}
    for name in [name.rpartition(".")[0] for name in numbers if name not in found]:
        real, imag = (numbers.get(f"{name}.{part}", missing) for part in ("real", "imag"))
        if real is not None and imag is not None:
            found[name] = complex(real, imag)
    return found


def source_steps(derivative: Derivative, trace: Trace, result: Mapping[str, Any]) -> list[SourceStep]:
    """The call, each step of `trace`, and the return, whose adjoints are `result`."""
    return list(_Replay(derivative, trace).run(result))


class _Replay:
    def __init__(self, derivative: Derivative, trace: Trace) -> None:
        self.derivative, self.trace = derivative, trace
        primals = derivative.primal.functions
        self.owners = {op: name for name, function in primals.items() for op in function.body.walk()}
        self._places: dict[str, Places] = {}
        self._inside: dict[Op, set[int | None]] = {}
        self.entry = self.places(derivative.request.function)
        self.stack = [_Call(self.entry, Origin(self.entry.function.span))]
        self.arrays: Arrays = _small(trace.before)
        self.sweep = "forward"

    def places(self, function: str) -> Places:
        if function not in self._places:
            self._places[function] = Places(self.derivative.primal.functions[function])
        return self._places[function]

    def run(self, result: Mapping[str, Any]) -> Iterator[SourceStep]:
        root, number = self.stack[0], -1
        root.record(self.trace.arguments)
        root.reach(self.entry.on_entry.get(self.entry.function.body))
        yield self.moment(0)
        for step in self.trace.steps:
            if step.number != number + 1:
                self.skip(number, step)
            self.take(step)
            number = step.number
            yield self.moment(step.tape_bytes)
        del self.stack[1:]
        root.origin, self.arrays = Origin(self.entry.function.span), _small(self.trace.after)
        self.sweep = "reverse" if self.derivative.plans else "forward"
        (last,) = self.moment(0).frames
        held = self.trace.steps[-1].tape_bytes if self.trace.steps else 0
        yield SourceStep((Frame(last.function, last.span, last.values, dict(result)),), self.sweep, held)

    def skip(self, last: int, step: Step) -> None:
        """Forgets whatever the steps that were cut after number `last` may have changed."""
        del self.stack[1:]
        root = self.stack[0]
        for op in self.entry.function.body.walk():
            root.forget(self.inside(op) if op.code in LOOPS else ())
        root.derivatives.clear()
        root.origin = Origin()
        if last < self.trace.last_forward and self.entry.home:
            root.reach(self.entry.steady(self.entry.home))
        self.sweep = "forward" if step.number <= self.trace.last_forward else "reverse"

    def inside(self, loop: Op) -> set[int | None]:
        if loop not in self._inside:
            self._inside[loop] = serials_in(loop) - set(map(serial_of, loop.operands))
        return self._inside[loop]

    def take(self, step: Step) -> None:
        self.write(step)
        self.sweep = step.sweep or self.sweep
        self.stack[step.depth + 1 :] = [_Call(None) for _ in range(step.depth + 1 - len(self.stack))]
        call, primal = self.stack[-1], self.primal_of(step.op)
        if step.begins and step.op.regions:
            call.forget(self.inside(step.op) | (self.inside(primal) if primal else set()))
        # A branch or a `while` only passes values on, with junk for those that its path did not compute.
        call.record(step.results, replacing=step.begins or step.op.code not in ("if", "while"))
        if primal is None:
            return
        places = call.places = self.places(self.owners[primal])
        call.origin, call.is_reversing = primal.origin, self.sweep == "reverse"
        if step.sweep == "reverse":
            call.state = places.before.get(primal, call.state)
        elif step.begins:
            call.reach(
                places.on_entry.get(primal.regions[0]) if primal.regions else places.before.get(primal)
            )
        elif step.sweep == "forward" and (step.op.origin.role is not Role.TANGENT or step.op.code == "call"):
            call.reach(places.after.get(primal))
        if step.begins and not step.op.regions:
            self.enter(step, primal.attrs.get("callee", ""))

    def enter(self, step: Step, name: str) -> None:
        params = self.derivative.module.functions[step.op.attrs["callee"]].params
        if name not in self.derivative.primal.functions or name in self.derivative.primal.rules:
            return
        callee, given = self.places(name), {reading.value: reading.content for reading in step.operands}
        call = _Call(callee, Origin(callee.function.span), is_reversing=self.sweep == "reverse")
        call.record(
            Reading(param, given[operand])
            for param, operand in zip(params, step.op.operands, strict=False)
            if operand in given and not (isinstance(operand, Constant) and operand.value is None)
        )
        call.reach(callee.on_entry.get(callee.function.body))
        self.stack.append(call)

    def primal_of(self, op: Op | None) -> Op | None:
        while op is not None and op not in self.owners:
            op = op.origin.primal
        return op

    def write(self, step: Step) -> None:
        if step.arrays:
            self.arrays = _small(step.arrays)
        changed = {
            write.array: self.arrays[write.array].copy()
            for write in step.writes
            if write.array in self.arrays
        }
        for write in step.writes:
            if write.array in changed:
                changed[write.array][write.index] = write.content
        self.arrays = {**self.arrays, **changed}

    def moment(self, tape_bytes: int) -> SourceStep:
        frames = [frame for call in self.stack for frame in call.frames(is_outermost=call is self.stack[0])]
        frames = frames or [Frame(self.entry.function.name, None, {}, {})]
        for name, shape in self.trace.shapes.items():
            if name in self.arrays and (self.entry.home, name) in self.entry.fixed:
                frames[0].values[name] = self.arrays[name].reshape(shape)
                if f"{name}'" in self.arrays:
                    frames[0].adjoints[name] = self.arrays[f"{name}'"].reshape(shape)
        return SourceStep(tuple(frames), self.sweep, tape_bytes)


def _small(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if array.size <= LARGEST_ARRAY}
