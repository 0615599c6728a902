"""The order in which a graph's blocks are visited."""

from collections.abc import Container, Iterable

from enzbench.ir.cfg import Block


def postorder(starts: Iterable[Block], within: Container[Block] | None = None) -> list[Block]:
    """Second edges are followed first, so that the reversed order has `then` before `else`."""
    order: list[Block] = []
    seen: set[Block] = set()
    stack = [(block, False) for block in starts][::-1]
    while stack:
        block, finished = stack.pop()
        if finished:
            order.append(block)
        elif block not in seen and (within is None or block in within):
            seen.add(block)
            stack.append((block, True))
            stack += [(edge.target, False) for edge in block.edges]
    return order
