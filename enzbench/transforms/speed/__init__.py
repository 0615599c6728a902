"""Optimisations that need facts which LLVM does not have. Each records what it did, and why it may."""

from collections.abc import Iterable
from itertools import count

from enzbench.ir.core import Function, Op
from enzbench.ir.prune import prune
from enzbench.transforms.derivative import Decision
from enzbench.transforms.prepare import hoist_invariant_indices
from enzbench.transforms.speed.extrema import locate_extrema
from enzbench.transforms.speed.give_back import drop_give_backs
from enzbench.transforms.speed.inner_loops import InnerLoops
from enzbench.transforms.speed.rows import split_lanes

_LOCATED = "Only the winner of this maximum or minimum has a derivative, so it is looked up and not taped."
_GIVEN_BACK = "This update leaves its shadow cell as it was, so the cell is only read."
_ROWS = "This loop runs along rows of tangents, so it is vectorised along them and not across the lanes."


def improve_primal(functions: Iterable[Function]) -> list[Decision]:
    """Edits the functions in place, before they are analysed."""
    return [
        d
        for function in functions
        for d in _decided("locate extremum", locate_extrema(function.body), _LOCATED)
    ]


def improve_derivative(functions: Iterable[Function]) -> list[Decision]:
    """Edits generated functions in place."""
    decisions: list[Decision] = []
    scopes = count()
    for function in functions:
        hoist_invariant_indices(function.body)
        decisions += _decided("keep shadow", drop_give_backs(function.body), _GIVEN_BACK)
        decisions += _decided("rows", split_lanes(function.body), _ROWS)
        InnerLoops(function, decisions, scopes).improve(function.body)
        prune(function)
    return decisions


def _decided(name: str, changed: Iterable[Op], reason: str) -> list[Decision]:
    return [Decision(name, op.origin.span, reason) for op in changed]
