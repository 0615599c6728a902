"""The one way from a front end's program to native code. Each stage runs when it is first needed."""

import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from enzbench import disk
from enzbench.analysis.lost import serves
from enzbench.analysis.memory import Memory, analyse_memory
from enzbench.analysis.request import Mode, Request
from enzbench.backend.entry import Entry, kept_entries, link_entries
from enzbench.calling.callee import Callee
from enzbench.calling.trees import Part
from enzbench.diagnostics import EnzymeWarning, Span
from enzbench.driver.cache import COMPILING, once
from enzbench.driver.passes import differentiate
from enzbench.driver.state import (
    STATES,
    GlobalState,
    Storage,
    address_symbol,
    functions_pointed_to,
    with_outside_addresses,
)
from enzbench.frontends.signature import Argument, Pointer, Program, Scalar
from enzbench.ir.core import Module
from enzbench.ir.effects import accesses
from enzbench.ir.options import Options
from enzbench.ir.parallel import without_promises
from enzbench.ir.references import called_from, reachable
from enzbench.ir.types import F32, F64, Type
from enzbench.normalize import optimise, structured
from enzbench.transforms.checks import add_checks, pass_answers_down
from enzbench.transforms.derivative import Derivative, Interface
from enzbench.transforms.markers import Lowered, lengthen_series, lower_markers
from enzbench.transforms.parallel.marks import read_markers
from enzbench.transforms.parallel.threads import on_threads

T = TypeVar("T")


