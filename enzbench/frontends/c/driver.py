"""Runs the clang that the `ziglang` package holds."""

import importlib.util
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile, takewhile
from pathlib import Path

from enzbench import disk
from enzbench.diagnostics import CompileError, Source, Span, describe

TIME_LIMIT = 60  # Seconds.
COMMENTS_AND_STRINGS = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)

_FLAGS = [
    # Unoptimised, but without the `optnone` of -O0, and with lines, variables and types.
    *["-S", "-emit-llvm", "-O1", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"],
    *["-g", "-fstandalone-debug", "-fdebug-compilation-dir=."],
    # Plain arithmetic and plain calls of the C library, as written.
    *["-fno-math-errno", "-ffp-contract=off", "-fno-stack-protector", "-UNDEBUG", "-D__NO_INLINE__"],
    *["-fno-caret-diagnostics", "-fno-color-diagnostics", "-fspell-checking", "-ferror-limit=1"],
    # A missing `return` would give an arbitrary value.
    "-Werror=return-type",
    # Programs for Enzyme pass functions as `void *` without a cast, as older compilers allowed.
    *["-Wno-incompatible-function-pointer-types", "-Wno-error=incompatible-pointer-types"],
    *["-I", str(Path(__file__).with_name("include"))],
]
_LANGUAGE_FLAGS = {
    "c": ["cc", "-std=gnu17", "-fgnu89-inline"],
    "cpp": [
        *["c++", "-std=gnu++20", "-fno-threadsafe-statics"],
        # Without locales libc++ has no streams, which leaves room for the ones in `clang/include`.
        *["-U_LIBCPP_HAS_LOCALIZATION", "-D_LIBCPP_HAS_LOCALIZATION=0"],
        "-DEIGEN_NO_CPUID",  # Eigen would ask for the caches' sizes in assembly.
    ],
}
_STANDARD_INCLUDE = re.compile(r"#\s*include\s*<\w[\w/]*(\.h)?>")
_LOOKS_OUTSIDE = re.compile(r"\b((__has_)?(include(_next)?|import|embed)|__(DATE|TIME|TIMESTAMP)__)\b")
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "ZIG_LIB_DIR", "ZIG_LIBC")
_DIAGNOSTIC = re.compile(
    r"^(.*?):(\d+):(?:(\d+):)? (?:fatal )?(error|note): (.*?)(?: \[-[^\]]*\])?$", re.MULTILINE
)
_HINTS = {
    "file not found": "a cell can include the C and C++ standard headers, and files in the current folder",
    "identifier 'enzyme_": "declare each marker as a global, such as `int enzyme_dup;`",
    "type name 'bool'": "include <stdbool.h>",
    "'cin'": "a cell has no input: pass the values as arguments",
    "nesting level": "name the inner parts with variables",
    "call to undeclared": "include its header, or declare it before this line",
    "non-void function does not return": "end every path with a `return`",
}


def run_clang(text: str, source: Source, file: str, flags: Sequence[str] = ()) -> str:
    """The LLVM text of `text`, whose lines are those of `source`. Debug information calls it `file`."""
    if not _is_self_contained(text, flags):
        return _translate(text, source, file, flags)
    zig = os.stat(_zig())
    key = ["clang", f"{zig.st_size} {zig.st_mtime_ns}", _zig(), *_FLAGS, source.lang, str(source.first_line)]
    return disk.kept([*key, file, text, *flags], lambda: _translate(text, source, file, flags))


def _is_self_contained(text: str, flags: Sequence[str]) -> bool:
    """Whether clang will read only the headers that come with it and with enzbench, and not the clock."""
    code = _STANDARD_INCLUDE.sub(" ", COMMENTS_AND_STRINGS.sub(" ", text.replace("\\\n", "")))
    return (
        not _LOOKS_OUTSIDE.search(" ".join([code, *flags]))
        and all(flag.startswith(("-D", "-f", "-g")) for flag in flags)
        and not any(map(os.environ.get, _SEARCH_PATHS))
    )


def _translate(text: str, source: Source, file: str, flags: Sequence[str]) -> str:
    if source.lang == "cpp" and (includes := _leading_includes(text)):
        flags = [*flags, *_precompiled(includes).flags]
    with tempfile.TemporaryDirectory(prefix="enzbench-") as folder:
        status, messages = _compile(
            f'#line {source.first_line} "{file}"\n{text}\n', source.lang, folder, flags
        )
        if status:
            raise _first_error(messages, source, file)
        return Path(folder, "output").read_text(encoding="utf-8")


