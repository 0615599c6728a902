"""LLVM text, written in one pass and cheap to take back.

Registers, labels and symbols are numbered placeholders (`%.7`, `@.2`) until the module is printed.
So a value can be named after the variable that it is later assigned to, and code that was lowered
in vain leaves no trace.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count

from enzbench.frontends.python.output.debug import DebugInfo, Place, escaped
from enzbench.frontends.python.reading.source import Code

_REGISTER = re.compile(r"%\.\d+")
_SYMBOL = re.compile(r"@[\w.]+")
# A function of the user's must not stand in for one of C's, which LLVM and the engine know by name.
_C_NAME = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma|[jy][01n]"
    r"|f(abs|max|min|mod|ma|dim)|floor|ceil|trunc|l*round|roundeven|l*rint|nearbyint|copysign|remainder"
    r"|sincos|ldexp|frexp|modf)[fl]?|l*abs|(m|c|re)alloc|free|mem(cpy|move|set)|printf|puts|putchar"
    r"|abort|exit|main|enzbench_.*"
)


@dataclass(eq=False)
class Block:
    label: str
    phis: list[str] = field(default_factory=list)
    lines: list[str | Callable[[], list[str]]] = field(default_factory=list)  # Some are decided last.


class Names:
    """Hands out distinct LLVM names."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def new(self, wanted: str) -> str:
        name = f"{wanted}.{self._uses[wanted]}" if self._uses[wanted] else wanted
        self._uses[wanted] += 1
        return name if name.isascii() else f'"{escaped(name.encode())}"'


class FunctionText:
    def __init__(self, module: "ModuleText", code: Code, name: str) -> None:
        self.module, self.name = module, name
        self.symbol = module.add(self)
        self.scope = module.debug.function(code, name)
        self.place: Place = (code.file, code.node)
        self.parameters: list[tuple[str, str]] = []
        self.result_type = "void"
        self.linkage, self.attributes = "internal", ""
        self.literals: dict[str, str] = {}  # Registers that turned out to be constants.
        self._numbers = count()
        self._names: dict[str, str] = {}
        self._variables: set[str] = set()
        self._arguments: dict[str, int] = {}  # A number for each parameter that is not yet described.
        self._stack: list[str] = []
        self.block = self.new_block("entry")
        self._blocks = [self.block]

    def register(self, name: str) -> str:
        ref = f"%.{next(self._numbers)}"
        self._names[ref] = name
        return ref

    def rename(self, ref: str, variable: str) -> None:
        """A value keeps the name of the first variable that holds it."""
        if ref in self._names and ref not in self._variables:
            self._names[ref] = variable
            self._variables.add(ref)

    def parameter(self, name: str) -> str:
        ref = self.register(name)
        self.rename(ref, name)
        self._arguments[ref] = int(ref[2:])
        return ref

    def is_new_parameter(self, ref: str) -> bool:
        return ref in self._arguments

    def describe(self, type_: str, ref: str, variable: str) -> None:
        argument = self._arguments.pop(ref, 0)
        described = self.module.debug.variable(self.scope, self.place, variable, type_, argument)
        self.block.lines.append(f"  #dbg_value({type_} {ref}, {described}, !DIExpression(), {self.location})")

    @property
    def location(self) -> str:
        return self.module.debug.location(self.scope, self.place)

    def do(self, instruction: str) -> None:
        self.block.lines.append(f"{instruction}, !dbg {self.location}")

    def value(self, instruction: str, name: str = "") -> str:
        ref = self.register(name or instruction.partition(" ")[0])
        self.do(f"{ref} = {instruction}")
        return ref

    def call(self, result: str, name: str, *arguments: str, attributes: str = "") -> str:
        """Calls an intrinsic or a C function, given typed arguments such as "double %x"."""
        types = ", ".join(argument.partition(" ")[0] for argument in arguments)
        self.module.declare(name, f"declare {result} @{name}({types}) {attributes}")
        instruction = f"call {result} @{name}({', '.join(arguments)})"
        if result != "void":
            return self.value(instruction, name.removeprefix("llvm.").partition(".")[0])
        self.do(instruction)
        return ""

    def stack_slot(self, type_: str, name: str) -> str:
        ref = self.register(name)
        self._stack.append(f"{ref} = alloca {type_}")
        return ref

    def phi(self, block: Block, ref: str, type_: str, incoming: Iterable[tuple[object, Block]]) -> None:
        pairs = ", ".join(f"[ {value}, {source.label} ]" for value, source in incoming)
        block.phis.append(f"{ref} = phi {type_} {pairs}, !dbg {self.location}")

    def new_block(self, name: str) -> Block:
        return Block(self.register(name))

    def start(self, block: Block) -> None:
        self._blocks.append(block)
        self.block = block

    def jump(self, target: Block) -> None:
        self.do(f"br label {target.label}")

    def fork(self, condition: str, if_true: str, if_false: str) -> tuple[Block, Block]:
        yes, no = self.new_block(if_true), self.new_block(if_false)
        self.do(f"br i1 {condition}, label {yes.label}, label {no.label}")
        return yes, no

    def mark(self) -> Callable[[], None]:
        """A function that takes back everything written from now on."""
        block, lines, blocks = self.block, len(self.block.lines), len(self._blocks)

        def take_back() -> None:
            del block.lines[lines:], self._blocks[blocks:]
            self.block = block

        return take_back

    def text(self, linkage: str) -> str:
        parameters = ", ".join(f"{type_} {ref}" for type_, ref in self.parameters)
        head = f"define {linkage}{self.result_type} {self.symbol}({parameters}) {self.attributes}"
        lines = [f"{head}!dbg {self.scope} {{"]
        for block in self._blocks:
            lines.append(f"{block.label}:")
            for line in [*(self._stack if block is self._blocks[0] else block.phis), *block.lines]:
                lines += [f"  {text}" for text in ([line] if isinstance(line, str) else line())]
        names, final = Names(), dict(self.literals)

        def named(match: re.Match[str]) -> str:
            if match[0] not in final:
                final[match[0]] = "%" + names.new(self._names[match[0]])
            return final[match[0]]

        return _REGISTER.sub(named, "\n".join([*lines, "}"])).replace("\n%", "\n")


