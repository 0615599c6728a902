"""A compiled piece of C, C++ or LLVM IR: what its functions have in common."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from enzbench.diagnostics import CompileError, Source
from enzbench.driver.cache import COMPILING
from enzbench.driver.stages import Stages
from enzbench.driver.state import STATES, GlobalState
from enzbench.frontends.c import compile_c
from enzbench.frontends.c.project import Project
from enzbench.frontends.llvm import compile_llvm
from enzbench.frontends.llvm.registering import with_inactive, with_partials
from enzbench.frontends.llvm.unit import CompiledDefinition
from enzbench.frontends.python.calls.foreign import linked
from enzbench.frontends.python.custom import NO_RULES, RULES, Rules, rule_holder
from enzbench.frontends.python.definition import lower_partials
from enzbench.frontends.signature import Capture, Definition, Program, Scalar, Shape, Static
from enzbench.ir.options import Options


class ForeignDefinition:
    """A function whose program has the rules that Python has given to the functions that it calls."""

    python = None

    def __init__(self, compiled: CompiledDefinition, module: Mapping[str, "ForeignDefinition"]) -> None:
        self.compiled, self._module = compiled, module
        self.name, self.span = compiled.name, compiled.span

    def default_shapes(self) -> tuple[Shape, ...]:
        return self.compiled.default_shapes()

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        program = self.compiled.lower(shapes, options)
        reached = self.compiled.listing.reachable([self.compiled.symbol]) - {self.compiled.symbol}
        for callee in (each for each in self._module.values() if each.compiled.symbol in reached):
            holder = rule_holder(callee)
            program = _guarded(program, [Capture(RULES, holder, Static(holder[RULES]))])
            if holder[RULES] != NO_RULES:
                program = _with_rules(program, callee, holder[RULES], options)
        return program


def _guarded(program: Program, guards: Sequence[Capture]) -> Program:
    signature = program.signature
    return replace(program, signature=replace(signature, captures=(*signature.captures, *guards)))


def _with_rules(program: Program, callee: ForeignDefinition, rules: Rules, options: Options) -> Program:
    """A rule that cannot be applied is registered empty. The engine refuses a call that would need it."""
    symbol = callee.compiled.symbol
    if rules.inactive:
        return with_inactive(program, symbol)
    if (part := _partials(callee, rules, options)) is None:
        return with_partials(program, symbol, None)
    program = replace(linked(program, {callee: (f"{symbol}.partials", part)}), borrowed={})
    return with_partials(_guarded(program, part.signature.captures), symbol, f"{symbol}.partials")


def _partials(callee: ForeignDefinition, rules: Rules, options: Options) -> Program | None:
    """Only numbers mean the same to both languages, and C has no way to pass an array that the rule reads."""
    signature = callee.compiled.lower((), options).signature
    shapes = [argument.shape for argument in (*signature.arguments, signature.result)]
    if rules.partials is None or not all(isinstance(shape, Scalar) for shape in shapes):
        return None
    try:
        part = lower_partials(callee, rules.partials, options)
    except CompileError:  # The caller must still run, as long as nobody asks for this derivative.
        return None
    is_closed = all(isinstance(capture.shape, Static) for capture in part.signature.captures)
    return part if is_closed and not any(".cell" in symbol for symbol in part.borrowed) else None


class ForeignUnit:
    def __init__(
        self,
        source: Source,
        project: Project,
        identity: str = "",
        contents: Mapping[str, bytes] | None = None,
    ) -> None:
        self.source = source
        self.identity = identity or uuid.uuid4().hex
        with COMPILING:
            unit = compile_llvm(source) if source.lang == "llvm" else compile_c(source, project)
        self.project = project.holding(unit.files)
        self.definitions: dict[str, ForeignDefinition] = {}
        for name, compiled in unit.definitions.items():
            self.definitions[name] = ForeignDefinition(compiled, self.definitions)
        self.default: str | None = unit.default
        self.warnings: tuple[str, ...] = unit.warnings
        self.state = GlobalState({} if unit.initializer else contents or {})  # Constructors make pointers.
        STATES.update(dict.fromkeys(self.definitions.values(), self.state))
        if unit.initializer:
            self._construct_globals(unit.initializer)

    def _construct_globals(self, initializer: Definition) -> None:
        options = Options()
        program = initializer.lower((), options)
        Stages(initializer.name, initializer.span, program, (), options, self.state).primal()

    def __reduce__(self) -> tuple[Any, ...]:
        rules = {name: rule_holder(definition)[RULES] for name, definition in self.definitions.items()}
        contents, project = (
            tuple(self.state.contents().items()),
            None if self.project.is_empty else self.project,
        )
        return _restore, (self.source, self.identity, contents, project), rules

    def __setstate__(self, rules: Mapping[str, Rules]) -> None:
        for name, definition in self.definitions.items():
            rule_holder(definition)[RULES] = rules[name]


@lru_cache(maxsize=16)  # Functions that were pickled one by one still share their globals.
def _restore(
    source: Source, identity: str, contents: tuple[tuple[str, bytes], ...], project: Project | None = None
) -> ForeignUnit:
    return ForeignUnit(source, project or Project.of(), identity, dict(contents))
