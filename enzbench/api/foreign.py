"""A compiled piece of C, C++ or LLVM IR: what its functions have in common."""

import uuid
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from enzbench.diagnostics import Source
from enzbench.driver.cache import COMPILING
from enzbench.driver.stages import Stages
from enzbench.driver.state import STATES, GlobalState
from enzbench.frontends.c import compile_c
from enzbench.frontends.llvm import compile_llvm
from enzbench.frontends.python.custom import RULES, Rules, rule_holder
from enzbench.frontends.signature import Definition
from enzbench.ir.options import Options


class ForeignUnit:
    def __init__(
        self, source: Source, identity: str = "", contents: Mapping[str, bytes] | None = None
    ) -> None:
        self.source = source
        self.identity = identity or uuid.uuid4().hex
        with COMPILING:
            unit = compile_llvm(source) if source.lang == "llvm" else compile_c(source)
        self.definitions: Mapping[str, Definition] = unit.definitions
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
        return _restore, (self.source, self.identity, tuple(self.state.contents().items())), rules

    def __setstate__(self, rules: Mapping[str, Rules]) -> None:
        for name, definition in self.definitions.items():
            rule_holder(definition)[RULES] = rules[name]


@lru_cache(maxsize=16)  # Functions that were pickled one by one still share their globals.
def _restore(source: Source, identity: str, contents: tuple[tuple[str, bytes], ...]) -> ForeignUnit:
    return ForeignUnit(source, identity, dict(contents))
