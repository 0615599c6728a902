"""Statements."""

import ast
import builtins
import importlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import FunctionType
from typing import NoReturn

import numpy as np

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.statements import flow, loops, targets, temporaries, variables
from enzbench.frontends.python.statements.flow import Target
from enzbench.frontends.python.types.shapes import INT
from enzbench.frontends.python.values import (
    arrays,
    attributes,
    expressions,
    fields,
    objects,
    operators,
    scalars,
)
from enzbench.frontends.python.values.model import (
    NONE,
    RESULT,
    UNBOUND,
    ZERO,
    Closure,
    Known,
    Number,
    Text,
    Value,
    parts,
)

_UNSUPPORTED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Try: ("`try`", "test for the bad case with `if`"),
    ast.With: ("`with`", "move it outside the function"),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.ClassDef: ("a class definition", "define it outside the function, or use a tuple"),
    ast.Global: ("assigning to a global", "return the value, or write into a global array"),
    ast.Delete: ("deleting an item", "use .pop(), or np.delete"),
}


@dataclass(frozen=True)
class Jumps:
    """Where `return`, `break` and `continue` lead."""

    returns: Target
    breaks: Target | None = None
    continues: Target | None = None


def run_body(cx: Context) -> Target:
    """Runs the function of the current frame, and gives the paths on which it returns."""
    returns = Target(frozenset({RESULT}))
    try:
        execute(cx, cx.frame.code.body, Jumps(returns))
        _return(cx, NONE)
        flow.arrive(cx, returns)
    except PathEnded:
        pass
    return returns


def _return(cx: Context, value: Value) -> None:
    held = cx.frame.variables
    for field in () if cx.in_library else fields.among(held):  # A closure may also leave in an object.
        if any(isinstance(part, Closure) and part.frame is cx.frame for part in parts(held[field])):
            held[field] = closures.returned(cx, held[field])
    result = temporaries.returned(cx, closures.returned(cx, value))
    cx.frame.variables[RESULT] = result


def execute(cx: Context, body: Sequence[ast.stmt], jumps: Jumps) -> None:
    for node in body:
        with cx.at(node):
            _statement(cx, node, jumps)
            flow.keep_only(cx, cx.frame.code.liveness.after[node])


def _statement(cx: Context, node: ast.stmt, jumps: Jumps) -> None:
    match node:
        case ast.Assign() if named := temporaries.named(cx, node):
            values = expressions.in_order(cx, [expression for _, expression in named])
            held = [
                (name, temporaries.kept(cx, node, name, v))
                for (name, _), v in zip(named, values, strict=True)
            ]
            for name, result in held:
                variables.bind(cx, name, result, may_be_lazy=True)
        case ast.Assign(names, value):
            result = cx.evaluate(value)
            for target in names:
                result = arrays.settled(cx, result) if len(names) > 1 else result
                targets.assign(cx, target, result)
        case ast.AnnAssign(target, _, value):
            if value:
                targets.assign(cx, target, cx.evaluate(value))
        case ast.AugAssign(target, operation, value):
            with cx.within(node):
                targets.update(cx, target, expressions.OPERATIONS[type(operation)], value)
        case ast.Expr(value):
            cx.evaluate(value)
        case ast.If():
            _if(cx, node, jumps)
        case ast.For() | ast.While():
            _loop(cx, node, jumps)
        case ast.Return(value):
            _return(cx, cx.evaluate(value) if value else NONE)
            flow.leave(cx, jumps.returns)
        case ast.Break() | ast.Continue():
            flow.leave(
                cx, (jumps.breaks if isinstance(node, ast.Break) else jumps.continues) or jumps.returns
            )
        case ast.Assert(test, message):
            _assert(cx, test, message)
        case ast.Raise(exception):
            _raise(cx, exception)
        case _:
            _declaration(cx, node, jumps)


def _declaration(cx: Context, node: ast.stmt, jumps: Jumps) -> None:
    match node:
        case ast.Pass() | ast.Nonlocal():
            for name in getattr(node, "names", ()):
                if not closures.home_of(cx.frame, name):
                    raise cx.refusal(
                        f"`{name}` belongs to a function that is not compiled", "keep it in an array"
                    )
        case ast.Global(names) if not syntax.bound_in(cx.frame.code.body) & set(names):
            pass
        case ast.FunctionDef(name):
            function: Value = expressions.closure(cx, node)
            for decorator in reversed(node.decorator_list):
                function = cx.call(cx.evaluate(decorator), [function])
            variables.bind(cx, name, function)
        case ast.Import() | ast.ImportFrom(level=0):
            _import(cx, node)
        case ast.Delete(names) if all(isinstance(name, ast.Name) for name in names):
            for name in syntax.bound_in(names):
                variables.bind(cx, name, UNBOUND)
        case ast.Delete([ast.Subscript(container, key)]) if objects.is_dictionary(
            entries := cx.evaluate(container)
        ):
            cx.apply("dict.pop", entries, cx.evaluate(key))
        case ast.With([ast.withitem(ast.Call(manager), None)], body) if cx.evaluate(manager) == Known(
            np.errstate
        ):
            execute(cx, body, jumps)  # Compiled code gives no floating-point warnings anyway.
        case _:
            what, hint = _UNSUPPORTED.get(type(node), ("this statement", "move it outside the function"))
            raise cx.refusal(f"{what} is not supported", hint)


