"""Works on a copy of an input whose tangents are read many times, so that we choose their layout.

The caller's tangents are W separate rows. A loop that mixes them with adjacent lanes would gather W rows at
every step; the copy gathers them once. A loop that only reads them keeps rows, but the caller's are often a
power of two apart, and then evict each other from the cache; the copy's are not.
"""

from enzbench.analysis.nesting import Nesting, root_of
from enzbench.analysis.request import Mode, Use
from enzbench.ir.builder import index
from enzbench.ir.core import Function, Module, Op, Origin, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.ir.rewrite import at_end, at_start, replace_uses
from enzbench.ir.types import PTR
from enzbench.transforms.checks.runtime import extent_around
from enzbench.transforms.speed.subject import Subject

_MOST_EXTENTS = 60  # The runtime looks no further.


def interleave_inputs(subject: Subject) -> None:
    entry, module, request = subject.function, subject.module, subject.request
    extents = sum(param.type == PTR for param in entry.params) * (1 + request.width)
    if (
        entry.name != request.function
        or request.mode is not Mode.FORWARD
        or request.width == 1
        or not request.known_extents
        or extents > _MOST_EXTENTS
    ):
        return
    inputs = [
        k for k, use in enumerate(request.params) if use is Use.INPUT and any(request.elements[k : k + 1])
    ]
    reused = _reused(entry)
    chosen = [k for k in inputs if entry.params[k] in reused]
    has_calls = any(op.attrs.get("callee") in module.functions for op in entry.body.walk())
    if not chosen or has_calls or PTR in entry.result_types or not request.disjoint:
        return
    written = subject.dependences.memory.written_params
    reason = "An input's tangents are read many times, so they are first copied to a layout that suits."
    for param in [entry.params[k] for k in chosen if k not in written]:
        # Without fastmath a sum keeps its order, so no loop with one can be vectorised along rows.
        copy = _copy(module, entry, param, reused[param] or not request.options.fastmath)
        subject.decide("lay out tangents", copy, reason)


def _reused(entry: Function) -> dict[Value, bool]:
    """The pointers that inner loops read, and whether any such loop also uses a local array."""
    nesting, found = Nesting(entry.body), dict[Value, bool]()
    for loop in (op for op in entry.body.walk() if op.code == "for" and nesting.loops_around(op)):
        roots = {root_of(access.pointer) for op in loop.body.ops for access in accesses(op)}
        has_local = any(root.op and root.op.code in ALLOCATIONS for root in roots)
        found |= {root: has_local or found.get(root, False) for root in roots}
    return found


def _copy(module: Module, entry: Function, param: Value, adjacent: bool) -> Op:
    origin = Origin(entry.span, note="a copy, whose tangents are laid out for the loops")
    with at_start(entry.body, origin) as b:
        offset, size = extent_around(b, module, param)
        block = b.op("malloc", size, type=PTR, name=f"{param.name}.copy", rows=not adjacent)
        block.variable = param.variable
        start = b.gep(param, b.op("sub", index(0), offset))
        copy = b.emit("memcpy", [block, start, size], whole_argument=True)
        replace_uses(entry.body, {param: b.gep(block, offset)})
    with at_end(entry.body, origin) as b:
        b.emit("free", [block])
    return copy