def _leading_includes(text: str) -> str:
    """The standard headers that are included before anything else could change their meaning."""
    lines = filter(None, map(str.strip, COMMENTS_AND_STRINGS.sub(" ", text).split("\n")))
    return "\n".join(takewhile(re.compile(r"#\s*include\s*<[\w./]+>").fullmatch, lines))


class _Headers:
    """Precompiled headers, in a folder that lives as long as this object."""

    def __init__(self, includes: str) -> None:
        self.folder = tempfile.mkdtemp(prefix="enzbench-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        _compile(includes, "cpp", self.folder, ["-Xclang", "-emit-pch", "-fpch-instantiate-templates"])

    @property
    def flags(self) -> list[str]:
        """None if they did not compile: clang will then report the error at the user's line."""
        output = Path(self.folder, "output")
        return ["-include-pch", str(output)] if output.exists() else []


# Reading libc++ takes most of clang's time, and a cell's headers rarely change from one run to the next.
_precompiled = lru_cache(maxsize=4)(_Headers)


def _compile(text: str, lang: str, folder: str, flags: Sequence[str]) -> tuple[int, str]:
    input = Path(folder, f"input.{lang}")
    input.write_text(text, encoding="utf-8", errors="replace")
    # Naming the system selects the bundled headers, so that a cell compiles alike everywhere.
    target = f"native-{'macos' if platform.system() == 'Darwin' else 'linux-gnu'}"
    command = [_zig(), *_LANGUAGE_FLAGS[lang], "-target", target, *_FLAGS, "-iquote", ".", *flags]
    command += [f"-ffile-prefix-map={folder}=.", str(input), "-o", str(Path(folder, "output"))]
    return _run(command, {"ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder})


def _zig() -> str:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise CompileError(
            "this code needs clang, which is not installed",
            hint="install enzbench with its `c` extra, or run: "
            f'{sys.executable} -m pip install "ziglang>=0.17.1,<0.18"',
        )
    return str(Path(package.origin).with_name("zig"))


def _run(command: Sequence[str], environment: dict[str, str]) -> tuple[int, str]:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=os.environ | environment,
        start_new_session=True,  # zig starts clang as a child, and both must end together.
    ) as process:
        try:
            _, messages = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise CompileError(
                f"clang was stopped after {TIME_LIMIT} seconds",
                hint="look for a macro, template or constant expression that grows without end",
            ) from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, messages


def _first_error(messages: str, source: Source, file: str) -> CompileError:
    """An error inside a header is shown at the user's line that led there."""
    found = _DIAGNOSTIC.findall(messages)
    diagnostics = list(dropwhile(lambda each: each[3] != "error", found))  # Not the notes of warnings.
    errors = [message for *_, kind, message in diagnostics if kind == "error"]
    if not errors:
        return CompileError(
            f"clang failed on {source.name}", hint=messages.strip()[-500:] or "it may be nested too deeply"
        )
    places = [(line, column) for name, line, column, *_ in diagnostics if name == file]
    places += re.findall(rf"included from {re.escape(file)}:(\d+):()", messages.partition(errors[0])[0])[-1:]
    at = _span(source, int(places[0][0]), int(places[0][1] or 0)) if places else None
    hints = [hint for phrase, hint in _HINTS.items() if phrase in errors[0]]
    notes = [
        message for *_, kind, message in diagnostics if kind == "note" and "instantiation" not in message
    ]
    hint = next(iter(hints + notes), "mend the line and run the cell again")
    name, line, column, *_ = diagnostics[0]
    if name == file or not (header := _own_header(name)):
        return CompileError(errors[0], at, hint)
    inside = describe(errors[0], _span(header, int(line), int(column or 0)))
    return CompileError(f"in {inside}\nby way of", at, hint) if at else CompileError(inside, None, hint)


def _own_header(name: str) -> Source | None:
    """A file of the user's, and none of those that come with clang or with enzbench."""
    path = Path(name)
    bundled = (Path(_zig()).parent, Path(__file__).parent)
    if not path.is_file() or any(path.resolve().is_relative_to(folder.resolve()) for folder in bundled):
        return None
    return Source(str(path), path.read_text(encoding="utf-8-sig", errors="replace"), "c")


def _span(source: Source, line: int, byte: int) -> Span:
    """Clang counts columns in bytes."""
    before = source.line(line).encode(errors="replace")[: max(0, byte - 1)].decode(errors="ignore")
    return Span(source, line, len(before) + 1 if byte else 0)
