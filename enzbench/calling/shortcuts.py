"""The fast path: turns a plan into native steps, for calls on numbers, contiguous arrays and trees of them.

The general path serves the first call. Its plan holds for every call with the same types and no overlaps,
so the steps need only check for those.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from enzbench.backend.entry import Entry
from enzbench.calling.call import Call
from enzbench.calling.generators import ShortLoan
from enzbench.calling.parameters import Arity
from enzbench.calling.plan import Leaf, Plan, Shadow
from enzbench.calling.results import Answer
from enzbench.calling.steps import ArraySlots, Slot, Steps, Uncommon
from enzbench.calling.trees import Part, split
from enzbench.frontends.python.types.nodes import children_of
from enzbench.frontends.signature import Array, Capture, Record, Scalar, Static

MAX_SHORTCUTS = 6

Word = Slot | ArraySlots
Given = tuple[Slot, Any]  # Where an object will be, and what the first call had there.
Link = Callable[[Callable[..., Any]], Callable[..., Any]]  # Makes a shortcut, given what to fall back on.


class Learner(ABC):
    """A callable that goes by the shortcuts it has learnt, and failing those by its general path."""

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

    else:
        # A method would cost a Python frame, which is more than a whole native call.
        __call__ = property(attrgetter("_entry"))

    @abstractmethod
    def _general(self, /, *args: Any, **kwargs: Any) -> Any: ...

    def _forget(self) -> None:
        self._entry: Callable[..., Any] = self._general
        self._chained = 0

    def _learn(self, link: Link | None) -> None:
        """Each shortcut falls back on the one before. Old ones go stale, so a long chain starts afresh."""
        if link is not None:
            if self._chained >= MAX_SHORTCUTS:
                self._forget()
            self._entry = link(self._entry)
            self._chained += 1


def shortcut(
    plan: Plan,
    call: Call[Any],
    entry: Entry,
    arity: Arity | None,
    answer: Callable[[Answer], Any],
    guards: Sequence[Capture] = (),
    tangents: Sequence[Any] | None = None,
) -> Link | None:
    """For calls like `call`, unless those are uncommon. `guards` are more variables that must not change.

    With `tangents`, it takes two arguments: the tuple of the primals, and a tuple like `tangents`.
    """
    if plan.callee.changes_arguments:  # Each call is searched for aliases.
        return None
    uncommon = [b.given for b in call.buffers.values() if not _is_plain(b.given, b.array)]
    allowed = min(len(call.generators.loans), 1)  # Two generators might be the same one in another call.
    if arity is None or plan.groups or len(uncommon) > allowed:
        return None
    steps = Steps(arity)
    try:
        result = steps.packed(answer(_Generator(steps, plan, call, entry, guards, tangents)))
    except Uncommon:
        return None
    return lambda fallback: steps.finish(result, fallback)


def _is_plain(given: Any, passed: Any) -> bool:
    """Whether it is null, or a contiguous array of numbers that needed no converting."""
    if type(given) is not np.ndarray:
        return given is None
    return (
        given is passed and given.dtype.kind in "biufc" and given.flags.c_contiguous and given.flags.aligned
    )


def _opened(kind: type, keys: tuple[Any, ...], node: Any) -> tuple[Any, ...] | None:
    """The items of a node, if it is like the one that was seen."""
    children = children_of(node) if type(node) is kind else None
    return tuple(children.values()) if children is not None and tuple(children) == keys else None


class _Generator(Answer):
    """Does in steps what a `Workspace` does at once."""

    def __init__(
        self,
        steps: Steps,
        plan: Plan,
        call: Call[Any],
        entry: Entry,
        guards: Sequence[Capture],
        tangents: Sequence[Any] | None,
    ) -> None:
        self.steps, self.plan, self.call = steps, plan, call
        self.primals: dict[Part, Word] = {}
        self.tangents: dict[Part, Given] = {}
        self.zeros: dict[Part, ArraySlots] = {}
        self.loans: dict[Part, Slot] = {}
        arguments = steps.arguments
        if tangents is not None:
            arguments = self._take_tangents(tuple(tangents))
        for part, given in self._parts([*arguments, *self._captured(guards)], call.values).items():
            self._convert(part, *given)
        self.arrays = {part: word for part, word in self.primals.items() if isinstance(word, ArraySlots)}
        self._copy()
        sizes = {part: self.arrays[part].shape for part in call.sizes}
        shadows = {leaf.part: self._shadow(leaf) for leaf in plan.leaves}
        operands: list[Word] = plan.operands(self.primals, sizes, shadows, Slot(0))
        operands += [steps.double(1.0, part.dtype) for part in plan.seeded for _ in range(plan.width)]
        self.values, self.returned = plan.results(steps.run(entry, operands))
        for loan in self.loans.values():
            steps.called(ShortLoan.end, loan)

    def _take_tangents(self, tangents: tuple[Any, ...]) -> list[Slot]:
        if len(tangents) != len(self.plan.callee.arguments):
            raise Uncommon
        primals, given = (self.steps.items(slot, tangents) for slot in self.steps.arguments)
        self.tangents = self._parts(given, tangents)
        for part, (slot, example) in self.tangents.items():
            if part not in self.plan.active:
                if example is not None:
                    raise Uncommon
                self.steps.require_same(slot, None)
        return primals

    def _captured(self, guards: Sequence[Capture]) -> list[Slot]:
        passed = []
        for capture in (*self.plan.callee.captures, *guards):
            if isinstance(capture.shape, Static):
                self.steps.require_variable(capture.holder, capture.name, capture.shape.value)
            else:
                passed.append(self.steps.held(self.steps.variable(capture.holder, capture.name)))
        return passed

    def _parts(self, slots: Sequence[Slot], examples: Sequence[Any]) -> dict[Part, Given]:
        def items(name: str, record: Record, given: Given) -> list[Given]:
            slot, example = given
            if example is None:
                return [given] * len(record.fields)
            if isinstance(example, tuple):
                return list(zip(self.steps.items(slot, example), example, strict=True))
            if (children := children_of(example)) is None or tuple(children) != record.keys:
                raise Uncommon
            opened = self.steps.called(partial(_opened, type(example), record.keys), slot)
            return list(zip(self.steps.items(opened, (*children,)), children.values(), strict=True))

        callee, found = self.plan.callee, dict[Part, Given]()
        for argument, parts, *given in zip(callee.inputs, callee.input_parts, slots, examples, strict=False):
            found.update(zip(parts, split(argument.name, argument.shape, given, items), strict=True))
        return found

    def _convert(self, part: Part, slot: Slot, example: Any) -> None:
        match part.shape:
            case Scalar(dtype):
                self.primals[part] = self.steps.number(slot, example, dtype)
            case Array(contiguous=False):
                raise Uncommon
            case Array(is_generator=True):
                self.loans[part] = self.steps.called(partial(ShortLoan.of, part), slot)
                state = self.steps.called(lambda loan: loan and loan.array, self.loans[part])
                self.primals[part] = self.steps.array(state, self.call.arrays[part])
            case _ if isinstance(example, MethodType):  # It is a new object at each use.
                raise Uncommon
            case _ if example is None or isinstance(part.shape, Static):
                self.steps.require_same(slot, example)
                self.primals[part] = Slot(0)
            case _:
                array = self.primals[part] = self.steps.array(slot, example)
                if isinstance(part.shape, Array) and part.shape.layout:
                    self.steps.require_lengths(array, part.shape.layout.lengths)

    def _copy(self) -> None:
        for part in (leaf.part for leaf in self.plan.leaves if leaf.copied and leaf.part in self.arrays):
            if part in self.loans:  # It is a copy already.
                continue
            for other in self.arrays.keys() - {part}:
                self.steps.require_apart(self.arrays[part], self.arrays[other])
            self.primals[part] = self.steps.copy(self.arrays[part])

    def _shadow(self, leaf: Leaf) -> Sequence[Word]:
        """Its lanes."""
        steps, width, array = self.steps, self.plan.width, self.arrays.get(leaf.part)
        if leaf.shadow in (Shadow.TANGENT, Shadow.COPIED_TANGENT):
            return self._tangent(leaf, array, *self.tangents[leaf.part])
        if leaf.shadow is not Shadow.ZEROS or array is None:
            return []
        if width > 1:
            return steps.rows(steps.zeros(array.dtype, [Slot(width), *array.shape]), width)
        self.zeros[leaf.part] = steps.zeros(array.dtype, array.shape)
        return [self.zeros[leaf.part]]

    def _tangent(self, leaf: Leaf, primal: ArraySlots | None, slot: Slot, example: Any) -> Sequence[Word]:
        steps, width = self.steps, self.plan.width
        dtype, shape = (primal.dtype, primal.shape) if primal else (leaf.part.dtype, [])
        if primal is None and isinstance(example, float | np.floating):  # The integer 0 may mark a constant.
            return [steps.number(slot, example, dtype)]
        if not _is_plain(example, example) or example.dtype != dtype or (not primal and dtype.itemsize != 8):
            raise Uncommon
        array, is_batched = steps.array(slot, example), example.ndim > len(shape)
        steps.require_shape(array, [Slot(width), *shape] if is_batched else shape)
        is_primal = primal and np.may_share_memory(example, self.call.arrays[leaf.part])
        if leaf.shadow is Shadow.COPIED_TANGENT or is_primal:
            array = steps.copy(array)
        elif primal:
            steps.require_apart(array, primal)
        lanes = steps.rows(array, width) if is_batched else [array]
        return lanes if primal else [steps.element(lane) for lane in lanes]

    def _result(self, part: Part) -> Slot:
        words = self.values[part]
        match part.shape:
            case Scalar(dtype):
                return self.steps.boxed(words[0], dtype)
            case Array(dtype, ndim, True) if ndim:
                return self.steps.copied_out(words[0], words[1:], dtype)
            case Static(value):
                return self.steps.constant(value)
        raise Uncommon

    def _derivative(self, part: Part, batched: bool) -> Slot | None:
        if part in self.zeros and not batched:
            return self.zeros[part].object
        if part not in self.returned:
            return None
        if not (batched or part.is_memory):
            return self.steps.boxed(self.returned[part][0], part.dtype)
        primal, *shape = self.values[part] if part.is_memory else [Slot(0)]
        return self.steps.tangents(primal, self.returned[part], shape, part.dtype, batched)

    def _apply(self, function: Callable[[Any], Any], tree: Any) -> Slot:
        return self.steps.called(function, self.steps.packed(tree))
