"""Finds the calls of `__enzyme_*` entry points, and replaces those that ask for a derivative."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from enzbench.diagnostics import CompileError, EnzymeError, SignatureError, describe
from enzbench.frontends.enzyme.fitting import store_result, wanted_type
from enzbench.frontends.enzyme.grammar import Invocation, Token, read_call
from enzbench.frontends.enzyme.minor import MINOR_ENTRY_POINTS
from enzbench.frontends.enzyme.operands import Tracer, is_entry_point
from enzbench.frontends.enzyme.request import emit_request, lost_adjoints
from enzbench.frontends.enzyme.site import CallSite
from enzbench.frontends.llvm.abi import Prototype
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.ir.builder import constant
from enzbench.ir.cfg import Block
from enzbench.ir.core import Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.reader.listed import Call, symbols_in
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.requests import REFUSE, Sweep
from enzbench.ir.types import I1, PTR

_SWEEPS = {
    "autodiff": Sweep.REVERSE,
    "fwddiff": Sweep.FORWARD,
    "augmentfwd": Sweep.AUGMENTED,
    "reverse": Sweep.SPLIT_REVERSE,
    "fwdsplit": Sweep.SPLIT_FORWARD,
    "batch": Sweep.BATCH,
}
_ENTRY_POINT = re.compile(f"__enzyme_({'|'.join([*_SWEEPS, *MINOR_ENTRY_POINTS])})")


@dataclass
class Findings:
    targets: dict[str, list[str]] = field(default_factory=dict)  # What each function differentiates.
    warnings: list[str] = field(default_factory=list)


def rewrite_calls(listing: Listing, prototypes: Callable[[str], Prototype]) -> Findings:
    findings = Findings()
    sites = list(_sites(listing, findings))
    reversed_later, tangent_later = (
        {target for site in sites if site.kind == kind for target in site.targets or ()}
        for kind in ("reverse", "fwdsplit")
    )
    rewriter = _Rewriter(listing.copy(), prototypes, tangent_later - reversed_later, findings)
    for site in sites:
        with _deferred(listing, site.call, findings):
            MINOR_ENTRY_POINTS.get(site.kind, rewriter.differentiate)(site)
    return findings


@contextmanager
def _deferred(listing: Listing, call: Call, findings: Findings) -> Iterator[None]:
    """A mistake in one call leaves the cell's other functions usable."""
    try:
        yield
    except EnzymeError as error:
        kind = type(error).__name__
        message = f"{error.message}, so a call that gets here will raise {kind}"
        findings.warnings.append(describe(message, error.at, error.hint))
        glue = Glue(listing, "enzyme.refused")
        site = glue.string(Site(kind, error.message, error.hint).encode())
        glue.call_flat([], REFUSE, [site], ["nomerge"])
        call.redirect(glue.finish([*map(zero, call.results)]), [])


def _sites(listing: Listing, findings: Findings) -> Iterator[CallSite]:
    is_marked = any('"enzyme_inactive"' in group for group in listing.attributes.values())
    for function in list(listing.functions.values()):
        tracer = Tracer(listing, function)
        for call in function.calls():
            if is_marked and '"enzyme_inactive"' in listing.attributes_of(call):
                yield CallSite(tracer, call, "call_inactive", Operand(Symbol(PTR, call.callee)))
            elif is_entry_point(listing, call.callee):
                with _deferred(listing, call, findings):
                    yield CallSite(tracer, call, _kind(listing, call))


def _kind(listing: Listing, call: Call) -> str:
    if found := _ENTRY_POINT.search(call.callee):
        return found[1]
    hint = "the main entry points are " + ", ".join(f"`__enzyme_{name}`" for name in _SWEEPS)
    raise CompileError(f"`{call.callee}` is not supported", listing.span(call.suffix), hint)


