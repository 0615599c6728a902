"""Source text as every front end wants it."""

from enzbench.diagnostics import CompileError, Source

MAX_SOURCE = 2_000_000  # Characters.


def clean_text(source: Source) -> str:
    if len(source.text) > MAX_SOURCE:
        raise CompileError(
            f"{source.name} has {len(source.text):,} characters, and the limit is {MAX_SOURCE:,}",
            hint="keep only the functions that you need, and pass large data as arrays",
        )
    return source.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
