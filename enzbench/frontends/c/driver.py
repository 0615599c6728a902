"""Runs the clang that the `ziglang` package holds."""

import hashlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path

from enzbench import disk
from enzbench.diagnostics import CompileError, Source
from enzbench.frontends.c.complaints import first_error
from enzbench.frontends.c.project import Project
from enzbench.frontends.c.targets import clang_command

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
    "c": ["-std=gnu17", "-fgnu89-inline"],
    "cpp": [
        *["-std=gnu++20", "-fno-threadsafe-statics"],
        # Without locales libc++ has no streams, which leaves room for the ones in `clang/include`.
        *["-U_LIBCPP_HAS_LOCALIZATION", "-D_LIBCPP_HAS_LOCALIZATION=0"],
        "-DEIGEN_NO_CPUID",  # Eigen would ask for the caches' sizes in assembly.
        # Its own kernels are vast, and its vector `exp` is an approximation. Our BLAS has rules instead.
        *["-DEIGEN_DONT_VECTORIZE", "-DEIGEN_USE_BLAS"],
    ],
}
_STANDARD_INCLUDE = re.compile(r"#\s*include\s*<\w[\w/]*(\.h)?>")
_LOOKS_OUTSIDE = re.compile(r"\b((__has_)?(include(_next)?|import|embed)|__(DATE|TIME|TIMESTAMP)__)\b")
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "ZIG_LIB_DIR", "ZIG_LIBC")
_HEADER_READ = re.compile(
    r"^\.+ (.+)$", re.MULTILINE
)  # As -H prints it, with backslashes and quotes escaped.


def run_clang(text: str, source: Source, file: str, flags: Sequence[str] = ()) -> str:
    """The LLVM text of `text`, outside any project."""
    return Translation(text, source, file, Project.of()).llvm(flags=flags)


@dataclass(frozen=True)
class _Inputs:
    """What a file reads besides the headers that come with clang and with enzbench."""

    headers: tuple[str, ...] = ()
    digest: str = ""  # Of the preprocessed text, which changes with a header, a search path or the clock.


@dataclass(frozen=True)
class Translation:
    """One file on its way through clang."""

    text: str  # Its lines are those of `source`.
    source: Source
    file: str  # What debug information calls it.
    project: Project

    @cached_property
    def own_headers(self) -> dict[str, Source]:
        """By their names in the debug information."""
        paths = self.project.own_headers(self._inputs.headers)
        return {path: self.project.read(path, self.source.lang) for path in paths}

    def llvm(self, addition: str = "", flags: Sequence[str] = ()) -> str:
        zig = os.stat(_zig())
        key = ["clang", f"{zig.st_size} {zig.st_mtime_ns}", _zig(), *_FLAGS, self.source.lang, self._input]
        key += [addition, *flags, "of", *self.project.flags, self._inputs.digest]
        key += [text for path, header in self.own_headers.items() for text in (path, header.text)]  # Columns.
        return disk.kept(key, lambda: self._translate(addition, flags))

    @property
    def _input(self) -> str:
        return f'#line {self.source.first_line} "{self.file}"\n{self.text}\n'

    @cached_property
    def _inputs(self) -> _Inputs:
        if _is_self_contained(self.text, self.project.flags):
            return _Inputs()
        with tempfile.TemporaryDirectory(prefix="enzbench-") as folder:
            flags = ["-Xclang", "-E", "-Xclang", "-H"]
            status, messages = _compile(self._input, self.source.lang, folder, flags, self.project)
            # After an error, the real run will report it.
            output = b"" if status else Path(folder, "output").read_bytes()
        read = _headers_in(messages)
        bundled = (Path(_zig()).parent, Path(__file__).parent)
        headers = (path for path in read if not any(map(Path(os.path.abspath(path)).is_relative_to, bundled)))
        output = output.replace(os.fsencode(Path(folder).name), b"")
        return _Inputs(tuple(headers), hashlib.sha256(output).hexdigest())

    def _translate(self, addition: str, flags: Sequence[str]) -> str:
        if self.source.lang == "cpp" and "-fopenmp" not in flags:  # The headers were read without it.
            flags = [*flags, *self._precompiled_flags()]
        with tempfile.TemporaryDirectory(prefix="enzbench-") as folder:
            status, messages = _compile(self._input + addition, self.source.lang, folder, flags, self.project)
            if status:
                raise first_error(messages, self.source, self.file, self.own_headers)
            return Path(folder, "output").read_text(encoding="utf-8")

    def _precompiled_flags(self) -> list[str]:
        """For the libraries' headers that are included before anything else could change their meaning."""

        def is_library(line: str) -> bool:
            found = re.fullmatch(r"#\s*include\s*<([\w./]+)>", line)
            return bool(found and not any(Path(path).match(found[1]) for path in self.own_headers))

        lines = filter(None, map(str.strip, COMMENTS_AND_STRINGS.sub(" ", self.text).split("\n")))
        if not (includes := "\n".join(takewhile(is_library, lines))):
            return []
        libraries = sorted(set(self._inputs.headers) - self.own_headers.keys())
        dates = tuple((path, os.stat(path).st_mtime_ns) for path in libraries)
        headers = _precompiled(includes, replace(self.project, beside=(), sources=(), texts=()), dates)
        # A library may read a header of the user's, such as a plug-in of Eigen's.
        return headers.flags if self.own_headers.keys().isdisjoint(headers.read) else []


