"""The graphs that the front end builds, in one pass that is cheap to take back.

Nothing has its final name until the program is written. So a value can be named after the variable
that it is later assigned to, and code that was lowered in vain leaves no trace.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.python.reading.source import Code, File
from enzbench.ir.cfg import GraphBuilder, string_constant
from enzbench.ir.core import Function, Global, Module, Origin, Region, Symbol, Value
from enzbench.ir.references import symbols_in
from enzbench.ir.types import PTR, Type
from enzbench.ir.writer import write_graphs

Place = tuple[File, ast.expr | ast.stmt]
TAKE_A_PART = "take its .real, its .imag or its abs(...)"

# A function of the user's must not stand in for one of C's, which LLVM and the engine know by name.
_C_NAME = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma|[jy][01n]"
    r"|f(abs|max|min|mod|ma|dim)|floor|ceil|trunc|l*round|roundeven|l*rint|nearbyint|copysign|remainder"
    r"|sincos|ldexp|frexp|modf)[fl]?|l*abs|(m|c|re)alloc|free|mem(cpy|move|set)|printf|puts|putchar"
    r"|abort|exit|main|enzbench_.*"
)


@dataclass(slots=True, kw_only=True)
class Pair(Value):
    """The two registers of a complex number. No instruction takes it, so neither part can be forgotten."""

    real: Value
    imag: Value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pair) and (self.real, self.imag) == (other.real, other.imag)

    def __hash__(self) -> int:
        return hash((self.real, self.imag))


class FunctionCode(GraphBuilder):
    def __init__(self, program: "ProgramCode", code: Code, name: str) -> None:
        super().__init__(program.module, Function(name, Region(), code.span, source_name=name), Origin())
        self.program, self.name = program, name
        self.place = code.file, code.node
        self.symbol = Symbol(PTR, f".{len(program.functions)}")
        program.functions[self.symbol] = self
        self.registrations: list[Global] = []  # Written whenever the function is.
        self.literals: dict[Value, Value] = {}  # Registers that turned out to be constants.
        self.parts: dict[str, list[str]] = {}  # What each variable was described by: `z.real`, `p[0]`.
        self._arguments: dict[Value, int] = {}  # A number for each parameter that is not yet described.
        self._numbers = count(1)

    @property
    def place(self) -> Place:
        return self._place

    @place.setter
    def place(self, place: Place) -> None:
        self._place, self.origin = place, self.program.origin_of(place)

    def parameter(self, type: Type, name: str) -> Value:
        ref = Value(type, ir_name(name), variable=name)
        self._arguments[ref] = next(self._numbers)
        return ref

    def is_new_parameter(self, ref: Value) -> bool:
        return ref in self._arguments

    def describe(self, ref: Value, variable: str) -> None:
        self.emit("variable", [ref], variable=variable, argument=self._arguments.pop(ref, 0))

    def invoke(
        self, callee: "FunctionCode", arguments: Sequence[Value], types: Sequence[Type], name: str = ""
    ) -> list[Value]:
        """The call goes through the callee's symbol, since its name is not yet known."""
        return self.emit("call_indirect", [callee.symbol, *arguments], types, name, bundle=name).results

    def later(self, build: Callable[[], object]) -> None:
        """Leaves room for operations, without branches, that are decided when all else is known."""
        self.emit("later", [], build=build)

    def mark(self) -> Callable[[], None]:
        """A function that takes back everything built from now on."""
        block, ops, blocks = self.block, len(self.block.ops), len(self.graph.blocks)

        def take_back() -> None:
            del block.ops[ops:], self.graph.blocks[blocks:]
            self.block, block.edges, block.condition = block, [], None

        return take_back

    def finish(self) -> Iterator[Symbol]:
        """Fills in what was left open, and gives the symbols that the function needs."""
        for block in self.graph.blocks:
            ops, block.ops = block.ops, []
            self.block = block
            for op in ops:
                if op.code == "later":
                    self.origin = op.origin
                    op.attrs["build"]()
                elif Pair in map(type, op.operands):
                    raise CompileError("this cannot take a complex number", op.origin.span, TAKE_A_PART)
                else:
                    block.ops.append(op)
            for values in [*(op.operands for op in block.ops), *(edge.arguments for edge in block.edges)]:
                for position, value in enumerate(values):
                    if isinstance(value, Symbol):
                        yield value
                    elif type(value) is Value and value in self.literals:
                        values[position] = self.literals[value]
        for registration in self.registrations:
            self.module.globals[registration.name] = registration
            yield from symbols_in(registration.initializer)


class ProgramCode:
    def __init__(self) -> None:
        self.module = Module()
        self.functions: dict[Symbol, FunctionCode] = {}
        self.sources: dict[str, Source] = {}  # The user's own, by their names in the debug information.
        self._files: dict[Source, str] = {}
        self._origins: dict[Place, Origin] = {}
        self._strings: dict[bytes, str] = {}

    def origin_of(self, place: Place) -> Origin:
        if place not in self._origins:
            file, node = place
            if file.source not in self._files:
                # An edited file may be here twice, once for each of two functions.
                path = f"{file.path}.{len(self.sources)}" if file.path in self.sources else file.path
                self._files[file.source] = path
                self.sources |= {} if file.is_library else {path: file.source}
            column = file.column(node.lineno, node.col_offset)
            self._origins[place] = Origin(Span(file.source, node.lineno, column))
        return self._origins[place]

    def string(self, data: bytes) -> Symbol:
        name = self._strings.setdefault(data, f".str.{len(self._strings)}")
        self.module.globals[name] = string_constant(name, data)
        return Symbol(PTR, name)

    def text(self, entry: FunctionCode) -> str:
        """Everything that `entry` needs. This gives each function its name."""
        reached, names = [entry], Module()
        for code in reached:
            name = names.unused_name(f"{code.name}.py" if _C_NAME.fullmatch(code.name) else code.name)
            names.functions[name] = code.graph.function
            code.symbol.name = code.graph.function.name = name
            for symbol in code.finish():
                if (callee := self.functions.get(symbol)) and callee not in reached:
                    reached.append(callee)
        roots = [entry.symbol.name, *(each.name for code in reached for each in code.registrations)]
        return write_graphs(self.module, [code.graph for code in reached], roots, self._files)


def name_after(ref: Value, variable: str, *, replacing: bool = False) -> None:
    """A register keeps the name of the first variable that holds it."""
    if type(ref) is Value and (replacing or not ref.variable):
        ref.name, ref.variable = ir_name(variable), variable


def ir_name(variable: str) -> str:
    """`params["w"][0]` is `params.w.item0`, which LLVM prints without escapes."""
    named = re.sub(r"\[(\d+)\]", r".item\1", variable)
    return re.sub(r"\[(.*?)\]", lambda key: "." + re.sub(r"\W+", "_", key[1]).strip("_"), named)
