"""The shape of a control-flow graph: its loops, its dominator tree and its dead ends.

Finding it also edits the graph, so that every loop has one header and no dead end is shared.
"""

from collections import Counter

from enzbench.ir.builder import Builder, constant, twin, undefined
from enzbench.ir.cfg import Block, Edge, Graph
from enzbench.ir.core import Origin, Region, Value
from enzbench.ir.order import postorder
from enzbench.ir.types import I32

LARGEST_COPIED_DEAD_END = 40  # Operations and blocks.


class Flow:
    def __init__(self, graph: Graph) -> None:
        entry = graph.blocks[0]
        _unshare_dead_ends(entry, graph.exit)
        self.headers: set[Block] = set()
        # The header of the innermost loop around each block. A header counts as outside its own loop.
        self.level: dict[Block, Block | None] = {}
        self._find_loops(postorder([entry]))
        blocks = postorder([entry])[::-1]
        self.order = {block: position for position, block in enumerate(blocks)}
        self.entrances: dict[Block, list[Block]] = {block: [] for block in blocks}  # Without back edges.
        self._latches: dict[Block, list[Block]] = {header: [] for header in self.headers}
        for block in blocks:
            for edge in block.edges:
                if self.order[edge.target] > self.order[block]:
                    self.entrances[edge.target].append(block)
                else:
                    self._latches[edge.target].append(block)
        self._number_dominator_tree(blocks, graph.exit)

    def dominates(self, above: Block, below: Block) -> bool:
        return 0 <= self._number[below] - self._number[above] < self.size[above]

    def is_dead_end(self, block: Block) -> bool:
        """Whether `block` has one way in, and control never leaves the blocks that it dominates."""
        return len(self.entrances[block]) == 1 and self._escape[block] >= self._depth[block]

    def loop_origin(self, header: Block) -> Origin:
        """The earliest line among the jumps that start an iteration: that of the `for` or `while`.

        Some may lie in inlined helpers. The loop belongs to the innermost function that has them all.
        """
        chains = [_through_calls(block.origin) for block in (header, *self._latches[header])]
        shared = 0
        while all(len(chain) > shared + 1 for chain in chains):
            if len({scope and scope.body for scope in (chain[shared + 1].scope for chain in chains)}) > 1:
                break
            shared += 1
        return min((chain[shared] for chain in chains), key=lambda at: at.span.line if at.span else 0)

    def _find_loops(self, blocks: list[Block]) -> None:
        """A loop is a strongly connected component; without its header, it falls into the inner loops."""
        sources: dict[Block, list[tuple[Block, Edge]]] = {block: [] for block in blocks}
        for block in blocks:
            for edge in block.edges:
                sources[edge.target].append((block, edge))
        pending: list[tuple[Block | None, list[Block]]] = [(None, blocks[::-1])]
        while pending:
            outer, members = pending.pop()
            self.level.update(dict.fromkeys(members, outer))
            for component in _cycles(members, sources):
                inside = set(component)
                entries = [block for block in component if any(s not in inside for s, _ in sources[block])]
                header = entries[0]
                if len(entries) > 1:
                    header, *switches = _dispatch(entries, sources)
                    component += switches
                self.headers.add(header)
                self.level[header] = outer
                pending.append((header, [block for block in component if block is not header]))

    def _number_dominator_tree(self, blocks: list[Block], exit: Block) -> None:
        """Cooper, Harvey and Kennedy's algorithm, which needs one pass once no loop has two entries."""
        parent: dict[Block, Block] = {}
        self._depth = {blocks[0]: 0}
        for block in blocks[1:]:
            common, *others = reversed(self.entrances[block])
            for other in others:
                while common is not other:
                    if self.order[common] > self.order[other]:
                        common = parent[common]
                    else:
                        other = parent[other]
            parent[block], self._depth[block] = common, self._depth[common] + 1
        self.size = dict.fromkeys(blocks, 1)  # Of the block's subtree.
        self._escape = {block: -1 if block is exit else len(blocks) for block in blocks}
        for block in reversed(blocks):  # How far up the tree an edge out of each subtree can lead.
            for edge in block.edges:
                forward = self.order[edge.target] > self.order[block]
                self._escape[block] = min(self._escape[block], self._depth[edge.target] - forward)
            if block in parent:
                self.size[parent[block]] += self.size[block]
                self._escape[parent[block]] = min(self._escape[parent[block]], self._escape[block])
        self._number, unused = {blocks[0]: 0}, {blocks[0]: 1}
        for block in blocks[1:]:
            self._number[block] = unused[parent[block]]
            unused[parent[block]] += self.size[block]
            unused[block] = self._number[block] + 1


