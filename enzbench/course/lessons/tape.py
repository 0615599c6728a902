"""Lesson 6: branches, loops and calls."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from enzbench.course.answers import Code, number, result
from enzbench.course.verdict import Hint
from enzbench.inspection.explain.tape import Tape
from enzbench.views.report import Report, explain


def measured(f: Code, *args: Any, **options: Any) -> Tape:
    """The tape of a real run."""
    report = explain(f, *args, show=(), **options)
    assert isinstance(report, Report)
    return report.tape


def size(answer: Code, f: Code, floats: Sequence[float], counts: Sequence[Sequence[int]]) -> str:
    """`answer` gives the bytes from the trip counts, which are the last arguments of `f`.

    After the teacher's `counts`, it is tried on loops that never run, that run once, and that run long.
    """
    for count in (*counts, *product((0, 1, 2, 301), repeat=len(counts[0]))):
        given, tape = number(result(answer, *count), "The result"), measured(f, *floats, *count)
        if given != tape.bytes:
            arguments = ", ".join(map(str, count))
            raise Hint(f"`{answer.__name__}({arguments})` is {given:g}. {_diagnosis(given, tape)}")
    return f"The engine's formula is {tape.formula}."


def _diagnosis(given: float, tape: Tape) -> str:
    assert tape.bytes is not None
    if given * 8 == tape.bytes:
        return "That counts values. How many bytes has a double?"
    if given > tape.bytes and all(slot.type == "i1" for slot in tape.slots):
        return "That is too many. Does any rule here need a float? What else must the reverse sweep know?"
    if given > tape.bytes:
        return "That is too many. A sum, or a product with a constant, needs no value to be reversed."
    lines = sorted({slot.line for slot in tape.slots if slot.line})
    return (
        f"That is too few. The tape has {len(tape.slots)} slots, for values from line "
        f"{' and '.join(map(str, lines))} of the cell. How often is each written?"
    )
