"""A Python function as a `Definition`, and the way from it to a `Program`."""

import ast
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import FunctionType, MappingProxyType
from typing import Any, cast

from enzbench.diagnostics import CompileError, SignatureError, Span
from enzbench.frontends import signature
from enzbench.frontends.python.calls import assignments, crossing, foreign, functions, rules, trees
from enzbench.frontends.python.calls import dispatch as calls
from enzbench.frontends.python.calls.protocol import Described, Transformed
from enzbench.frontends.python.context import (
    Context,
    NeedsArray,
    NeedsConstant,
    PathEnded,
    StartAgain,
    Unit,
    WantsLayouts,
)
from enzbench.frontends.python.interpreted import external_of
from enzbench.frontends.python.lessons import Lessons
from enzbench.frontends.python.output import FunctionCode
from enzbench.frontends.python.reading import numba_objects
from enzbench.frontends.python.reading.source import Code, code_of
from enzbench.frontends.python.statements import flow, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.inference import default_shapes
from enzbench.frontends.python.types.kinds import Leaf
from enzbench.frontends.python.types.shapes import FLOAT, with_real_arrays, without_lists
from enzbench.frontends.python.values import (
    boxes,
    expressions,
    fields,
    layouts,
    lists,
    objects,
    operators,
    results,
)
from enzbench.frontends.python.values.model import (
    Array,
    Closure,
    Frame,
    Known,
    Reference,
    Tuple,
    Value,
)
from enzbench.frontends.signature import Argument, Definition, Program, Shape, Signature
from enzbench.ir import core as ir
from enzbench.ir.options import Options
from enzbench.ir.types import F64

RECURSION_LIMIT = 20_000  # Of the compiler itself, which recurses a few times for each level of nesting.
Body = Callable[[Context, list[Value]], Value]


class Lowering(Context):
    """Ties the parts of the front end together."""

    def evaluate(self, node: ast.expr) -> Value:
        code, file = self.code, self.frames[-1].code.file
        if file.is_library:
            return expressions.evaluate(self, node)
        outer, code.place = code.place, (file, node)
        try:
            return expressions.evaluate(self, node)
        finally:
            code.place = outer

    def call(
        self, function: Value, args: Sequence[Value], keywords: Mapping[str, Value] = MappingProxyType({})
    ) -> Value:
        return calls.call(self, function, args, keywords)

    def may_write(self, node: ast.expr) -> bool:
        return expressions.may_write(self, node)


class PythonDefinition:
    returns_assignments = False

    def __init__(self, function: Callable[..., Any]) -> None:
        if not isinstance(function, FunctionType):
            raise SignatureError(
                f"{function!r} is not a plain Python function", hint="wrap it in one, as in lambda x: f(x)"
            )
        self.python = function
        code = code_of(function)
        self.name = function.__name__ if function.__name__.isidentifier() else code.name

    @property
    def span(self) -> Span:
        return code_of(self.python).span

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonDefinition, (self.python,)

    def default_shapes(self) -> tuple[Shape, ...]:
        return default_shapes(self.python)

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        code = code_of(self.python)
        parameters = code.signature.parameters
        names = [name for name, given in parameters.items() if given.kind != given.VAR_KEYWORD]
        # A decorator's wrapper has `**keywords`, which is empty: arguments come here by position.
        unused = [name for name in parameters if name not in names]

        def body(cx: Context, values: list[Value]) -> Value:
            variables.rely_on_function(cx, self.python)
            if numba_objects.STANDS_FOR in vars(self.python):
                return cx.call(Known(self.python), values)
            if external_of(self.python):  # Its one parameter is `*args`.
                return cx.call(Known(self.python), cast(Tuple, values[0]).items)

            def run(inner: Context, given: Sequence[Value]) -> Value:
                closure = Closure((), code, self.python)
                empty = {name: objects.new(inner, dict, {}) for name in unused}
                return functions.run(inner, closure, dict(zip(names, given, strict=True)) | empty)

            return rules.call(cx, self.python, values, run)

        whole = assignments.returned_too(body) if self.returns_assignments else body
        return _lower(code, self.python, self.name, dict(zip(names, shapes, strict=True)), whole, options)


