"""How to start the bundled clang for this system, with the bundled headers and none of the machine's."""

import sys
from pathlib import Path

# libc++ leaves these to whoever installs it.
_LIBCXX_SETTINGS = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0
    HAS_THREADS HAS_MONOTONIC_CLOCK HAS_TERMINAL HAS_FILESYSTEM HAS_RANDOM_DEVICE HAS_UNICODE
    HAS_WIDE_CHARACTERS HAS_MUSL_LIBC=0 PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""


def clang_command(zig: str, lang: str) -> list[str]:
    if sys.platform == "win32":
        return [zig, "clang", *_windows_flags(Path(zig).with_name("lib"), lang)]
    system = "macos" if sys.platform == "darwin" else "linux-gnu"
    return [zig, "c++" if lang == "cpp" else "cc", "-target", f"native-{system}"]


def _windows_flags(library: Path, lang: str) -> list[str]:
    """What `zig cc` would add. We skip that step here: it starts a second process, and Wine cannot run it."""
    flags = ["-target", "x86_64-windows-gnu", "-march=native", "--no-default-config", "-nostdinc"]
    flags += ["-D__MSVCRT_VERSION__=0xE00", "-D_WIN32_WINNT=0x0A00", "-D__CRT__NO_INLINE"]  # Windows 10.
    # Microsoft's `long double` and `printf`, and not MinGW's own.
    flags += ["-mlong-double-64", "-D__USE_MINGW_ANSI_STDIO=0"]
    flags += ["-I", str(Path(__file__).with_name("include") / "windows")]
    folders = ["include", "libc/include/any-windows-any"]
    if lang == "cpp":
        flags += [f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS.split()]
        flags += ["-fuse-cxa-atexit"]  # For the destructors of globals, as elsewhere.
        folders = ["libcxx/include", "libcxxabi/include", *folders]
    return flags + [word for folder in folders for word in ("-isystem", str(library / folder))]
