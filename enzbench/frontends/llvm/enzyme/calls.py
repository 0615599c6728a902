"""Replaces each call of an `__enzyme_*` entry point by a call of glue that the optimiser may inline."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from enzbench.diagnostics import CompileError, SignatureError, describe
from enzbench.frontends.llvm.abi import Prototype
from enzbench.frontends.llvm.enzyme.fitting import store_result, wanted_type
from enzbench.frontends.llvm.enzyme.grammar import TAPE, Invocation, Token, read_call
from enzbench.frontends.llvm.enzyme.operands import Tracer, is_entry_point
from enzbench.frontends.llvm.enzyme.registrations import mark_inactive
from enzbench.frontends.llvm.enzyme.request import emit_request, lost_adjoints
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.frontends.llvm.listing import FunctionText, Listing, symbols_in
from enzbench.frontends.llvm.syntax import Call, Operand, spelled
from enzbench.ir.failure import Site
from enzbench.ir.requests import SERIES_LENGTH, Sweep
from enzbench.ir.types import F32, F64, I64, PTR, IntType

Prototypes = Callable[[str], Prototype]

_SWEEPS = {
    "autodiff": Sweep.REVERSE,
    "fwddiff": Sweep.FORWARD,
    "augmentfwd": Sweep.AUGMENTED,
    "reverse": Sweep.SPLIT_REVERSE,
    "fwdsplit": Sweep.SPLIT_FORWARD,
    "batch": Sweep.BATCH,
}
_TYPE_HINTS = ("double", "float", "integer", "pointer")
_OTHERS = ("augmentsize", "virtualreverse", "call_inactive", "iter", "ignore_derivatives")
_ENTRY_POINT = re.compile(f"__enzyme_({'|'.join([*_SWEEPS, *_OTHERS, *_TYPE_HINTS])})")


@dataclass
class Findings:
    targets: dict[str, list[str]] = field(default_factory=dict)  # What each function differentiates.
    warnings: list[str] = field(default_factory=list)


def rewrite_calls(listing: Listing, prototypes: Prototypes) -> Findings:
    sites = [
        _Site(listing, prototypes, function, position, call)
        for function in listing.functions.values()
        for position, call in function.calls()
        if is_entry_point(listing, call.callee) or _is_marked_inactive(listing, call)
    ]
    reversed_later, tangent_later = (
        {target for site in sites if site.kind == kind for target in site.targets() or ()}
        for kind in ("reverse", "fwdsplit")
    )
    address_taken = _address_taken(listing) if sites else []
    findings = Findings()
    for site in sites:
        if site.kind in _SWEEPS:
            site.differentiate(address_taken, tangent_later - reversed_later, findings)
        else:
            site.replace_minor()
    return findings


def _is_marked_inactive(listing: Listing, call: Call) -> bool:
    group = re.match(r" (#\d+)", call.rest)
    return bool(group and '"enzyme_inactive"' in listing.attributes[group[1]])


def _address_taken(listing: Listing) -> list[str]:
    lines = list(listing.globals.values())
    for function in listing.functions.values():
        for line in function.body or ():
            call = Call.parse(line) if "@" in line else None
            lines += map(str, call.operands) if call else [line]
    return list(
        dict.fromkeys(name for line in lines for name in symbols_in(line) if listing.is_defined(name))
    )


class _Site:
    """One call, and the glue that takes its place. Constants stay in the glue; other operands are passed."""

    def __init__(
        self, listing: Listing, prototypes: Prototypes, function: FunctionText, position: int, call: Call
    ) -> None:
        self.listing, self.prototypes = listing, prototypes
        self.function, self.position, self.call = function, position, call
        self.at = listing.span(call.rest)
        self.tracer = Tracer(listing, function)
        self.operands = list(call.operands)
        if found := _ENTRY_POINT.search(call.callee):
            self.kind = found[1]
        elif "__enzyme_" in call.callee:
            supported = ", ".join(f"`__enzyme_{name}`" for name in _SWEEPS)
            raise CompileError(
                f"`{call.callee}` is not supported", self.at, f"the main entry points are {supported}"
            )
        else:
            self.kind = "call_inactive"
            self.operands.insert(0, Operand("ptr", f"@{spelled(call.callee)}"))
        self.slot = next((operand for operand in self.operands if operand.pointee("sret")), None)
        if self.slot:
            self.operands.remove(self.slot)
        if not self.operands:
            raise SignatureError(
                f"`__enzyme_{self.kind}` has no operands", self.at, "give it a function first"
            )

    def targets(self) -> list[str] | None:
        return self.tracer.functions(self.operands[0])

    def _begin(self) -> None:
        self.glue = Glue(self.listing, f"enzyme.{self.kind}")
        self.passed: list[Operand] = []

    def _inside(self, operand: Operand) -> Operand:
        """The operand as the glue sees it. Its attributes still tell how it was passed."""
        kept = tuple(word for word in operand.attributes if word.startswith("byval("))
        if not operand.value.startswith("%"):
            return replace(operand, attributes=kept)
        self.passed.append(Operand(operand.type, operand.value))
        return replace(self.glue.param(operand.type), attributes=kept)

    def _end(self, result: Operand | None, linkage: str = "internal", attributes: str = "") -> None:
        self.glue.do(f"ret {result}" if result else "ret void")
        callee = self.glue.finish(self.call.type, linkage, attributes)
        assert self.function.body
        rest = re.sub(r"^ #\d+", "", self.call.rest)
        self.function.body[self.position] = str(
            replace(self.call, callee=callee, operands=tuple(self.passed), rest=rest)
        )

    def differentiate(self, address_taken: Sequence[str], recorded: set[str], findings: Findings) -> None:
        self._begin()
        glue, known = self.glue, self.targets()
        if self.operands[0].type != "ptr":
            raise SignatureError(
                f"the first operand of `__enzyme_{self.kind}` is not a function",
                self.at,
                "pass the function first; write `+[](...) {...}` for a lambda without captures",
            )
        pointer = self._inside(self.operands[0])
        markers = ((self.tracer.marker(operand), operand) for operand in self.operands[1:])
        tokens = [
            marker.removeprefix("enzyme_") if marker else self._inside(operand) for marker, operand in markers
        ]
        calls = (
            [self._read(target, tokens, recorded) for target in known]
            if known
            else self._guess(address_taken, tokens, recorded)
        )
        findings.targets.setdefault(self.function.name, []).extend(known or ())
        declared = self.listing.type((self.slot and self.slot.pointee("sret")) or self.call.type)
        result = self._inside(self.slot) if self.slot else glue.slot(declared.size, "result")
        done = glue.label("done")
        for call in calls:  # A function that is chosen at run time gets one branch for each choice.
            then, otherwise = glue.label("then"), glue.label("otherwise")
            if known and call is calls[-1]:
                glue.do(f"br label {then}")
            else:
                chosen = glue.value("i1", f"icmp eq {pointer}, @{spelled(call.prototype.symbol)}")
                glue.do(f"br {chosen}, label {then}, label {otherwise}")
            glue.start(then)
            warnings = self._emit(call, result)
            findings.warnings += warnings if known else []
            glue.do(f"br label {done}")
            glue.start(otherwise)
        if not known:
            message = f"`__enzyme_{self.kind}` was given a function that does not fit its operands"
            glue.fail(Site.at(self.at, "SignatureError", message, "pass a function that this cell defines"))
        glue.do("unreachable")
        glue.start(done)
        self._end(None if self.call.type == "void" else glue.load(self.call.type, result))

    def _read(self, target: str, tokens: Sequence[Token], recorded: set[str]) -> Invocation:
        if not self.listing.is_defined(target):
            target = self._define(target)
        sweep = Sweep.RECORD if self.kind == "augmentfwd" and target in recorded else _SWEEPS[self.kind]
        prototype = self.prototypes(target)
        if self.listing.functions[target].variadic:
            raise SignatureError(
                f"`{prototype.name}` is variadic", self.at, "wrap it in a function with fixed arguments"
            )
        return read_call(self.listing, sweep, prototype, tokens, self.at)

    def _define(self, declared: str) -> str:
        """A library function, such as `sin`, is differentiated by way of a function that calls it."""
        name, function = f"{declared}.call", self.listing.functions[declared]
        if name not in self.listing.functions:
            glue = Glue(self.listing, name)
            params = [glue.param(param.type, "x", param.attributes) for param in function.params]
            result = glue.call(function.result, declared, params)
            glue.finish(glue.return_flat([result] if result else []))
        return name

    def _guess(
        self, candidates: Sequence[str], tokens: Sequence[Token], recorded: set[str]
    ) -> list[Invocation]:
        """A pointer from memory can be any function whose address is taken, and which the operands fit."""
        calls = []
        for name in candidates:
            try:
                if self.function.name not in self.listing.reachable([name]):
                    calls.append(self._read(name, tokens, recorded))
            except (SignatureError, CompileError):
                continue
        return calls

    def _emit(self, call: Invocation, result: Operand) -> list[str]:
        fields = emit_request(self.glue, call)
        declared = self.listing.type((self.slot and self.slot.pointee("sret")) or self.call.type)
        warnings = [
            describe(
                f"`{name}` is passed by value, so its shadow cannot receive a derivative",
                self.at,
                "mark it `enzyme_out` to have the derivative returned, or pass a pointer",
            )
            for name in lost_adjoints(call)
        ]
        if dropped := store_result(self.glue, fields, declared, result, self.at):
            message = f"the return type of `__enzyme_{self.kind}` has no room for {' and '.join(dropped)}"
            hint = f"declare it to return {wanted_type(fields)}, or mark unwanted arguments `enzyme_const`"
            warnings.append(describe(message, self.at, hint))
        if not fields and self._result_is_used():
            message = f"this `__enzyme_{self.kind}` has nothing to return, so its result is 0"
            warnings.append(describe(message, self.at, "read the derivatives from the shadows"))
        return warnings

    def _result_is_used(self) -> bool:
        use = re.compile(rf"[ (]{re.escape(self.call.result or '?')}(?![-\w$.]| =)")
        return any(use.search(line) for line in self.function.body or () if "#dbg_" not in line)

    def replace_minor(self) -> None:
        self._begin()
        type = self.listing.type(self.call.type)
        if self.kind == "call_inactive":
            self._end(self._call_through(), "weak", "noinline")
            mark_inactive(self.listing, self.glue.name)
        elif self.call.type == "void":
            self._end(None)
        elif self.kind in _TYPE_HINTS:  # Type analysis needs no hints.
            self._end(zero(type))
        elif self.kind == "augmentsize":
            self._end(self.glue.convert(Operand("i64", str(TAPE.size)), type))
        elif self.kind == "iter":
            self.listing.declare(f"i64 @{SERIES_LENGTH}(i64, i64) nounwind willreturn memory(none)")
            operands = [self.glue.convert(self._inside(operand), I64) for operand in self._exactly(2)]
            self._end(self.glue.convert(*self.glue.call_flat([I64], SERIES_LENGTH, operands), type))
        else:
            self._pass_through(*self._exactly(1))

    def _exactly(self, count: int) -> list[Operand]:
        types = [self.listing.type(operand.type) for operand in self.operands]
        if (
            self.slot
            or len(types) != count
            or not all(t in (F32, F64, PTR) or isinstance(t, IntType) for t in types)
        ):
            wanted = "two integers" if count == 2 else "one number or pointer"
            raise SignatureError(
                f"`__enzyme_{self.kind}` takes {wanted}", self.at, "apply it to each field of a struct"
            )
        return self.operands

    def _pass_through(self, operand: Operand) -> None:
        """For `virtualreverse`, since a function is its own shadow, and for `ignore_derivatives`."""
        type = self.listing.type(self.call.type)
        value = self.glue.convert(self._inside(operand), type)
        if self.kind == "virtualreverse" or isinstance(type, IntType):
            self._end(value)
        elif type == PTR:
            self._end(value, "weak", "noinline")
            mark_inactive(self.listing, self.glue.name)
        else:
            name = f"enzbench.stop_gradient.f{8 * type.size}"
            self.listing.declare(f"{type} @{name}({type}) nounwind willreturn memory(none)")
            self._end(self.glue.call(str(type), name, [value]))

    def _call_through(self) -> Operand | None:
        targets = self.targets() or []
        callee = self.listing.functions[targets[0]] if len(targets) == 1 else None
        given = [self._inside(operand) for operand in [*filter(None, [self.slot]), *self.operands[1:]]]
        if callee is None or callee.variadic or len(callee.params) != len(given):
            raise SignatureError(
                "`__enzyme_call_inactive` needs a named function and one operand for each of its parameters",
                self.at,
                "wrap the call in a function of its own, and mark that one inactive",
            )
        values = (
            self.glue.convert(value, self.listing.type(param.type))
            for value, param in zip(given, callee.params, strict=True)
        )
        operands = [
            replace(param, value=value.value) for param, value in zip(callee.params, values, strict=True)
        ]
        result = self.glue.call(callee.result, callee.name, operands, callee.convention)
        if self.call.type == "void":
            return None
        type = self.listing.type(self.call.type)
        return self.glue.convert(result, type) if result else zero(type)
