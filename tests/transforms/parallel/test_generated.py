"""A few generated parallel programs agree with CPython, and have no race. `comparison.py` runs more."""

import pytest

from enzbench.analysis import updates
from tests.transforms.parallel.comparison import compare, generate


@pytest.mark.parametrize(("seed", "way"), [(7, "private sum update"), (19, "gather update")])
def test_every_mode_agrees_on_one_two_and_seven_threads(seed, way):
    faults, fired = compare(seed)
    assert not faults, "\n".join([str(generate(seed)), *faults])
    assert {"several shares", way} <= fired


def test_a_plain_update_where_another_way_is_needed_is_found_out(monkeypatch):
    monkeypatch.setattr(updates._Chooser, "_reach", lambda *_: 0)
    faults, _ = compare(7, [("grad", {"threads": 7}, True)])
    assert "these race" in faults[0]
