"""`sparse=True`: find the pattern at this point, colour it, and run the colours as lanes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_array, vstack

from enzbench.api.gradients import ByArguments
from enzbench.api.jacobians import Hessian, Jacobian, jacobian
from enzbench.api.sparse.colouring import Colouring, Lanes, colour
from enzbench.api.sparse.pattern import Pattern, find_pattern
from enzbench.calling.call import Call
from enzbench.calling.trees import Part
from enzbench.diagnostics import CompileError
from enzbench.driver.complex_blocks import has_two_parts
from enzbench.driver.jacobians import (
    DEFAULT_WIDTH,
    ColumnSweeps,
    RowSweeps,
    Shapes,
    ranges_of,
    size_of,
    unit_sweeps,
    width_for,
)
from enzbench.driver.stages import Stages
from enzbench.transforms.labels import Opaque


class _Sparse(ByArguments):
    """What the two callables share. They display the pattern of their last call."""

    @property
    @abstractmethod
    def _colouring(self) -> Colouring | None: ...

    @property
    def description(self) -> NoReturn:
        raise CompileError(
            f"`{self.__name__}` returns a sparse matrix, which compiled code and other transforms cannot use",
            self.function.parameters.span,
            "leave out sparse=True here, or use ez.jvp or ez.hvp for a product with a vector",
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from enzbench.views.sparsity import display  # noqa: PLC0415

        return display(repr(self), self._colouring)


class SparseJacobian(_Sparse, Jacobian):
    @property
    def _colouring(self) -> Colouring | None:
        last: tuple[Pattern | None, str, Colouring | None] = self._cache.get("last", (None, "", None))
        return last[2]

    def blocks(self, call: Call[Stages], inputs: Shapes, mode: str, values: Sequence[Any]) -> Any:
        for part in (*inputs, *call.callee.float_results):
            if part.is_imaginary or has_two_parts(part):
                hint = "take and return the real and imaginary parts as floats, or leave out sparse=True"
                raise call.callee.refusal("a sparse Jacobian needs real numbers", hint)
        try:
            pattern = find_pattern(call, inputs)
        except Opaque as reason:
            outputs, matrix = _nonzeros(call, inputs, mode, self.width or DEFAULT_WIDTH)
            nothing = Lanes(*[np.zeros(0, int)] * 4)
            self._cache["last"] = None, mode, Colouring(matrix.astype(bool), nothing, nothing, str(reason))
        else:
            colouring = self._coloured(pattern, size_of(inputs), mode)
            outputs, matrix = pattern.outputs, _evaluate(call, inputs, colouring, self.width)
        return _split(matrix, outputs, inputs)

    def _coloured(self, pattern: Pattern, inputs: int, mode: str) -> Colouring:
        known, known_mode, colouring = self._cache.get("last", (None, "", None))
        if not (
            known and known_mode == mode and colouring.pattern.shape[1] == inputs and known.equals(pattern)
        ):
            entries = np.ones(len(pattern.columns), bool), pattern.columns, pattern.starts
            matrix = csr_array(entries, shape=(len(pattern.starts) - 1, inputs), copy=True)
            matrix.sort_indices()
            colouring = colour(matrix, mode)
            self._cache["last"] = pattern, mode, colouring
        assert isinstance(colouring, Colouring)
        return colouring


class SparseHessian(_Sparse, Hessian):
    @property
    def _colouring(self) -> Colouring | None:
        return self._cache["second"]._colouring if "second" in self._cache else None

    def second(self, first: Callable[..., Any], mode: str | None) -> Jacobian:
        second = self._cache["second"] = jacobian(first, self.argnums, mode or "auto", sparse=True)
        assert isinstance(second, Jacobian)
        return second


def _evaluate(call: Call[Stages], inputs: Shapes, colouring: Colouring, width: int | None) -> csr_array:
    pattern = colouring.pattern
    data = np.empty(pattern.nnz)
    for lanes, sweeping in ((colouring.forward, ColumnSweeps), (colouring.reverse, RowSweeps)):
        if not lanes.count:
            continue
        at_once = width or width_for(lanes.count)
        sweeps = sweeping(call, inputs, at_once)
        for first in range(0, lanes.count, at_once):
            found = sweeps.run((lanes.colours == np.arange(first, first + at_once)[:, None]).astype(float))
            chosen = slice(*lanes.bounds[[first, min(first + at_once, lanes.count)]])
            data[lanes.entries[chosen]] = found.ravel()[lanes.cells[chosen] - first * found.shape[1]]
    return csr_array((data, pattern.indices.copy(), pattern.indptr.copy()), shape=pattern.shape)


def _nonzeros(call: Call[Stages], inputs: Shapes, mode: str, width: int) -> tuple[Shapes, csr_array]:
    """Without a pattern, each column or row needs a lane. Only one sweep's results are ever dense."""
    by_rows = mode == "reverse"
    sweeps = (RowSweeps if by_rows else ColumnSweeps)(call, inputs, width)
    count = size_of(sweeps.outputs if by_rows else inputs)
    matrix = vstack([csr_array(found) for found in unit_sweeps(sweeps, count, width)], format="csr")
    return sweeps.outputs, csr_array(matrix if by_rows else matrix.T)


def _split(matrix: csr_array, outputs: Shapes, inputs: Shapes) -> dict[tuple[Part, Part], csr_array]:
    is_whole = len(outputs) == len(inputs) == 1
    return {
        (output, part): matrix if is_whole else matrix[rows, columns]
        for output, rows in ranges_of(outputs).items()
        for part, columns in ranges_of(inputs).items()
    }
