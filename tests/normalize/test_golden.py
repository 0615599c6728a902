"""What students see of a structured function. `ENZBENCH_BLESS=1` rewrites the expected files."""

import os
from pathlib import Path

import pytest

from enzbench.ir.writer import write
from tests.normalize.native import normalised


@pytest.mark.parametrize(
    "case", sorted(Path(__file__).parent.glob("golden/*.in")), ids=lambda path: path.stem
)
def test_golden(case):
    text = write(normalised(case.read_text()))
    if os.environ.get("ENZBENCH_BLESS"):
        case.with_suffix(".out").write_text(text)
    assert text == case.with_suffix(".out").read_text()
