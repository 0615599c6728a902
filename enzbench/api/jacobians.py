"""`ez.jacobian`, `ez.hessian` and `ez.hvp`."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import Function, as_function
from enzbench.api.gradients import ByArguments, Pullback, Pushforward, grad, jvp, resolve
from enzbench.calling.call import Call
from enzbench.calling.parameters import Argnums
from enzbench.calling.plan import Copies
from enzbench.calling.results import number_of
from enzbench.calling.shapes import is_current
from enzbench.calling.steps import Uncommon
from enzbench.calling.trees import Part, describe_value, join
from enzbench.diagnostics import SignatureError
from enzbench.driver.complex_blocks import with_complex_blocks
from enzbench.driver.jacobians import (
    Blocks,
    Shapes,
    by_columns,
    by_rows,
    forward_is_cheaper,
    shape_of,
    width_for,
)
from enzbench.driver.job import Job
from enzbench.driver.request import Goal, checked_width
from enzbench.driver.stages import Stages
from enzbench.frontends.python import transform
from enzbench.frontends.python.custom import RULES
from enzbench.frontends.signature import Array, Record, Scalar

MODES = ("auto", "forward", "reverse")
SHORT = 256  # Up to this many inputs, the seeds are kept from call to call.


class _Sweep(Pushforward):
    """One of several for the same Jacobian. As calls of their own, they would each draw other numbers."""

    def _admit(self, call: Call[Stages]) -> None:
        if call.generators.loans:
            raise Uncommon
        super()._admit(call)


class Jacobian(ByArguments):
    def __init__(
        self, function: Function, argnums: int | tuple[int, ...], mode: str, width: int | None
    ) -> None:
        self.mode, self.width = mode, width
        doc = f"The Jacobian of `{function.__name__}`, for argnums={argnums}."
        super().__init__("jacobian", function, doc, argnums, mode=mode, width=width)

    def apply(self, values: Sequence[Any]) -> Any:
        call, chosen = self.prepare(values)
        stages = call.callee
        stages.require_derivable_result()
        inputs = {part: shape_of(call, part) for part in call.chosen_parts(chosen)}
        mode = stages.only_mode.value if self.mode == "auto" and stages.only_mode else self.mode
        blocks = self.blocks(call, inputs, mode, values)

        def block(output: Part, part: Part) -> Any:
            if (found := blocks.get((output, part))) is None:
                return None
            dtype = np.result_type(output.dtype, 1j) if found.dtype.kind == "c" else output.dtype
            return found.astype(dtype, copy=False) if found.ndim else number_of(dtype, found)

        def row(output: Part) -> Any:
            of = partial(block, output)
            trees = [join(stages.arguments[n].shape, map(of, stages.input_parts[n])) for n in chosen]
            return (
                self.by_argnums(trees) if output in stages.float_results and not output.is_imaginary else None
            )

        return join(stages.result.shape, map(row, stages.result_parts))

    def blocks(self, call: Call[Stages], inputs: Shapes, mode: str, values: Sequence[Any]) -> Blocks:
        stages = call.callee
        if mode == "forward" or (mode == "auto" and forward_is_cheaper(call, inputs)):
            blocks = by_columns(call, inputs, self.width)
            if self._is_simple(stages, values) and not call.generators.loans:
                self._learn(partial(self._by_pushforward, values, stages))
        else:
            blocks = by_rows(call, inputs, self.width)
        return with_complex_blocks(stages, list(inputs), blocks)

    def _is_simple(self, stages: Stages, values: Sequence[Any]) -> bool:
        """Whether it is by one short vector, with one result. SciPy asks for such ones very often."""
        if not isinstance(self.argnums, int) or not self.parameters.all_positional:
            return False
        x = values[self.argnums]
        is_vector = type(x) is np.ndarray and x.dtype == float and x.ndim == 1 and 0 < len(x) <= SHORT
        return is_vector and isinstance(stages.result.shape, Scalar | Array)

    def _by_pushforward(
        self, example: Sequence[Any], stages: Stages, fallback: Callable[..., Any]
    ) -> Callable[..., Any]:
        """A shortcut for vectors of this length, with the seeds made once and each sweep a native `jvp`."""
        argnum = self.argnums
        assert isinstance(argnum, int)
        count, (length,) = len(example), example[argnum].shape
        width = self.width or width_for(length)
        push = self.function.remember(("sweep", width), lambda: _Sweep(self.function, width))
        seeds = [
            tuple(np.eye(width, length, start) if number == argnum else None for number in range(count))
            for start in range(0, length, width)
        ]

        # A new rule may call for the other mode.
        rules = [guard for guard in (*stages.captures, *self.function.guards) if guard.name == RULES]

        def shortcut(*args: Any, **kwargs: Any) -> Any:
            if (
                not kwargs
                and len(args) == count
                and type(x := args[argnum]) is np.ndarray
                and x.shape == (length,)
                and all(map(is_current, rules))
            ):
                try:
                    rows = [push(args, tangents)[1] for tangents in seeds]
                except Uncommon:
                    return fallback(*args)
                if isinstance(rows[0], np.ndarray):
                    columns = (np.concatenate(rows) if len(rows) > 1 else rows[0])[:length]
                    return columns.transpose(*range(1, columns.ndim), 0).copy()
            return fallback(*args, **kwargs)

        return shortcut


@transform
def jacobian(
    f: Callable[..., Any],
    argnums: Argnums = 0,
    mode: str = "auto",
    width: int | None = None,
    *,
    sparse: bool = False,
    **options: Any,
) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its Jacobian, of shape `out.shape + in.shape`.

    `mode` is "forward" (by columns), "reverse" (by rows) or "auto", which compares the numbers of inputs
    and outputs, unless a rule serves one mode only. Each sweep computes `width` columns or rows at once.
    With `sparse`, the result is a `scipy.sparse.csr_array` of shape `(out.size, in.size)`, and columns or
    rows that do not meet share a lane. The function then displays its last pattern in a notebook.
    """
    if mode not in MODES:
        raise SignatureError(f"mode is {mode!r}", hint=f"choose one of {', '.join(MODES)}")
    function = as_function(f, options)
    details = (resolve(function, argnums), mode, None if width is None else checked_width(width))
    kind = _sparse_module().SparseJacobian if _is_chosen(sparse) else Jacobian
    return function.remember((kind, *details), lambda: kind(function, *details))


