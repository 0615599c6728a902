"""What functions without a body are known to do."""

import ctypes
import re
import sys
from contextlib import suppress
from functools import cache

from enzbench import runtime
from enzbench.diagnostics import CompileError, Span
from enzbench.ir.core import Module, Op, Value
from enzbench.ir.opcodes import Effect
from enzbench.ir.types import PTR, IntType

# How the names of random draws begin. Each changes only the generator's state, which is its first operand.
DRAW = "enzbench_draw_"
# They ask the runtime about an address, or tell it of one, and never look at what is there.
_BOOKKEEPING = re.compile(r"enzbench_(offset_of|size_at|share|unshare|stack_left)")
# On Windows, `errno` and `stdout` are calls of these, which only give an address.
_ADDRESSES = frozenset({"_errno", "__acrt_iob_func"})
# They change no memory of the program's.
_ONLY_READ = re.compile(
    r"(__)?v?[fd]?printf(_chk)?|f?puts|putchar|f?putc|fwrite|fflush|perror|f(d|re)?open(64)?|fclose|tmpfile"
    r"|f?getc|ungetc|feof|ferror|clearerr|fseek|ftell|rewind|fileno|remove|rename|enzbench_(note_stream|is_closed)"
    r"|str(n?(case)?cmp|n?len|r?chr|str|c?spn|pbrk|n?dup)|memcmp|bcmp|memchr|ato[fil]|getenv|to(upper|lower)|l{0,2}abs"
    r"|s?rand(om)?|[dlms]rand48|clock|u?sleep|abort|_?exit|__assert_fail|_assert|__cxa_atexit|__errno_location"
    r"|enzbench_(raise|warn|print|write)\w*"
)
# They write through their pointers, but only text, times and the like.
_WRITE_CONSTANTS = re.compile(
    r"(__)?v?sn?printf(_chk)?|(__isoc\d+_)?([fs]?scanf|strto(u?ll?|[df]))|st[rp]n?(cpy|cat)|fgets|f?read"
    r"|time|_time64|gettimeofday|clock_gettime(64)?|nanosleep|rand_r|[en]rand48|__cxa_guard_\w+|pthread_mutex_\w+"
    rf"|timespec_get|_timespec64_get|enzbench_interpret|{DRAW}\w+"
)
# What each parameter is for. `w` is a buffer that is written, `r` one that is read, and the `n`s multiply to
# its most bytes. `s` is a string, `F` a file, and `P` and `S` are formats as of printf and of scanf, which
# further arguments follow. `o` is any other pointer that is written, `p` one that is not, and `i` an integer.
_ROLES = {
    name: roles
    for roles, names in {
        "ws": "strcpy stpcpy strcat",
        "wpn": "strncpy stpncpy strncat",
        "s": "strlen strdup puts atoi atol atof",
        "ss": "strcmp strstr",
        "po": "strtod strtof",
        "ipo": "enzbench_interpret",
        "poi": "strtol strtoll strtoul strtoull",
        "P": "printf",
        "FP": "fprintf",
        "wP": "sprintf",
        "wnP": "snprintf",
        "S": "scanf",
        "FS": "fscanf",
        "sS": "sscanf",
        "F": "fclose fflush fgetc getc feof ferror clearerr ftell rewind fileno",
        "iF": "fputc putc ungetc",
        "sF": "fputs",
        "Fii": "fseek",
        "wnF": "fgets",
        "wnpp": "strftime",
        "wnnF": "fread",
        "rnnF": "fwrite",
        "iwn": "read",
    }.items()
    for name in names.split()
}
OPENERS = frozenset({"fopen", "fdopen", "freopen", "fmemopen", "open_memstream", "popen", "tmpfile"})

# What would take compiled code out of the guard's reach, or take the process with it.
UNGUARDED = {
    **dict.fromkeys(
        ["pthread_create", "thrd_create", "_beginthread", "_beginthreadex", "CreateThread"],
        "call the function from Python threads, or use ez.batch",
    ),
    **dict.fromkeys(
        ["fork", "vfork", "execl", "execlp", "execv", "execvp", "execve"], "start processes from Python"
    ),
    **dict.fromkeys(
        ["signal", "sigaction", "raise", "kill", "alarm", "ExitProcess", "TerminateProcess"],
        "use assert or abort to report a failure",
    ),
    **dict.fromkeys(["atexit", "at_quick_exit", "on_exit"], "call the clean-up function yourself"),
}
_UNKNOWN = Effect.READS | Effect.WRITES | Effect.OUTSIDE


