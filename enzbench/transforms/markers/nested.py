"""Replaces each request for a derivative by a call of that derivative, innermost first."""

from collections.abc import Callable
from dataclasses import replace

from enzbench.analysis.request import Mode, Request, Use
from enzbench.diagnostics import CompileError, NoDerivativeError
from enzbench.ir.builder import Builder, copy_function
from enzbench.ir.core import Module, Op, Symbol, Value
from enzbench.ir.options import Options
from enzbench.ir.references import reachable
from enzbench.ir.requests import DERIVATIVE, NestedRequest, Sweep
from enzbench.ir.types import PTR, leaves
from enzbench.transforms.batch import batch_calls
from enzbench.transforms.checks import check_parameters
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.markers.replay import record_and_replay
from enzbench.transforms.markers.rewriting import callee_of, rewritten
from enzbench.transforms.markers.series import define_series_length, lengthened_copy
from enzbench.transforms.markers.tapes import open_tape, seal_tape

Differentiator = Callable[[Module, Request], Derivative]

_MODES = {
    Sweep.FORWARD: Mode.FORWARD,
    Sweep.REVERSE: Mode.REVERSE,
    Sweep.AUGMENTED: Mode.SPLIT,
    Sweep.SPLIT_REVERSE: Mode.SPLIT,
    Sweep.RECORD: Mode.FORWARD,
    Sweep.SPLIT_FORWARD: Mode.FORWARD,
}


class NestedLowering:
    def __init__(self, module: Module, options: Options, differentiate: Differentiator) -> None:
        self.module, self.options, self.differentiate = module.copy(), options, differentiate
        self.derivatives: dict[Request, Derivative] = {}
        self.warnings: list[str] = []
        self._asked = [
            NestedRequest.parse(name) for name in module.declarations if name.startswith(DERIVATIVE)
        ]
        self._entries: dict[tuple[NestedRequest, str], tuple[str, ...]] = {}
        self._unfinished: set[str] = set()
        define_series_length(self.module)

    def lower_all(self) -> None:
        for name in list(self.module.functions) if self._asked else ():
            self._lower(name)
        for request in self._asked:
            del self.module.declarations[request.symbol]

    def _lower(self, name: str) -> None:
        calls = [op for op in self.module.functions[name].body.walk() if callee_of(op).startswith(DERIVATIVE)]
        if not calls:
            return
        if name in self._unfinished:
            raise NoDerivativeError(
                "this derivative is part of the function that it differentiates",
                calls[0].origin.span,
                "move the call out of that function and out of its custom rules",
            )
        self._unfinished.add(name)
        for op in calls:
            self._generate(op)
        self.module.functions[name] = rewritten(self.module.functions[name], self._call)
        self._unfinished.remove(name)

    def _key(self, op: Op) -> tuple[NestedRequest, str]:
        """The two halves of a split derivative have the same key."""
        target = op.operands[0]
        assert isinstance(target, Symbol), "front ends name the function"
        asked = NestedRequest.parse(callee_of(op))
        if asked.sweep in (Sweep.AUGMENTED, Sweep.SPLIT_REVERSE):
            halves = [each for each in self._asked if _split_form(each) == _split_form(asked)]
            overwritten = tuple(sorted({position for each in halves for position in each.overwritten}))
            asked = replace(
                _split_form(asked),
                overwritten=overwritten,
                strong_zero=any(each.strong_zero for each in halves),
            )
        elif asked.sweep is Sweep.RECORD:
            tangents = (
                each for each in self._asked if each.sweep is Sweep.SPLIT_FORWARD and each.of == asked.of
            )
            asked = next(tangents, replace(asked, sweep=Sweep.SPLIT_FORWARD))
        return replace(asked, overwritten=()) if asked.sweep is Sweep.SPLIT_FORWARD else asked, target.name

    def _generate(self, op: Op) -> None:
        asked, target = key = self._key(op)
        if key in self._entries:
            return
        if target not in self.module.functions:
            raise CompileError(
                f"`{target}` has no body to differentiate", op.origin.span, "define it in this cell"
            )
        inside = reachable(self.module, [target], registered=True)
        for name in [name for name in self.module.functions if name in inside]:
            self._lower(name)
        if asked.sweep is Sweep.BATCH:
            self._entries[key] = (self._batch(asked, target),) * 2
            return
        derivative = self._differentiate(asked, lengthened_copy(self.module, target))
        if asked.sweep is Sweep.SPLIT_FORWARD:
            self._entries[key] = record_and_replay(self.module, derivative, op.origin.span)
        else:
            self._entries[key] = (derivative.augmented or derivative.entry, derivative.entry)

    def _batch(self, asked: NestedRequest, function: str) -> str:
        per_lane = [position for position, use in enumerate(asked.params) if Use(use) is Use.ACTIVE]
        batched = batch_calls(self.module, function, per_lane, asked.width)
        self.module = batched.module.copy()
        self.warnings += batched.warnings
        return batched.entry

    def _differentiate(self, asked: NestedRequest, function: str) -> Derivative:
        options = self.options.updated(asked.choices)
        request = Request(
            function,
            _MODES[asked.sweep],
            tuple(map(Use, asked.params)),
            tuple(map(Use, asked.results)),
            asked.width,
            replace(options, strong_zero=options.strong_zero or asked.strong_zero),
            asked.want_value,
            overwritten=frozenset(asked.overwritten),
        )
        if request not in self.derivatives:
            self.derivatives[request] = self.differentiate(self.module, request)
            self.module = self.derivatives[request].module.copy()
            self.warnings += self.derivatives[request].warnings
            if self.options.checks and asked.sweep is not Sweep.SPLIT_FORWARD:
                self._check_shadows(self.derivatives[request].entry)
        return self.derivatives[request]

    def _check_shadows(self, entry: str) -> None:
        """C code may give a shadow that is shorter than its primal. Python code makes its own."""
        original = self.module.functions[entry]
        if original.span and original.span.source.lang != "python":
            function = self.module.functions[entry] = copy_function(original)
            shadows = [param for param in function.params if param.type == PTR and "'" in param.name]
            check_parameters(self.module, function, shadows)

    def _call(self, builder: Builder, op: Op, operands: list[Value]) -> list[Value] | None:
        if not callee_of(op).startswith(DERIVATIVE):
            return None
        sweep, (first, second) = NestedRequest.parse(callee_of(op)).sweep, self._entries[self._key(op)]
        types, arguments = [leaf for value in op.results for _, leaf in leaves(value.type)], operands[1:]
        if sweep in (Sweep.AUGMENTED, Sweep.RECORD):
            tape, *results = builder.call(first, arguments, types)
            return [seal_tape(builder, self.module, first, tape), *results]
        if sweep in (Sweep.SPLIT_REVERSE, Sweep.SPLIT_FORWARD):
            arguments[-1] = open_tape(builder, self.module, first, arguments[-1])
        return builder.call(second, arguments, types)


def _split_form(request: NestedRequest) -> NestedRequest:
    if request.sweep not in (Sweep.AUGMENTED, Sweep.SPLIT_REVERSE):
        return request
    return replace(request, sweep=Sweep.AUGMENTED, overwritten=(), strong_zero=False)
