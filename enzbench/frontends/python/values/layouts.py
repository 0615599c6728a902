"""What a program may assume about the lengths and strides of the arrays that Python passes in.

Any axis of length 1 is broadcast, so two lengths that may be 1 cost a choice in every index. A program with
array expressions is therefore compiled for its arguments' `Layout`; any other serves all layouts.
"""

from dataclasses import replace

from enzbench.frontends import signature
from enzbench.frontends.python.context import Context, WantsLayouts
from enzbench.frontends.python.values.model import ONE, Array, Group, Number, Value, constant


def want(cx: Context) -> None:
    """For code that is better if layouts are known."""
    if not cx.unit.lessons.knows_layouts:
        raise WantsLayouts


def assumed(cx: Context, shape: signature.Shape) -> signature.Shape:
    """As much of a shape as this program relies on."""
    return shape if cx.unit.lessons.knows_layouts else signature.without_layouts(shape)


def applied(cx: Context, value: Value, shape: signature.Shape) -> Value:
    """A parameter, with what its shape says."""
    match value, shape:
        case Group(items), signature.Record(fields):
            return replace(value, items=tuple(applied(cx, *pair) for pair in zip(items, fields, strict=True)))
        case Array(), signature.Array(layout=signature.Layout(lengths, unit_axis)):
            strides = value.strides and tuple(
                ONE if k == unit_axis else s for k, s in enumerate(value.strides)
            )
            narrowed = (_among(cx, *pair) for pair in zip(value.shape, lengths, strict=True))
            return replace(value, shape=tuple(narrowed), strides=strides)
    return value


def _among(cx: Context, length: Number, choices: range) -> Number:
    """A length that is fixed unrolls its loops. Without `fuse` they stay, for a report to show."""
    if len(choices) == 1 and choices.start and cx.unit.options.fuse:
        return constant(choices.start)
    return cx.ints.length(length.ref, choices.start)
