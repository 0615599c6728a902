"""The kinds of a function's arguments where no call shows them: from annotations, else from use."""

import ast
import re
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.protocol import Described
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.reading.source import code_of, defaults_of
from enzbench.frontends.python.types.shapes import BOOL, COMPLEX, FLOAT, INT, shape_of
from enzbench.frontends.signature import Array, Pointer, Record, Scalar, Shape, complex_shape

_TAKE_ARRAYS = {
    "len",
    "sum",
    "enumerate",
    "zip",
    "reversed",
    "sorted",
    "list",
    "mean",
    "prod",
    "dot",
    "outer",
}
_TAKE_ARRAYS |= {"norm", "cumsum", "cumprod", "diff", "sort", "roll", "std", "var", "zeros_like", "ones_like"}
_TAKE_ARRAYS |= {"empty_like", "argmax", "argmin", "logsumexp", "softmax", "copy", "reshape", "inner", "pad"}
_TAKE_MATRICES = {"det", "slogdet", "inv", "cholesky", "trace", "solve", "lstsq", "pinv", "expm", "qr"}
_TAKE_MATRICES |= {"eigh", "eigvalsh", "svd", "svdvals", "cho_factor"}
_TAKE_COUNTS = {"range", "zeros", "ones", "empty", "eye", "identity", "arange", "factorial"}


def default_shapes(function: FunctionType, callers: tuple[FunctionType, ...] = ()) -> tuple[Shape, ...]:
    code = code_of(function)
    parents = {child: node for node in ast.walk(code.node) for child in ast.iter_child_nodes(node)}
    uses = _Uses(function, parents, (*callers, function))
    defaults = list(defaults_of(function).values())
    shapes: list[Shape] = []
    for node, parameter in zip(
        syntax.parameters_of(code.node), code.signature.parameters.values(), strict=True
    ):
        annotation = ast.unparse(node.annotation) if node.annotation else ""
        if parameter.kind == parameter.VAR_KEYWORD:
            break
        if parameter.kind == parameter.VAR_POSITIONAL:
            shapes.append(Record(()))
        elif parameter.default is not parameter.empty and not annotation:
            shapes.append(shape_of(defaults[parameter.default]))
        else:
            shapes.append(_annotated(annotation, uses.of_variable(node.arg) or Scalar(FLOAT)))
    return tuple(shapes)


def _annotated(annotation: str, used: Shape) -> Shape:
    words = re.findall(r"\w+", annotation)
    dtypes = {"float": FLOAT, "int": INT, "bool": BOOL, "bool_": BOOL, "complex": COMPLEX}
    dtypes |= {
        name: np.dtype(name) for name in ("float32", "float64", "complex64", "complex128", "int32", "int64")
    }
    found = [dtypes[word] for word in words if word in dtypes]
    if {"tuple", "Tuple"} & set(words) and "ndarray" not in words and "..." not in annotation:
        return Record(tuple(map(_number, found))) if found else used
    if {"ndarray", "NDArray", "ArrayLike", "array", "list", "List", "Sequence", "tuple"} & set(words):
        guess = used if isinstance(used, Array) else Array(FLOAT, 1)
        return Array(found[-1] if found else guess.dtype, guess.ndim)
    return _number(found[0]) if found else used


def _number(dtype: np.dtype[Any]) -> Shape:
    return complex_shape(dtype) if dtype.kind == "c" else Scalar(dtype)


