"""Calls of functions that have rules of their own, or no derivative."""

from collections.abc import Callable, Sequence

from enzbench.frontends.python import variables
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.custom import NO_RULES, RULES, rule_holder
from enzbench.frontends.python.values import Known, Value


def call(
    cx: Context, target: object, args: Sequence[Value], run: Callable[[Context, Sequence[Value]], Value]
) -> Value:
    if variables.capture(cx, rule_holder(target), RULES) != Known(NO_RULES):
        cx.refuse("custom rules are not supported yet", "remove the rule")
    return run(cx, args)
