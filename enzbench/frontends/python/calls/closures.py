"""Nested functions. They see the current variables of their frame until they are passed out of it."""

from dataclasses import replace

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values.model import UNBOUND, Closure, Either, Frame, Group, Value

_SIBLING = ("<sibling>",)  # In place of the variables of a function that shares those of another.


def home_of(frame: Frame | None, name: str) -> Frame | None:
    """The frame to which a variable belongs; None for a global."""
    while frame and name not in frame.locals:
        frame = frame.outer
    return frame


def sealed(cx: Context, value: Value) -> Value:
    """The value with each closure holding its own copy of the variables that it reads.

    Variables that a closure assigns to live on the heap, so the copies are as good as the originals.
    """
    match value:
        case Closure(frame=Frame() as frame):
            taken: dict[str, Value] = {}
            pending = sorted(value.code.free)
            for name in pending:
                if name in taken or not (home := home_of(frame, name)):
                    continue
                held = home.variables.get(name, UNBOUND)
                if isinstance(held, Closure) and held.frame is frame:  # Perhaps the function itself.
                    taken[name] = replace(held, frame=None, captured=_SIBLING)
                    pending += sorted(held.code.free)
                else:
                    taken[name] = sealed(cx, held)
            return Closure((*value.items, *taken.values()), value.code, value.home, None, tuple(taken))
        case Group(items):
            return replace(value, items=tuple(sealed(cx, item) for item in items))
        case Either():
            return replace(value, usual=sealed(cx, value.usual))
    return value


def opened(closure: Closure) -> tuple[tuple[Value, ...], Frame | None]:
    """A closure's defaults, and a frame with the variables that it reads."""
    if not closure.captured:
        return closure.items, closure.frame
    count = len(closure.items) - len(closure.captured)
    frame = Frame(closure.code, closure.home, frozenset(closure.captured))
    for name, value in zip(closure.captured, closure.items[count:], strict=True):
        if isinstance(value, Closure) and value.captured == _SIBLING:
            value = replace(value, frame=frame, captured=())
        frame.variables[name] = value
    return closure.items[:count], frame