def _is_self_contained(text: str, flags: Sequence[str]) -> bool:
    """Whether clang will read only the headers that come with it and with enzbench, and not the clock."""
    code = _STANDARD_INCLUDE.sub(" ", COMMENTS_AND_STRINGS.sub(" ", text.replace("\\\n", "")))
    return (
        not _LOOKS_OUTSIDE.search(" ".join([code, *flags]))
        and all(flag.startswith(("-D", "-f", "-g")) for flag in flags)
        and not any(map(os.environ.get, _SEARCH_PATHS))
    )


class _Headers:
    """Precompiled headers, in a folder that lives as long as this object."""

    def __init__(self, includes: str, project: Project, dates: object) -> None:
        """`dates` only tells one state of the headers from another."""
        self.folder = tempfile.mkdtemp(prefix="enzbench-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        flags = ["-Xclang", "-emit-pch", "-fpch-instantiate-templates", "-Xclang", "-H"]
        self.read = _headers_in(_compile(includes, "cpp", self.folder, flags, project)[1])

    @property
    def flags(self) -> list[str]:
        """None if they did not compile: clang will then report the error at the user's line."""
        output = Path(self.folder, "output")
        return ["-include-pch", str(output)] if output.exists() else []


# Reading libc++ takes most of clang's time, and a cell's headers rarely change from one run to the next.
_precompiled = lru_cache(maxsize=4)(_Headers)


def _headers_in(messages: str) -> list[str]:
    return list(dict.fromkeys(re.sub(r"\\(.)", r"\1", path) for path in _HEADER_READ.findall(messages)))


def _compile(text: str, lang: str, folder: str, flags: Sequence[str], project: Project) -> tuple[int, str]:
    input = Path(folder, f"input.{lang}")
    input.write_text(text, encoding="utf-8", errors="replace")
    project, stand_ins = project.unpacked(folder)
    command = [*clang_command(_zig(), lang), *_LANGUAGE_FLAGS[lang], *_FLAGS, *flags, *project.flags]
    command += [word for path in project.beside for word in ("-iquote", path)]
    command += [f"-ffile-prefix-map={old}={new}" for old, new in {folder: ".", **stand_ins}.items()]
    command += [str(input), "-o", str(Path(folder, "output"))]
    status, messages = _run(command, {"ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder})
    for stand_in, root in stand_ins.items():
        for backslash in ("\\", "\\\\"):  # -H doubles them.
            messages = messages.replace(stand_in.replace("\\", backslash), root.replace("\\", backslash))
    return status, messages


def _zig() -> str:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise CompileError(
            "this code needs clang, which is not installed",
            hint="install enzbench with its `c` extra, or run: "
            f'{sys.executable} -m pip install "ziglang>=0.17.1,<0.18"',
        )
    return str(Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig"))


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
                _kill(process)
    return process.returncode, messages


def _kill(process: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":  # There it has no child.
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGKILL)
