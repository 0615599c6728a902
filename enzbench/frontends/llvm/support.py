"""Supplies what compiled C and C++ expect of compiler-rt and their libraries, as code to differentiate."""

import re
from functools import cache
from pathlib import Path

from enzbench.diagnostics import Source
from enzbench.frontends.c.driver import run_clang
from enzbench.frontends.llvm.openmp import lower_openmp
from enzbench.ir.llvm import parsed
from enzbench.ir.reader.listing import Listing

_COMPLEX = "__(mul|div){letter}c3|c(abs|arg|proj|exp|log|sqrt|pow|a?(sin|cos|tan)h?){suffix}"
_BLAS = "cblas_i?{letter}[a-z2]+|{letter}(dot|nrm2|axpy|scal|copy|ger|(ge|sy|he|tr)[ms][mv]|(sy|he)rk)_"
_BLAS_TYPES = [("s", "float", 32), ("d", "double", 64), ("c", "float", 32), ("z", "double", 64)]
# Each part of the support library: the names that call for it, its file, and its macros.
_PARTS = [
    ("qsort|bsearch", "stdlib.c", ""),
    ("strn?dup|getline|getdelim", "strings.c", ""),
    ("omp_set_num_threads", "openmp.c", "MAY_SET_THREADS"),
    (r"(omp|__kmpc|enzbench_omp)_\w+", "openmp.c", ""),
    (_COMPLEX.format(letter="d", suffix=""), "complex.c", "T=double F= MULTIPLY=__muldc3 DIVIDE=__divdc3"),
    (_COMPLEX.format(letter="s", suffix="f"), "complex.c", "T=float F=f MULTIPLY=__mulsc3 DIVIDE=__divsc3"),
    (
        r"__dynamic_cast|_ZN.*(shared_weak_count|next_prime|hash_memory|to_string|_clock|random_device).*",
        "libcxx.c",
        "",
    ),
    *(
        (
            _BLAS.format(letter=letter),
            "blas.c",
            f"LETTER={letter} REAL={real} ELEMENT=f{bits} COMPLEX={int(letter in 'cz')}",
        )
        for letter, real, bits in _BLAS_TYPES
    ),
]


def with_support(listing: Listing) -> Listing:
    lower_openmp(listing)
    undefined = [name for name, function in listing.functions.items() if function.body is None]
    parts = [
        _compiled(file, macros)
        for names, file, macros in _PARTS
        if any(re.fullmatch(names, n) for n in undefined)
    ]
    if not parts:
        return listing
    with parsed(str(listing), listing.sources, *parts) as module:
        return Listing(str(module), listing.sources)


@cache
def _compiled(file: str, macros: str) -> str:
    """Everything in it is `linkonce`, so the linker takes only what the program lacks."""
    folder = Path(__file__).with_name("c_support")
    text = re.sub(
        r'#include "(.*)"',
        lambda found: (folder / found[1]).read_text(encoding="utf-8"),
        (folder / file).read_text(encoding="utf-8"),
    )
    llvm = run_clang(
        text, Source(file, text, "c"), file, ["-g0", *(f"-D{macro}" for macro in macros.split())]
    )
    part = Listing(re.sub(r'@"?enzbench\$[\w$]+', lambda name: name[0].replace("$", "."), llvm), {})
    for function in part.functions.values():
        if function.body and function.linkage != "internal":
            function.set_linkage("linkonce")
    for name in part.globals:
        if name.startswith("_Z"):
            part.set_global_linkage(name, "linkonce")
    return str(part)
