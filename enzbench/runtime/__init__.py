"""What compiled code needs at run time, in C: a heap, the tape's arena, printing, and a guard against faults.

| Folder     | Its job                                      | What it needs                       |
|------------|----------------------------------------------|-------------------------------------|
| `memory/`  | The heap, the arena, and the bounds of both  | malloc, and `memory/host.h`         |
| `inlined/` | The fast paths, which each program takes in  | `memory/`                           |
| `library/` | What the C library lacks                     | libm                                |
| `random/`  | Drawing from a generator's state             | NumPy's distributions               |
| `guard/`   | The way in and out; printing; the threads    | Python, and `systems/system.h`      |
| `systems/` | Threads, faults and pages, for each system   | The system                          |
| `exported/`| Stands in for the last two in `ez.export`    | The C library                       |

A base install has no C compiler, so `build.py` turns the C into LLVM text, which is shipped in `built/`.
`backend/bridge/` loads that, once for each process.
"""

import platform
import re
import sys
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent

_SPELLINGS = {"darwin": "macos", "win32": "windows", "arm64": "aarch64", "amd64": "x86_64"}


def path_of(unit: str) -> Path:
    return FOLDER / "built" / f"{unit}.ll"


@cache
def text_of(unit: str) -> str:
    """The LLVM text of one of `build.UNITS`. It names no triple and no data layout."""
    return path_of(unit).read_text(encoding="utf-8")


def units_here() -> list[str]:
    """What this process loads. The last is its system's."""
    # On Windows the machine may be an ARM that emulates this Python.
    machine = "amd64" if "(AMD64)" in sys.version else platform.machine().lower()
    return ["memory", "library", "guard", "-".join(_SPELLINGS.get(s, s) for s in (sys.platform, machine))]


@cache
def c_functions() -> frozenset[str]:
    """Those that the runtime supplies in place of the C library: `enzbench_c_printf` answers to `printf`."""
    texts = (text_of(unit) for unit in units_here() if path_of(unit).exists())
    return frozenset(re.findall(r"^define [^@]*@enzbench_c_(\w+)", "".join(texts), re.MULTILINE))
