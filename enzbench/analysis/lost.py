"""Active data that is stored where it can have no shadow."""

from enzbench.analysis.activity import Activity
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.naming import name_of
from enzbench.diagnostics import NoDerivativeError, describe


def warn_of_lost_stores(activity: Activity) -> list[str]:
    """Active data in a constant argument is the caller's choice; elsewhere without a shadow it is refused."""
    warnings = {}
    for flow in activity.lost_stores():
        target, span = flow.target, flow.op.origin.span
        assert isinstance(target, MemoryObject)
        if target.param is not None:
            message = (
                f"active data is stored in `{name_of(target)}`, which is constant, so its derivative is lost"
            )
            hint = f"give `{name_of(target)}` a zeroed shadow, with Duplicated or enzyme_dup"
            warnings[span] = describe(message, span, hint)
        elif target.storage is not Storage.GLOBAL or target.name not in activity.memory.module.inactive:
            raise NoDerivativeError(
                "active data may be stored in memory that was allocated outside this call and has no shadow",
                span,
                "pass that memory as an argument, or allocate it inside the function",
            )
    return list(warnings.values())
