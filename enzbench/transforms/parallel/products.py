"""A matrix product that was spelled as a parallel loop stays on threads: each takes some of its rows."""

from enzbench.analysis.updates import Updates
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Module, Op, Value
from enzbench.ir.parallel import THREADS
from enzbench.ir.routines import Matrix, parameters_of, run
from enzbench.transforms.checks.runtime import ask
from enzbench.transforms.parallel.shares import cut_into_shares

PRODUCTS = ("matrix_product", "ordered_product", "strong_product")


def cut_by_rows(b: Builder, product: Op, module: Module, most: int) -> list[Value]:
    result, left, right = (matrix for _, matrix in parameters_of(product))
    element = product.attrs["element"]
    blocks = b.select(_has_distinct_cells(b, result), ask(b, module, THREADS, index(most)), index(1))
    height = b.op("sdiv", b.add(result.rows, b.add(blocks, index(-1))), blocks)

    def multiply(block: Value) -> None:
        first = b.op("intrinsic", b.multiply(block, height), result.rows, function="smin")
        rows = b.op("intrinsic", b.op("sub", result.rows, first), height, function="smin")
        parts = (m._replace(pointer=m.at(b, first, index(0), element), rows=rows) for m in (result, left))
        run(b, product.code, element, *parts, right, product.operands[-1])

    b.for_(blocks, [], multiply, "rows")
    return cut_into_shares(b, b.region.ops.pop(), module, most, Updates())


def _has_distinct_cells(b: Builder, matrix: Matrix) -> Value:
    """The shadow of `x[i + k]`, read as a matrix, has not."""

    def lies_by_rows(m: Matrix) -> Value:
        apart = b.compare("sge", m.down, b.multiply(m.columns, m.across))
        return b.op("and", apart, b.compare("sgt", m.across, index(0)))

    return b.op("or", lies_by_rows(matrix), lies_by_rows(matrix.T))
