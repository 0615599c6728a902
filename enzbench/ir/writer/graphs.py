"""The graphs that front ends build. Their blocks are LLVM's own, and their origins become debug lines."""

from collections.abc import Mapping

from enzbench.diagnostics import Source, Span
from enzbench.ir.cfg import Block, Edge, Graph
from enzbench.ir.core import Op, Origin, Value
from enzbench.ir.writer.control import choices, write_return
from enzbench.ir.writer.metadata import on_function, on_instruction
from enzbench.ir.writer.operations import write_operation
from enzbench.ir.writer.spelling import literal
from enzbench.ir.writer.text import FunctionText, Line, ModuleText


class GraphText(FunctionText):
    """Blocks come in any order, so a value or a label is named where it first appears."""

    def __init__(self, shared: ModuleText, graph: Graph, files: Mapping[Source, str]) -> None:
        """`files` has the name of each source."""
        super().__init__(shared, graph.function)
        self._graph, self._files, self._metadata = graph, files, shared.metadata
        self._labels: dict[Block, str] = {}
        self._locations: dict[int, str] = {}
        self._dbg = ""  # What ends the instructions of the current origin.
        self._scope = self._unplaced = ""
        if span := self.function.span:
            self._scope = self._metadata.function(self.function.source_name, self._file(span), span.line)

    def stand_in(self, scope: str, line: int) -> None:
        """Puts a function without spans on one line."""
        self._scope, self._unplaced = scope, on_instruction(self._metadata.location(scope, line))

    def name(self, value: Value) -> str:
        return self._names.get(value) or super().name(value)

    def operand(self, value: Value) -> str:
        return self.name(value) if type(value) is Value else literal(value)

    def emit(self, text: str, *defines: Value) -> Line:
        return super().emit(text + self._dbg)

    def definition(self, linkage: str) -> list[Line]:
        graph = self._graph
        suffix = "".join(f" {word}" for word in sorted(self.function.attrs))
        suffix += on_function(self._scope) if self._scope else ""
        header = self.header(linkage, [result.type for result in graph.exit.params], suffix, graph.marks)
        incoming: dict[Block, list[tuple[Block, Edge]]] = {}
        for block in graph.blocks:
            for edge in block.edges:
                incoming.setdefault(edge.target, []).append((block, edge))
        for block in graph.blocks:
            self.start(self._label(block))
            if block.params:
                self._write_phis(block, incoming[block])
            for op in block.ops:
                self.op = op
                self._stand_at(op.origin)
                (GraphText._write_variable if op.code == "variable" else write_operation)(self, op)
            self._stand_at(block.origin)
            self._write_jump(block)
        return self.enclosed(header)

    def _label(self, block: Block) -> str:
        if block not in self._labels:
            self._labels[block] = self.fresh(block.label)
        return self._labels[block]

    def _write_phis(self, block: Block, incoming: list[tuple[Block, Edge]]) -> None:
        self._stand_at(incoming[0][0].origin)
        sources = [(self._label(source), edge.arguments) for source, edge in incoming]
        for position, param in enumerate(block.params):
            self.emit(f"{self.name(param)} = phi {param.type} {choices(self, sources, position)}")

    def _write_jump(self, block: Block) -> None:
        if not block.edges:
            self.terminate("unreachable")
        elif block.edges[0].target is self._graph.exit:
            write_return(self, block.edges[0].arguments)
        else:
            condition = [self.typed(block.condition)] if block.condition else []
            labels = [f"label {self._label(edge.target)}" for edge in block.edges]
            self.terminate(f"br {', '.join([*condition, *labels])}")

    def _write_variable(self, op: Op) -> None:
        (value,), span, attrs = op.operands, op.origin.span, op.attrs
        assert span
        place = self._scope_at(span), self._file(span), span.line
        variable = self._metadata.variable(*place, attrs["variable"], value.type, attrs["argument"])
        location = self._locations[id(op.origin)]
        super().emit(f"  #dbg_value({self.typed(value)}, {variable}, !DIExpression(), {location})")

    def _stand_at(self, origin: Origin) -> None:
        span = origin.span
        if span and id(origin) not in self._locations:
            self._locations[id(origin)] = self._metadata.location(
                self._scope_at(span), span.line, span.column
            )
        self._dbg = on_instruction(self._locations[id(origin)]) if span else self._unplaced

    def _file(self, span: Span) -> str:
        return self._metadata.file(self._files[span.source])

    def _scope_at(self, span: Span) -> str:
        home = self.function.span or span
        return (
            self._scope
            if span.source == home.source
            else self._metadata.in_file(self._scope, self._file(span))
        )
