"""Shows enzbench's warnings as it shows its errors."""

import warnings

from enzbench.diagnostics import EnzymeWarning

_standard = warnings.formatwarning


def _format(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    # Ours name the user's line themselves; Python's prefix would name a line of the magic.
    if issubclass(category, EnzymeWarning):
        return f"{category.__name__}: {message}\n"
    return _standard(message, category, filename, lineno, line)


def show_warnings_plainly() -> None:
    warnings.formatwarning = _format