@dataclass
class _Rewriter:
    original: Listing  # Before any call was replaced.
    prototypes: Callable[[str], Prototype]
    recorded: set[str]  # The functions whose tapes are for `__enzyme_fwdsplit`.
    findings: Findings

    def differentiate(self, site: CallSite) -> None:
        """A function that is chosen at run time gets one branch for each choice."""
        glue, known = site.glue, site.targets
        if site.operands[0].type != PTR:
            raise site.error(
                "needs a function first", "for a lambda without captures, write `+[](...) {...}`"
            )
        pointer = site.inside(site.operands[0]).value
        markers = ((site.tracer.marker(operand), operand) for operand in site.operands[1:])
        tokens = [name.removeprefix("enzyme_") if name else site.inside(operand) for name, operand in markers]
        calls = (
            {name: self._read(site, name, tokens) for name in known} if known else self._guess(site, tokens)
        )
        self.findings.targets.setdefault(site.function.name, []).extend(known or ())
        result = (
            site.inside(site.result_slot).value
            if site.result_slot
            else glue.slot(site.declared_type.size, "result")
        )
        done = Block("done")
        for name, call in calls.items():
            chosen: Value = constant(I1, 1)
            if not known or name != known[-1]:
                chosen = glue.compare("eq", pointer, Symbol(PTR, name))
            with glue.when(chosen, then_go_to=done):
                warnings = list(_emit(site, call, result))
            self.findings.warnings += warnings if known else []
        if not known:
            message = f"`__enzyme_{site.kind}` was given a function that does not fit its operands"
            glue.fail(Site.at(site.at, "SignatureError", message, "pass a function that this cell defines"))
        glue.start(done)
        site.finish([glue.read(type, result) for type in site.call.results])

    def _read(self, site: CallSite, target: str, tokens: Sequence[Token]) -> Invocation:
        sweep = Sweep.RECORD if site.kind == "augmentfwd" and target in self.recorded else _SWEEPS[site.kind]
        if site.listing.functions[target].variadic:
            raise site.error("was given a variadic function", "wrap it in a function with fixed arguments")
        prototype = self.prototypes(target)
        if not site.listing.is_defined(target):
            prototype = replace(prototype, symbol=_caller_of(site.listing, target))
        return read_call(sweep, prototype, tokens, site.at)

    def _guess(self, site: CallSite, tokens: Sequence[Token]) -> dict[str, Invocation]:
        """A pointer from memory can be any function whose address is taken, and which the operands fit."""
        calls = {}
        for name in self._address_taken:
            if site.function.name not in self.original.reachable([name]):
                with suppress(SignatureError, CompileError):
                    calls[name] = self._read(site, name, tokens)
        return calls

    @cached_property
    def _address_taken(self) -> list[str]:
        names = [name for text in self.original.globals.values() for name in symbols_in(text)]
        for function in self.original.functions.values():
            for each in function.instructions("@"):
                names += symbols_in(each.line)[isinstance(each, Call) :]  # A call's first is its callee.
        return [name for name in dict.fromkeys(names) if name in self.original.functions]


def _caller_of(listing: Listing, declared: str) -> str:
    """A library function, such as `sin`, is differentiated by way of a function that calls it."""
    name = f"{declared}.call"
    return name if name in listing.functions else Glue(listing, name).forward_to(listing.functions[declared])


def _emit(site: CallSite, call: Invocation, result: Value) -> Iterator[str]:
    """Gives a warning for each derivative that would be lost without a word."""
    fields = emit_request(site.glue, call)
    for name in lost_adjoints(call):
        hint = "mark it `enzyme_out` to have the derivative returned, or pass a pointer"
        yield describe(
            f"`{name}` is passed by value, so its shadow cannot receive a derivative", site.at, hint
        )
    if dropped := store_result(site.glue, fields, site.declared_type, result, site.at):
        message = f"the return type of `__enzyme_{site.kind}` has no room for {' and '.join(dropped)}"
        hint = f"declare it to return {wanted_type(fields)}, or mark unwanted arguments `enzyme_const`"
        yield describe(message, site.at, hint)
    if not fields and site.result_is_used:
        message = f"this `__enzyme_{site.kind}` has nothing to return, so its result is 0"
        yield describe(message, site.at, "read the derivatives from the shadows")
