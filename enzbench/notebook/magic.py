"""`%%enzyme` and `%enzyme`."""

import itertools
import keyword
import re
import shlex
import textwrap
import traceback
import uuid
from typing import Any

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

from enzbench.backend import bridge
from enzbench.cli.options import OptionParser, Settings, UsageError, add_shared_options
from enzbench.cli.plain_warnings import show_warnings_plainly
from enzbench.cli.session import compile_only, define, find_function, report_on, users_frames
from enzbench.diagnostics import Source
from enzbench.notebook.completion import option_matcher
from enzbench.views.page import warm_up
from enzbench.views.report import BatchReport, Report

# What may stand above the magic: blank lines, and comments in any of the four languages.
_ABOVE = r"\ufeff?(?:[ \t]*(?:(?:#|//|;).*)?\r?\n)*"
_CELL = re.compile(rf"({_ABOVE})[ \t]*%%enzyme(?=\s|$)")

_HELP = """\
Differentiates a function, and shows how.

Usage::

    %%enzyme [FUNCTION] [options]    compile this cell, and bind its functions in the notebook
    %enzyme FUNCTION [options]       explain a function that already exists

The report has the source beside its LLVM IR and its derivative, the activity graph and the tape.
With --at it also has values, a gradient check, a profile, a stepper and a timing plot. Defaults
are in parentheses.

{options}

Examples::

    %%enzyme --at "np.linspace(0, 1, 1000)"
    import math
    def energy(x):
        return sum(math.sin(v) ** 2 for v in x)

    %%enzyme --lang c --mode forward --width 4 --wrt x
    double scaled(double x, double k) {{ return k * x * x; }}

    %enzyme energy --tape all -O0 --show tape --out report

Afterwards, `energy(x)` runs native code, and `enzbench.grad(energy)(x)` is its gradient.
"""


def _parser() -> OptionParser:
    parser = OptionParser(prog="%%enzyme", add_help=False, hint="`%%enzyme?` lists the options")
    add_shared_options(parser, default_language="python")
    parser.option("--out", "also bind the report to this name", metavar="NAME")
    parser.option("--help", "show this page", action="store_true")
    return parser


class Magic:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell, self.parser = shell, _parser()
        self.matcher = option_matcher(self.parser.choices, shell.user_ns)
        self.help = _HELP.format(options=textwrap.indent(self.parser.describe_options(), "    "))
        self.first_line = 2

    def note_cell(self, info: ExecutionInfo) -> None:
        """Counts the lines above the magic, which IPython does not pass on."""
        found = _CELL.match(info.raw_cell or "")
        self.first_line = 2 + (found[1].count("\n") if found else 0)

    def __call__(self, line: str, cell: str | None = None) -> None:
        try:
            self._run(line, cell)
        except BaseException as error:
            if not hasattr(error, "_render_traceback_"):
                self._show_only_users_frames(error)
            raise

    def _run(self, line: str, cell: str | None) -> None:
        parsed = self.parser.read(_words(line))
        if parsed.help:
            print(self.help)
            return
        settings, namespace = Settings.of(parsed), self.shell.user_ns
        if parsed.out is not None and (not parsed.out.isidentifier() or keyword.iskeyword(parsed.out)):
            raise UsageError(f"--out: `{parsed.out}` is not a Python name", hint="write, say, --out report")
        if cell is not None:
            source = Source(self._cell_name(), cell, settings.lang or "python", self.first_line)
            function = define(source, settings, namespace)
        elif not settings.project.is_empty:
            hint = "give them to the `%%enzyme` cell that defines the function"
            raise UsageError("-I, -D and --source need a cell to compile", hint=hint)
        elif settings.function is not None:
            function = find_function(settings.function, namespace)
        else:
            hint = "write `%enzyme f`, or begin a cell that defines one with `%%enzyme`"
            raise UsageError("%enzyme needs a function", hint=hint)
        if function is None:
            return
        if not settings.show and parsed.out is None:
            compile_only(function, settings, namespace)
            return
        report = report_on(function, settings, namespace)
        if parsed.out is not None:
            namespace[parsed.out] = report
        if settings.show:
            self._show(report)

    def _show(self, report: Report | BatchReport) -> None:
        """Drawn here, since `display` would print an error in drawing and carry on."""
        publisher = self.shell.display_pub
        if not hasattr(publisher, "session"):  # A terminal, or `%%capture`, cannot take an output back.
            publisher.publish(dict(report._repr_mimebundle_()))
            return
        output, counter = {"display_id": uuid.uuid4().hex}, itertools.count()
        report._fill_in(
            lambda bundle: publisher.publish(dict(bundle), transient=output, update=next(counter) > 0)
        )

    def _cell_name(self) -> str:
        # `shell.execution_count` is one higher in some versions of IPython.
        count = getattr(self.shell.displayhook.exec_result, "execution_count", None)
        return f"Cell In[{count}]" if count else "Cell"

    def _show_only_users_frames(self, error: Any) -> None:
        if (frames := users_frames(error)) is not None:
            lines = self.shell.InteractiveTB.structured_traceback(type(error), error, frames, tb_offset=0)
        else:
            lines = traceback.format_exception_only(error)
        error._render_traceback_ = lambda: lines


def _words(line: str) -> list[str]:
    if quote := re.search(r"(?:^|[\s=])([“‘„])", line):
        raise UsageError(
            f"{quote[1]} is a typographic quote", hint='use straight ones, as in --at "1.0, 2.0"'
        )
    try:
        return shlex.split(line, comments=True)
    except ValueError as error:
        raise UsageError(
            f"cannot read the options: {str(error).lower()}", hint='write --at "1.0, 2.0"'
        ) from None


def _put_magic_first(lines: list[str]) -> list[str]:
    """IPython sees a cell magic only on the first line, and only before a space."""
    text = "".join(lines)
    found = _CELL.match(text)
    return f"%%enzyme {text[found.end() :]}".splitlines(keepends=True) if found else lines


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext enzbench` runs."""
    if _put_magic_first in shell.input_transformers_cleanup:
        return
    magic = Magic(shell)

    def enzyme(line: str, cell: str | None = None) -> None:
        magic(line, cell)

    enzyme.__doc__ = magic.help
    shell.register_magic_function(enzyme, "line_cell")
    shell.events.register("pre_run_cell", magic.note_cell)
    shell.input_transformers_cleanup.insert(0, _put_magic_first)
    shell.Completer.custom_matchers.append(magic.matcher)
    show_warnings_plainly()
    bridge.symbols()  # Starts the runtime now, so that the first cell answers as soon as later ones do.
    warm_up()
