"""Makes a plain call's assignments to attributes and keys in the caller's own objects."""

import operator
from collections.abc import Iterable
from typing import Any

from enzbench.calling.call import Call
from enzbench.calling.trees import mapped, objects_in
from enzbench.frontends.signature import UNSET, GivenObject


def write_back(call: Call[Any], assignments: Iterable[tuple[bool, Any, Any, Any]]) -> None:
    """Each is whether it was made, an object, a key and a value, which is `UNSET` for a removed key."""
    arguments = zip(call.callee.arguments, call.values, strict=False)
    given = [node for argument, value in arguments for _, node in objects_in("", argument.shape, value)]

    def real(_: str, leaf: Any) -> Any:
        if isinstance(leaf, GivenObject):
            return leaf.outside if leaf.number < 0 else given[leaf.number]
        return leaf

    for holder, key, value in (assignment for holds, *assignment in assignments if holds):
        target = real("", holder)
        if value is not UNSET:
            put: Any = operator.setitem if isinstance(target, dict) else object.__setattr__
            put(target, key, mapped(real, "", value, lambda _: False))
        elif isinstance(target, dict):
            target.pop(key, None)
