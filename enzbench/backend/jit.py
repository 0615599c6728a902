"""Compiles a module at -O3 for the host, and links it into this process."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from enzbench import disk, runtime
from enzbench.analysis.sums import additions
from enzbench.backend import bridge, machine, routines, windows
from enzbench.backend.bridge import draws
from enzbench.backend.lines import LineTable, Place, places_of
from enzbench.backend.machine import Effort
from enzbench.backend.outline import outline_loops
from enzbench.backend.routines.scipy_blas import GET_THREADS, SET_THREADS
from enzbench.backend.teams import outline_teams
from enzbench.backend.vector_math import with_vector_math
from enzbench.diagnostics import CompileError, Span
from enzbench.ir import libc
from enzbench.ir.core import Module, Op, Symbol
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.references import reachable
from enzbench.ir.types import Type, is_float
from enzbench.ir.writer import Line, listing, slots_in, with_numbered_places

MAX_GLOBAL_BYTES = 1 << 28
_LONG = 1000  # Lines of LLVM text.

_ATTRIBUTES = 'null_pointer_is_valid "prefer-vector-width"="512" "disable-tail-calls"="true"'


@dataclass(eq=False)
class Library:
    """Loaded code, which is unloaded when this is collected."""

    optimised: str
    addresses: Mapping[str, int]
    lines: LineTable = field(repr=False)
    _loaded: object = field(repr=False)

    def __getitem__(self, name: str) -> int:
        return self.addresses[name]

    @cached_property
    def assembly(self) -> str:
        with machine.parsed(self.optimised) as module:
            text = machine.assembly(module)
        code = text.partition("\t.section\t.debug")[0]
        return re.sub(r"^(\t\.(loc|file|cfi_\w+)\b.*|\.L(tmp|func_\w+?)\d+:)\n", "", code, flags=re.MULTILINE)


@dataclass(frozen=True)
class Code:
    """A module's text, and all else that loading needs to know. It holds no IR, so it can be kept on disk."""

    text: str
    places: Sequence[Place] = ()
    routines: Sequence[tuple[str, Type]] = ()  # Those that it calls, each with its type of float.
    first_uses: Mapping[str, Span | None] = field(default_factory=dict)  # Of each symbol.
    effort: Effort = Effort.FULL


_ROUTINES: dict[str, Library] = {}


def link(
    module: Module,
    names: Sequence[str],
    *,
    roots: Iterable[str] | None = None,
    fastmath: bool = False,
    bind: Mapping[str, int] | None = None,
    least: Effort = Effort.WITHOUT_PACKING,
) -> Library:
    """Exports `names`. A symbol in `bind` gets that address, even a global that the module defines."""
    code, slots = write(module, names, roots=roots, fastmath=fastmath, bound=bind or (), least=least)
    return load(code, names, bind=bind, slots=lambda: slots)


def write(
    module: Module,
    names: Sequence[str],
    *,
    roots: Iterable[str] | None,
    fastmath: bool,
    bound: Iterable[str] = (),
    least: Effort = Effort.WITHOUT_PACKING,
) -> tuple[Code, Sequence[Hashable]]:
    """The code, and the slots of its tape."""
    module = module.copy()
    module.globals |= {n: replace(module.globals[n], initializer=None) for n in bound if n in module.globals}
    used, lines_of = reachable(module, names), first_uses(module)
    refuse_unguarded(module, used, lines_of)
    called = routines.called_in(module, used)
    outline_teams(module)
    outline_loops(module)
    lines = listing(module, roots=roots, fastmath=fastmath)
    text, places = with_numbered_places(lines, places_of(lines))
    return Code(text, places, called, lines_of, _worth(lines, least, fastmath)), slots_in(lines)


def load(
    code: Code,
    names: Sequence[str],
    *,
    bind: Mapping[str, int] | None = None,
    slots: Callable[[], Sequence[Hashable]] = tuple,
) -> Library:
    known = {**_addresses_of(code.routines), **bridge.symbols(), **(bind or {})}
    text = machine.guarded(machine.with_attributes(with_vector_math(code.text), _ATTRIBUTES))
    optimised, object_code, undefined = disk.kept(
        ["library", code.effort.name, text], lambda: _compile(text, code.effort)
    )
    loaded = machine.load(object_code, names, _resolve(undefined, known, code))
    addresses = {name: int(loaded[name]) for name in names}
    bridge.function("enzbench_warm_unwinder", None)()
    return Library(optimised, addresses, LineTable(object_code, addresses, code.places, slots), loaded)


