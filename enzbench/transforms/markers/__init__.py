"""Carries out what a program asks of the engine (`ir/requests.py`), and turns its failures into errors."""

from dataclasses import dataclass

from enzbench.ir.core import Module
from enzbench.ir.options import Options
from enzbench.ir.watch import passed
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.markers.failures import raise_on_failure
from enzbench.transforms.markers.nested import Differentiator, NestedLowering
from enzbench.transforms.markers.refusals import defer_refusals
from enzbench.transforms.markers.registrations import read_registrations
from enzbench.transforms.markers.series import lengthen_series

__all__ = ["Lowered", "lengthen_series", "lower_markers", "raise_on_failure"]


@dataclass(frozen=True)
class Lowered:
    module: Module
    derivatives: tuple[Derivative, ...]  # Those that the program asks for, innermost first.
    warnings: tuple[str, ...]


def lower_markers(module: Module, entry: str, options: Options, differentiate: Differentiator) -> Lowered:
    module, warnings = defer_refusals(read_registrations(raise_on_failure(module)), entry)
    lowering = NestedLowering(module, options, differentiate)
    lowering.lower_all()
    passed("lower markers", lowering.module)
    return Lowered(
        lowering.module,
        tuple(lowering.derivatives.values()),
        tuple(dict.fromkeys(warnings + lowering.warnings)),
    )
