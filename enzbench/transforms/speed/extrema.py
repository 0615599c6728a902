"""Finds where a running maximum or minimum comes from, before it is differentiated.

Only one term of a maximum has a derivative, yet the plain adjoint tapes the running value and walks back
through every comparison. A loop that records the winner's index needs neither: the result is then that one
term, computed again.
"""

from typing import NamedTuple

from enzbench.analysis.nesting import uses_in
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.opcodes import PURE
from enzbench.ir.types import is_float


class _Extremum(NamedTuple):
    term: Value
    last_wins: bool  # Of equal terms; the initial value comes before them all.
    combining: list[Op]


def locate_extrema(region: Region) -> list[Op]:
    """Returns the loops that it rewrote."""
    ops, region.ops, done = region.ops, [], []
    for op in ops:
        if extremum := _extremum(op):
            _rewrite(Builder(region, op.origin), op, extremum)
            done.append(op)
        else:
            done += [loop for inner in op.regions for loop in locate_extrema(inner)]
            region.ops.append(op)
    return done


def _extremum(loop: Op) -> _Extremum | None:
    if loop.code != "for" or loop.attrs.get("descending") or len(loop.carried) != 1:
        return None
    _, running, following, _ = loop.carried[0]
    choice = following.op
    # The terms are computed twice, so they should be cheap.
    is_cheap = all(
        op is choice
        or (op.code in PURE | {"load"} and op.code != "math")
        or op.attrs.get("function") == "fabs"
        for op in loop.body.ops
    )
    if choice is None or not is_float(running.type) or not is_cheap:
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


def _rewrite(b: Builder, loop: Op, extremum: _Extremum) -> None:
    count, initial = loop.operands
    result, counter = loop.result, loop.body.params[0]
    loop.set_carried([loop.carried[0]._replace(result=twin(result))])
    b.region.ops.append(loop)
    best = b.op("stop_gradient", loop.result, name="best")

    def term_at(position: Value) -> Value:
        renaming = {counter: position}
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
    b.if_(has_won, lambda: [term_at(winner)], lambda: [initial])
    branch = b.region.ops[-1]
    branch.results, result.op = [result], branch
