"""The body of one function. Only blocks that the entry reaches are read."""

import re
from collections.abc import Sequence

from enzbench.diagnostics import CompileError, Span
from enzbench.ir.builder import Builder
from enzbench.ir.cfg import Block, Edge, Graph
from enzbench.ir.core import Function, Origin, Region, Symbol, Value
from enzbench.ir.reader.assignments import Record, place_assignments
from enzbench.ir.reader.debug import DebugInfo
from enzbench.ir.reader.instructions import read_instruction
from enzbench.ir.reader.syntax import NAME, Cursor, Scope, Unsupported, unquote
from enzbench.ir.types import Type

_LABEL = re.compile(rf"^({NAME}):.*\n", re.MULTILINE)
_SWITCH_CASES = re.compile(r"\[\n(.*?)\n  \]", re.DOTALL)
_LOCATION = re.compile(r", !dbg (!\d+)")
_RECORD = re.compile(rf"    #dbg_(?:value|declare|assign)\([^!]*? %({NAME}), (!\d+), !DIExpression\(\)")
_UNKNOWN = Origin()


def refusal(found: Unsupported, at: Span | None) -> CompileError:
    what, *hint = found.args
    return CompileError(f"{what} is not supported", at, *hint)


def displayed(name: str) -> str:
    """LLVM's numbers for unnamed values change with every pass, so they are not worth keeping."""
    return "" if name.isdigit() else unquote(name)


