"""The options that would cut a tape.

What `fuse` frees follows from the plan and the measured slots. Another policy or checkpointing can also cost
memory, so each is compiled and measured, but only for a large tape whose slots make it promising.
"""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

from enzbench.analysis.indices import address
from enzbench.analysis.request import Mode
from enzbench.backend.bridge import run_in_threads
from enzbench.diagnostics import EnzymeWarning, Source, Span
from enzbench.inspection.examples import Example
from enzbench.inspection.explain.derivative import Explanation
from enzbench.inspection.explain.measured import MeasuredRun, measured_run
from enzbench.inspection.explain.schedule import example_value
from enzbench.inspection.explain.tape import all_slots
from enzbench.inspection.profile.sampling import PROGRAM_ERRORS
from enzbench.inspection.profile.units import amount
from enzbench.inspection.quiet import discarding_output
from enzbench.ir.core import Op
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.references import called_from
from enzbench.plan.tape import AnySlot, Slot

LARGE_TAPE = 64_000  # Bytes. A smaller one is not worth compiling another derivative for.
_WORTHWHILE = 0.2  # Of the tape.
_SNAPSHOTS = 20
_LONGEST_RUN = 2.0  # Seconds. No other option is tried on a slower derivative.
_SLOWDOWN, _GRACE = 15, 0.3  # One that takes so many times as long, and so many seconds more, is given up.

SourceLine = tuple[Source, int]


@dataclass(frozen=True)
class Saving:
    options: dict[str, Any]
    bytes: int  # About how many it saves.
    sentence: str
    lines: frozenset[SourceLine]  # Those that it relieves.


def line_of(span: Span) -> SourceLine:
    return span.source, span.line


def bytes_by_line(shares: Counter[AnySlot], fallback: Span) -> Counter[SourceLine]:
    lines: Counter[SourceLine] = Counter()
    for slot, share in shares.items():
        lines[line_of(slot.span or fallback)] += share
    return lines


def savings_of(explanation: Explanation, examples: Sequence[Any]) -> list[Saving]:
    """The cheapest in time first. The search ends with one that halves the tape."""
    run, found = explanation.run, list[Saving]()
    if run is None or not run.tape_bytes or explanation.job.mode is Mode.FORWARD:
        return []
    found += filter(None, [_fusing(explanation, run)])
    if run.tape_bytes >= LARGE_TAPE and run.seconds <= _LONGEST_RUN:
        for options, price in _promising(explanation, run):
            if all(2 * saving.bytes < run.tape_bytes for saving in found):
                found += filter(None, [_measured(explanation, run, examples, options, price)])
    return found


def _fusing(explanation: Explanation, run: MeasuredRun) -> Saving | None:
    fusible = (loop for plan in explanation.derivative.plans.values() for loop in plan.fusible)
    held = {
        loop: own
        for loop in fusible
        if _trips(explanation, loop) != 1 and (own := _held_by(explanation, run, [loop]))
    }
    slots = {slot for each in held.values() for slot in each}
    saved = sum(run.shares[slot] for slot in slots)
    if saved < _WORTHWHILE * run.tape_bytes:
        return None
    numbers = sorted({loop.origin.span.line for loop in held if loop.origin.span})
    where = f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
    sentence = (
        f"`fuse=True`, the default of `ez.grad`, would cut the {amount(saved)} that summing on {where} holds "
        "to one iteration's share."
    )
    return Saving({"fuse": True}, saved, sentence, frozenset(line_of(s.span) for s in slots if s.span))


def _held_by(explanation: Explanation, run: MeasuredRun, loops: Iterable[Op]) -> list[AnySlot]:
    """The slots that grow with these primal loops: their own, and those of functions that only they call."""
    module, loops = explanation.derivative.primal, set(loops)
    inside = {op for loop in loops for op in loop.walk()}
    reached_otherwise = [explanation.entry.name]
    for name in reached_otherwise:
        callees = {
            op.attrs.get("callee", "") for op in module.functions[name].body.walk() if op not in inside
        }
        reached_otherwise += callees.intersection(module.functions).difference(reached_otherwise)
    return [
        slot
        for slot, function in all_slots(explanation).items()
        if run.shares[slot]
        if function not in reached_otherwise or any(loop.origin.primal in loops for loop in slot.loops)
    ]


def _trips(explanation: Explanation, loop: Op) -> int | None:
    return example_value(explanation, loop.operands[0], {}) if loop.code == "for" else None


def _promising(explanation: Explanation, run: MeasuredRun) -> Iterable[tuple[dict[str, Any], str]]:
    """Options to try, each with its price."""
    derivative, enough = explanation.derivative, _WORTHWHILE * run.tape_bytes
    options = derivative.request.options
    by_choice = {c.value for plan in derivative.plans.values() for c in plan.cut if c.operands}
    chosen = sum(n for slot, n in run.shares.items() if isinstance(slot, Slot) and slot.value in by_choice)
    if options.tape == "all":
        yield {"tape": "mincut"}, "by computing cheap values again"
    elif options.tape == "mincut" and chosen >= enough:
        yield {"tape": "recompute"}, "by computing values again"
    functions = called_from(derivative.primal, explanation.entry.name)
    loops = [op for function in functions for op in function.body.walk() if op.code in LOOPS]
    loops = [loop for loop in loops if not _fills_an_array(loop)]
    held = {loop: sum(run.shares[s] for s in _held_by(explanation, run, [loop])) for loop in loops}
    longest = max(held, key=held.__getitem__, default=None)
    if longest and not options.checkpoint and sum(held.values()) >= enough:
        snapshots = min(_SNAPSHOTS, max(2, isqrt(_trips(explanation, longest) or _SNAPSHOTS**2)))
        yield {"checkpoint": snapshots}, "by running loops again from snapshots"


def _fills_an_array(loop: Op) -> bool:
    """With a cell in each iteration. Then one snapshot of the array is about as large as the loop's tape."""
    ops = list(loop.body.walk())
    if loop.code != "for" or any(op.code in LOOPS for op in ops):
        return False
    return any(op.code == "store" and loop.counter in address(op.operands[1])[1].unknowns for op in ops)


def _measured(
    explanation: Explanation, run: MeasuredRun, examples: Sequence[Any], options: dict[str, Any], price: str
) -> Saving | None:
    job = explanation.job
    try:
        with discarding_output(), warnings.catch_warnings(action="ignore", category=EnzymeWarning):
            other = Example(job.function, examples, "reverse", job.argnums, job.width, **options)
            if "checkpoint" in options and not any(p.checkpoints for p in other.derivative.plans.values()):
                return None
            other.entries  # noqa: B018 (compiling is no part of the time allowed)
            (after,) = run_in_threads([lambda: measured_run(other)], _GRACE + _SLOWDOWN * run.seconds)
    except (TimeoutError, *PROGRAM_ERRORS):
        return None  # Then it is no advice.
    saved = run.tape_bytes - after.tape_bytes
    if saved < _WORTHWHILE * run.tape_bytes:
        return None
    ((name, value),) = options.items()
    written = f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"
    sentence = (
        f"`{written}` cuts the tape from {amount(run.tape_bytes)} to {amount(after.tape_bytes)}, {price}."
    )
    before, later = (bytes_by_line(each.shares, job.stages.span) for each in (run, after))
    return Saving(options, saved, sentence, frozenset(line for line in before if later[line] < before[line]))
