"""Finds where a running maximum or minimum comes from, before it is differentiated.

Only one term of a maximum has a derivative, yet the plain adjoint tapes the running value and walks back
through every comparison. A loop that records the winner's index needs neither: the result is then that one
term, computed again.
"""

from functools import partial
from typing import NamedTuple

from enzbench.analysis.nesting import uses_in
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.opcodes import FLOAT, Effect
from enzbench.ir.rewrite import renew_results, rewrite
from enzbench.ir.types import is_float
from enzbench.transforms.speed.subject import Subject


class _Extremum(NamedTuple):
    term: Value
    last_wins: bool  # Of equal terms; the initial value comes before them all.
    combining: list[Op]


def locate_extrema(subject: Subject) -> None:
    def locate(b: Builder, op: Op) -> list[Value] | None:
        if (extremum := _extremum(op)) is None:
            return None
        return _in_two_passes(b, op, extremum) if _is_cheap(op, extremum) else _in_one_pass(b, op, extremum)

    reason = "Only the winner of this maximum or minimum has a derivative, so it is looked up and not taped."
    for loop in rewrite(subject.function.body, locate):
        subject.decide("locate extremum", loop, reason)


def _extremum(loop: Op) -> _Extremum | None:
    if (
        loop.code != "for"
        or loop.attrs.get("descending")
        or "parallel" in loop.attrs
        or len(loop.carried) != 1
    ):
        return None
    _, running, following, _ = loop.carried[0]
    choice = following.op
    if choice not in loop.body.ops or not choice or not is_float(running.type):
        return None
    if effects_of(loop) not in Effect.READS:
        return None
    found = None
    function = choice.attrs.get("function")
    if function in {"fmax", "fmin"} and running in choice.operands:
        position = choice.operands.index(running)
        found = _Extremum(choice.operands[1 - position], (function == "fmax") == bool(position), [choice])
    elif choice.code == "select" and choice.operands[2] is running and (test := choice.operands[0].op):
        term, predicate = choice.operands[1], test.attrs.get("predicate")
        if predicate in {"ogt", "olt", "oge", "ole"} and set(test.operands) == {term, running}:
            found = _Extremum(term, predicate in {"oge", "ole"}, [choice, test])
    if found is None or found.term is running:
        return None
    private = {running, *(op.result for op in found.combining)}
    others = (op for op in loop.body.ops if op not in found.combining)
    return None if any(value in private for op in others for value, _ in uses_in(op)) else found


def _is_cheap(loop: Op, extremum: _Extremum) -> bool:
    others = (op for op in loop.body.ops if op not in extremum.combining)
    return not any(op.regions or (op.code == "math" and op.attrs["function"] != "fabs") for op in others)


def _term_at(b: Builder, loop: Op, extremum: _Extremum, position: Value) -> Value:
    renaming = {loop.counter: position}
    for op in loop.body.ops:
        if op not in extremum.combining:
            b.copy(op, renaming)
    return renaming.get(extremum.term, extremum.term)


def _in_one_pass(b: Builder, loop: Op, extremum: _Extremum) -> list[Value]:
    """For costly terms. The loop carries the winner beside the running value."""
    (count, initial), (column,) = loop.operands, loop.carried

    def consider(position: Value, best: Value, winner: Value) -> list[Value]:
        term = b.op("stop_gradient", _term_at(b, loop, extremum, position))
        renaming = {extremum.term: term, column.param: best}
        for op in reversed(extremum.combining):
            b.copy(op, renaming)
        following, choice = renaming[column.next], extremum.combining[0]
        if choice.code == "select":
            wins = renaming[choice.operands[0]]
        else:
            wins = b.compare("oeq", term, following)
            wins = wins if extremum.last_wins else b.op("and", wins, b.compare("une", best, following))
        return [following, b.select(wins, position, winner, "winner")]

    _, winner = b.for_(count, [b.op("stop_gradient", initial), constant(count.type, -1)], consider, "locate")
    has_won = b.compare("sge", winner, index(0))
    return b.if_(has_won, lambda: [_term_at(b, loop, extremum, winner)], lambda: [initial])


def _in_two_passes(b: Builder, loop: Op, extremum: _Extremum) -> list[Value]:
    """Each can be vectorised. They compare terms for equality, so every copy of those must round alike."""
    count, initial = loop.operands
    for op in loop.body.ops:
        if op.code in FLOAT:
            op.attrs["exact"] = True
    b.region.ops.append(loop)
    best = b.op("stop_gradient", *renew_results(loop), name="best")
    term_at = partial(_term_at, b, loop, extremum)

    def position(step: Value) -> Value:
        """LLVM can vectorise a search for the last match, so the first is sought from the end."""
        return step if extremum.last_wins else b.op("sub", b.add(count, index(-1)), step, flags=("nsw",))

    def consider(step: Value, found: Value) -> list[Value]:
        return [b.select(b.compare("oeq", term_at(position(step)), best), step, found, "winner")]

    (found,) = b.for_(count, [constant(count.type, -1)], consider, "locate")
    has_won = b.compare("sge", found, index(0))
    if not extremum.last_wins:
        has_won = b.op("and", has_won, b.compare("une", initial, best))
    return b.if_(has_won, lambda: [term_at(position(found))], lambda: [initial])
