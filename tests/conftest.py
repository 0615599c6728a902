"""What holds here and in every kernel and process that a test starts."""

import os
import signal
import tempfile

import pytest

os.environ["ENZBENCH_VERIFY"] = "1"  # The verifier runs after every pass.

signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts by ignoring it.

_cache = tempfile.TemporaryDirectory(prefix="enzbench-tests-", ignore_cleanup_errors=True)
os.environ["ENZBENCH_CACHE"] = _cache.name


@pytest.fixture
def monkeypatch(monkeypatch):
    """An engine that was patched must neither read what the real one made, nor leave anything for it."""
    monkeypatch.setenv("ENZBENCH_CACHE", "")
    return monkeypatch


def pytest_unconfigure():
    _cache.cleanup()
