"""Optimisations that need facts which LLVM does not have. Each records what it did, and why it may."""

from collections.abc import Iterable
from itertools import count

from enzbench.analysis.plumbing import reachable
from enzbench.analysis.request import Request
from enzbench.ir.core import Function, Module, Op
from enzbench.ir.prune import prune
from enzbench.plan.costs import LIBRARY_CALL, cost_of
from enzbench.transforms.derivative import Decision
from enzbench.transforms.prepare import hoist_invariant_indices
from enzbench.transforms.speed.extrema import locate_extrema
from enzbench.transforms.speed.give_back import drop_give_backs
from enzbench.transforms.speed.inner_loops import InnerLoops
from enzbench.transforms.speed.interleave import interleave_inputs
from enzbench.transforms.speed.jam import jam_loops
from enzbench.transforms.speed.outer_lanes import batch_outer_loops
from enzbench.transforms.speed.rows import split_lanes

_LOCATED = "Only the winner of this maximum or minimum has a derivative, so it is looked up and not taped."
_GIVEN_BACK = "This update leaves its shadow cell as it was, so the cell is only read."
_INTERLEAVED = "An input's tangents are read many times, so they are first copied to a layout that suits."
_JAMMED = "The iterations of this loop are independent and read the same data, so four run side by side."
_BATCHED = "These iterations are independent and their inner loops uneven, so they run in vector lanes."
_ROWS = "This loop runs along rows of tangents, so it is vectorised along them and not across the lanes."


def improve_primal(module: Module, request: Request) -> list[Decision]:
    """Edits the functions in place, before they are analysed."""
    located = [loop for f in reachable(module, request.function) for loop in locate_extrema(f.body)]
    copies = interleave_inputs(module, request)
    return _decided("locate extremum", located, _LOCATED) + _decided("lay out tangents", copies, _INTERLEAVED)


def improve_derivative(functions: Iterable[Function], module: Module, request: Request) -> list[Decision]:
    """Edits generated functions in place."""
    decisions: list[Decision] = []
    scopes = count()
    for function in functions:
        hoist_invariant_indices(function.body)
        decisions += _decided("keep shadow", drop_give_backs(function.body), _GIVEN_BACK)
        # A derivative that other code asked for may be differentiated again, and is better left simple.
        if request.known_extents and not request.options.atomic:
            decisions += _decided("outer lanes", batch_outer_loops(function.body, function, module), _BATCHED)
        decisions += _decided("rows", split_lanes(function.body), _ROWS)
        decisions += _decided("unroll and jam", jam_loops(function.body, function), _JAMMED)
        InnerLoops(function, decisions, scopes).improve(function.body)
        prune(function)
        _keep_code_small(function)
    return decisions


def _keep_code_small(function: Function) -> None:
    """A call of libm spills every register, so interleaving its loop only takes longer to compile."""
    for loop in (op for op in function.body.walk() if op.code == "for"):
        if any(op.code == "math" and cost_of(op) >= LIBRARY_CALL for op in loop.body.ops):
            loop.attrs.setdefault("hints", (("interleave", 1),))


def _decided(name: str, changed: Iterable[Op], reason: str) -> list[Decision]:
    return [Decision(name, op.origin.span, reason) for op in changed]
