"""Errors that name the user's line, quote it and offer a way out."""

from enzbench.diagnostics.source import Span


def describe(message: str, at: Span | None = None, hint: str = "") -> str:
    """The one layout of every error and warning."""
    lines = [f"{at}: {message}", at.quote()] if at else [message]
    return "\n".join(filter(None, [*lines, hint and f"hint: {hint}"]))


class EnzymeError(Exception):
    """The base of enzbench's own errors."""

    def __init__(self, message: str, at: Span | None = None, hint: str = "") -> None:
        super().__init__(message, at, hint)
        self.message, self.at, self.hint = message, at, hint

    def __str__(self) -> str:
        return describe(self.message, self.at, self.hint)

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the engine."""
        return [f"{type(self).__name__}: {self}"]


class CompileError(EnzymeError):
    """The source is wrong, or uses something that enzbench cannot compile."""


class NoDerivativeError(EnzymeError):
    """The program runs, but enzbench cannot be sure of its derivative."""


class SignatureError(EnzymeError, TypeError):
    """The arguments of a call do not fit the function."""


class NativeFault(EnzymeError):
    """Native code crashed, trapped or asked to exit."""


class EnzymeWarning(UserWarning):
    """A result is what was asked for, but probably not what was meant."""
