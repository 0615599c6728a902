"""Small programs with known gradients, in every language."""

import json
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez

LANGUAGES = {".py": "python", ".c": "c", ".cpp": "cpp", ".ll": "llvm"}
CASES = sorted(path for path in Path(__file__).parent.glob("cases/*/*") if path.suffix in LANGUAGES)


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("source", CASES, ids=lambda path: path.name)
def test_case(source, opt):
    case = json.loads(source.with_suffix(".json").read_text())
    lang, x = LANGUAGES[source.suffix], np.array(case["x"], dtype=float)
    rest = () if lang == "python" else (x.size,)
    strong_zero = "strong_zero" in case.get("needs", [])
    f = ez.compile(source.read_text(), lang=lang, opt=opt, strong_zero=strong_zero).f

    def expect(got, wanted):
        np.testing.assert_allclose(got, wanted, rtol=0, atol=case["rtol"] * max(1, np.abs(wanted).max()))

    if opt == 0:
        value, pullback = ez.vjp(f, x, *rest)
        expect(value, case["value"])
        for seed in (1.0, -0.5):  # The second call would show state left by the first.
            expect(pullback(seed)[0] / seed, case["gradient"])
    else:
        gradient = ez.grad(f)
        for _ in range(2):
            expect(gradient(x, *rest), case["gradient"])
    expect(ez.jacobian(f, mode="forward", width=1 if opt == 0 else 4)(x, *rest), case["gradient"])
    np.testing.assert_array_equal(x, case["x"])
