"""Nested functions. They see the current variables of their frame until they are passed out of it."""

from collections.abc import Collection
from dataclasses import replace

from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.values.model import UNBOUND, Closure, Either, Frame, Group, Value, parts

_SIBLING = ("<sibling>",)  # In place of the variables of a function that shares those of another.


def home_of(frame: Frame | None, name: str) -> Frame | None:
    """The frame to which a variable belongs; None for a global."""
    while frame and name not in frame.locals:
        frame = frame.outer
    return frame


def sealed(cx: Context, value: Value, staying: Collection[Frame] = ()) -> Value:
    """The value with each closure holding its own copy of the variables that it reads.

    Variables that a closure assigns to live on the heap, so the copies are as good as the originals.
    A closure of one of the frames in `staying` goes on reading from that frame.
    """
    match value:
        case Closure(frame=Frame() as frame) if frame not in staying:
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
                    taken[name] = sealed(cx, held, staying)
            return Closure((*value.items, *taken.values()), value.code, value.home, None, tuple(taken))
        case Group(items):
            return replace(value, items=tuple(sealed(cx, item, staying) for item in items))
        case Either():
            return replace(value, usual=sealed(cx, value.usual, staying))
    return value


def returned(cx: Context, value: Value) -> Value:
    """The result of the current frame, which is about to end."""
    callers = cx.frames[:-1]
    leaving = (part for part in parts(value) if isinstance(part, Closure) and part.frame not in callers)
    for closure in leaving:
        share_rebound(cx, closure, callers)
    return sealed(cx, value, callers)


def share_rebound(cx: Context, value: Value, among: Collection[Frame] | None = None) -> None:
    """For closures that are sealed and kept: what they read goes on the heap if it may be assigned again."""
    pending, seen = [value], set()
    for closure in (part for each in pending for part in parts(each) if isinstance(part, Closure)):
        for name in sorted(closure.code.free):
            home = home_of(closure.frame, name)
            if not home or (home, name) in seen or home.code.file.is_library:
                continue
            seen.add((home, name))
            pending.append(home.variables.get(name, UNBOUND))
            if among is None or home in among:
                _share(cx, home, name)


def _share(cx: Context, home: Frame, name: str) -> None:
    shared, code = cx.unit.lessons.shared, home.code
    if home.is_comprehension:
        raise cx.refusal(
            f"each of these functions would see only the last value of `{name}`",
            f"give each its own, with a default: {name}={name}",
        )
    if home.locals is code.locals and name in code.rebound - code.shared - shared.get(code, frozenset()):
        shared[code] = shared.get(code, frozenset()) | {name}
        raise StartAgain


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
