"""Compiling is lazy, happens once, and happens in one thread at a time: LLVM is not re-entrant."""

import gc
import threading
from collections.abc import Callable, Hashable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from enzbench.calling.callee import Callee
from enzbench.calling.shapes import is_current, key_of
from enzbench.frontends.signature import Shape, without_layouts

T = TypeVar("T")
C = TypeVar("C", bound=Callee)

COMPILING = threading.RLock()
MAX_SPECIALISATIONS = 64  # Of one function; past this, the oldest is dropped.


@contextmanager
def _compiling() -> Iterator[None]:
    """The IR is many small objects that stay alive, which Python's collector would search again and again."""
    with COMPILING:
        was_collecting = gc.isenabled()
        try:
            gc.disable()
            yield
        finally:
            if was_collecting:
                gc.enable()


def once(cache: MutableMapping[Any, Any], key: Hashable, build: Callable[[], T]) -> T:
    """`cache[key]`, built under the lock if it is missing. Finding it takes no lock."""
    value: T | None = cache.get(key)
    if value is None:
        with _compiling():
            value = cache.get(key)
            if value is None:
                value = cache[key] = build()
    return value


class Specialisations(Generic[C]):
    """The programs of one function, by the shapes of its arguments. One goes stale with its globals."""

    def __init__(self, lower: Callable[[Sequence[Shape]], C]) -> None:
        self._lower = lower
        self._known: dict[Hashable, C] = {}

    def __getitem__(self, shapes: Sequence[Shape]) -> C:
        found = self._find(shapes)
        if found is None:
            with _compiling():
                found = self._find(shapes) or self._add(shapes)
        return found

    def _find(self, shapes: Sequence[Shape]) -> C | None:
        for knows_layouts in (True, False):
            found = self._known.get(_key(shapes, knows_layouts))
            if found is not None and all(map(is_current, found.captures)):
                return found
        return None

    def _add(self, shapes: Sequence[Shape]) -> C:
        known, made = self._known, self._lower(shapes)
        known[_key(shapes, made.knows_layouts)] = made
        if len(known) > MAX_SPECIALISATIONS:
            del known[next(iter(known))]
        return made


def _key(shapes: Sequence[Shape], knows_layouts: bool) -> Hashable:
    return knows_layouts, *map(key_of, shapes if knows_layouts else map(without_layouts, shapes))
