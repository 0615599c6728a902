"""What the magic and the command both do, once they have source text and settings."""

import ctypes
import math
import sys
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any

import numpy as np

from enzbench.api.function import Compiled, Function, as_function
from enzbench.api.sources import compile_source
from enzbench.cli.options import Settings, UsageError
from enzbench.diagnostics import Source
from enzbench.inspection.examples import Example
from enzbench.ir.options import Options
from enzbench.views.report import BatchReport, Report, explain


def define(source: Source, settings: Settings, namespace: dict[str, Any]) -> Compiled | None:
    """Binds the functions of `source`, runs a C-style `main`, and returns the function to explain."""
    defined = compile_source(source, Options().updated(settings.options), namespace, settings.project)
    if settings.function is not None:
        chosen = find_function(settings.function, namespace | defined.functions, list(defined.functions))
    elif defined.default is not None:
        chosen = defined.functions[defined.default]
    elif settings.show:
        raise UsageError(f"{source.name} defines no function", hint="define the function to differentiate")
    else:
        return None
    main = defined.functions.get("main") if source.lang != "python" else None
    if main is not None:
        _run_main(main)
    return None if chosen is main and settings.function is None else chosen


def _run_main(main: Function) -> None:
    name, no_more = ctypes.c_char_p(b"main"), ctypes.c_char_p()
    argc_argv_envp = [1, (ctypes.c_char_p * 2)(name, no_more), (ctypes.c_char_p * 1)(no_more)]
    if status := main(*argc_argv_envp[: len(main.parameters.names)]):
        print(f"main returned {status}", file=sys.stderr)


def find_function(expression: str, namespace: Mapping[str, Any], candidates: Sequence[str] = ()) -> Compiled:
    """`expression` is a name, or Python such as `module.f`."""
    if expression.isidentifier() and expression not in namespace:
        hint = f"choose one of {', '.join(candidates)}" if candidates else "run the cell that defines it"
        raise UsageError(f"there is no function `{expression}`", hint=hint)
    hint = 'FUNCTION is a name; example arguments go in quotes, as in --at "1.0, 2.0"'
    found = (
        namespace[expression]
        if expression in namespace
        else _evaluate(expression, expression, namespace, hint)
    )
    if not callable(found):
        raise UsageError(f"`{expression}` is not a function", hint=hint)
    return found if isinstance(found, Compiled) else as_function(found)


def examples_for(function: Compiled, text: str, namespace: Mapping[str, Any]) -> Sequence[Any]:
    """The value of each parameter, from `text` as it would stand between the parentheses of a call."""
    hint = f"write the arguments of {function.__name__}({', '.join(function.parameters.names)}) as Python"
    args, kwargs = _evaluate(f"(lambda *args, **kwargs: (args, kwargs))({text}\n)", text, namespace, hint)
    return function.parameters.bind(args, kwargs)


def _evaluate(code: str, typed: str, namespace: Mapping[str, Any], hint: str) -> Any:
    try:
        return eval(code, {"np": np, "math": math, **namespace})
    except Exception as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise UsageError(f"cannot evaluate `{typed}`: {type(error).__name__}: {reason}", hint=hint) from None


def report_on(function: Compiled, settings: Settings, namespace: Mapping[str, Any]) -> Report | BatchReport:
    examples = None if settings.at is None else examples_for(function, settings.at, namespace)
    return explain(
        function,
        examples=examples,
        mode=settings.mode,
        argnums=settings.wrt,
        width=settings.width,
        show=settings.show,
        **settings.options,
    )


def compile_only(function: Compiled, settings: Settings, namespace: Mapping[str, Any]) -> None:
    """Without examples, a Python function must wait for the types of its first call."""
    if settings.at is not None and isinstance(function, Function):
        examples = examples_for(function, settings.at, namespace)
        Example(function, examples, settings.mode, settings.wrt, settings.width, **settings.options)


def users_frames(error: BaseException) -> TracebackType | None:
    """The traceback from where enzbench called the user's code. None if the error arose in enzbench."""
    start = step = error.__traceback__
    while step is not None:
        if step.tb_frame.f_globals.get("__name__", "").partition(".")[0] == "enzbench":
            start = step.tb_next
        step = step.tb_next
    return start
