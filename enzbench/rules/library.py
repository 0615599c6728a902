"""What functions without a body are known to do."""

import re

from enzbench.ir.core import Module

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


def only_reads(name: str, module: Module) -> bool:
    declaration = module.declarations.get(name)
    marked = declaration is not None and not declaration.attrs.isdisjoint(
        {"readnone", "readonly", "noreturn"}
    )
    return marked or bool(_ONLY_READ.fullmatch(name))


def carries_no_derivative(name: str, module: Module) -> bool:
    return name in module.inactive or bool(_ONLY_READ.fullmatch(name) or _WRITE_CONSTANTS.fullmatch(name))
