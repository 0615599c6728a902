"""One derivative of one function, for one call. Callables, reports, checks and timings all run a `Job`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Request
from enzbench.backend.entry import Entry
from enzbench.calling.aliasing import overlapping
from enzbench.calling.call import Call
from enzbench.calling.lending import shadows_may_meet
from enzbench.calling.parameters import Arity
from enzbench.calling.plan import Copies, Groups, Plan, plan_derivative, plan_primal
from enzbench.calling.results import Answer, Outcome
from enzbench.calling.shortcuts import Link, shortcut
from enzbench.calling.tangents import Forms
from enzbench.calling.tape import Tape
from enzbench.calling.trees import Part
from enzbench.calling.workspace import Lanes, Workspace
from enzbench.driver.request import Goal, request_for
from enzbench.driver.stages import Stages, warn
from enzbench.frontends.signature import Capture
from enzbench.transforms.derivative import Derivative, Interface

# Gives the tangents of the inputs, or the seeds of the outputs. A returned array's form is known only late.
Seeds = Callable[[Forms], Lanes]


def ones(forms: Forms) -> Lanes:
    return {part: np.ones(*form) for part, form in forms.items()}


def primal_workspace(call: Call[Stages], copies: Copies) -> Workspace:
    stages = call.callee
    # Finding out what is written takes an analysis, which a plain call of the caller's arrays can do without.
    is_plain = copies is Copies.NONE and all(buffer.is_writable_as_given for buffer in call.buffers.values())
    written = frozenset[Part]() if is_plain else stages.written
    details = (copies, written, () if copies is Copies.NONE else overlapping(call.arrays, written))
    return Workspace(stages.remember(details, lambda: plan_primal(stages, *details)), call, {})


@dataclass(frozen=True)
class _Choice:
    request: Request
    interface: Interface
    plan: Plan


class Job:
    def __init__(self, stages: Stages, goal: Goal, call: Call[Stages] | None = None) -> None:
        """Without a `call`, the derivative can be looked at, but not run."""
        self.stages, self.goal, self.call = stages, goal, call
        self._choice: _Choice | None = None

    @property
    def request(self) -> Request:
        return self._chosen().request

    @property
    def derivative(self) -> Derivative:
        return self.stages.derivative(self._chosen().request)

    @property
    def plan(self) -> Plan:
        return self._chosen().plan

    @property
    def entries(self) -> list[Entry]:
        return self.stages.entries(self._chosen().request)

    def _chosen(self) -> _Choice:
        self._choice = self._choice or self._choose()
        return self._choice

    def _choose(self) -> _Choice:
        """The usual derivative assumes that nothing overlaps what is written."""
        stages, goal, call = self.stages, self.goal, self.call
        opaque, in_place = call.opaque if call else frozenset(), goal.copies is Copies.NONE
        if call and not in_place:
            _refuse_opaque(call, goal.active)
        usual = stages.remember((goal, opaque), lambda: self._usual(opaque))
        if call is None:
            return usual
        groups = overlapping(call.arrays, usual.plan.written)
        if (in_place and shadows_may_meet(usual.plan, call, groups)) or groups:
            return stages.remember((goal, opaque, groups), lambda: self._careful(usual.plan, opaque, groups))
        return usual

    def _usual(self, opaque: frozenset[Part]) -> _Choice:
        stages, goal = self.stages, self.goal
        request = request_for(stages, goal, opaque)
        interface = stages.interface(request)
        primal = plan_primal(stages, goal.copies, stages.parts_at(interface.written))
        return _Choice(request, interface, plan_derivative(primal, interface, goal.active))

    def _careful(self, usual: Plan, opaque: frozenset[Part], groups: Groups) -> _Choice:
        """To this derivative any pointer may be any other. The usual one tells which are written through."""
        stages, goal = self.stages, self.goal
        request = request_for(stages, goal, opaque, set[Part]().union(*groups))
        interface = stages.interface(request)
        plan = plan_derivative(
            plan_primal(stages, goal.copies, usual.written, groups), interface, goal.active
        )
        return _Choice(request, interface, replace(plan, changed_shadows=usual.changed_shadows))

    def workspace(self, seeds: Seeds = ones) -> Workspace:
        """Fresh copies and shadows for one run."""
        assert self.call is not None, "a job without a call cannot run"
        forms = self._forms(self.call)
        return Workspace(self.plan, self.call, seeds(forms) if forms else {})

    def _forms(self, call: Call[Stages]) -> Forms:
        """Those of the seeds that are needed from the start."""
        plan = self.plan
        if plan.mode is Mode.FORWARD:
            parts: Sequence[Part] = [part for part in plan.active if part not in call.lent]
        elif self.stages.float_results or plan.copies is Copies.NONE:
            parts = plan.seeded if plan.mode is Mode.REVERSE else []
        else:
            parts = [part for part in call.arrays if part in plan.written]
        return {
            part: ((plan.width, *call.arrays[part].shape), call.arrays[part].dtype)
            if part.is_memory
            else ((plan.width,), part.dtype)
            for part in parts
        }

    def run(self, seeds: Seeds = ones) -> Outcome:
        space = self.workspace(seeds)
        warn(self._chosen().interface.warnings)
        return sweep(space, self.entries, seeds)

    def record(self) -> Tape:
        """In split mode, runs the forward sweep only."""
        space = self.workspace()
        warn(self._chosen().interface.warnings)
        return Tape(space, *self.entries)

    def shortcut(
        self,
        arity: Arity | None,
        answer: Callable[[Answer], Any],
        guards: Sequence[Capture],
        tangents: Sequence[Any] | None = None,
    ) -> Link | None:
        if self.call is None or self._chosen().interface.warnings:  # Each call has to give them.
            return None
        return shortcut(self.plan, self.call, self.entries[0], arity, answer, guards, tangents)


def sweep(space: Workspace, entries: Sequence[Entry], seeds: Seeds = ones) -> Outcome:
    """Runs a whole derivative: one entry, or the two halves of split mode in a row."""
    if space.plan.mode is not Mode.SPLIT:
        return space.run(*entries)
    tape = Tape(space, *entries)
    return tape.pull(space.seeds or seeds(tape.forms))


def _refuse_opaque(call: Call[Stages], active: Sequence[Part]) -> None:
    for part in filter(call.opaque.__contains__, active):
        raise call.callee.refusal(
            f"no shadow can be made for `{part.name}`, because {call.buffers[part].opacity}",
            hint=f"build one yourself, and pass ez.Duplicated({part.name}, shadow) to ez.autodiff",
        )
