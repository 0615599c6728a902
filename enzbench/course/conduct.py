"""How an answer gets its result, for the exercises that have a rule about that."""

import dis
import sys
import tracemalloc
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from enzbench.api.function import Function, Transform
from enzbench.api.gradients import Pullback, grad, jvp, value_and_grad, vjp
from enzbench.api.inplace import autodiff
from enzbench.api.jacobians import hessian, hvp, jacobian
from enzbench.course.answers import Code, plain, quoted, result
from enzbench.course.verdict import Hint
from enzbench.frontends.python.custom import RULES, rule_holder
from enzbench.views.report import explain

_TRANSFORMS: tuple[Code, ...] = (grad, value_and_grad, jvp, vjp, jacobian, hessian, hvp, autodiff, explain)


def _calls_during(answer: Code, *args: Any) -> list[tuple[CodeType, dict[str, Any]]]:
    """The code and the arguments of each Python function that the student's code calls."""
    calls = []

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_back and not _is_library(frame.f_back.f_globals):
            calls.append((frame.f_code, dict(frame.f_locals)))

    result(answer, *args)  # Any compiling is done now, and not under the profiler, which is slow.
    previous = sys.getprofile()
    sys.setprofile(note)
    try:
        result(plain(answer), *args)
    finally:
        sys.setprofile(previous)
    return calls


def by_hand(answer: Code, *args: Any) -> None:
    """For an exercise whose point is to do the engine's work."""
    _refuse({*_transforms_called(answer, args), *_transforms_reached(answer, set())})


def uses_only(transform: Code, answer: Code, *args: Any) -> int:
    """How often `answer(*args)` calls `transform`. It must do so, and use no other."""
    name, called = transform.__name__, _transforms_called(answer, args)
    _refuse({*called, *_transforms_reached(answer, set())} - {name})
    if name not in called:
        raise Hint(f"That works, but this exercise is to be done with `ez.{name}`.")
    return called.count(name)


def arguments_of(f: Code, answer: Code, *args: Any) -> list[tuple[Any, ...]]:
    """Those of each call that `answer(*args)` makes of `f`."""
    return [
        tuple(given.values()) for code, given in _calls_during(answer, *args) if code is plain(f).__code__
    ]


def is_rule_of(f: Code, rule: Code) -> bool:
    rules = rule_holder(plain(f))[RULES]
    return plain(rule) in map(plain, (rules.partials, rules.reverse))


def peak_bytes(answer: Code, *args: Any) -> int:
    """The most memory that the interpreter holds for the call."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        plain(answer)(*args)
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _refuse(used: set[str]) -> None:
    if used:
        names = quoted(f"ez.{name}" for name in used)
        raise Hint(f"That works, but this exercise is to be done without {names}.")


def _transforms_called(answer: Code, args: tuple[Any, ...]) -> list[str]:
    names = {transform.__code__: transform.__name__ for transform in _TRANSFORMS}
    return [names[code] for code, _ in _calls_during(answer, *args) if code in names]


def _transforms_reached(value: object, seen: set[int]) -> Iterator[str]:
    """A derivative that was made beforehand runs without a Python frame, so we look for it by its name."""
    if isinstance(value, Transform | Pullback):
        yield value.kind if isinstance(value, Transform) else "vjp"
    elif id(value) not in seen:
        seen.add(id(value))
        for each in _referents(value):
            yield from _transforms_reached(each, seen)


def _referents(value: object) -> list[object]:
    match value:
        case FunctionType() if not _is_library(value.__globals__):
            variables = [value.__globals__.get(name) for name in _globals_of(value.__code__)]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [*variables, *cells, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        case Function():
            return [value.origin]
        case partial():
            return [value.func, *value.args, *value.keywords.values()]
        case MethodType():
            return [value.__func__, value.__self__]
        case dict():
            return list(value.values())
        case list() | tuple():
            return list(value)
        case ModuleType() | FunctionType():
            return []
    return list(getattr(value, "__dict__", {}).values())


def _globals_of(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_of(inner)


def _is_library(namespace: Mapping[str, Any]) -> bool:
    return str(namespace.get("__name__")).partition(".")[0] == "enzbench"
