"""Fourier transforms in every mode, against the matrix of the transform and against NumPy."""

import numpy as np
import pytest

import enzbench as ez
from tests.rules.test_routines import assert_close, slope


def filtered(u, steps):
    """Uses each routine in a loop, and overwrites what it has transformed."""
    for _ in range(steps):
        spectrum = np.fft.rfft2(np.sin(u))
        spectrum[0] *= 0.5j
        u = u + 0.3 * np.fft.irfft2(spectrum, u.shape) * np.fft.ifft(np.fft.fft(u) ** 2).real
    return np.sum(np.cos(u))


@pytest.mark.parametrize("options", [{}, {"checkpoint": 2, "strong_zero": True}], ids=["plain", "checkpoint"])
def test_any_length_in_reverse(options):
    for shape in [(8, 13), (9, 12), (17, 10)]:  # One layout, and so one program.
        u, v = np.random.default_rng(0).normal(size=(2, *shape)) / 9
        value, gradient = ez.value_and_grad(filtered, **options)(u, 3)
        assert_close(value, filtered(u, 3), 1e-12)
        assert_close(np.vdot(gradient, v), slope(filtered, u, v, 3))


def spectra(x):
    z = np.fft.fft(x * 1j)
    return np.fft.ifft(z * z), np.fft.rfft(x), np.fft.irfft(x + 2j * x[::-1], len(x))


@pytest.mark.parametrize(("mode", "width"), [("forward", 4), ("reverse", 3)])
def test_lanes(mode, width):
    for n in (5, 6):
        x = np.cos(np.arange(n))
        found = ez.jacobian(spectra, mode=mode, width=width)(x)
        assert_close(found[1], np.exp(-2j * np.pi * np.outer(range(n // 2 + 1), range(n)) / n), 1e-14)
        for k, block in enumerate(found):
            assert_close(block.T, [slope(spectra, x, v, part=k) for v in np.eye(n)])


def energy(x):
    return np.sum(np.abs(np.fft.rfft(x)) ** 4) + np.fft.irfft(np.fft.fft(x) ** 2)[1]


def test_reverse_over_reverse_and_batches():
    xs, gradient = np.random.default_rng(1).normal(size=(5, 9)), ez.grad(energy)
    x, v, *_ = xs
    assert_close(ez.grad(lambda x: gradient(x) @ v)(x), slope(gradient, x, v))
    assert_close(ez.batch(gradient, threads=2)(xs) @ v, [slope(energy, x, v) for x in xs])


def test_the_report_shows_one_step_that_keeps_nothing():
    def power(x):
        spectrum = np.fft.fft(x)
        return spectrum[1].real + np.fft.rfft(x)[2].imag

    text = str(ez.explain(power, np.arange(12.0), show="ir"))
    assert "spectrum = fft(spectrum) is one step, whose rule is spectrum′ = n·ifft(spectrum′)" in text
    assert "‹Y› += rfft(x) is one step, whose rule is x′ += n·irfft(‹Y›′/w). It keeps nothing." in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("np.fft.rfft(x * 1j)", "does not take complex"),
        ("np.fft.fft(x, norm='unitary')", "'unitary' is not supported"),
        ("np.fft.fft(x, axis=1)", "no such axis"),
        ("np.fft.fftn(x, (2, 3), (0,))", "differ in length"),
        ("np.fft.fft(x, 2.5)", "an integer is needed"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ez.CompileError, match=f"line 3.*{message}"):
        ez.compile(f"import numpy as np\ndef f(x):\n    return {call}", "python").f(np.ones(4))