class BodyReader:
    def __init__(self, scope: Scope, debug: DebugInfo, function: Function, names: Sequence[str]) -> None:
        self._module, self._debug, self._function = scope, debug, function
        self._values = dict(zip(names, function.params, strict=True))
        self._blocks: dict[str, Block] = {}
        self._unread: list[str] = []
        self._extra: list[Block] = []
        self._exit = Block("return")
        self._prologue = Builder(Region(), _UNKNOWN)  # Computes constant expressions.
        self._phis: dict[Block, list[tuple[Cursor, Type]]] = {}
        self._jumps: list[tuple[str, Edge]] = []
        self._variables: list[tuple[str, str, Block]] = []
        self._records: list[Record] = []

    def named_type(self, name: str) -> Type:
        return self._module.named_type(name)

    def symbol(self, name: str, offset: int = 0) -> Symbol:
        return self._module.symbol(name, offset)

    def local(self, name: str, type: Type) -> Value:
        return self._values[name]  # A definition dominates its uses, and so has been read before them.

    def expression(self, code: str, operands: list[Value], type: Type) -> Value:
        return self._prologue.op(code, *operands, type=type)

    def read(self, body: str, results: Sequence[Type]) -> Graph:
        unlabelled, *parts = _LABEL.split(_SWITCH_CASES.sub(lambda m: f"[{' '.join(m[1].split())} ]", body))
        texts = dict(zip(parts[::2], parts[1::2], strict=True))
        if unlabelled.strip():
            texts = {str(sum(name.isdigit() for name in self._values)): unlabelled, **texts}
        self._exit.params = [Value(type, "retval") for type in results]
        entry = self._block(next(iter(texts)))
        while self._unread:
            label = self._unread.pop()
            self._read_block(label, texts[label])
        self._pass_arguments()
        entry.ops[:0] = self._prologue.region.ops
        self._name_values()
        blocks = [self._blocks[label] for label in texts if label in self._blocks] + self._extra
        self._fill_origins(blocks)
        place_assignments(self._debug, blocks, self._records, self._values)
        return Graph(self._function, blocks, self._exit)

    def _block(self, label: str) -> Block:
        if label not in self._blocks:
            self._blocks[label] = Block(displayed(label))
            self._unread.append(label)
        return self._blocks[label]

    def _read_block(self, label: str, text: str) -> None:
        block = self._blocks[label]
        builder, known = Builder(Region(ops=block.ops), _UNKNOWN), self._function.span
        for line in filter(None, text.split("\n")):
            if line.startswith("    #"):
                self._records.append(Record(line, block, block.ops[-1] if block.ops else None))
                if record := _RECORD.match(line):
                    self._variables.append((record[1], record[2], block))
                continue
            location = _LOCATION.search(line)
            builder.origin = self._debug.origin(location[1]) if location else _UNKNOWN
            known = builder.origin.span or known
            try:
                self._read_line(label, builder, Cursor(line[: location.start()] if location else line, self))
            except Unsupported as found:
                builder.emit("unreachable", [], refusal=refusal(found, known))  # See `normalize/refusals.py`.
                break
        block.origin = builder.origin

    def _read_line(self, label: str, builder: Builder, cursor: Cursor) -> None:
        name, code = "", cursor.take()
        if cursor.accept("="):
            name, code = code[1:], cursor.take()
        block = self._blocks[label]
        if code == "phi":
            cursor.words()
            param = self._values[name] = Value(cursor.type(), displayed(name))
            block.params.append(param)
            self._phis.setdefault(block, []).append((cursor, param.type))
        elif code == "br":
            block.condition = None if cursor.next == "label" else cursor.typed()
            block.edges = [self._edge(label, cursor) for _ in range(2 if block.condition else 1)]
        elif code == "switch":
            self._read_switch(label, builder, cursor)
        elif code == "ret":
            block.edges = [Edge(self._exit, [] if cursor.next == "void" else [cursor.typed()])]
        elif code == "unreachable":
            builder.emit(code, [])
        elif value := read_instruction(builder, code, cursor):
            self._values[name] = value
            if value.op and not value.name:
                value.name = displayed(name)

    def _edge(self, source: str, cursor: Cursor) -> Edge:
        cursor.accept(",")
        cursor.expect("label")
        edge = Edge(self._block(cursor.take()[1:]))
        self._jumps.append((source, edge))
        return edge

    def _read_switch(self, label: str, builder: Builder, cursor: Cursor) -> None:
        """A chain of two-way branches, one for each target."""
        value, default = cursor.typed(), self._edge(label, cursor)
        cursor.expect("[")
        targets: dict[Block, tuple[Edge, list[Value]]] = {}
        for case, edge in cursor.listed(lambda: (cursor.typed(), self._edge(label, cursor)), "]"):
            if edge.target is not default.target:
                targets.setdefault(edge.target, (edge, []))[1].append(case)
        block = self._blocks[label]
        for edge, cases in targets.values():
            builder.region = Region(ops=block.ops)
            matches = [builder.compare("eq", value, case, "case") for case in cases]
            block.condition = matches[0]
            for match in matches[1:]:
                block.condition = builder.op("or", block.condition, match, name="case")
            rest = Block("switch.next", origin=builder.origin)
            block.edges = [edge, Edge(rest)]
            self._extra.append(block := rest)
        block.edges = [default]

    def _pass_arguments(self) -> None:
        """Phis are read last, as they alone can name a value before its definition."""
        incoming: dict[Block, list[dict[str, Value]]] = {}
        try:
            for block, phis in self._phis.items():
                incoming[block] = [self._incoming(cursor, type) for cursor, type in phis]
        except Unsupported as found:
            raise refusal(found, self._function.span) from None
        for source, edge in self._jumps:
            edge.arguments = [choices[source] for choices in incoming.get(edge.target, ())]

    def _incoming(self, cursor: Cursor, type: Type) -> dict[str, Value]:
        def read() -> Value:
            unread = cursor.next[0] == "%" and cursor.next[1:] not in self._values  # From a dead block.
            return Value(type, cursor.take()) if unread else cursor.value(type)

        return {label: value for value, label in cursor.choices(read)}

    def _name_values(self) -> None:
        for name, number, block in self._variables:
            value, variable = self._values.get(name), self._debug.variable(number)
            if type(value) is not Value or value.variable or not variable:
                continue
            # A variable that merely ends up equal to a parameter or a phi does not name it.
            if value in self._function.params:
                if "arg" in self._debug.node(number).fields or value.name.partition(".")[0] in ("", variable):
                    value.variable = variable
            elif value.op or value in block.params or value.name.startswith(variable):
                value.variable = variable
                if not value.op or value.name.startswith(variable):
                    value.name = variable  # Without the digits that LLVM's passes added.
                if value.op and value.op.code == "alloca" and not value.op.origin.span:
                    value.op.origin = self._debug.origin(number)
        for value in self._values.values():
            if type(value) is Value and not value.name:
                value.name = value.variable

    def _fill_origins(self, blocks: list[Block]) -> None:
        """The optimiser forgets the line of what it moves. That takes the line of a user, or a neighbour."""
        following = Origin(self._function.span)
        for block in reversed(blocks):
            if not block.origin.span:
                block.origin = next((op.origin for op in reversed(block.ops) if op.origin.span), following)
            following = block.origin
            for op in reversed(block.ops):
                op.origin = following = op.origin if op.origin.span else following
                for operand in op.operands:
                    if operand.op and not operand.op.origin.span:
                        operand.op.origin = op.origin
