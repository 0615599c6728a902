"""The Fourier transforms among the routines. Each is linear, so its rule is itself, and its transpose.

A complex matrix is given as one of floats, with the two parts of each element side by side in its row. The
transforms run along rows, and are scaled as NumPy's are. `n` is the length of the signal.
"""

from typing import NamedTuple


class Transform(NamedTuple):
    parameters: str
    formula: str
    transpose: str  # The code of another.


TRANSFORMS: dict[str, Transform] = {}


def _with_transpose(code: str, parameters: tuple[str, str], formulas: tuple[str, str]) -> None:
    TRANSFORMS[code] = Transform(parameters[0], formulas[0], f"{code}_transposed")
    TRANSFORMS[f"{code}_transposed"] = Transform(parameters[1], formulas[1], code)


_IN_PLACE = ("X:reads:writes[m,k]",) * 2
for _suffix, _axis in (("", ""), ("_columns", ", axis=0")):
    _forward, _backward = f"fft({{X}}{_axis})", f"ifft({{X}}{_axis})"
    _with_transpose(f"fft{_suffix}", _IN_PLACE, (f"{{X}} = {_forward}", f"{{X}} = n·{_backward}"))
    _with_transpose(f"ifft{_suffix}", _IN_PLACE, (f"{{X}} = {_backward}", f"{{X}} = {_forward}/n"))

# `X` is real, and `Y` is the first n // 2 + 1 elements of its spectrum. All but the constant term and the
# highest frequency of an even n stand for a mirror image too: w is 2 for those, and 1 for these.
_TO_SPECTRUM, _TO_SIGNAL = "Y:adds[m,k] X:reads[m,n]", "X:adds[m,n] Y:reads[m,k]"
_with_transpose("rfft", (_TO_SPECTRUM, _TO_SIGNAL), ("{Y} += rfft({X})", "{X} += n·irfft({Y}/w)"))
_with_transpose("irfft", (_TO_SIGNAL, _TO_SPECTRUM), ("{X} += irfft({Y})", "{Y} += w·rfft({X})/n"))