def foreign_effects(name: str, module: Module) -> Effect:
    """What a call may do. Reading and writing apply to all the memory that it is handed."""
    declaration = module.declarations.get(name)
    return _effects(name, declaration.attrs if declaration else frozenset())


@cache
def _effects(name: str, attrs: frozenset[str]) -> Effect:
    if "readnone" in attrs or _BOOKKEEPING.fullmatch(name) or name in _ADDRESSES:
        return Effect.NONE
    if name.startswith(DRAW):
        return Effect.READS | Effect.WRITES
    if "readonly" in attrs:
        return Effect.READS
    if "noreturn" in attrs:
        return Effect.READS | Effect.RAISES
    return Effect.READS | Effect.OUTSIDE if _ONLY_READ.fullmatch(name) else _UNKNOWN


def plain_name(symbol: str) -> str:
    """glibc has several versions of some functions: `__isoc99_sscanf`, `fopen64`."""
    return re.sub(r"^__isoc\d+_|64$", "", symbol)


def parameter_roles(symbol: str) -> str:
    """Empty if they are not known."""
    return _ROLES.get(plain_name(symbol), "")


def fits_roles(call: Op) -> bool:
    """Whether the roles of the callee's parameters are known, and the operands have their types."""
    roles = parameter_roles(call.attrs.get("callee", ""))
    wanted = [IntType if role in "ni" else type(PTR) for role in roles]
    return bool(roles) and [type(value.type) for value in call.operands[: len(roles)]] == wanted


def written_operands(call: Op) -> list[Value] | None:
    """The pointers whose memory a call of the library may change. None stands for all that it reaches."""
    if not (roles := parameter_roles(call.attrs.get("callee", ""))):
        return None
    roles = roles.ljust(len(call.operands), "w" if "S" in roles else "p")
    return [value for value, role in zip(call.operands, roles, strict=False) if role in "wo"]


def carries_no_derivative(name: str, module: Module) -> bool:
    return (
        name in module.inactive
        or name in _ADDRESSES
        or bool(_ONLY_READ.fullmatch(name) or _WRITE_CONSTANTS.fullmatch(name))
    )


@cache
def _libraries() -> list[ctypes.CDLL]:
    if sys.platform == "win32":
        return [ctypes.CDLL("ucrtbase"), ctypes.CDLL("kernel32"), ctypes.pythonapi]
    return [ctypes.CDLL(None)]


def address_of(name: str) -> int:
    """Of this process's function or variable of that name; 0 if there is none."""
    # Microsoft's library puts an underscore before the names that are not standard C: `_fileno`, `_j0`.
    for spelling in (name, f"_{name}") if sys.platform == "win32" else (name,):
        for library in _libraries():
            with suppress(AttributeError):
                return ctypes.cast(library[spelling], ctypes.c_void_p).value or 0
    return 0


def is_loaded(name: str) -> bool:
    return bool(address_of(name)) or name in runtime.c_functions()


def is_in_c_library(name: str) -> bool:
    """Whether this system's C or maths library has it, and so a program without Python would too."""
    library = {"win32": "ucrtbase", "darwin": "libSystem.dylib"}.get(sys.platform, "libm.so.6")
    is_formatting = re.fullmatch(r"v?(f|s|sn)?(printf|scanf)", name)  # On Windows, the linker adds these.
    return bool(is_formatting) or hasattr(ctypes.CDLL(library), name)


def is_refused(name: str) -> bool:
    """Whether a program may not use `name` without defining it."""
    return name in UNGUARDED or not (name.startswith(("enzbench", "llvm.")) or is_loaded(name))


def refusal(name: str, at: Span | None) -> CompileError:
    if name in UNGUARDED:
        return CompileError(
            f"`{name}` cannot be used in a cell, where it could end the kernel", at, UNGUARDED[name]
        )
    hint = "define it in the cell, or add its file: --source FILE in the magic, sources=[...] in ez.compile"
    return CompileError(f"`{name}` is used but never defined", at, hint)
