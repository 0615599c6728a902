"""Chooses what to save and what to recompute, as a minimum cut.

Each value is an edge from its *start* to its *end*, as wide as saving it is dear. The source feeds each
start by an edge as wide as recomputing is dear; each end leads without limit to the starts of its users,
and to the sink if the reverse sweep needs it. A cut must sever every path, so for each value that is
wanted it pays for either saving or recomputing, and recomputing makes the operands wanted in turn.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from enzbench.plan.tape import Candidate

_SOURCE, _SINK = 0, 1


def cheapest(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates, with `saved` and `recomputed` decided. A tie is recomputed."""
    start = {candidate.value: 2 + 2 * k for k, candidate in enumerate(candidates)}
    network = _Network(2 + 2 * len(candidates))
    for candidate in candidates:
        node = start[candidate.value]
        network.connect(_SOURCE, node, candidate.recompute_cost)
        network.connect(node, node + 1, candidate.save_cost)
        for operand in candidate.operands:
            network.connect(start[operand] + 1, node, math.inf)
        if candidate.needed:
            network.connect(node + 1, _SINK, math.inf)
    source_side = network.minimum_cut()
    decided = {candidate.value: candidate for candidate in candidates}
    wanted = [candidate.value for candidate in candidates if candidate.needed]
    while wanted:
        candidate = decided[wanted.pop()]
        if not candidate.saved and not candidate.recomputed:
            saved = start[candidate.value] in source_side
            decided[candidate.value] = replace(candidate, saved=saved, recomputed=not saved)
            wanted += () if saved else candidate.operands
    return list(decided.values())


class _Network:
    """Maximum flow by Dinic's algorithm (1970), in whole numbers so that it ends."""

    def __init__(self, size: int) -> None:
        self.room: list[dict[int, int]] = [{} for _ in range(size)]

    def connect(self, tail: int, head: int, capacity: float) -> None:
        self.room[tail][head] = 1 << 1200 if capacity == math.inf else round(1024 * capacity)
        self.room[head].setdefault(tail, 0)

    def minimum_cut(self) -> set[int]:
        """The nodes that the source still reaches once the flow is greatest."""
        while _SINK in (level := self._levels()):
            onward = {n: [m for m in self.room[n] if level.get(m) == level[n] + 1] for n in level}
            while self._augment(onward):
                pass
        return set(level)

    def _levels(self) -> dict[int, int]:
        level, pending = {_SOURCE: 0}, deque([_SOURCE])
        while pending:
            node = pending.popleft()
            for head, room in self.room[node].items():
                if room and head not in level:
                    level[head] = level[node] + 1
                    pending.append(head)
        return level

    def _augment(self, onward: dict[int, list[int]]) -> bool:
        path = [_SOURCE]
        while path and path[-1] != _SINK:
            choices = onward[path[-1]]
            if choices and self.room[path[-1]][choices[-1]]:
                path.append(choices[-1])
            elif choices:
                choices.pop()
            elif path.pop() != _SOURCE:
                onward[path[-1]].pop()
        edges = list(pairwise(path))
        flow = min((self.room[tail][head] for tail, head in edges), default=0)
        for tail, head in edges:
            self.room[tail][head] -= flow
            self.room[head][tail] += flow
        return bool(edges)
