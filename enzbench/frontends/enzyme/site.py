"""One call of an entry point, and the glue function that takes its place."""

import re
from dataclasses import replace

from enzbench.diagnostics import SignatureError
from enzbench.frontends.enzyme.operands import Tracer
from enzbench.frontends.llvm.glue import Glue
from enzbench.frontends.llvm.listing import FunctionText
from enzbench.frontends.llvm.syntax import Call, Operand
from enzbench.ir.types import Type


class CallSite:
    def __init__(self, tracer: Tracer, function: FunctionText, position: int, call: Call, kind: str) -> None:
        """`kind` is the entry point's name without "__enzyme_"."""
        self.listing, self.tracer, self.kind = tracer.listing, tracer, kind
        self.function, self._position, self.call = function, position, call
        self.at = self.listing.span(call.rest)
        self.result_slot = next((operand for operand in call.operands if operand.pointee("sret")), None)
        self.operands = [operand for operand in call.operands if operand is not self.result_slot]
        if not self.operands:
            raise self.error("has no operands", "give it a function first")
        self.glue = Glue(self.listing, f"enzyme.{kind}")
        self._passed: list[Operand] = []

    def error(self, problem: str, hint: str) -> SignatureError:
        return SignatureError(f"`__enzyme_{self.kind}` {problem}", self.at, hint)

    @property
    def targets(self) -> list[str] | None:
        """The functions that the first operand can be, or None if that is only known at run time."""
        return self.tracer.functions(self.operands[0])

    @property
    def declared_type(self) -> Type:
        return self.listing.type((self.result_slot and self.result_slot.pointee("sret")) or self.call.type)

    @property
    def result_is_used(self) -> bool:
        use = re.compile(rf"[ (]{re.escape(self.call.result or '?')}(?![-\w$.]| =)")
        return any(use.search(line) for line in self.function.body or () if "#dbg_" not in line)

    def inside(self, operand: Operand) -> Operand:
        """The operand as the glue sees it: a constant as it is, and anything else as a new parameter."""
        copied = tuple(word for word in operand.attributes if word.startswith("byval("))
        if not operand.value.startswith("%"):
            return replace(operand, attributes=copied)
        self._passed.append(Operand(operand.type, operand.value))
        return replace(self.glue.param(operand.type), attributes=copied)

    def finish(self, result: Operand | None, linkage: str = "internal", attributes: str = "") -> None:
        self.glue.do(f"ret {result}" if result else "ret void")
        callee = self.glue.finish(self.call.type, linkage, attributes)
        call = replace(
            self.call, callee=callee, operands=tuple(self._passed), rest=re.sub(r"^ #\d+", "", self.call.rest)
        )
        assert self.function.body
        self.function.body[self._position] = str(call)