class Stages(Callee):
    """One function, for one choice of argument shapes and options, at every stage of its compilation."""

    def __init__(
        self,
        name: str,
        span: Span,
        program: Program,
        arguments: Sequence[Argument],
        options: Options,
        state: GlobalState | None = None,
    ) -> None:
        """`state` is that of the C, C++ or IR module that the program belongs to."""
        super().__init__(name, span, program.signature, arguments)
        self.program, self.options = program, options
        self._state = state
        self._cache: dict[Any, Any] = {}
        # All that decides every later stage, and so names on disk what they make. Empty if nothing does.
        sources = [f"{name} {source} {source.text}" for name, source in program.sources.items()]
        details = program.entry, program.bounds_checked, options, options.choices
        self._identity = [program.llvm, repr(details), *sources]

    @property
    def entry(self) -> str:
        return self.program.entry

    @property
    def optimised(self) -> str:
        """The text that LLVM's optimiser makes of the front end's."""
        roots, sources, opt = [self.entry], self.program.sources, self.options.opt
        return once(
            self._cache,
            "optimised",
            lambda: optimise(self.program.llvm, roots=roots, sources=sources, opt=opt),
        )

    @property
    def normalized(self) -> Module:
        roots, sources = [self.entry], self.program.sources
        return once(
            self._cache, "normalized", lambda: structured(self.optimised, roots=roots, sources=sources)
        )

    @property
    def lowered(self) -> Lowered:
        """With its checks, and with the derivatives that the program itself asks for."""
        return once(self._cache, "lowered", self._lower)

    @property
    def module(self) -> Module:
        return self.lowered.module

    @property
    def memory(self) -> Memory:
        return once(self._cache, "memory", lambda: analyse_memory(self.module, self.entry))

    @property
    def written(self) -> frozenset[Part]:
        if not any(part.is_memory for part in self.parts):
            return frozenset()
        return self.parts_at(self._kept("written", lambda: self.memory.written_params))

    @property
    def only_mode(self) -> Mode | None:
        """The mode to choose, if the other would pass over a rule of the user's."""
        modes = self._kept("modes", self._modes_that_rules_serve)
        return modes[0] if len(modes) == 1 else None

    def _modes_that_rules_serve(self) -> list[Mode]:
        called = (function.name for function in called_from(self.module, self.entry))
        rules = [self.module.rules[name] for name in called if name in self.module.rules]
        return [mode for mode in (Mode.FORWARD, Mode.REVERSE) if all(serves(rule, mode) for rule in rules)]

    @property
    def floats_behind(self) -> dict[int, np.dtype[Any]]:
        return self._kept("floats", lambda: _floats_behind(self.memory))

    @property
    def primal(self) -> Entry:
        def function() -> tuple[Module, list[str]]:
            return on_threads(self.module, self.entry, self.options), [self.entry]

        return once(self._cache, "primal", lambda: self.compiled("primal", function)[0])

    def with_module(self, module: Module) -> "Stages":
        """The same program from here on, but for a change that was made to `self.module`."""
        other, module = copy(self), without_promises(module)
        other._cache = {"normalized": self.normalized, "lowered": replace(self.lowered, module=module)}
        other._identity = []
        return other

    def with_first_argument(self, argument: Argument, module: Module, entry: str) -> "Stages":
        """As `with_module`, for an `entry` that takes `argument` before the others."""
        other = self.with_module(module)
        other.program = replace(self.program, entry=entry)
        Callee.__init__(other, self.name, self.span, self.program.signature, [argument, *self.arguments])
        return other

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        return once(self._cache, key, build)

    def derivative(self, request: Request) -> Derivative:
        return once(
            self._cache, request, lambda: differentiate(lengthen_series(self.module, self.entry), request)
        )

    def interface(self, request: Request) -> Interface:
        return self._kept(f"interface of {request}", lambda: self.derivative(request).interface)

    def entries(self, request: Request) -> list[Entry]:
        """The native code of a derivative: its entry, after the augmented primal if it has one."""

        def functions() -> tuple[Module, list[str]]:
            derivative = self.derivative(request)
            return derivative.module, list(filter(None, [derivative.augmented, derivative.entry]))

        return once(self._cache, ("entries", request), lambda: self.compiled(f"code of {request}", functions))

    def compiled(self, name: str, make: Callable[[], tuple[Module, Sequence[str]]]) -> list[Entry]:
        """The native code of the functions that `make` gives, from disk if it is there under `name`."""
        if self._stands_alone:
            return kept_entries([name, *self._identity], make, fastmath=self.options.fastmath)
        module, functions = make()
        return self.link(module, *functions)

    def _kept(self, name: str, build: Callable[[], T]) -> T:
        """From disk if it is there, so that the stages before it need not run."""
        key = [name, *self._identity]
        return once(self._cache, name, lambda: disk.kept(key, build) if self._stands_alone else build())

    @property
    def _stands_alone(self) -> bool:
        """Whether it shares no state with other libraries, and its stages have nothing to warn of."""

        def decide() -> bool:
            return not (self._mutable_globals() or self.lowered.warnings)

        if not self._identity or self.passes_pointers_out():
            return False
        return once(self._cache, "alone", lambda: disk.kept(["alone", *self._identity], decide))

    def link(self, module: Module, *functions: str, runs_once: bool = False) -> list[Entry]:
        """Compiles functions of any module that was made from this one. Nothing is cached."""
        with COMPILING:
            used = reachable(module, functions)
            shared = self._mutable_globals() & used
            outlives_call = bool(shared) or self.passes_pointers_out()
            if outlives_call:
                shared |= functions_pointed_to(module, used).intersection(self.normalized.functions)
            homes = {symbol: home for symbol in sorted(shared) if (home := self._home(symbol))}
            bind = {
                symbol: state.storage[name].address
                for symbol, (state, name) in homes.items()
                if name in state.storage
            }
            fresh = [symbol for symbol in homes if symbol not in bind]
            if known := bind.keys() & module.functions.keys():
                module = with_outside_addresses(module, known)
                bind |= {address_symbol(name): bind.pop(name) for name in known}
            entries = link_entries(
                module,
                functions,
                frees_heap=not outlives_call,
                fastmath=self.options.fastmath,
                exports=fresh,
                bind=bind,
                runs_once=runs_once,
            )
            library = entries[0].library
            for symbol in fresh:
                state, name = homes[symbol]
                state.adopt(name, module.globals.get(symbol), library[symbol], library)
            return entries

    def _lower(self) -> Lowered:
        module, warnings = read_markers(self.normalized, self.options)
        if self.options.checks:
            module = add_checks(module, entry=self.entry, bounds_checked=self.program.bounds_checked)
        lowered = lower_markers(module, self.entry, self.options, differentiate)
        lowered = replace(lowered, warnings=(*warnings, *lowered.warnings))
        warn(lowered.warnings)
        return replace(lowered, module=pass_answers_down(lowered.module, self.entry))

    def passes_pointers_out(self) -> bool:
        """Whether C code could give its caller a heap block, through its result or its arguments."""
        if not self._state:
            return False
        returned = [part.shape for part in self.result_parts]
        pointees = [part.shape.element for part in self.parts if isinstance(part.shape, Pointer)]
        words = [shape.dtype for shape in returned if isinstance(shape, Scalar)]
        return any(isinstance(shape, Pointer) for shape in returned) or any(
            dtype is None or dtype.kind != "f" for dtype in (*pointees, *words)
        )

    def _mutable_globals(self) -> set[str]:
        """The program's own: the shadows that the engine adds belong to one derivative."""
        variables = self.normalized.globals.values()
        return {variable.name for variable in variables if variable.initializer and not variable.constant}

    def storage_of(self, symbol: str) -> Storage | None:
        """Where a global of C lies in this process, once any code that uses it has been linked."""
        home = self._home(symbol)
        return home[0].storage.get(home[1]) if home else None

    def _home(self, symbol: str) -> tuple[GlobalState, str] | None:
        """The C module that defines a global or a function, and its name there."""
        if self._state:
            return self._state, symbol
        borrowed = self.program.borrowed.get(symbol)
        return borrowed and (STATES[borrowed[0]], borrowed[1])


def _floats_behind(memory: Memory) -> dict[int, np.dtype[Any]]:
    types: dict[int, set[Type]] = {}
    for access in (each for f in memory.functions for op in f.body.walk() for each in accesses(op)):
        for target in memory.pointees(access.pointer):
            if access.value and target.param is not None:
                types.setdefault(target.param, set()).add(access.value.type)
    return {
        position: np.dtype(np.float32 if found == {F32} else np.float64)
        for position, found in types.items()
        if found in ({F32}, {F64})
    }


def warn(messages: Iterable[str]) -> None:
    """Issues warnings in the name of the nearest caller outside enzbench."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("enzbench."):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, EnzymeWarning, stacklevel=level)
