"""Takes an iteration's temporaries from its thread's own tape, since the heap has one lock for all."""

from enzbench.ir.core import Module, Op, Region
from enzbench.ir.parallel import ops_under
from enzbench.ir.rewrite import at_end, at_start
from enzbench.ir.types import PTR

_ALIGNMENT = 8  # All that the tape's arena promises.


def move_temporaries_to_tape(loop: Op, module: Module) -> None:
    ops = ops_under(loop, module)
    if any(
        op.code == "block_size" or (op.code != "malloc" and op.attrs.get("align", 0) > _ALIGNMENT)
        for op in ops
    ):
        return
    for owner in list(loop.walk()):
        for region in owner.regions:
            _move(region, any(op.code in ("tape_alloc", "free_later") for op in ops_under(region, module)))


def _move(region: Region, uses_tape: bool) -> None:
    """A block may move if the tape will be released again before the region has run twice."""
    ends = [op for op in region.ops if op.code in ("free", "free_later")]
    pairs = [(made, end) for end in ends if (made := end.operands[0].op) and made.code == "malloc"]
    pairs = [(made, end) for made, end in pairs if made in region.ops and made.attrs.get("align", 0) <= 16]
    if uses_tape:
        pairs = [
            (made, end) for made, end in pairs if end.code == "free_later" or _is_released(made, end, region)
        ]
    for made, end in pairs:
        slot = made.attrs.get("slot") or end.attrs.get("slot")
        made.code, made.attrs = "tape_alloc", {"zeroed": made.attrs.get("zeroed"), "slot": slot}
        region.ops.remove(end)
    if pairs and not uses_tape:
        origin = pairs[0][0].origin
        with at_start(region, origin) as b:
            mark = b.op("tape_mark", type=PTR, name="mark")
        with at_end(region, origin) as b:
            b.emit("tape_release", [mark])


def _is_released(made: Op, end: Op, region: Region) -> bool:
    """Whether the first release after it is allocated comes after its end, and takes it away."""
    later = region.ops[region.ops.index(made) :]
    release = next((op for op in later if op.code == "tape_release"), None)
    return bool(release and end in later[: later.index(release)] and release.operands[0].op not in later)
