"""Compiles a module at -O3 for the host, and links it into this process."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from enzbench import disk
from enzbench.backend import machine, routines, runtime
from enzbench.backend.lines import LineTable, places_of
from enzbench.backend.outline import outline_loops
from enzbench.backend.vector_math import with_vector_math
from enzbench.diagnostics import CompileError, Span
from enzbench.ir import libc
from enzbench.ir.core import Module, Symbol
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.references import reachable
from enzbench.ir.writer import Line, listing, slots_in, with_numbered_places

MAX_GLOBAL_BYTES = 1 << 28
_LONG = 1000  # Lines of LLVM text.

# Unwind tables let a fault be traced to its caller; probes keep a huge frame from jumping the stack's guard.
_ATTRIBUTES = 'uwtable null_pointer_is_valid "probe-stack"="inline-asm" "prefer-vector-width"="512"'
_ATTRIBUTES += ' "disable-tail-calls"="true"'
_DEFINITION = re.compile(r"^(define .*?)((?:!dbg !\d+ )?\{)$", re.MULTILINE)
_NAME = re.compile(r"^(?:define|declare) [^@]*@(\w+)\(", re.MULTILINE)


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


_ROUTINES: dict[str, Library] = {}


def link(
    code: Module | str,
    names: Sequence[str],
    *,
    roots: Iterable[str] | None = None,
    fastmath: bool = False,
    bind: Mapping[str, int] | None = None,
) -> Library:
    """Exports `names`. A symbol in `bind` gets that address, even a global that the module defines."""
    known = {**runtime.symbols(), **(bind or {})}
    lines: list[Line] = []
    if isinstance(code, Module):
        code = code.copy()
        code.globals |= {
            n: replace(code.globals[n], initializer=None) for n in bind or () if n in code.globals
        }
        _refuse_unguarded(code, names)
        known = {**_routines_for(code, names), **known}
        outline_loops(code)
        lines = listing(code, roots=roots, fastmath=fastmath)
        text, places = with_numbered_places(lines, places_of(lines))
    else:
        text, places = code, []
    text = _DEFINITION.sub(rf"\1{_ATTRIBUTES} \2", with_vector_math(text))
    packs = _is_worth_packing(lines)
    optimised, object_code, undefined = disk.kept(
        ["library", str(packs), text], lambda: _compile(text, packs)
    )
    imports = _resolve(undefined, known, code)
    loaded = machine.load(object_code, names, imports)
    addresses = {name: int(loaded[name]) for name in names}
    runtime.function("enzbench_warm_unwinder", None)()
    return Library(optimised, addresses, LineTable(object_code, addresses, places, slots_in(lines)), loaded)


def _is_worth_packing(lines: Sequence[Line]) -> bool:
    """Packing scalars into vectors is LLVM's slowest pass on long code, and gains little without a loop."""
    return len(lines) <= _LONG or any(line.op and line.op.code in LOOPS for line in lines)


def _compile(text: str, packs_scalars: bool) -> tuple[str, bytes, list[str]]:
    """The optimised text, its object code, and the symbols that it needs. No address is part of them."""
    with machine.parsed(_joined(text, runtime.text_of("prelude"))) as module:
        machine.optimise(module, packs_scalars=packs_scalars)
        optimised = str(module)
    with machine.parsed(optimised, runtime.text_of("records", "bump")) as module:
        machine.run_passes(
            module, "always_inliner", "instruction_combine", "simplify_cfg", "global_dead_code_eliminate"
        )
        undefined = [v.name for v in (*module.functions, *module.global_variables) if v.is_declaration]
        return optimised, machine.object_code(module), undefined


def _routines_for(module: Module, roots: Sequence[str]) -> dict[str, int]:
    """The addresses of the routines that it calls. Each is compiled once, when it is first needed."""
    used = reachable(module, roots) & module.functions.keys()
    missing, imports = routines.definitions(
        [module.functions[name] for name in used], _ROUTINES.keys() | used
    )
    if names := list(missing.functions):
        _ROUTINES.update(dict.fromkeys(names, link(missing, names, roots=names, bind=imports)))
    return {name: library[name] for name, library in _ROUTINES.items()}


def _refuse_unguarded(module: Module, roots: Sequence[str]) -> None:
    for name in sorted(reachable(module, roots)):
        variable = module.globals.get(name)
        if name in libc.UNGUARDED and name in module.declarations:
            raise libc.refusal(name, _first_use(module, name))
        if variable and variable.initializer and variable.type.size > MAX_GLOBAL_BYTES:
            message = f"`{name}` has {variable.type.size:,} bytes, and a global may have {MAX_GLOBAL_BYTES:,}"
            raise CompileError(message, _first_use(module, name), "pass a NumPy array instead")


def _joined(text: str, prelude: str) -> str:
    """`text` with the prelude in place of its own declarations of the runtime."""
    provided = "|".join(_NAME.findall(prelude))
    return re.sub(rf"^declare [^@]*@({provided})\(.*$", "", text, flags=re.MULTILINE) + "\n" + prelude


def _resolve(undefined: Iterable[str], known: Mapping[str, int], code: Module | str) -> dict[str, int]:
    """LLVM would not say which symbol it lacks, so each is looked up first."""
    imports = dict(machine.compiler_helpers())
    for name in undefined:
        if name in known:
            imports[name] = known[name]
        elif not name.startswith("llvm.") and not libc.is_loaded(name):
            raise libc.refusal(name, _first_use(code, name) if isinstance(code, Module) else None)
    return imports


def _first_use(module: Module, name: str) -> Span | None:
    for op in (op for function in module.functions.values() for op in function.body.walk()):
        if op.attrs.get("callee") == name or any(
            isinstance(v, Symbol) and v.name == name for v in op.operands
        ):
            return op.origin.span
    return None
