"""The nodes of a tree: which Python objects hold its leaves, and how one is opened, made and spelled."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import is_dataclass
from functools import lru_cache
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

_DICTIONARIES = (dict, OrderedDict, defaultdict)  # Another subclass may mean something else by an item.


def entries_of(value: object) -> Mapping[Any, Any] | None:
    """The contents of a dictionary or a dataclass, by name. None for anything else."""
    if type(value) in _DICTIONARIES and isinstance(value, dict):
        return value
    if not (is_dataclass(type(value)) or type(value) is SimpleNamespace):
        return None
    kind: Any = type(value)
    slots = {name: getattr(value, name) for name in _slots_of(kind) if hasattr(value, name)}
    return slots | getattr(value, "__dict__", {})


@lru_cache(maxsize=256)
def _slots_of(kind: type) -> list[str]:
    members = (pair for base in reversed(kind.__mro__) for pair in vars(base).items())
    return [name for name, member in members if type(member) is MemberDescriptorType and name != "__dict__"]


def children_of(value: Any) -> Mapping[Any, Any] | None:
    """By name or position, the items of any node. None for a leaf."""
    if isinstance(value, tuple | list):
        return dict(zip(getattr(value, "_fields", None) or range(len(value)), value, strict=True))
    return entries_of(value)


def node_of(kind: Any, names: Iterable[Any], items: Iterable[Any]) -> Any:
    """A node of this class. No constructor runs, since its checks are for values, not for derivatives."""
    if issubclass(kind, tuple | list):
        return getattr(kind, "_make", kind)(items)
    made = kind.__new__(kind)
    put = kind.__setitem__ if issubclass(kind, dict) else object.__setattr__
    for name, item in zip(names, items, strict=True):
        put(made, name, item)
    return made


def suffix_for(kind: type, name: Hashable) -> str:
    """What follows a node's name in that of an item: `.mass`, `["w"]` or `[0]`."""
    if isinstance(name, str) and not issubclass(kind, dict):
        return f".{name}"
    key = f'"{name}"' if isinstance(name, str) else repr(name).replace("'", '"')
    return f"[{key}]".replace("'", "\N{PRIME}")  # An apostrophe marks a shadow.
