"""The manual's examples run, and its links and paths lead somewhere."""

import re
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell = InteractiveShell.instance()
    shell.reset()
    for example in examples(page):
        result = shell.run_cell(example)
        assert result.success, f"{example}\n{result.error_before_exec or result.error_in_exec}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(
        r"\]\((?!https?:)([^)#]+)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_architecture_tour_names_real_files():
    named = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(named) > 20
    assert [
        path for path in named if not (ROOT / path).exists() and not (ROOT / "enzbench" / path).exists()
    ] == []
