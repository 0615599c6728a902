"""Keeps what the engine, LLVM and clang made, so that the next process need not make it again.

An entry is the value of a pure function of text. It is named by a digest of that text, of this machine and of
our own source, so none is ever out of date. Entries appear by an atomic rename and carry a checksum, so
processes share the folder without locks. Whatever goes wrong with it only costs time.
"""

import hashlib
import os
import pickle
import platform
import stat
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import llvmlite.binding as llvm
import platformdirs

MAX_BYTES = 1 << 28
# Each shelf is a subfolder with an equal share of the room, so that making room looks at few files.
_SHELVES = "0123456789abcdef"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_Plain = TypeVar("_Plain")  # Anything but None that can be pickled, and is compared by value.


def _digest(*parts: str | bytes) -> bytes:
    whole = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        whole.update(hashlib.sha256(data).digest())
    return whole.digest()


def _installation() -> bytes:
    """All that decides compiled code, apart from the program. LLVM folds constants with the system's libm."""
    files = []
    for folder, subfolders, names in os.walk(Path(__file__).parent):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "notebooks"})
        names = sorted(set(names) - {"notebooks"})  # In a checkout it is a link, which a copy may break.
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    versions = llvmlite.__version__, llvm.llvm_version_info, platform.libc_ver(), platform.mac_ver()
    cpu = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return _digest(sys.version, repr(versions), *cpu, *(file.read_bytes() for file in files))


_INSTALLATION = _installation()  # On import: an upgrade may replace the files under a running kernel.


def kept(key: Sequence[str], make: Callable[[], _Plain]) -> _Plain:
    """`make()`, from disk if it was made before. `key` must hold everything that `make` depends on."""
    folder = _private_folder()
    if folder is None:
        return make()
    name = _digest(_INSTALLATION, *key).hex()
    path = folder / name[0] / name
    value: _Plain | None = None
    with suppress(OSError):
        value = _read(path)
    if value is None:
        value = make()
        with suppress(OSError):
            _write(path, value)
    return value


def _private_folder() -> Path | None:
    """A folder of our own inside the chosen one, which may hold other things and serve other users."""
    chosen = os.environ.get("ENZBENCH_CACHE")
    if chosen == "":
        return None
    parent = os.path.expanduser(chosen or platformdirs.user_cache_dir("enzbench"))
    folder = Path(parent, f"compiled-{os.getenv('USERNAME') if sys.platform == 'win32' else os.geteuid()}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(folder.lstat()):
            return folder
    return None


def _is_private(status: os.stat_result) -> bool:
    if (
        sys.platform == "win32"
    ):  # Its files have no such modes, and the usual folder is in the user's profile.
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _read(path: Path) -> Any:
    """None if the entry is damaged, or if somebody else could have written it."""
    with path.open("rb") as file:
        if not _is_private(os.fstat(file.fileno())):
            return None
        checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    if checksum != _digest(path.name, content):
        return None
    with suppress(OSError):
        os.utime(path)  # The time of its last use.
    return pickle.loads(content)


def _write(path: Path, value: Any) -> None:
    content = pickle.dumps(value)
    room = MAX_BYTES // len(_SHELVES) - _CHECKSUM_BYTES - len(content)
    if room < 0:
        return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    _shrink(path.parent, room)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(_digest(path.name, content) + content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _shrink(shelf: Path, room: int) -> None:
    """Keeps the most recently used files that fit in `room` bytes."""
    files = []
    for entry in list(os.scandir(shelf)):
        with suppress(FileNotFoundError):  # Another process is making room too.
            files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0:
            Path(path).unlink(missing_ok=True)
