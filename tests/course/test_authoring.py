import json
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest

import enzbench as ez
from enzbench.course import Hint, check, set_seed, vary
from enzbench.course.authoring import notebooks_of

ANSWER = "```python answer sum\ntotal = ...\n### BEGIN SOLUTION\ntotal = 4\n### END SOLUTION\n```\n"
CHECK = "```python check\ncheck(add, total)\n```\n"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source" / "sums.md"


def test_the_command_writes_both_notebooks_from_a_windows_file(source, tmp_path):
    text = f"# Sömme\n\n{ANSWER}```python wrong five\ntotal = 5\n```\n{CHECK}"
    source.write_text(text, encoding="utf-8-sig", newline="\r\n")
    subprocess.run([sys.executable, "-m", "enzbench.course", source], check=True)
    students, solution = (
        ["".join(cell["source"]) for cell in json.loads((tmp_path / name).read_bytes())["cells"]]
        for name in ("sums.ipynb", "solutions/sums.ipynb")
    )
    assert students == ["# Sömme", "total = ...\n# YOUR CODE HERE", "check(add, total)"]
    assert "total = 4" in solution[1] and len(solution) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```python anser sum\n1\n```\n", "`anser` is not a role"),
        (ANSWER, "followed by one `check`"),
        ((ANSWER + CHECK) * 2, "a name of its own"),
        (ANSWER.replace("### END SOLUTION\n", "") + CHECK, "lacks ### BEGIN SOLUTION"),
        (ANSWER.replace("answer sum", "given"), "students would see"),
        ("```python seed\n1\n```\n" * 2, "only one `seed`"),
    ],
)
def test_a_mistake_in_a_source_is_named(source, text, message):
    source.write_text(text)
    with pytest.raises(ValueError, match=message):
        notebooks_of(source)


def test_a_hint_stays_text():
    def checker(answer):
        raise Hint(f"Not `{answer}`.\n{answer}")

    html = check(checker, "<img src=x>")._repr_html_()
    assert "<img" not in html and html.count("&lt;img src=x&gt;") == 2


def test_a_check_neither_raises_nor_warns(recwarn):
    verdict = check(lambda answer: warnings.warn("noise", stacklevel=1) or 1 / answer, 0)
    assert (repr(verdict), len(recwarn)) == ("0", 0)
    assert "ZeroDivisionError" in str(verdict)


def spring(q, n):
    for i in range(n):
        q = q * i
    return q


@pytest.mark.parametrize("answer", [{"i", "q"}, ["q", "i"], ("i", "q", "q"), "q, i", "{i q}"])
def test_names_may_come_in_any_form(answer):
    assert check("ssa.phis", answer, spring)


@pytest.mark.parametrize(
    ("answer", "message"),
    [({"Q"}, "no variable called `Q`"), ({1.5}, "names in quotes"), (np.ones(2), "names in quotes")],
)
def test_an_answer_of_the_wrong_kind_is_explained(answer, message):
    assert message in str(check("ssa.phis", answer, spring))


def test_an_answer_may_be_a_compiled_function():
    assert check("ssa.phis", {"i", "q"}, ez.jit(spring))
    assert check("activity.flat", ez.jit(lambda x: x / x))


@pytest.mark.parametrize(
    ("outcome", "mark"),
    [
        (True, 1),
        (np.True_, 1),
        (None, 1),
        ("Good.", 1),
        (False, 0),
        (np.False_, 0),
        (0, 0),
        (np.arange(2) > 0, 0),
    ],
)
def test_a_checker_may_return_whether_the_answer_is_right(outcome, mark):
    verdict = check(lambda answer: outcome, 12)
    assert repr(verdict) == str(mark) and ("Correct" in verdict._repr_html_()) == mark


def spin(x):
    while x > 0.0:
        x = x / 2 + 1
    return x


def stubborn(x):
    while True:
        try:
            time.sleep(0.01)
        except Exception:
            continue


@pytest.mark.parametrize("answer", [spin, ez.jit(spin), stubborn], ids=["python", "compiled", "asleep"])
def test_an_endless_loop_ends_with_a_hint(answer):
    assert answer is stubborn or answer(0.0) == 0  # It is compiled now.
    assert "Does every loop end?" in str(check(lambda f: f(1.0), answer, seconds=0.1))


def test_what_an_answer_prints_is_cut_short_and_never_goes_to_stderr(capsys):
    def chatty(answer):
        for k in range(5000):
            print(k, file=sys.stderr)
        sys.exit()

    assert "SystemExit" in str(check(chatty, 1))
    assert capsys.readouterr() == ("".join(f"{k}\n" for k in range(20)) + "…\n", "")


def test_numbers_follow_the_seed_however_it_is_typed(monkeypatch):
    def numbers(seed):
        set_seed(seed)
        return [vary(name, -1, range(1000)) for name in "abc"]

    monkeypatch.delenv("ENZBENCH_SEED", raising=False)
    zoe = numbers("zoë")
    assert len({*zoe, *numbers(2024)}) == 6 and numbers(" Zoe\u0308\r\n") == zoe and numbers("") == [-1] * 3
    assert zoe == [394, 429, 544]  # A class must keep its numbers when enzbench is upgraded.
    monkeypatch.setenv("ENZBENCH_SEED", "zoë")
    assert numbers("another") == numbers("") == zoe
