"""The options that `%%enzyme` and `enzbench explain` share."""

import argparse
import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from enzbench.analysis.request import Mode
from enzbench.api.sources import LANGUAGES
from enzbench.diagnostics import EnzymeError
from enzbench.frontends.c.project import Project
from enzbench.ir.options import DEFAULTS, MAX_WIDTH, TAPE_POLICIES, Options
from enzbench.views.report import ALL_VIEWS, VIEWS


class UsageError(EnzymeError):
    """The options given to the magic or the command make no sense."""


@dataclass(frozen=True)
class Settings:
    """What to differentiate, and what to show."""

    function: str | None
    lang: str | None
    mode: str
    wrt: tuple[str, ...] | None
    width: int
    at: str | None
    show: tuple[str, ...]
    options: dict[str, Any]  # Only those that were given, so that a function keeps its own for the rest.
    project: Project

    @classmethod
    def of(cls, parsed: argparse.Namespace) -> "Settings":
        given = vars(parsed)
        options = {name: given[name] for name in DEFAULTS if name in given}
        Options(**options)  # Refuses a bad value before anything is compiled.
        return cls(
            parsed.function,
            parsed.lang,
            parsed.mode,
            parsed.wrt,
            parsed.width,
            parsed.at,
            parsed.show,
            options,
            Project.of(parsed.include, dict(parsed.define), parsed.sources),
        )


class OptionParser(argparse.ArgumentParser):
    """Raises `UsageError` where argparse would exit, and remembers its words for tab completion."""

    def __init__(self, hint: str = "", **details: Any) -> None:
        self.hint = hint
        self.choices: dict[str, Sequence[str] | None] = {}  # By flag; None if it takes no value.
        super().__init__(allow_abbrev=False, **details)

    def option(self, flag: str, help: str, suggest: Sequence[str] = (), **details: Any) -> None:
        action = self.add_argument(flag, help=help, **details)
        self.choices[flag] = None if action.nargs == 0 else suggest or details.get("choices", ())

    def describe_options(self) -> str:
        formatter = argparse.HelpFormatter(self.prog, max_help_position=30, width=100)
        formatter.add_arguments(self._actions)
        return formatter.format_help().rstrip()

    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "), hint=self.hint)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        parsed, unknown = self.parse_known_intermixed_args(_attach_examples(words))
        if not unknown:
            return parsed
        if unknown[0].startswith("-"):
            flag = unknown[0].partition("=")[0]
            similar = [known for known in self.choices if known.startswith(flag)]
            similar += difflib.get_close_matches(flag, self.choices, cutoff=0.7)
            hint = f"did you mean {similar[0]}?" if similar else self.hint
            raise UsageError(f"there is no option {flag}", hint=hint)
        raise UsageError(
            f"`{unknown[0]}` is neither an option nor an option's value",
            hint='put a value with spaces in straight quotes, as in --at "1.0, 2.0"',
        )


def add_shared_options(parser: OptionParser, default_language: str) -> None:
    parser.add_argument(
        "function", nargs="?", metavar="FUNCTION", help="the function to differentiate (the last one defined)"
    )
    option = parser.option
    option("--lang", f"the source's language ({default_language})", choices=list(LANGUAGES), type=_language)
    option("--mode", "the kind of derivative (reverse)", choices=[m.value for m in Mode], default="reverse")
    option("--wrt", "arguments to differentiate by (all that hold floats)", metavar="a,b", type=_names)
    option("--width", "directions or seeds at once (1)", metavar="W", type=_width, default=1)
    option("--at", "example arguments, in Python; without them nothing is run", metavar='"ARGS"')
    option(
        "--show",
        f"some of {','.join(ALL_VIEWS)}, or none to only compile (all but assembly)",
        suggest=(*ALL_VIEWS, "none"),
        metavar="VIEWS",
        type=_views,
        default=VIEWS,
    )

    def project_option(flag: str, help: str, **details: Any) -> None:
        option(flag, f"{help}, for C and C++; may be repeated", action="append", default=[], **details)

    project_option("-I", "a folder of headers", dest="include", metavar="DIR")
    project_option("-D", "a macro", dest="define", metavar="NAME[=VALUE]", type=_macro)
    project_option("--source", "another file to link", dest="sources", metavar="FILE")

    def compiler_option(flag: str, help: str, **details: Any) -> None:
        option(flag, help, default=argparse.SUPPRESS, **details)

    compiler_option(
        "-O",
        "optimisation before differentiation (2)",
        dest="opt",
        type=int,
        metavar="LEVEL",
        choices=range(4),
    )
    del parser.choices["-O"]
    parser.choices |= dict.fromkeys(f"-O{level}" for level in range(4))
    compiler_option("--fastmath", "let the primal be reassociated", action="store_true")
    compiler_option(
        "--no-checks", "skip bounds, division and stack checks", dest="checks", action="store_false"
    )
    compiler_option("--strong-zero", "zero times an infinite or NaN partial is zero", action="store_true")
    compiler_option("--tape", "what the tape saves (mincut)", choices=TAPE_POLICIES)
    compiler_option("--checkpoint", "reverse outer loops from at most N snapshots", metavar="N", type=int)
    compiler_option("--atomic", "accumulate into shadows atomically", action="store_true")
    compiler_option("--threads", "the most threads for parallel loops (every CPU)", metavar="N", type=int)
    compiler_option("--fuse", "reverse each term of a sum at once, as ez.grad does", action="store_true")


def _attach_examples(words: Sequence[str]) -> list[str]:
    """Joins `--at` to its value, which argparse would take for an option if it began with a minus."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--at"]:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _language(text: str) -> str:
    return text.lower().replace("c++", "cpp")


def _macro(text: str) -> tuple[str, str | None]:
    name, equals, value = text.partition("=")
    return name, value if equals else None


def _names(text: str) -> tuple[str, ...]:
    if names := text.replace(",", " ").split():
        return tuple(dict.fromkeys(names))
    raise argparse.ArgumentTypeError("give one or more names, separated by commas")


def _width(text: str) -> int:
    if text.isdecimal() and 1 <= int(text) <= MAX_WIDTH:
        return int(text)
    raise argparse.ArgumentTypeError(f"`{text}` is not a whole number from 1 to {MAX_WIDTH}")


def _views(text: str) -> tuple[str, ...]:
    names = _names(text)
    if names in (("none",), ("all",)):
        return ALL_VIEWS if names == ("all",) else ()
    for name in names:
        if name not in ALL_VIEWS:
            raise argparse.ArgumentTypeError(
                f"`{name}` is not a view; choose from {', '.join(ALL_VIEWS)}, or none"
            )
    return names
