"""Keeps the guard's handler of faults in front of any other."""

import faulthandler
from collections.abc import Callable
from functools import wraps
from typing import Any


def install_guard(catch_faults: Callable[[bool], None]) -> None:
    """The handler passes what is not ours on to the one that was there before."""

    def behind_the_guard(switch: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(switch)
        def run(*args: Any, **kwargs: Any) -> Any:
            catch_faults(False)
            try:
                return switch(*args, **kwargs)
            finally:
                catch_faults(True)

        return run

    catch_faults(True)
    # Both replace any handler that they find. Asking the system at each call would cost more than the call.
    faulthandler.enable = behind_the_guard(faulthandler.enable)
    faulthandler.disable = behind_the_guard(faulthandler.disable)
