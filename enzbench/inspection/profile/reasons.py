"""Why a line costs what it does, and what would help, in sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import prod

from enzbench.analysis.nesting import Nesting
from enzbench.analysis.request import Mode
from enzbench.analysis.sums import additions
from enzbench.backend.lines import Place
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.inspection.explain.schedule import example_value
from enzbench.inspection.explain.tape import type_of
from enzbench.inspection.profile.units import amount, duration
from enzbench.inspection.profile.vectors import Vectors
from enzbench.ir.core import Op, Role
from enzbench.ir.opcodes import ALLOCATIONS, COPIES
from enzbench.ir.types import is_float, scalar_of
from enzbench.plan import costs, formulas
from enzbench.plan.tape import AnySlot
from enzbench.rules.table import rule_name

_NOTABLE = 0.1  # Of a line's time or tape.
_CHIEF = 0.4
_COSTLY = 6  # Multiplications.
_MEMORY_WORK = {"allocating": "allocating and clearing memory", "freeing": "freeing memory"}
_MEMORY_WORK |= {"copying": "copying memory", "filling": "filling memory"}
_SWEEPS = {False: "the forward sweep", True: "the reverse sweep"}


@dataclass
class LineFacts:
    seconds: dict[Place, float] = field(default_factory=dict)
    shares: Counter[AnySlot] = field(default_factory=Counter)
    primal: list[Op] = field(default_factory=list)
    generated: list[Op] = field(default_factory=list)
    vectors: dict[Place, Vectors] = field(default_factory=dict)

    def in_sweep(self, is_reverse: bool) -> float:
        return sum(seconds for place, seconds in self.seconds.items() if place.is_reverse == is_reverse)

    def routines(self) -> dict[str, float]:
        """The fraction of its time that each takes, the largest first."""
        whole, parts = sum(self.seconds.values()), dict[str, float]()
        for place, seconds in self.seconds.items():
            if place.routine:
                parts[place.routine] = parts.get(place.routine, 0) + seconds / whole
        return dict(sorted(parts.items(), key=lambda part: -part[1]))

    def widest(self, is_reverse: bool) -> Vectors | None:
        return max((v for place, v in self.vectors.items() if place.is_reverse == is_reverse), default=None)


class Reasons:
    def __init__(self, explanation: Explanation, seconds: float, tape_bytes: int) -> None:
        self.explanation, self.seconds, self.tape_bytes = explanation, seconds, tape_bytes
        self.options = explanation.derivative.request.options
        self.is_forward_mode = explanation.job.mode is Mode.FORWARD
        self._nestings = {each: Nesting(each.body) for each in set(explanation.function_of.values())}

    def why(self, line: LineFacts) -> Iterator[str]:
        yield from self._time(line)
        if loops := self._loops(line):
            yield self._trips(loops)
        yield from self._costly_operations(line)
        if loops:
            yield from self._vectorisation(line, loops[-1])
        yield from self._tape(line)

    def _time(self, line: LineFacts) -> Iterator[str]:
        forward, reverse = line.in_sweep(False), line.in_sweep(True)
        if not line.seconds:
            return
        sweeps = [f"{duration(t)} in {_SWEEPS[k]}" for k, t in ((False, forward), (True, reverse)) if t]
        parts = f"{duration(forward)}, tangents included" if self.is_forward_mode else _listed(sweeps)
        yield f"It takes {(forward + reverse) / self.seconds:.0%} of the time: {parts}."
        notable = [(name, part) for name, part in line.routines().items() if part >= _NOTABLE]
        if notable:
            spent = (f"{part:.0%} {_MEMORY_WORK.get(name, f'in {name}')}" for name, part in notable)
            yield f"Of that, it spends {_listed(spent)}."

    def _loops(self, line: LineFacts) -> list[Op]:
        """The deepest nest around its arithmetic, from the outermost loop in."""

        def nest(op: Op) -> list[Op]:
            return self._nestings[self.explanation.function_of[op]].loops_around(op)[::-1]

        arithmetic = [op for op in line.primal if _is_float_work(op)]
        return max(map(nest, arithmetic or line.primal), key=len, default=[])

    def _trips(self, loops: list[Op]) -> str:
        function = self.explanation.function_of[loops[0]]
        count = formulas.total(loops, self._nestings[function])
        known = [example_value(self.explanation, op.operands[0], {}) for op in loops if op.code == "for"]
        if len(known) == len(loops) and None not in known:
            number = prod(each or 0 for each in known)
            count = f"{number:,}" if count == str(number) else f"`{count}` = {number:,}"
        else:
            count = f"`{count}`"
        within = "" if function is self.explanation.entry else f" in each call of `{title_of(function)}`"
        return f"Its innermost work is done {count} times{within}."

    def _costly_operations(self, line: LineFacts) -> Iterator[str]:
        verbs = {
            Role.PRIMAL: "it computes",
            Role.TANGENT: "its tangents need",
            Role.ADJOINT: "its adjoints need",
            Role.RECOMPUTED: "the reverse sweep repeats",
        }
        found = {role: _costly(op for op in line.generated if op.origin.role is role) for role in verbs}
        if clauses := [f"{verbs[role]} {_listed(names)}" for role, names in found.items() if names]:
            yield f"Among costly operations, {'; '.join(clauses)}."

    def _vectorisation(self, line: LineFacts, loop: Op) -> Iterator[str]:
        clauses: dict[str, list[str]] = {}
        for is_reverse in sorted({place.is_reverse for place in line.seconds}):
            vectors = line.widest(is_reverse)
            if vectors is None:
                clause = "LLVM did not vectorise its loop"
            elif vectors.is_loop:
                clause = f"LLVM vectorised its loop, {vectors.lanes} numbers at a time"
            else:
                clause = f"it works on vectors of {vectors.lanes} numbers"
            clauses.setdefault(clause, []).append(_SWEEPS[is_reverse])
        for clause, sweeps in clauses.items():
            where = "the derivative" if self.is_forward_mode else "both sweeps" if sweeps[1:] else sweeps[0]
            yield f"In {where}, {clause}."
        if _is_scalar(line) and (carried := _carried(loop, sums=False)):
            yield f"Each iteration waits for {_listed(carried)} from the one before."

    def _tape(self, line: LineFacts) -> Iterator[str]:
        if held := line.shares.total():
            yield f"It holds {amount(held)}, {held / self.tape_bytes:.0%} of the tape."
        for slot, share in line.shares.most_common(3):
            if share >= _NOTABLE * held:
                kind = type_of(slot)
                what = f"The {kind}" if kind in ("array", "shadow", "snapshots") else "Saving"
                yield f"{what} `{slot.name}` takes {amount(share)} (`{slot.size}`): {slot.reason}."

    def remedies(self, line: LineFacts) -> Iterator[str]:
        """For its time. Those for its tape are `savings.py`'s."""
        routines, loops = line.routines(), self._loops(line)
        has_arrays = any(op.code in (*ALLOCATIONS, *COPIES) for op in line.primal)  # And not only a tape.
        if has_arrays and sum(routines.get(name, 0) for name in _MEMORY_WORK) >= _CHIEF:
            yield "Fewer arrays would help: make one before the loop, and update it in place."
        calls = [name for name, part in routines.items() if name not in _MEMORY_WORK and part >= _NOTABLE]
        if sum(routines[name] for name in calls) >= _CHIEF:
            yield f"Calling {_listed(calls)} less often would help: reuse results, or find a cheaper formula."
        if loops and _is_scalar(line):
            if _carried(loops[-1], sums=False):
                yield "A recurrence cannot use vectors, but `ez.batch` runs independent ones side by side."
            elif (sums := _carried(loops[-1], sums=True)) and not (
                self.options.fastmath or line.widest(False)
            ):
                yield f"`fastmath=True` lets LLVM reorder the sum {_listed(sums)}, as vectorising it needs."
        repeats = any(op.origin.role is Role.RECOMPUTED and _costly([op]) for op in line.generated)
        if repeats and line.in_sweep(True) > line.in_sweep(False):
            if self.options.checkpoint:
                yield "With more snapshots, a checkpointed loop is repeated less often."
            elif self.options.tape == "recompute":
                yield 'With `tape="mincut"`, costly values are saved and not computed again.'


def _is_float_work(op: Op) -> bool:
    return not op.regions and any(is_float(scalar_of(value.type)) for value in op.results)


def _is_scalar(line: LineFacts) -> bool:
    """In the sweep where it spends more time."""
    return bool(line.seconds) and line.widest(line.in_sweep(True) > line.in_sweep(False)) is None


def _costly(ops: Iterable[Op]) -> list[str]:
    names = (rule_name(op) for op in ops if _is_float_work(op) and costs.cost_of(op) >= _COSTLY)
    return ["division" if name == "fdiv" else f"`{name}`" for name in dict.fromkeys(names)]


def _carried(loop: Op, sums: bool) -> list[str]:
    """The float variables that go round a loop and are, or are not, only added to."""
    columns = (column for column in loop.carried if is_float(column.param.type) and column.param.variable)
    chosen = (column for column in columns if (additions(loop, column) is not None) == sums)
    return list(dict.fromkeys(f"`{column.param.variable}`" for column in chosen))


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
