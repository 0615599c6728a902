"""Keeps the guard's signal handlers in front of any others."""

import ctypes
import faulthandler
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from enzbench.backend.runtime import system


def install_guard(symbols: Mapping[str, int]) -> None:
    """Each handler passes what is not ours on to the one that it replaced."""
    previous = (ctypes.c_uint64 * 32).from_address(symbols["enzbench_previous_handlers"])

    def step_in() -> None:
        for number in system.FAULTS:
            previous[number] = system.install_handler(number, symbols["enzbench_on_fault"])

    def behind_the_guard(switch: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(switch)
        def run(*args: Any, **kwargs: Any) -> Any:
            for number in system.FAULTS:
                system.install_handler(number, previous[number])
            try:
                return switch(*args, **kwargs)
            finally:
                step_in()

        return run

    step_in()
    previous[system.TICK] = system.install_handler(system.TICK, symbols["enzbench_on_tick"])
    # Both replace any handler that they find. Asking the system at each call would cost more than the call.
    faulthandler.enable = behind_the_guard(faulthandler.enable)
    faulthandler.disable = behind_the_guard(faulthandler.disable)
