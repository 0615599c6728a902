"""Programs as people write them give CPython's value, and the right gradient."""

import re
from pathlib import Path

import pytest

from tests.frontends.python.reference import check

_, *PARTS = re.split(r"^## (.*)\n", Path(__file__).with_name("programs.txt").read_text(), flags=re.MULTILINE)
PROGRAMS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    check(PROGRAMS[name])
