"""`enzbench explain` and `enzbench lab`."""

import argparse
import importlib.metadata
import io
import signal
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enzbench.cli.lab import open_course
from enzbench.cli.options import OptionParser, Settings, UsageError, add_shared_options
from enzbench.cli.plain_warnings import show_warnings_plainly
from enzbench.cli.session import compile_only, define, report_on, users_frames
from enzbench.diagnostics import EnzymeError, Source
from enzbench.frontends.c import project

FAILED, MISUSED, INTERRUPTED = 1, 2, 128 + signal.SIGINT
SUFFIXES = {".py": "python", ".h": "c", ".hpp": "cpp", ".ll": "llvm"} | project.SUFFIXES
MAX_FILE_BYTES = 16_000_000
COMMANDS_HELP = """commands:
  explain FILE [FUNCTION]  differentiate a function, and print or save the report
  lab [FOLDER]             copy the course to a folder, and open it in JupyterLab"""


def main(words: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit code."""
    show_warnings_plainly()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has the report's mathematical signs.
    try:
        _dispatch(sys.argv[1:] if words is None else words)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.stdout = None
    except EnzymeError as error:
        print(f"enzbench: {error}", file=sys.stderr)
        return MISUSED if isinstance(error, UsageError) else FAILED
    except Exception as error:
        traceback.print_exception(type(error), error, users_frames(error))
        return FAILED
    return 0


def _dispatch(words: Sequence[str]) -> None:
    commands = {"explain": _explain, "lab": _lab}
    parser = OptionParser(
        prog="enzbench",
        usage="enzbench COMMAND [options]",
        description=f"A workbench for compiler-level automatic differentiation.\n\n{COMMANDS_HELP}",
        hint="`enzbench --help` lists the commands",
        epilog="`enzbench explain --help` and `enzbench lab --help` say more",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=list(commands), help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=importlib.metadata.version("enzbench"))
    commands[parser.parse_args(words[:1] or ["--help"]).command](words[1:])


def _explain(words: Sequence[str]) -> None:
    parser = OptionParser(
        prog="enzbench explain",
        usage="enzbench explain FILE [FUNCTION] [options]",
        description="Differentiates a function, and prints or saves the report. Defaults are in parentheses.",
        hint="`enzbench explain --help` lists the options",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="Python, C, C++ or LLVM IR, in UTF-8")
    add_shared_options(parser, default_language="by the file's suffix")
    parser.add_argument(
        "-o", "--out", type=Path, metavar="HTML", help="save an interactive page, in place of text"
    )
    parsed = parser.read(words)
    settings, file, page = Settings.of(parsed), parsed.file, parsed.out
    source = _read(file, settings.lang)
    settings = replace(settings, project=settings.project.for_file(file))
    if page is not None and page.exists() and page.samefile(file):
        raise UsageError(f"-o would overwrite {file}", hint="give another name, such as report.html")
    namespace = {"__name__": f"<{file.name}>", "__file__": str(file)}
    sys.path.append(str(file.resolve().parent))  # So that it can import its neighbours.
    if (function := define(source, settings, namespace)) is None:
        return
    if page is not None:
        _save(page, report_on(function, settings, namespace).to_html())
    elif settings.show:
        print(report_on(function, settings, namespace), flush=True)
    else:
        compile_only(function, settings, namespace)


def _read(file: Path, lang: str | None) -> Source:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{file} is over the limit of {MAX_FILE_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text", hint="save it with the UTF-8 encoding") from None
    if (lang := lang or SUFFIXES.get(file.suffix.lower())) is None:
        raise UsageError(
            f"the name {file.name} does not tell its language", hint="add --lang python, c, cpp or llvm"
        )
    return Source(str(file), text, lang)


def _save(page: Path, html: str) -> None:
    try:
        page.write_text(html, encoding="utf-8")
    except OSError as error:
        raise EnzymeError(f"cannot write {page}: {error.strerror}") from None


def _lab(words: Sequence[str]) -> None:
    parser = OptionParser(
        prog="enzbench lab",
        usage="enzbench lab [FOLDER] [JupyterLab's options]",
        description="Copies the course to a folder, never over a changed notebook, and opens the tour.",
    )
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("enzbench-course"),
        metavar="FOLDER",
        help="(%(default)s)",
    )
    # Only the first word can be ours: in `--port 9000`, 9000 is no folder.
    ours = 1 if words and (words[0] in ("-h", "--help") or not words[0].startswith("-")) else 0
    folder = parser.parse_args(words[:ours]).folder
    try:
        open_course(folder, words[ours:])
    except OSError as error:
        raise EnzymeError(f"cannot copy the course to {folder}: {error.strerror}") from None
