"""A first-order bound on the rounding error of a result, and each line's share of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.api.function import as_function
from enzbench.calling.call import Call
from enzbench.calling.results import Outcome
from enzbench.diagnostics import SignatureError, Span
from enzbench.driver.jacobians import DEFAULT_WIDTH, RowSweeps, size_of, unit_sweeps
from enzbench.driver.stages import Stages
from enzbench.frontends.signature import Argument, Pointer
from enzbench.transforms.rounding import with_errors

MAX_RESULTS = 10_000  # Each needs a lane of a reverse sweep.
# Unoptimised code has every operation at its own line. A line that the result ignores must count for nothing.
_DEFAULTS = {"opt": 0, "strong_zero": True}


@dataclass(frozen=True)
class Bound:
    name: str
    header: Span
    outcome: Outcome
    shares: Mapping[
        Span, float
    ]  # Those in the source of `header` add up to the whole. They include the others.


def bound_of(f: Callable[..., Any], args: Sequence[Any], options: Mapping[str, Any]) -> Bound:
    function = as_function(f, options)
    if function.options.fastmath:
        raise SignatureError(
            "with fastmath, the order of the operations is not known, and so neither are their errors",
            function.parameters.span,
            "pass fastmath=False, for a bound on the code as it is written",
        )
    defaults = {name: value for name, value in _DEFAULTS.items() if name not in function.options.given}
    function, values = function.with_options(defaults).differentiable, function.parameters.bind(args)
    plain = function.call(values).callee
    plain.require_derivable_result()
    stages, lines = plain.remember("rounding", lambda: _instrumented(plain))
    errors = np.zeros(len(lines))
    width = DEFAULT_WIDTH if stages.returns_arrays else 1
    call = Call(stages, [errors, *values])
    call.generators.stay_put = True
    sweeps = RowSweeps(call, {stages.parts[0]: errors.shape}, width)
    if (count := size_of(sweeps.outputs)) > MAX_RESULTS:
        hint = "return only the elements that matter, or one number such as their sum"
        raise stages.refusal(
            f"`{plain.name}` returns {count:,} numbers, and the limit is {MAX_RESULTS:,}", hint
        )
    shares = sum(found.sum(axis=0) for found in unit_sweeps(sweeps, count, width)) + errors
    shares[np.isnan(shares)] = np.inf
    found = {line: share for line, share in zip(lines, shares.tolist(), strict=True) if share != 0}
    return Bound(plain.name, plain.span, sweeps.tape.recorded, found)


def _instrumented(stages: Stages) -> tuple[Stages, list[Span]]:
    made = with_errors(stages.module, stages.entry, stages.span)
    errors = Argument("errors", Pointer(np.dtype(float), const=True))
    return stages.with_first_argument(errors, made.module, made.entry), list(made.cells)
