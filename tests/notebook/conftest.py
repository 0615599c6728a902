import sys
import warnings
from dataclasses import dataclass

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


@dataclass
class Ran:
    error: BaseException | None
    stdout: str  # With the traceback, if there is one.
    stderr: str
    displays: list


@pytest.fixture
def shell(monkeypatch, tmp_path):
    """A new IPython with the extension loaded as cell 1."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    InteractiveShell.clear_instance()
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell(
        "%colors nocolor\n%load_ext enzbench\nimport enzbench as ez", store_history=True
    ).raise_error()
    yield shell
    InteractiveShell.clear_instance()


@pytest.fixture
def run(shell):
    def run(cell, fails=False):
        with capture_output() as captured:
            result = shell.run_cell(cell, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        assert (error is not None) == fails, captured.stdout
        return Ran(error, captured.stdout, captured.stderr, [output.data for output in captured.outputs])

    return run