class _Uses:
    def __init__(
        self, function: FunctionType, parents: dict[ast.AST, ast.AST], callers: tuple[Any, ...]
    ) -> None:
        self.function, self.parents, self.callers = function, parents, callers
        self.following: set[str] = set()

    def of_variable(self, name: str) -> Shape | None:
        """What the most demanding use needs."""
        if name in self.following:
            return None
        self.following.add(name)
        reads = [
            n
            for n in self.parents
            if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load)
        ]
        found = [shape for read in reads if (shape := self.of(read))]
        self.following.remove(name)
        return _most_demanding(found)

    def of(self, node: ast.AST) -> Shape | None:
        """What the use of this expression says about it."""
        match parent := self.parents.get(node):
            case ast.Subscript(value, ast.Constant(str(key))) if value is node:
                return Record((self.of(parent) or Scalar(FLOAT),), (key,), dict)
            case ast.Subscript(value, key) if value is node:
                keys = key.elts if isinstance(key, ast.Tuple) else [key]
                axes = [k for k in keys if not (isinstance(k, ast.Constant) and k.value in (None, ...))]
                return _container(self.of(parent), len(axes), sum(isinstance(k, ast.Slice) for k in axes))
            case ast.Subscript() | ast.Slice():
                return Scalar(INT)
            case ast.Tuple() if isinstance(self.parents.get(parent), ast.Subscript | ast.Call):
                return used if (used := self.of(parent)) == Scalar(INT) else None
            case ast.For(target, iterated) | ast.comprehension(target, iterated) if iterated is node:
                return _container(self.of_target(target), 1, 0)
            case ast.Assign([target]):
                return self.of_target(target)
            case ast.Attribute(_, "shape"):
                return Array(FLOAT, self._axes_read(parent))
            case ast.Attribute(_, name) if not hasattr(np.ndarray, name) and not self._is_called(parent):
                return Record((self.of(parent) or Scalar(FLOAT),), (name,), SimpleNamespace)
            case ast.Attribute(_, name):
                return Array(FLOAT, 2 if name == "T" else 1)
            case ast.BinOp(left, ast.MatMult(), right):
                return Array(FLOAT, 2 if left is node and ast.dump(left) != ast.dump(right) else 1)
            case ast.BinOp(left, operation, right) if not isinstance(operation, ast.Div):
                used = self.of(parent)
                alone = all(side is node or isinstance(side, ast.Constant) for side in (left, right))
                return used if used == Scalar(INT) or alone else self._if_first(node, used)
            case ast.BinOp() | ast.UnaryOp():
                return self._if_first(node, self.of(parent))
            case ast.Call(function, args) if node in args:
                return self._of_argument(parent, function, args.index(node))
        return None

    def _is_called(self, node: ast.AST) -> bool:
        return getattr(self.parents.get(node), "func", None) is node

    def _if_first(self, node: ast.AST, used: Shape | None) -> Shape | None:
        """Some operand of an array expression is an array: take it to be the function's first parameter."""
        first = self.function.__code__.co_varnames[:1]
        holds_first = any(isinstance(part, ast.Name) and part.id in first for part in ast.walk(node))
        return used if isinstance(used, Array) and holds_first and set(first) <= self.following else None

    def of_target(self, target: ast.expr) -> Shape | None:
        if isinstance(target, ast.Name):
            return self.of_variable(target.id)
        return Array(FLOAT, 1) if isinstance(target, ast.Tuple | ast.List) else None

    def _axes_read(self, shape: ast.AST) -> int:
        match self.parents.get(shape):
            case ast.Subscript(_, ast.Constant(int(axis))):
                return axis + 1
            case ast.Assign([ast.Tuple(names)]):
                return len(names)
        return 1

    def _of_argument(self, call: ast.Call, function: ast.expr, position: int) -> Shape | None:
        name = getattr(function, "attr", None) or getattr(function, "id", "")
        callee: Any = self.function.__globals__.get(name) if isinstance(function, ast.Name) else None
        if isinstance(callee, Described):
            callee = getattr(callee.description, "python", None) or callee.description
        if hasattr(callee, "default_shapes") or (
            isinstance(callee, FunctionType) and callee.__globals__ is self.function.__globals__
        ):
            if callee in self.callers:
                return None
            shapes = (
                default_shapes(callee, self.callers)
                if isinstance(callee, FunctionType)
                else callee.default_shapes()
            )
            found = shapes[position] if position < len(shapes) else None
            return Array(found.element or FLOAT, 1) if isinstance(found, Pointer) else found
        if name in _TAKE_COUNTS or (name, position) == ("linspace", 2):
            return Scalar(INT)
        if name in _TAKE_MATRICES:
            return Array(FLOAT, 1 if position else 2)
        if name in _TAKE_ARRAYS or (name in ("max", "min") and len(call.args) == 1):
            return Array(FLOAT, 1) if position == 0 or name in ("zip", "dot", "outer", "inner") else None
        used = self.of(call)
        return (
            used if isinstance(used, Array) and position == 0 and name not in ("linspace", "full") else None
        )


def _most_demanding(uses: list[Shape]) -> Shape | None:
    """A dictionary or an instance has all the entries that any use names."""
    if records := [use for use in uses if isinstance(use, Record) and use.names]:
        entries: dict[str, list[Shape]] = {}
        for name, field in (
            pair for record in records for pair in zip(record.names, record.fields, strict=True)
        ):
            entries.setdefault(name, []).append(field)
        fields = tuple(_most_demanding(each) or each[0] for each in entries.values())
        return Record(fields, tuple(entries), records[0].kind)
    return max(uses, key=lambda s: (getattr(s, "ndim", 0), getattr(s, "dtype", FLOAT) == INT), default=None)


def _container(item: Shape | None, consumed: int, sliced: int) -> Array:
    """The array that gives this item when `consumed` axes are indexed, `sliced` of them by slices."""
    dtype = INT if getattr(item, "dtype", None) == INT else FLOAT
    return Array(dtype, max(consumed + max(getattr(item, "ndim", 0) - sliced, 0), 1))
