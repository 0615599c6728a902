"""One call of an entry point, and the glue function that takes its place."""

from enzbench.diagnostics import SignatureError
from enzbench.frontends.enzyme.operands import Tracer
from enzbench.frontends.llvm.glue import Glue
from enzbench.ir.core import Value
from enzbench.ir.reader.lenient import is_local
from enzbench.ir.reader.listed import Call
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.types import StructType, Type


class CallSite:
    def __init__(self, tracer: Tracer, call: Call, kind: str, *leading: Operand) -> None:
        """`kind` is the entry point's name without "__enzyme_". `leading` go before the call's operands."""
        self.listing, self.tracer, self.kind = tracer.listing, tracer, kind
        self.function, self.call = call.function, call
        self.at = self.listing.span(call.suffix)
        self.result_slot = next((operand for operand in call.operands if operand.pointee("sret")), None)
        self.operands = [operand for operand in (*leading, *call.operands) if operand is not self.result_slot]
        if not self.operands:
            raise self.error("has no operands", "give it a function first")
        self.glue = Glue(self.listing, f"enzyme.{kind}")
        self._passed: list[Value] = []

    def error(self, problem: str, hint: str) -> SignatureError:
        return SignatureError(f"`__enzyme_{self.kind}` {problem}", self.at, hint)

    @property
    def targets(self) -> list[str] | None:
        """The functions that the first operand can be, or None if that is only known at run time."""
        return self.tracer.functions(self.operands[0].value)

    @property
    def declared_type(self) -> Type:
        """Nothing counts as an empty struct."""
        hidden = self.result_slot.pointee("sret") if self.result_slot else None
        return hidden or next(iter(self.call.results), StructType(()))

    @property
    def result_is_used(self) -> bool:
        return any(self.call.result in each.locals for each in self.function.instructions(self.call.result))

    def inside(self, operand: Operand) -> Operand:
        """The operand as the glue sees it: a constant as it is, and anything else as a new parameter."""
        if not is_local(operand.value):
            return operand
        self._passed.append(operand.value)
        return operand._replace(value=self.glue.param(operand.type))

    def finish(self, results: list[Value], linkage: str = "internal", attributes: str = "") -> None:
        self.call.redirect(self.glue.finish(results, linkage, attributes), self._passed)
