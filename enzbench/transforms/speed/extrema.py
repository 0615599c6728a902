"""Finds where a running maximum or minimum comes from, before it is differentiated.

Only one term of a maximum has a derivative, yet the plain adjoint tapes the running value and walks back
through every comparison. A loop that records the winner's index needs neither: the result is then that one
term, computed again. Terms are compared for equality, so every copy of them must round alike.
"""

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
        extremum = _extremum(op)
        return _rewrite(b, op, extremum) if extremum else None

    reason = "Only the winner of this maximum or minimum has a derivative, so it is looked up and not taped."
    for loop in rewrite(subject.function.body, locate):
        subject.decide("locate extremum", loop, reason)


def _extremum(loop: Op) -> _Extremum | None:
    if loop.code != "for" or loop.attrs.get("descending") or len(loop.carried) != 1:
        return None
    _, running, following, _ = loop.carried[0]
    choice = following.op
    # The terms are computed twice, so they should be cheap.
    is_cheap = not any(
        op.regions or (op.code == "math" and op is not choice and op.attrs["function"] != "fabs")
        for op in loop.body.ops
    )
    if choice not in loop.body.ops or not choice or not is_float(running.type) or not is_cheap:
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


def _rewrite(b: Builder, loop: Op, extremum: _Extremum) -> list[Value]:
    count, initial = loop.operands
    for op in loop.body.ops:
        if op.code in FLOAT:
            op.attrs["exact"] = True
    b.region.ops.append(loop)
    best = b.op("stop_gradient", *renew_results(loop), name="best")

    def term_at(position: Value) -> Value:
        renaming = {loop.counter: position}
        for op in loop.body.ops:
            if op not in extremum.combining:
                b.copy(op, renaming)
        return renaming.get(extremum.term, extremum.term)

    nobody = constant(count.type, -1)

    def consider(position: Value, winner: Value) -> list[Value]:
        candidate = b.select(b.compare("oeq", term_at(position), best), position, nobody)
        return [
            b.op(
                "intrinsic",
                winner,
                candidate,
                function="smax" if extremum.last_wins else "umin",
                name="winner",
            )
        ]

    (winner,) = b.for_(count, [nobody], consider, "locate")
    has_won = b.compare("sge", winner, index(0))
    if not extremum.last_wins:
        has_won = b.op("and", has_won, b.compare("une", initial, best))
    return b.if_(has_won, lambda: [term_at(winner)], lambda: [initial])