class ModuleText:
    def __init__(self) -> None:
        self.debug = DebugInfo()
        self._functions: dict[str, FunctionText] = {}
        self._others: dict[str, str] = {}  # Declarations and constants.
        self._strings: dict[bytes, str] = {}
        self._companions: dict[str, dict[str, None]] = {}

    def add(self, function: FunctionText) -> str:
        symbol = f"@.{len(self._functions)}"
        self._functions[symbol] = function
        return symbol

    def declare(self, name: str, text: str) -> None:
        self._others[f"@{name}"] = text

    def attach(self, symbol: str, text: str) -> None:
        """Adds a global that is printed whenever the function `symbol` is."""
        self._companions.setdefault(symbol, {})[text] = None

    def string(self, data: bytes) -> str:
        if data not in self._strings:
            symbol = self._strings[data] = f"@.str.{len(self._strings)}"
            constant = f'[{len(data)} x i8] c"{escaped(data)}"'
            self._others[symbol] = f"{symbol} = private unnamed_addr constant {constant}"
        return self._strings[data]

    def text(self, entry: FunctionText) -> tuple[str, str]:
        """Everything that `entry` needs, and the name that it got."""
        names, parts, others = Names(), [], []
        final: dict[str, str] = {}
        reached = [entry.symbol]
        seen = set(reached)
        for symbol in reached:
            if function := self._functions.get(symbol):
                final[symbol] = "@" + names.new(symbol_name(function.name))
                text = function.text("" if function is entry else f"{function.linkage} ")
                parts.append("\n".join([text, *self._companions.get(symbol, ())]))
                text = parts[-1]
            else:
                text = self._others.get(symbol, "")
                others += [text] * bool(text)
            new = [found for found in dict.fromkeys(_SYMBOL.findall(text)) if found not in seen]
            reached += new if not symbol.startswith("@.str") else []
            seen.update(reached[len(seen) :])
        code = _SYMBOL.sub(lambda match: final.get(match[0], match[0]), "\n\n".join(parts))
        return "\n\n".join([code, "\n".join(others), self.debug.text()]), symbol_name(entry.name)


def symbol_name(name: str) -> str:
    return f"{name}.py" if _C_NAME.fullmatch(name) else name
