"""Says what has filled the memory, once the limit is reached."""

import ctypes
from collections import Counter
from collections.abc import Hashable, Sequence

from enzbench.backend.lines import located
from enzbench.backend.runtime.census import SLOTS, Census, by_slot

_BLOCKS_OFFSET = 32  # Of the list of heap blocks in `%Call`.
_NEWEST_BLOCKS = 50_000  # That are looked through for the line that makes most.
_RAISE = "raise the limit with ez.memory_limit(bytes)"


def blame(
    census: Census, slots: Sequence[Hashable], call: int, size: int, label: int, used: int
) -> tuple[str, str]:
    """A clause for the message, and a hint. The refused allocation has `size` and `label`, and counts too."""
    is_tape = 0 < label < SLOTS
    census.now[label if is_tape else 0] += size
    held, own, elsewhere = Counter(by_slot(census.now, slots)), census.now[0], used - census.cost
    if elsewhere > census.cost + size:
        cause = f"; {elsewhere:,} of them belong to living pullbacks, other threads or earlier calls"
        return cause, f"delete the pullbacks that you no longer need, or {_RAISE}"
    if held.total() > own:
        ((slot, share),) = held.most_common(1)
        cause = f"; the largest tape slot is {slot}: {share:,} of the tape's {held.total():,} bytes"
        return cause, f"reverse long loops from snapshots, as with checkpoint=50, or {_RAISE}"
    makers = _makers(call) + Counter({label: size})
    maker = located([address for address, _ in makers.most_common(1)])
    where = f", mostly made at {maker[1].span}" if maker else ""
    return f"; the program's own arrays take {own:,} bytes{where}", f"use less memory, or {_RAISE}"


def _makers(call: int) -> Counter[int]:
    """Bytes, by the address of the code that allocated them."""
    makers: Counter[int] = Counter()
    head = call + _BLOCKS_OFFSET
    block = ctypes.c_uint64.from_address(head).value
    for _ in range(_NEWEST_BLOCKS):
        if block == head:
            break
        block, _, _, size, _, label = (ctypes.c_int64 * 6).from_address(block)
        makers[label] += size * (label >= SLOTS)
    return makers
