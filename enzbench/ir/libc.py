"""What functions without a body are known to do."""

import re
from functools import cache

from enzbench.ir.core import Module
from enzbench.ir.opcodes import Effect

# They ask the runtime about an address, or tell it of one, and never look at what is there.
_BOOKKEEPING = re.compile(r"enzbench_(offset_of|size_at|share|unshare|stack_left)")
# They change no memory of the program's.
_ONLY_READ = re.compile(
    r"(__)?v?[fd]?printf(_chk)?|f?puts|putchar|f?putc|fwrite|fflush|perror|fopen|fclose"
    r"|str(n?cmp|n?len|r?chr|str)|memcmp|bcmp|memchr|ato[fil]|getenv|to(upper|lower)|l{0,2}abs"
    r"|s?rand(om)?|[dlms]rand48|clock|u?sleep|abort|_?exit|__assert_fail|__cxa_atexit|__errno_location"
    r"|enzbench_(raise|print|write)\w*"
)
# They write through their pointers, but only text, times and the like.
_WRITE_CONSTANTS = re.compile(
    r"(__)?v?sn?printf(_chk)?|(__isoc\d+_)?([fs]?scanf|strto(u?ll?|[df]))|strn?(cpy|cat)|fgets|fread"
    r"|time|gettimeofday|clock_gettime|nanosleep|rand_r|[en]rand48|__cxa_guard_\w+|pthread_mutex_\w+"
)
_UNKNOWN = Effect.READS | Effect.WRITES | Effect.OUTSIDE


def foreign_effects(name: str, module: Module) -> Effect:
    """What a call may do. Reading and writing apply to all the memory that it is handed."""
    declaration = module.declarations.get(name)
    return _effects(name, declaration.attrs if declaration else frozenset())


@cache
def _effects(name: str, attrs: frozenset[str]) -> Effect:
    if "readnone" in attrs or _BOOKKEEPING.fullmatch(name):
        return Effect.NONE
    if "readonly" in attrs:
        return Effect.READS
    if "noreturn" in attrs:
        return Effect.READS | Effect.RAISES
    return Effect.READS | Effect.OUTSIDE if _ONLY_READ.fullmatch(name) else _UNKNOWN


def carries_no_derivative(name: str, module: Module) -> bool:
    return name in module.inactive or bool(_ONLY_READ.fullmatch(name) or _WRITE_CONSTANTS.fullmatch(name))
