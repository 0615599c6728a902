"""What a speed pass works on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.request import Request
from enzbench.ir.core import Function, Module, Op
from enzbench.transforms.derivative import Decision


@dataclass
class Subject:
    function: Function
    module: Module
    request: Request
    decisions: list[Decision]
    scopes: Iterator[int] = field(default_factory=count)  # Numbers for the attribute `scopes`.

    @cached_property
    def dependences(self) -> Dependences:
        return Dependences(analyse_memory(self.module, self.function.name), self.function)

    def decide(self, name: str, op: Op, reason: str) -> None:
        self.decisions.append(Decision(name, op.origin.span, reason))


SpeedPass = Callable[[Subject], None]