class TransformedDefinition:
    """A function that applies a transform, so that it can be transformed in turn."""

    python = None
    returns_assignments = False

    def __init__(self, transformed: Transformed) -> None:
        self._transformed, self._inner = transformed, definition_of(transformed.inner)
        self.name = (
            self._inner.name if transformed.kind == "call" else f"{transformed.kind}_{self._inner.name}"
        )

    @property
    def span(self) -> Span:
        return self._inner.span

    def default_shapes(self) -> tuple[Shape, ...]:
        return tuple(map(foreign.as_python_shape, self._inner.default_shapes()))

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        inner: Any = self._inner
        while isinstance(inner, TransformedDefinition):
            inner = inner._inner
        if inner.python:
            code, home = code_of(inner.python), inner.python
            names = [name for name, p in code.signature.parameters.items() if p.kind != p.VAR_KEYWORD]
        else:
            code, home = foreign.stand_in(inner), cast(FunctionType, definition_of)
            names = [argument.name for argument in inner.lower((), options).signature.arguments]

        def body(cx: Context, values: list[Value]) -> Value:
            args: list[Value] = []
            keywords: dict[str, Value] = {}
            for name, value in zip(names, values, strict=True):
                how = code.signature.parameters.get(name)
                if how and how.kind == how.KEYWORD_ONLY:
                    keywords[name] = value
                else:
                    args += cast(Tuple, value).items if how and how.kind == how.VAR_POSITIONAL else [value]
            return cx.call(Known(self._transformed), args, keywords)

        whole = assignments.returned_too(body) if self.returns_assignments else body
        return _lower(code, home, self.name, dict(zip(names, shapes, strict=True)), whole, options)


def definition_of(function: Any) -> Definition:
    """The definition of a plain function, of an object of the API, or of its description."""
    if isinstance(function, Described):
        function = function.description
    if isinstance(function, Transformed):
        return TransformedDefinition(function)
    return cast(Definition, function) if hasattr(function, "default_shapes") else PythonDefinition(function)


def returning_assignments(definition: Definition) -> Definition:
    """The same function, whose second result is what it has assigned to its caller's objects."""
    assert isinstance(definition, PythonDefinition | TransformedDefinition)
    definition.returns_assignments = True
    return definition


def lower_partials(definition: Definition, rule: Callable[..., Any], options: Options) -> Program:
    """The `partials` of an `ir.core.CustomRule`, for a foreign function of numbers that C calls."""

    def body(cx: Context, values: list[Value]) -> Value:
        cx.unit.lessons.fixes_numbers = True
        found = rules.one_each(cx, definition.name, values, cx.apply(rule, *values)).items
        pairs = (pair for pair in zip(values, found, strict=True) if trees.is_float(pair[0]))
        return Tuple(tuple(trees.shaped_like(cx, *pair) for pair in pairs))

    shapes = {f"arg{k}": shape for k, shape in enumerate(definition.default_shapes())}
    code, home = foreign.stand_in(definition), cast(FunctionType, definition_of)
    return _lower(code, home, f"{definition.name}.partials", shapes, body, options)


def _lower(
    code: Code, home: FunctionType, name: str, shapes: dict[str, Shape], body: Body, options: Options
) -> Program:
    """A list is a list. But one that is used as only an array can be is taken for an array throughout."""
    try:
        return _lower_exactly(code, home, name, shapes, body, options)
    except NeedsArray:
        changes = {
            key: without_lists(shape) for key, shape in shapes.items() if without_lists(shape) != shape
        }
        singly = [{key: shape} for key, shape in changes.items()]
        for change in [*singly, changes] if len(changes) > 1 else singly:
            with suppress(NeedsArray):
                return _lower_exactly(code, home, name, shapes | change, body, options)
        raise


