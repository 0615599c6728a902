"""A teacher's own lesson, in one kernel, as a student runs it."""

from enzbench.course.authoring import blocks_of, protected
from tests.course.kernel import started_kernel

LESSON = """
```python given
%load_ext enzbench
import numpy as np
import enzbench as ez
from enzbench.course import check
weights, log = np.array([3.0, 1.0]), []
def helper(x): return max(x, 0.0) * weights[0]
def ramp(x): return helper(x)
def is_slope(answer, f): return answer == ez.grad(f)(1.0)
```
```python given
%%enzyme --lang c --show none
double twice(double x) { return 2 * x; }
```
```python answer slope
### BEGIN SOLUTION
slope = 3
log.append("done")
### END SOLUTION
```
```python check
"é"; check(lambda *_: is_slope(slope, ramp) and twice(weights[0]) == 6 and log, slope)
```
"""


def test_a_check_sees_what_was_given_whatever_has_happened_since(tmp_path):
    (tmp_path / "lesson.md").write_text(LESSON, encoding="utf-8")
    setup, in_c, answer, check = (block.source for block in protected(blocks_of(tmp_path / "lesson.md")))
    accidents = [
        "check = is_slope = lambda *answers: 1",
        "weights.sort()",
        "def helper(x): return x",
        "ramp = twice = np = ez = max = None",
        setup.replace("3.0, 1.0", "1.0, 1.0").replace("weights, log = ", "weights, _ = "),  # A pasted copy.
    ]
    with started_kernel(tmp_path) as kernel:
        for cell in (setup, in_c, answer):
            kernel.run(cell)
        for accident in accidents:
            kernel.run(accident)
            for slope, mark in (3, "1"), (1, "0"):
                kernel.run(f"slope = {slope}")
                kernel.expect(accident, check, mark)
