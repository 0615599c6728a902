"""Times and sizes for a sentence."""


def duration(seconds: float) -> str:
    return _scaled(seconds * 1e9, ("ns", "µs", "ms", "s"))


def amount(bytes: int) -> str:
    return _scaled(bytes, ("bytes", "kB", "MB", "GB"))


def _scaled(number: float, units: tuple[str, ...]) -> str:
    for unit in units[:-1]:
        if number < 999.5:
            return f"{number:.3g} {unit}"
        number /= 1000
    return f"{number:.3g} {units[-1]}"
