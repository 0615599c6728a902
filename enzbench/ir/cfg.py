"""Control-flow graphs: what front ends build, and what the reader makes of a function.

A front end's graph may also say which source variable holds a value, with `variable(value)
[variable, argument]`. The argument is a distinct number for each parameter, and otherwise 0.
An operation with several results may name the struct that LLVM has for them, with [bundle].
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from enzbench.ir.builder import Builder
from enzbench.ir.core import (
    Constant,
    Declaration,
    Function,
    Global,
    Module,
    Op,
    Origin,
    Region,
    Value,
)
from enzbench.ir.types import I8, ArrayType, Type

PURE = ("readnone", "willreturn")  # The attributes of a declaration that only computes its result.


class Verbatim(Value):
    """A value of a listing, which is known only by LLVM's spelling: that is its `name`."""

    __slots__ = ()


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
    marks: dict[int, str] = field(default_factory=dict)  # LLVM's attributes of parameters, to be written.
    linkage: str = "internal"  # As it is to be written, unless the function is a root.


class GraphBuilder(Builder):
    """Appends operations to the current block, and ends it with a jump or as unreachable."""

    def __init__(self, module: Module, function: Function, origin: Origin) -> None:
        super().__init__(Region(), origin)
        self.module, self.graph = module, Graph(function, [], Block("return"))
        self.start(Block("entry"))

    @property
    def block(self) -> Block:
        return self._block

    @block.setter
    def block(self, block: Block) -> None:
        self._block, self.region.ops = block, block.ops

    def start(self, block: Block) -> None:
        self.graph.blocks.append(block)
        self.block = block

    def jump(self, target: Block, *arguments: Value) -> None:
        self.block.edges, self.block.origin = [Edge(target, list(arguments))], self.origin

    def fork(self, condition: Value, if_true: str, if_false: str) -> tuple[Block, Block]:
        block, yes, no = self.block, Block(if_true), Block(if_false)
        block.condition, block.edges, block.origin = condition, [Edge(yes), Edge(no)], self.origin
        return yes, no

    def give_back(self, results: Sequence[Value]) -> None:
        self.graph.exit.params = [Value(result.type) for result in results]
        self.jump(self.graph.exit, *results)

    def unreachable(self) -> None:
        self.block.origin = self.origin

    def external(
        self,
        callee: str,
        arguments: Sequence[Value],
        types: Sequence[Type] = (),
        attrs: Collection[str] = (),
        name: str = "",
    ) -> list[Value]:
        """Declares a function that is defined elsewhere, and calls it."""
        if callee not in self.module.declarations:
            params = tuple(argument.type for argument in arguments)
            self.module.declarations[callee] = Declaration(
                callee, params, tuple(types), attrs=frozenset(attrs)
            )
        name = name or callee.partition(".")[0]
        return self.emit("call", arguments, types, name, callee=callee, bundle=name).results


def string_constant(name: str, data: bytes) -> Global:
    type = ArrayType(I8, len(data))
    return Global(name, type, Constant(type, value=data), constant=True, align=1)
