"""Lets the verifier, and the golden files, see the IR after every pass."""

import os
from collections.abc import Callable, Iterable

from enzbench.ir.core import Function, Module
from enzbench.ir.verifier import verify

Watcher = Callable[[str, Module, list[Function]], None]


def _verify(name: str, module: Module, functions: list[Function]) -> None:
    try:
        verify(module, functions)
    except AssertionError as error:
        error.add_note(f"after the pass `{name}`")
        raise


# Verifying every pass would add a fifth to a compile, so it is asked for. The tests always ask.
WATCHERS: list[Watcher] = [_verify] if os.environ.get("ENZBENCH_VERIFY") else []


def passed(name: str, module: Module, functions: Iterable[Function] | None = None) -> None:
    """Says that the pass `name` has run on `functions`, by default all."""
    if WATCHERS:
        edited = list(module.functions.values() if functions is None else functions)
        for watcher in WATCHERS:
            watcher(name, module, edited)