def _is_chosen(sparse: Any) -> bool:
    if not isinstance(sparse, int | np.bool_) or sparse not in (True, False):
        raise SignatureError(
            f"sparse is {describe_value(sparse)}", hint="choose True or False; the pattern is found for you"
        )
    return bool(sparse)


def _sparse_module() -> Any:
    return import_module("enzbench.api.sparse")  # SciPy's sparse matrices are slow to load.


class Hessian(ByArguments):
    def __init__(self, function: Function, argnums: int | tuple[int, ...]) -> None:
        super().__init__(
            "hessian", function, f"The Hessian of `{function.__name__}`, for argnums={argnums}.", argnums
        )

    def apply(self, values: Sequence[Any]) -> Any:
        call, chosen = self.prepare(values)
        stages = call.callee
        stages.require_derivable_result()
        only = stages.only_mode
        by_tuple = any(isinstance(stages.arguments[n].shape, Record) for n in chosen)  # Only `grad` can.
        if isinstance(stages.result.shape, Scalar) and (only is not Mode.FORWARD or by_tuple):
            first = grad(self.function, self.argnums)
        else:
            first = jacobian(self.function, self.argnums, only.value if only else "auto")
        return self.second(first, only.value if only else None).apply(values)

    def second(self, first: Callable[..., Any], mode: str | None) -> Jacobian:
        second = jacobian(first, self.argnums, mode or "forward")
        assert isinstance(second, Jacobian)
        return second


@transform
def hessian(
    f: Callable[..., Any], argnums: Argnums = 0, *, sparse: bool = False, **options: Any
) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its Hessian, by forward over reverse mode.

    If a rule serves one mode only, that mode is used twice. `sparse` is as for `jacobian`.
    """
    function = as_function(f, options)
    chosen = resolve(function, argnums)
    kind = _sparse_module().SparseHessian if _is_chosen(sparse) else Hessian
    return function.remember((kind, chosen), lambda: kind(function, chosen))


class HessianProduct(Pushforward):
    """The `jvp` of a gradient. If a rule serves one mode only, that mode is used twice."""

    def __init__(self, function: Function) -> None:
        super().__init__(as_function(grad(function)), None)
        self._inner = function

    def _general(self, /, *args: Any, **kwargs: Any) -> Any:
        (primals, tangents), inner = args, self._inner
        values = inner.parameters.bind(primals)
        stages = inner.call(values, {0: True}).callee
        if stages.only_mode is Mode.REVERSE:  # A Hessian is symmetric.
            call = self.function.call(values, {0: True})
            job = Job(call.callee, Goal(Mode.SPLIT, call.chosen_parts([0]), copies=Copies.ALL), call)
            return None, Pullback(job.record(), 1)(tangents[0])[0]
        is_plain = isinstance(stages.result.shape, Scalar) and not isinstance(
            stages.arguments[0].shape, Record
        )
        if stages.only_mode is Mode.FORWARD and is_plain:
            return jvp(jacobian(inner, mode="forward"), primals, tangents)
        return super()._general(*args)


@transform
def hvp(f: Callable[..., Any], x: Any, v: Any, *args: Any, **options: Any) -> Any:
    """The Hessian of `f(x, *args)` by `x`, times `v`, by forward mode over reverse mode."""
    function = as_function(f, options)
    product = function.remember("hvp", lambda: HessianProduct(function))
    return product((x, *args), (v, *[None] * len(args)))[1]
