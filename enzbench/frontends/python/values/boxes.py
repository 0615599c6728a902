"""Arrays without axes. One is as good as a number, and as cheap, unless the program is found to change it.

Until then it is a `Number` with a `Box` among its marks, which says where it was made.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.statements import flow
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import FALSE, Array, Box, Either, Number, Tuple, Value

# NumPy's functions that give an array without axes where its others give a number.
_VIEWERS = {"asarray", "asanyarray", "reshape", "squeeze", "transpose"}
_MAKERS = {"array", "copy", "astype", "where", "zeros", "ones", "empty", "full"}


def boxed(cx: Context, number: Number, site: Hashable) -> Value:
    if site not in cx.unit.lessons.changing_boxes:
        return replace(number, marks=frozenset({Box(site)}))
    made = arrays.new_array(cx, (), number.dtype)
    arrays.store(cx, made, (), number)
    return made


def is_box(value: Value) -> bool:
    if isinstance(value, Number):
        return any(isinstance(mark, Box) for mark in value.marks)
    return is_box(value.usual) if isinstance(value, Either) else isinstance(value, Array) and not value.shape


def made_by(cx: Context, name: str, args: Sequence[Value], number: Number) -> Value:
    """The result of NumPy's function or method `name`, whose value is `number`."""
    if name == "isscalar" and args and is_box(args[0]):
        return FALSE
    source = args[0] if args and name in _VIEWERS else None
    if isinstance(source, Array | Number) and is_box(source) and source.dtype == number.dtype:
        return source
    if isinstance(source, Array) and source.shape and cx.path in cx.unit.lessons.changing_boxes:
        return replace(source, shape=(), strides=None)
    makes_array = name in _VIEWERS or name.removesuffix("_like") in _MAKERS
    return boxed(cx, number, cx.path) if makes_array else number


def unboxed(cx: Context, value: Value, marks: frozenset[Hashable] = frozenset()) -> Value:
    """With the number that each array without axes holds at this moment."""
    match value:
        case Tuple(items):
            return replace(value, items=tuple(unboxed(cx, item, marks) for item in items))
        case _ if not is_box(value):
            return value
        case Number():
            return replace(value, marks=marks)
        case Array():
            return replace(arrays.element(cx, value, ()), marks=marks)
        case Either():
            return flow.for_both(cx, value, lambda each: unboxed(cx, each, marks))
    return value


def require_memory(cx: Context, value: Value) -> None:
    """For a value that is about to be changed. If it stands for an array, compiling starts again with one."""
    sites = {mark.site for mark in getattr(value, "marks", ()) if isinstance(mark, Box)}
    if None in sites:
        raise cx.refusal(
            "this 0-d array comes from outside, and cannot be changed in place",
            "give it one axis, as in np.zeros(1), or assign a new value, as in a = a + b",
        )
    if sites:
        cx.unit.lessons.changing_boxes |= sites
        raise StartAgain
