"""Tells the debug information which registers hold a variable, so that the report can use its name."""

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.output import name_after
from enzbench.frontends.python.values import arrays, fields
from enzbench.frontends.python.values.model import NULL, RESULT, UNBOUND, Array, Number, Value


def label(cx: Context, name: str, value: Value) -> None:
    """Gives a variable's name to the registers that hold it."""
    if name == RESULT or cx.in_library or cx.frame is cx.frames[0]:
        return
    held = cx.frame.variables
    for spelling in fields.names_for(held, name) if isinstance(name, fields.Field) else [name]:
        parts = dict(fields.spellings(held, spelling, value))
        known = cx.code.parts.setdefault(spelling, [])
        known += [part for part in parts if part not in known]
        for part in known:
            _label_part(cx, part, parts.get(part, UNBOUND))


def _label_part(cx: Context, name: str, value: Value) -> None:
    # A comprehension is compiled in place, but its variables are not the function's.
    described = f"<{name}>" if cx.frame.is_comprehension else name
    if not isinstance(value, Number | Array) or (isinstance(value, Number) and value.dtype.kind == "c"):
        cx.code.describe(NULL, described)  # Whatever number it held is gone.
        return
    ref = value.ref if isinstance(value, Number) else value.data
    name_after(ref, name, replacing=cx.code.is_new_parameter(ref))
    cx.code.describe(ref, described)
    shape = arrays.shape_of(value)
    for axis, n in enumerate(shape):
        if cx.code.is_new_parameter(n.ref):
            cx.code.describe(n.ref, f"{name}.shape[{axis}]" if shape[1:] else f"len({name})")
