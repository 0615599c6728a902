"""The facts that one differentiation works from, and the module that it adds to."""

from dataclasses import dataclass, field

from enzbench.analysis.activity import Activity
from enzbench.analysis.kinds import Kind
from enzbench.analysis.request import Request
from enzbench.analysis.shadows import Shadows
from enzbench.diagnostics import NoDerivativeError
from enzbench.ir.builder import Builder
from enzbench.ir.core import Function, Module, Op, Region, Value
from enzbench.ir.failure import Site
from enzbench.rules.bits import Bits, any_lane
from enzbench.transforms.derivative import Decision

BIT_TRICK = (
    "a derivative reaches integer arithmetic on the bits of a float",
    "only copies and changes of sign or exponent can be differentiated; give this function a custom rule",
)
_UNTYPED_SUM = (
    "two derivatives meet in copied bytes that may be floats or doubles",
    "copy the fields one by one, so that their types are plain",
)


@dataclass(frozen=True)
class Context:
    request: Request
    activity: Activity
    shadows: Shadows
    module: Module
    global_shadows: dict[str, str] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)

    def new_function(self, prefix: str, primal: Function) -> Function:
        """An empty function with Enzyme's name for it: `diffef`, or `diffe4f` at width 4."""
        width = self.request.width
        tag = str(width) if width > 1 and prefix.endswith("diffe") else ""
        name = self.module.unused_name(f"{prefix}{tag}{primal.name}")
        self.module.functions[name] = function = Function(name, Region(label=primal.body.label), primal.span)
        return function

    def needs_derivative(self, call: Op) -> bool:
        """Whether a call must change. One that must but has neither a body nor a rule is refused."""
        memory = self.activity.memory
        if not memory.is_foreign(call) or call.attrs.get("callee") in memory.module.rules:
            return self.shadows.is_differentiated(call)
        if call in self.activity.active_ops:
            callee = (
                f"`{call.attrs['callee']}`" if call.code == "call" else "a function from outside the cell"
            )
            hint = "define it in the cell, register a custom rule for it, or mark it inactive"
            raise NoDerivativeError(f"no derivative is known for {callee}", call.origin.span, hint)
        return False

    def refuse_if(self, b: Builder, condition: Value, message: str, hint: str) -> None:
        site = Site.at(b.origin.span, "NoDerivativeError", message, hint)
        b.raise_if(any_lane(b, condition), self.module, site)

    def bits(self, b: Builder, kind: Kind, refusal: tuple[str, str] = BIT_TRICK) -> Bits:
        unit = 64 if kind & Kind.REAL == Kind.DOUBLE else 32
        return Bits(b, unit, lambda condition: self.refuse_if(b, condition, *refusal))

    def add_bits(self, b: Builder, left: Value, right: Value, kind: Kind) -> Value:
        """The sum of two derivatives that are held in integers."""
        return self.bits(b, kind, _UNTYPED_SUM).sum(
            left, right, kind & Kind.REAL in {Kind.FLOAT, Kind.DOUBLE}
        )
