"""Lines of LLVM text under construction, with unique names and shared declarations."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from enzbench.ir.core import Constant, Function, Module, Op, Value
from enzbench.ir.types import I32, Type, VectorType
from enzbench.ir.writer.metadata import Metadata
from enzbench.ir.writer.spelling import identifier, literal, result_type

LONGEST_NAME = 200  # LLVM cuts long local names short, and then they may collide.


@dataclass(slots=True)
class Line:
    """One line of LLVM text. Labels, branches and phis belong to their `if`, `for` or `while`."""

    text: str
    function: Function | None = None
    op: Op | None = None
    defines: tuple[tuple[Value, str], ...] = ()  # Each value with its printed name, such as `%"x'"`.


def marked(value: Value, attributes: str, printed: str) -> str:
    """A parameter or an argument."""
    return f"{value.type} {attributes} {printed}" if attributes else f"{value.type} {printed}"


@dataclass
class ModuleText:
    """What the functions of one module share."""

    module: Module
    fastmath: bool
    declarations: dict[str, str] = field(default_factory=dict)
    slots: dict[Hashable, int] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=Metadata)


class FunctionText:
    """Appends instructions to one function, on behalf of the current operation."""

    def __init__(self, shared: ModuleText, function: Function) -> None:
        self.shared = shared
        self.function = function
        self.op: Op | None = None
        self.lines: list[Line] = []
        self.entry_allocas: list[Line] = []
        self.block: str | None = None  # None after a terminator.
        self._names: dict[Value, str] = {}
        self._taken: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        """An unused local name, with its sigil."""
        name = wanted = wanted[:LONGEST_NAME]
        while name in self._taken:
            self._taken[wanted] += 1
            name = f"{wanted}.{self._taken[wanted]}"
        self._taken[name] = 0
        return "%" + identifier(name)

    def name(self, value: Value) -> str:
        """Gives a parameter or result its printed name."""
        by_op = value.op.attrs.get("function", value.op.code) if value.op else "arg"
        name = self._names[value] = self.fresh(value.name or value.variable or by_op)
        return name

    def operand(self, value: Value) -> str:
        return self._names.get(value) or literal(value)

    def typed(self, *values: Value) -> str:
        return ", ".join([f"{value.type} {self.operand(value)}" for value in values])

    def header(self, linkage: str, results: Sequence[Type], suffix: str, marks: Mapping[int, str]) -> Line:
        """`marks` has the attributes of parameters, and `suffix` those of the function."""
        function = self.function
        named = tuple((param, self.name(param)) for param in function.params)
        params = ", ".join(marked(param, marks.get(at, ""), name) for at, (param, name) in enumerate(named))
        text = f"define {linkage}{result_type(results)} @{identifier(function.name)}({params}){suffix} {{"
        return Line(text, function, None, named)

    def enclosed(self, header: Line) -> list[Line]:
        return [header, self.lines[0], *self.entry_allocas, *self.lines[1:], Line("}", self.function)]

    def start(self, label: str) -> None:
        self.block = label
        self.lines.append(Line(f"{label[1:]}:", self.function, self.op))

    def emit(self, text: str, *defines: Value) -> Line:
        if self.block is None:
            self.start(self.fresh("dead"))
        line = Line("  " + text, self.function, self.op, tuple([(v, self._names[v]) for v in defines]))
        self.lines.append(line)
        return line

    def terminate(self, text: str) -> str:
        """Ends the current block, and returns its label."""
        self.emit(text)
        block, self.block = self.block, None
        assert block
        return block

    def define(self, value: Value, text: str) -> Line:
        return self.emit(f"{self.name(value)} = {text}", value)

    def temporary(self, type: Type, name: str, text: str) -> Value:
        """A value that exists in LLVM text only."""
        value = Value(type, name)
        self.emit(f"{self.name(value)} = {text}")
        return value

    def define_all(self, results: Sequence[Value], text: str) -> None:
        """An instruction with no result, one, or a struct of several."""
        if len(results) == 1:
            self.define(results[0], text)
        elif not results:
            self.emit(text)
        else:
            both = self.fresh(self.op.attrs.get("bundle", "results") if self.op else "results")
            type = result_type([result.type for result in results])
            self.emit(f"{both} = {text}")
            for position, result in enumerate(results):
                self.define(result, f"extractvalue {type} {both}, {position}")

    def lane(self, value: Value, lane: int) -> Value:
        """One lane of a vector; a scalar serves every lane."""
        if not isinstance(value.type, VectorType):
            return value
        position = Constant(I32, value=lane)
        return self.temporary(value.type.element, "lane", f"extractelement {self.typed(value, position)}")

    def declare(self, name: str, result: str, params: Sequence[object], attributes: str = "") -> str:
        """Declares a function that the module does not mention, and returns its printed name."""
        printed = "@" + identifier(name)
        if name not in self.shared.declarations:
            text = f"declare {result} {printed}({', '.join(map(str, params))}) {attributes}"
            self.shared.declarations[name] = text.rstrip()
        return printed
