"""What a piece of C or C++ needs besides its own text: folders of headers, macros and more files."""

import numbers
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from enzbench.diagnostics import CompileError, SignatureError, Source
from enzbench.frontends.text import MAX_SOURCE, clean_text

SUFFIXES = {".c": "c"} | dict.fromkeys([".cpp", ".cc", ".cxx", ".c++"], "cpp")
LIBRARY_BYTES = 1_000_000  # A subfolder of which a file reads more than this holds a library, such as Eigen.
_INSTALLED = ("/usr/include", "/usr/local/include", "/opt/homebrew", os.path.join(sys.prefix, "include"))
_MACRO = re.compile(r"[^\W\d]\w*(\([\w\s,.]*\))?")


@dataclass(frozen=True)
class Project:
    """All paths are absolute, so that it means the same after a change of folder."""

    beside: tuple[str, ...]  # Where `#include "..."` looks first. The last was the current folder.
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()  # Each is `NAME=VALUE`.
    sources: tuple[str, ...] = ()
    texts: tuple[tuple[str, str], ...] = ()  # Files that have been read. They stand in for those on disk.

    @classmethod
    def of(cls, include: Any = None, define: Any = None, sources: Any = None) -> "Project":
        """From the arguments of `ez.compile`."""
        try:
            here = os.getcwd()
        except FileNotFoundError:  # A notebook outlives the deletion of its folder.
            here = os.curdir
        project = cls((here,), _paths("include", include), _macros(define), _paths("sources", sources))
        for folder in project.include:
            if not os.path.isdir(folder):
                raise CompileError(
                    f"there is no folder {project.name_of(folder)} to include from",
                    hint=f"name the folder that holds the headers; a relative path starts at {here}",
                )
        return project

    @property
    def is_empty(self) -> bool:
        return not (self.include or self.define or self.sources or self.texts)

    @property
    def flags(self) -> list[str]:
        # The system's own C library must not take the place of the one that comes with clang.
        folders = [("-idirafter" if Path(each, "stdio.h").exists() else "-I", each) for each in self.include]
        return [*(word for pair in folders for word in pair), *(f"-D{macro}" for macro in self.define)]

    def for_file(self, path: str | os.PathLike[str]) -> "Project":
        return replace(self, beside=(os.path.dirname(os.path.abspath(path)), *self.beside))

    def holding(self, files: Iterable[Source]) -> "Project":
        """With the text of these files of its own, so that it depends on them no longer."""
        texts = {os.path.abspath(Path(self.beside[-1], file.name)): file.text for file in files}
        return replace(self, texts=tuple(sorted(texts.items())))

    def unpacked(self, folder: str) -> tuple["Project", dict[str, str]]:
        """Writes its texts into `folder`, in a copy of the tree that they came from.

        Returns a project that searches the copy first, and the root that each copy stands in for.
        """
        if not self.texts:
            return self, {}
        copies: dict[str, str] = {}

        def copy_of(original: str) -> str:
            root = Path(original).anchor
            copy = copies.setdefault(root, os.path.join(folder, f"tree{len(copies)}", ""))
            path = Path(copy, Path(original).relative_to(root))
            path.mkdir(parents=True, exist_ok=True)
            return str(path)

        homes = {os.path.dirname(path): None for path, _ in self.texts}  # A library may lie beside a header.
        for path, text in self.texts:
            Path(copy_of(os.path.dirname(path)), os.path.basename(path)).write_text(text, encoding="utf-8")
        beside, include = (tuple(map(copy_of, each)) for each in (self.beside, self.include))
        searched = replace(
            self, beside=(*beside, *include, *self.beside, *homes), include=(*include, *self.include)
        )
        return searched, {copy: root for root, copy in copies.items()}

    def name_of(self, path: str) -> str:
        """For messages."""
        return os.path.relpath(path, self.beside[-1]) if Path(path).is_relative_to(self.beside[-1]) else path

    def source(self, path: str) -> Source:
        if (lang := SUFFIXES.get(Path(path).suffix.lower())) is None:
            raise CompileError(
                f"{self.name_of(path)} is not named like a C or C++ source file",
                hint=f"its name must end in one of {', '.join(SUFFIXES)}; a header is read by #include",
            )
        return self.read(path, lang)

    def read(self, path: str, lang: str) -> Source:
        name, text = self.name_of(path), dict(self.texts).get(os.path.abspath(path))
        if text is None:
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    text = file.read(8 * MAX_SOURCE)
            except OSError as error:
                hint = f"name a file that exists; a relative path starts at {self.beside[-1]}"
                raise CompileError(f"cannot read {name}: {error.strerror}", hint=hint) from None
        if "\0" in text:
            raise CompileError(f"{name} is not UTF-8 text", hint="save it with the UTF-8 encoding")
        return Source(name, clean_text(Source(name, text)), lang)

    def own_headers(self, headers: Sequence[str]) -> list[str]:
        """Those that are no library's. They have lines in errors and reports, and travel in pickles."""
        held, sizes = dict(self.texts), Counter[Path]()
        for header in headers:
            sizes[self._subfolder(header)] += (
                0 if os.path.abspath(header) in held else os.stat(header).st_size
            )
        return [
            header
            for header in headers
            if sizes[self._subfolder(header)] <= LIBRARY_BYTES
            and not any(map(Path(header).is_relative_to, _INSTALLED))
        ]

    def _subfolder(self, header: str) -> Path:
        """Of the nearest folder that is searched. A header that lies directly in one stands for itself."""
        path, searched = Path(header), {Path(each) for each in (*self.beside, *self.include)}
        return next((each for each in (path, *path.parents) if each.parent in searched), path.parent)


def _paths(option: str, given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, str | os.PathLike) or "\0" in str(item):
            raise SignatureError(f"{option} holds {item!r}, which is no path", hint="give a list of paths")
    return tuple(dict.fromkeys(os.path.abspath(os.path.expanduser(item)) for item in items))


def _macros(given: Any) -> tuple[str, ...]:
    hint = 'give a dictionary, such as {"N": 3, "REAL": "float", "FAST": None}'
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise SignatureError(f"define is {given!r}", hint=hint)
    macros = []
    for name, value in given.items():
        if not (isinstance(name, str) and _MACRO.fullmatch(name)):
            raise SignatureError(f"{name!r} cannot be the name of a macro", hint=hint)
        if value is None or isinstance(value, bool | np.bool_):
            value = int(value is None or bool(value))
        if not isinstance(value, str | numbers.Real) or re.search(r"[\r\n\0]", str(value)):
            raise SignatureError(
                f"the macro {name} is {value!r}, not a number or one line of text", hint=hint
            )
        macros.append(f"{name}={value}")
    return tuple(macros)