def _import(cx: Context, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        try:
            if isinstance(node, ast.ImportFrom):
                found = importlib.__import__(node.module or "", fromlist=[alias.name])
                getattr(found, alias.name)
            else:
                found = (
                    importlib.import_module(alias.name) if alias.asname else importlib.__import__(alias.name)
                )
        except (ImportError, AttributeError) as error:
            raise cx.refusal(f"`{alias.name}` cannot be imported: {error}", "check its spelling") from None
        is_member = isinstance(node, ast.ImportFrom)
        variables.bind(
            cx, name, attributes.attribute(cx, Known(found), alias.name) if is_member else Known(found)
        )


def _if(cx: Context, node: ast.If, jumps: Jumps) -> None:
    test = expressions.condition(cx, node.test)
    cx.release()
    after = Target(cx.frame.code.liveness.after[node], cx.frame.pinned)

    def arm(truth: bool) -> None:
        execute(cx, node.body if truth else node.orelse, jumps)
        flow.arrive(cx, after)

    flow.branch(cx, test, ("if.then", "if.else"), arm)
    flow.resume(cx, after, "if.end")


def _loop(cx: Context, node: ast.For | ast.While, jumps: Jumps) -> None:
    liveness = cx.frame.code.liveness
    after = Target(liveness.after[node], cx.frame.pinned)

    def body(again: Target) -> None:
        execute(cx, node.body, replace(jumps, breaks=after, continues=again))

    try:
        if isinstance(node, ast.For):

            def iteration(item: Value, again: Target) -> None:
                if syntax.is_live_view(node.iter):
                    fields.require_current(cx, before, iterable, item)
                targets.assign(cx, node.target, item)
                body(again)

            _require_same_items(cx, node)
            assigned = syntax.bound_in([node.target, *node.body])
            iterable, before = cx.evaluate(node.iter), dict(cx.frame.variables)
            loops.iterate(cx, iterable, loops.Loop(node, liveness.at_head[node], assigned, iteration))
        else:
            done = Target(liveness.at_head[node] | syntax.bound_in([node.test]), cx.frame.pinned)

            def test_then_body(again: Target, _: Number | None) -> None:
                def arm(goes_on: bool) -> None:
                    if goes_on:
                        body(again)
                    flow.arrive(cx, again if goes_on else done)

                flow.branch(cx, expressions.condition(cx, node.test), ("while.body", "while.exit"), arm)

            flow.loop(
                cx, node, liveness.at_head[node], syntax.bound_in([node.test, *node.body]), test_then_body
            )
            flow.resume(cx, done, "while.end")
        execute(cx, node.orelse, jumps)
        flow.arrive(cx, after)
    except PathEnded:
        pass
    flow.resume(cx, after, "loop.end")


def _require_same_items(cx: Context, loop: ast.For) -> None:
    if not cx.in_library and (names := syntax.read_lazily(loop.iter) & syntax.changed_ahead(loop)):
        with cx.at(loop.iter):
            raise cx.refusal(
                f"these items are computed before the loop starts, but the loop changes `{min(names)}`",
                "compute each item inside the loop, or wrap them in list(...) if that is meant",
            )


def _assert(cx: Context, test: ast.expr, message: ast.expr | None) -> None:
    def arm(holds: bool) -> Value:
        if not holds:
            _fail(cx, "AssertionError", cx.evaluate(message) if message else Known("the assertion failed"))
        return NONE

    flow.choose(cx, expressions.condition(cx, test), arm)


def _raise(cx: Context, exception: ast.expr | None) -> NoReturn:
    if exception is None:
        raise cx.refusal("`raise` needs an exception here", "write raise ValueError(...)")
    maker, arguments = (
        (exception.func, exception.args) if isinstance(exception, ast.Call) else (exception, [])
    )
    error = operators.fixed(cx, cx.evaluate(maker), "an exception's class")
    if not (isinstance(error, type) and issubclass(error, BaseException)):
        raise cx.refusal("only an exception's class can be raised", "write raise ValueError(...)")
    name = error.__name__
    if getattr(builtins, name, np.linalg.LinAlgError) is not error:
        if isinstance(error.__init__, FunctionType) or isinstance(error.__new__, FunctionType):
            raise cx.refusal(
                f"`{name}` has a constructor of its own", "raise a class that takes only a message"
            )
        name = f"{error.__module__}:{error.__qualname__}"
    _fail(cx, name, cx.evaluate(arguments[0]) if arguments else Known(error.__name__))


def _fail(cx: Context, error: str, message: Value) -> NoReturn:
    """An error carries two integers. Any other value that is known only at run time shows as "…"."""
    text = ""
    integers: list[Number] = []
    for piece in message.items if isinstance(message, Text) else [message]:
        if isinstance(piece, Known) or (isinstance(piece, Number) and piece.const is not None):
            text += str(operators.fixed(cx, piece, "")).replace("{", "{{").replace("}", "}}")
        elif isinstance(piece, Number) and piece.dtype.kind in "iu" and len(integers) < 2:
            text += f"{{{len(integers)}}}"
            integers.append(scalars.convert(cx, piece, INT))
        else:
            text += "…"
    first, second, *_ = *integers, ZERO, ZERO
    cx.fail(error, text, first, second)