def _worth(lines: Sequence[Line], least: Effort, fastmath: bool) -> Effort:
    """`least` serves for long code without a loop, which runs about as long as it takes to read."""
    loops = {line.op for line in lines if line.op and line.op.code in LOOPS}
    if not loops and len(lines) > _LONG:
        return least
    # Each step of a recurrence would wait for shuffles too, unless LLVM may reorder the work to suit them.
    return Effort.WITHOUT_PACKING if not fastmath and any(map(_is_recurrence, loops)) else Effort.FULL


def _is_recurrence(loop: Op) -> bool:
    floats = (column for column in loop.carried if is_float(column.param.type))
    is_innermost = not any(op.code in LOOPS for op in loop.body.walk())
    return is_innermost and sum(additions(loop, column) is None for column in floats) > 1


def _compile(text: str, effort: Effort) -> tuple[str, bytes, list[str]]:
    """The optimised text, its object code, and the symbols that it needs. No address is part of them."""
    with machine.optimised(text, runtime.text_of("prelude"), effort=effort) as module:
        optimised = str(module)
    with machine.parsed(optimised, runtime.text_of("bump")) as module:
        machine.run_passes(
            module, "always_inliner", "instruction_combine", "simplify_cfg", "global_dead_code_eliminate"
        )
        undefined = [v.name for v in (*module.functions, *module.global_variables) if v.is_declaration]
        object_code = machine.object_code(module, effort)
    return optimised, object_code, windows.undefined_in(object_code) if machine.IS_WINDOWS else undefined


def _addresses_of(called: Sequence[tuple[str, Type]]) -> dict[str, int]:
    """Each routine is compiled once, when it is first needed."""
    missing, imports = routines.definitions(called, _ROUTINES)
    if SET_THREADS in imports:
        bridge.share_cpus_with_blas(imports[GET_THREADS], imports[SET_THREADS])
    if names := list(missing.functions):
        code, _ = write(missing, names, roots=names, fastmath=False)
        library = load(replace(code, effort=Effort.LIGHT), names, bind=imports)  # Their loops are plain.
        _ROUTINES.update(dict.fromkeys(names, library))
    return {name: library[name] for name, library in _ROUTINES.items()}


def refuse_unguarded(module: Module, used: Iterable[str], first_uses: Mapping[str, Span | None]) -> None:
    for name in sorted(used):
        variable = module.globals.get(name)
        if name in libc.UNGUARDED and name in module.declarations:
            raise libc.refusal(name, first_uses.get(name))
        if variable and variable.initializer and variable.type.size > MAX_GLOBAL_BYTES:
            message = f"`{name}` has {variable.type.size:,} bytes, and a global may have {MAX_GLOBAL_BYTES:,}"
            raise CompileError(message, first_uses.get(name), "pass a NumPy array instead")


def _resolve(undefined: Iterable[str], known: Mapping[str, int], code: Code) -> dict[str, int]:
    """LLVM would not say which symbol it lacks, so each is looked up first."""
    imports = dict(machine.compiler_helpers())
    for name in undefined:
        if name in known:
            imports[name] = known[name]
        elif name.startswith(libc.DRAW):
            imports[name] = draws.address_of(name, code.first_uses.get(name))
        elif not name.startswith("llvm.") and not libc.is_loaded(name):
            raise libc.refusal(name, code.first_uses.get(name))
    return imports


def first_uses(module: Module) -> dict[str, Span | None]:
    found: dict[str, Span | None] = {}
    for op in (op for function in module.functions.values() for op in function.body.walk()):
        for name in [op.attrs.get("callee"), *(v.name for v in op.operands if isinstance(v, Symbol))]:
            if name:
                found.setdefault(name, op.origin.span)
    return found
