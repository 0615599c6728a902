"""Works on a copy of an input whose tangents are read many times, so that we choose their layout.

The caller's tangents are W separate rows. A loop that mixes them with adjacent lanes would gather W rows at
every step; the copy gathers them once. A loop that only reads them keeps rows, but the caller's are often a
power of two apart, and then evict each other from the cache; the copy's are not.
"""

from enzbench.analysis.memory import accesses, analyse_memory
from enzbench.analysis.nesting import Nesting, root_of
from enzbench.analysis.request import Mode, Request, Use
from enzbench.ir.builder import Builder, index, replace_uses
from enzbench.ir.core import Function, Module, Op, Origin, Region, Value
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.ir.types import PTR
from enzbench.transforms.shadow.extents import extent_around

_MOST_EXTENTS = 60  # The runtime looks no further.


def interleave_inputs(module: Module, request: Request) -> list[Op]:
    """Edits the entry function in place, and returns the copies that it added."""
    entry = module.functions[request.function]
    extents = sum(param.type == PTR for param in entry.params) * (1 + request.width)
    if (
        request.mode is not Mode.FORWARD
        or request.width == 1
        or not request.known_extents
        or extents > _MOST_EXTENTS
    ):
        return []
    inputs = [
        k for k, use in enumerate(request.params) if use is Use.INPUT and any(request.elements[k : k + 1])
    ]
    reused = _reused(entry)
    chosen = [k for k in inputs if entry.params[k] in reused]
    has_calls = any(op.attrs.get("callee") in module.functions for op in entry.body.walk())
    if not chosen or has_calls or PTR in entry.result_types or not request.disjoint:
        return []
    written = analyse_memory(module, entry.name).written_params
    params = [entry.params[k] for k in chosen if k not in written]
    # Without fastmath a sum keeps its order, so no loop with one can be vectorised along rows.
    return [_copy(module, entry, param, reused[param] or not request.options.fastmath) for param in params]


def _reused(entry: Function) -> dict[Value, bool]:
    """The pointers that inner loops read, and whether any such loop also uses a local array."""
    nesting, found = Nesting(entry.body), dict[Value, bool]()
    for loop in (op for op in entry.body.walk() if op.code == "for" and nesting.loops_around(op)):
        roots = {root_of(access.pointer) for op in loop.body.ops for access in accesses(op)}
        has_local = any(root.op and root.op.code in ALLOCATIONS for root in roots)
        found |= {root: has_local or found.get(root, False) for root in roots}
    return found


def _copy(module: Module, entry: Function, param: Value, adjacent: bool) -> Op:
    b = Builder(Region(), Origin(entry.span, note="a copy, whose tangents are laid out for the loops"))
    offset, size = extent_around(b, module, param)
    block = b.op("malloc", size, type=PTR, name=f"{param.name}.copy", rows=not adjacent)
    block.variable = param.variable
    copy = b.emit("memcpy", [block, b.gep(param, b.op("sub", index(0), offset)), size], whole_argument=True)
    replace_uses(entry.body, {param: b.gep(block, offset)})
    entry.body.ops[:0] = b.region.ops
    if not entry.body.never_ends:
        Builder(entry.body, b.origin).emit("free", [block])
    return copy
