"""Control-flow graphs: what the reader makes of a function, before it is structured into regions."""

from __future__ import annotations

from dataclasses import dataclass, field

from enzbench.ir.core import Function, Op, Origin, Value
from enzbench.ir.types import Type


@dataclass(eq=False, slots=True)
class Edge:
    target: Block
    arguments: list[Value] = field(default_factory=list)  # One for each of the target's parameters.


@dataclass(eq=False, slots=True)
class Block:
    """Operations, then a jump. Parameters take the place of phis.

    With two edges, `condition` chooses the first when true. A block with none is the graph's exit, or
    ends in `unreachable`.
    """

    label: str
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list, repr=False)
    edges: list[Edge] = field(default_factory=list, repr=False)
    condition: Value | None = None
    origin: Origin = field(default_factory=Origin, repr=False)  # Of the jump.


@dataclass(eq=False)
class Graph:
    function: Function  # Its body has the parameters, and nothing else yet.
    blocks: list[Block]  # The first is the entry.
    exit: Block  # A return is an edge to this empty block, whose parameters are the results.
    byval: dict[int, Type] = field(default_factory=dict)  # Parameters that point to the callee's own copy.