def _lower_exactly(
    code: Code, home: FunctionType, name: str, shapes: dict[str, Shape], body: Body, options: Options
) -> Program:
    lessons, limit = Lessons(), sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        while True:
            unit = Unit(options, lessons)
            cx = Lowering(unit, FunctionCode(unit.program, code, name), code)
            cx.frames.append(Frame(code, home, frozenset()))
            try:
                found = _entry(cx, shapes, body)
                if not unit.outdated:
                    unit.widenings.require_unseen()
                    break
            except StartAgain:
                pass
            except WantsLayouts:
                lessons = replace(lessons.remedies(), knows_layouts=True)
            except kinds.ListsDiffer as differ:
                if not lists.reconcile(lessons, differ.kinds):
                    unlike = CompileError("a variable holds two unlike lists", code.span, "use two variables")
                    lessons = _after_refusal(unit, unlike)
            except CompileError as error:
                if not unit.outdated:
                    lessons = _after_refusal(unit, error)
        text, entry = unit.program.text(cx.code), cx.code.symbol.name
        return foreign.linked(Program(text, entry, found, unit.program.sources, True), unit.foreign)
    except RecursionError:
        raise CompileError(
            "this function is nested too deeply", code.span, "split its longest expression"
        ) from None
    finally:
        sys.setrecursionlimit(limit)


def _after_refusal(unit: Unit, error: CompileError) -> Lessons:
    """What was refused may compile with one more of the remedies that cost speed or further compilations."""
    known = unit.lessons
    if unit.has_floated_counts:
        return replace(known.remedies(), keeps_counts=True)
    if unit.has_rolled_arrays:
        return replace(known.remedies(), unrolls_arrays=True)
    if known.has_closed_objects and not (known.opens_objects or known.closes_objects):
        return replace(known.remedies(), opens_objects=True)
    if isinstance(error, NeedsConstant) and not known.fixes_integers:
        return replace(known.remedies(), fixes_integers=True)
    raise error from None


def _entry(cx: Context, shapes: dict[str, Shape], body: Body) -> Signature:
    declared: list[Leaf] = []
    changing = cx.unit.lessons.changing_boxes
    shapes = {name: with_real_arrays(shape) if name in changing else shape for name, shape in shapes.items()}
    shapes = {name: layouts.assumed(cx, shape) for name, shape in shapes.items()}
    trees_given = [variables.given(cx, name, shape, declared, site=name) for name, shape in shapes.items()]
    values = list(cast(Tuple, objects.adopted(cx, Tuple(tuple(trees_given)), is_given=True)).items)
    objects.start_outside(cx)
    before, assigned = dict(cx.frame.variables), False
    result = Argument("return", signature.Scalar(FLOAT))  # Of a function that can only raise.
    cx.code.graph.exit.params = [ir.Value(F64)]
    try:
        returned = cx.definite(boxes.unboxed(cx, body(cx, values)))
        assigned = bool(assignments.made_since(cx, before))
        value = results.exported(cx, trees.as_tree(cx, returned))
        crossing.forget(cx, fields.among(cx.frame.variables))
        kind = _plain(cx.kind_of(value))
        cx.release(keeping=value)
        cx.code.give_back(kinds.registers(flow.coerce(cx, value, kind), kind))
        is_list = (operators.is_list(returned) or isinstance(returned, Reference)) and getattr(
            returned, "type", list
        ) is list
        result = Argument(
            "return", results.shape_of(value), "list" if is_list and isinstance(value, Array) else ""
        )
    except PathEnded:
        pass
    captures = tuple(cx.unit.lessons.captures.values())
    functions.hidden_arguments(cx, [c for c in captures if not isinstance(c.shape, signature.Static)])
    declared += [leaf for capture in captures for leaf in cx.hidden.get(capture, ())]
    cx.code.graph.function.params[:] = map(kinds.register, declared)
    arguments = tuple(Argument(name, shape) for name, shape in shapes.items())
    return Signature(
        arguments, result, captures, cx.unit.lessons.knows_layouts, cx.unit.changes_arguments, assigned
    )


def _plain(kind: kinds.Kind) -> kinds.Kind:
    return kinds.loosened(kind, lengths=True)
