"""Says what has filled the memory, once the limit is reached."""

import ctypes
from collections import Counter
from collections.abc import Hashable, Sequence

from enzbench.backend.bridge.census import SLOTS, Census, by_slot
from enzbench.backend.lines import located

_BLOCKS_OFFSET = 32  # Of the list of heap blocks in `Call` of `records.h`.
_NEWEST_BLOCKS = 50_000  # That are looked through for the line that makes most.


def blame(
    census: Census, slots: Sequence[Hashable], call: int, size: int, label: int, used: int
) -> tuple[str, str]:
    """A clause for the message, and a hint. The refused allocation has `size` and `label`, and counts too."""
    census.now[label if 0 < label < SLOTS else 0] += size
    held, own, elsewhere = Counter(by_slot(census.now, slots)), census.now[0], used - census.cost
    causes, ways = [], []
    if 4 * elsewhere > used + size:
        causes.append(f"{elsewhere:,} are held by living pullbacks, other threads or earlier calls")
        ways.append("delete the pullbacks that you no longer need")
    if held.total() > own:
        ((slot, share),) = held.most_common(1)
        causes.append(f"the largest tape slot is {slot}: {share:,} of the tape's {held.total():,}")
        ways.append("reverse long loops from snapshots, as with checkpoint=50")
    else:
        maker = located(address for address, _ in (_makers(call) + Counter({label: size})).most_common(1))
        where = f", and most were made at {maker[1].span}" if maker else ""
        causes.append(f"the program's own arrays take {own:,}{where}")
        ways.append("use less memory")
    return "; ".join(causes), ", or ".join([*ways, "raise the limit with ez.memory_limit(bytes)"])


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
