"""Recognises the carried values that are only sums, whose terms may come in any order."""

from collections import defaultdict

from enzbench.analysis.nesting import uses_in
from enzbench.ir.core import Carried, Op, Value


def carried_sums(loop: Op) -> list[Carried]:
    users: dict[Value, list[Op]] = defaultdict(list)
    for op in loop.body.ops:
        for value, user in uses_in(op):
            users[value].append(user)

    def is_sum(column: Carried) -> bool:
        value = column.param
        while value is not column.next:
            if len(users[value]) != 1 or value in loop.body.yields:
                return False
            (user,) = users[value]
            is_term = user.code == "fadd" or (user.code == "fsub" and user.operands[0] is value)
            if not is_term:
                return False
            value = user.result
        return not users[value] and loop.body.yields.count(value) == 1

    return list(filter(is_sum, loop.carried))