def _through_calls(origin: Origin) -> list[Origin]:
    """The inlined calls that lead to `origin`, from the outermost inwards, and then `origin` itself."""
    scopes = origin.scope.outwards() if origin.scope else ()
    calls = [Origin(scope.call, scope=scope.caller) for scope in scopes if scope.caller]
    return [*reversed(calls), Origin(origin.span, scope=origin.scope)]


def _cycles(members: list[Block], sources: dict[Block, list[tuple[Block, Edge]]]) -> list[list[Block]]:
    """The strongly connected components that have a cycle, by Kosaraju's algorithm."""
    unassigned, found = set(members), []
    for root in reversed(postorder(members, unassigned)):
        if root not in unassigned:
            continue
        unassigned.remove(root)
        component = [root]
        for block in component:
            for source, _ in sources[block]:
                if source in unassigned:
                    unassigned.remove(source)
                    component.append(source)
        if len(component) > 1 or any(edge.target is root for edge in root.edges):
            found.append(component)
    return found


def _dispatch(entries: list[Block], sources: dict[Block, list[tuple[Block, Edge]]]) -> list[Block]:
    """Gives a loop with several entries one header, which is told which of them is meant."""
    meant = Value(I32, "goto")
    passed = {entry: [twin(param) for param in entry.params] for entry in entries}
    tests = [Block("dispatch", origin=entries[0].origin) for _ in entries[1:]]
    header = tests[0]
    header.params = [meant, *(param for params in passed.values() for param in params)]
    sources[header] = []
    for number, entry in enumerate(entries):
        for source, edge in sources[entry]:
            given: dict[Block, list[Value]] = {
                other: [undefined(param.type) for param in other.params] for other in entries
            }
            given[entry] = edge.arguments
            edge.target = header
            edge.arguments = [
                constant(I32, number),
                *(value for values in given.values() for value in values),
            ]
            sources[header].append((source, edge))
    for number, (test, rest) in enumerate(zip(tests, [*tests[1:], entries[-1]], strict=True)):
        test.condition = Builder(Region(ops=test.ops), test.origin).compare(
            "eq", meant, constant(I32, number)
        )
        test.edges = [Edge(target, passed.get(target, [])) for target in (entries[number], rest)]
        sources.update({edge.target: [(test, edge)] for edge in test.edges})
    return tests


def _unshare_dead_ends(entry: Block, exit: Block) -> None:
    """Gives each branch its own copy of small code that can only raise, so that it becomes a guard."""
    blocks = postorder([entry])
    cost: dict[Block, int] = {}
    for block in blocks:
        if block is not exit and all(edge.target in cost for edge in block.edges):
            total = 1 + len(block.ops) + sum(cost[edge.target] for edge in block.edges)
            if total <= LARGEST_COPIED_DEAD_END:
                cost[block] = total
    ways_in = Counter(edge.target for block in blocks for edge in block.edges)
    for block in blocks:
        for edge in block.edges if block not in cost else ():
            if edge.target in cost and (ways_in[edge.target] > 1 or edge.target.edges):
                edge.target = _copy_tree(edge.target, {})


def _copy_tree(block: Block, renaming: dict[Value, Value]) -> Block:
    copy = Block(block.label, [twin(param) for param in block.params], origin=block.origin)
    renaming.update(zip(block.params, copy.params, strict=True))
    builder = Builder(Region(ops=copy.ops), Origin())
    for op in block.ops:
        builder.copy(op, renaming)
    copy.condition = block.condition and renaming.get(block.condition, block.condition)
    for edge in block.edges:
        arguments = [renaming.get(value, value) for value in edge.arguments]
        copy.edges.append(Edge(_copy_tree(edge.target, renaming), arguments))
    return copy
