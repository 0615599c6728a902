"""Turns a generated program that uses no NumPy into C. A variable's first letter gives its type."""

import ast

_HEADER = """#include <math.h>
#include <stdlib.h>
#define abs fabs
#define inf INFINITY
#define zeros(count) calloc(count, sizeof(double))
static double max(double a, double b) { return b > a ? b : a; }
static double min(double a, double b) { return b < a ? b : a; }
"""
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/", ast.Mod: "%"}
_SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}


def c_text(python):
    return _HEADER + "\n".join(line for function in ast.parse(python).body for line in _function(function))


def _declaration(name):
    if name == "size" or name[0] in "ikmn":
        return f"long {name}"
    return "long *p" if name == "p" else f"double {'*' * (name in 'abuvxy')}{name}"


def _function(function):
    parameters = [argument.arg for argument in function.args.args]
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    assigned = sorted({name.id for name in names if isinstance(name.ctx, ast.Store)} - {*parameters})
    kind = "" if function.name == "f" else "static __attribute__((noinline)) "
    yield f"{kind}double {function.name}({', '.join(map(_declaration, parameters))}) {{"
    yield "    " + " ".join(f"{_declaration(name)};" for name in assigned)
    yield from _block(function.body)


def _block(statements):
    yield from (f"    {line}" for statement in statements for line in _statement(statement))
    yield "}"


def _pragma(loop):
    """`s` and `q` are reductions, and every other variable that the loop assigns is private."""
    text, names = ast.unparse(loop), (node for node in ast.walk(loop) if isinstance(node, ast.Name))
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    signs = {"s": "+", "q": "*" if "q *=" in text else "max" if "max" in text else "min"}
    clauses = [
        f"reduction({signs[name]}: {name})" if name in signs else f"private({name})"
        for name in sorted(assigned)
    ]
    schedule = ["static", "dynamic", "static, 2", "guided"][len(text) % 4]
    return f"#pragma omp parallel for schedule({schedule}) {' '.join(clauses)}"


def _statement(node):
    match node:
        case ast.For(ast.Name(i), ast.Call(ast.Name(kind), bounds), body):
            bounds = [_expression(bound) for bound in bounds]
            start, stop, step = ["0", *bounds, "1"] if len(bounds) == 1 else [*bounds, "1"][:3]
            test = f"{i} {'>' if step.startswith('-') else '<'} {stop}"
            pragma = [_pragma(node)] * (kind == "prange")
            return [*pragma, f"for ({i} = {start}; {test}; {i} += {step}) {{", *_block(body)]
        case ast.While(test, body) | ast.If(test, body):
            return [f"{type(node).__name__.lower()} ({_expression(test)}) {{", *_block(body)]
        case ast.Assign([ast.Tuple([ast.Name(first), ast.Name(second)])]):
            return [f"{{ double *old = {first}; {first} = {second}; {second} = old; }}"]
        case ast.Assign([target], value):
            return [f"{_expression(target)} = {_expression(value)};"]
        case ast.AugAssign(target, sign, value):
            return [f"{_expression(target)} {_SIGNS[type(sign)]}= {_expression(value)};"]
        case ast.Return(value):
            return [f"return {_expression(value)};"]
    return [f"{ast.unparse(node)};"]


def _expression(node):
    match node:
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return f"({_expression(left)} {_SIGNS[type(sign)]} {_expression(right)})"
        case ast.IfExp(test, then, otherwise):
            return f"({_expression(test)} ? {_expression(then)} : {_expression(otherwise)})"
        case ast.Subscript(ast.Name(array), ast.Slice(start)):
            return f"({array} + {_expression(start)})"
        case ast.Subscript(ast.Name(array), index):
            return f"{array}[{_expression(index)}]"
        case ast.Call(ast.Name(function), arguments):
            return f"{function}({', '.join(map(_expression, arguments))})"
    return ast.unparse(node)
