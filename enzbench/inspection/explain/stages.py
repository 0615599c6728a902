"""The text of a program at each stage of the pipeline, and its assembly."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from enzbench.backend import jit
from enzbench.backend.targets import TARGETS, assembly_for
from enzbench.diagnostics import SignatureError
from enzbench.driver.cache import COMPILING
from enzbench.driver.stages import Stages
from enzbench.ir.core import Module
from enzbench.ir.writer import write

# Debug information and unwinding tables, which say nothing about the computation.
_DEBUG_LINE = re.compile(r"^(\s*#dbg_.*|![\w.]+ = .*|attributes #.*)\n", re.MULTILINE)
_DEBUG_REFERENCE = re.compile(r",? !dbg !\d+")
_DIRECTIVE = re.compile(
    r"^\s*\.(cfi_\w+|p2align|file|ident|section|text|type|size|globl|addrsig\w*)\b.*\n", re.M
)
_VARIABLE = re.compile(r'!DI(?:Local|Global)Variable\(name: "(?!__)(\w+)"')
_INSTRUCTION = re.compile(r"^  [^ ;\]]", re.MULTILINE)  # Not a comment, nor a later line of a `switch`.


class StageTexts(Mapping[str, str]):
    """By title, in order. A text is made when it is first read, since the last two need LLVM's -O3."""

    def __init__(self, stages: Stages, module: Module, roots: Sequence[str], transformed: str) -> None:
        self._module, self._roots, self._fastmath = module, roots, stages.options.fastmath
        self._makers: dict[str, Callable[[], str]] = {
            "front end": lambda: _without_debug(stages.program.llvm),
            "optimised": lambda: _without_debug(stages.optimised),
            "structured": lambda: write(stages.module, roots=[stages.entry], fastmath=self._fastmath),
            transformed: lambda: self._transformed,
            "optimised again": lambda: _without_debug(self._library.optimised),
            "assembly": lambda: self.assembly("host"),
        }
        self._texts: dict[str, str] = {}
        self._front_end = stages.program.llvm

    def __getitem__(self, title: str) -> str:
        if title not in self._texts:
            self._texts[title] = self._makers[title]()
        return self._texts[title]

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    @property
    def variables(self) -> list[str]:
        """The names that the source declares, whether or not they outlive the optimiser."""
        return sorted(set(_VARIABLE.findall(self._front_end)))

    def assembly(self, target: str) -> str:
        if target != "host" and target not in TARGETS:
            raise SignatureError(f"target is {target!r}", hint=f"choose one of host, {', '.join(TARGETS)}")
        text = self._library.assembly if target == "host" else assembly_for(target, self._transformed)
        return _DIRECTIVE.sub("", text).expandtabs(8)

    @cached_property
    def _transformed(self) -> str:
        return write(self._module, roots=self._roots, fastmath=self._fastmath)

    @cached_property
    def _library(self) -> jit.Library:
        with COMPILING:
            return jit.link(self._module, self._roots, roots=self._roots, fastmath=self._fastmath)


def instructions_in(llvm: str) -> int:
    """As a reader of the text would count them."""
    return len(_INSTRUCTION.findall(llvm))


def _without_debug(text: str) -> str:
    return _DEBUG_REFERENCE.sub("", _DEBUG_LINE.sub("", text + "\n")).strip() + "\n"
