"""Compiling is lazy, happens once, and happens in one thread at a time: LLVM is not re-entrant."""

import threading
from collections.abc import Callable, Hashable, MutableMapping
from typing import Any, TypeVar

T = TypeVar("T")

COMPILING = threading.RLock()


def once(cache: MutableMapping[Any, Any], key: Hashable, build: Callable[[], T]) -> T:
    """`cache[key]`, built under the lock if it is missing. Finding it takes no lock."""
    value: T | None = cache.get(key)
    if value is None:
        with COMPILING:
            value = cache.get(key)
            if value is None:
                value = cache[key] = build()
    return value
