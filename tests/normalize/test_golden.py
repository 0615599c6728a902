"""What students see of a structured function."""

from pathlib import Path

import pytest

from enzbench.ir.writer import write
from tests.golden import assert_golden
from tests.normalize.native import normalised


@pytest.mark.parametrize(
    "case", sorted(Path(__file__).parent.glob("golden/*.in")), ids=lambda path: path.stem
)
def test_golden(case):
    assert_golden(case.with_suffix(".out"), write(normalised(case.read_text())))
