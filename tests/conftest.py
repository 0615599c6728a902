"""What holds here and in every kernel and process that a test starts."""

import os
import tempfile

os.environ["ENZBENCH_VERIFY"] = "1"  # The verifier runs after every pass.

_cache = tempfile.TemporaryDirectory(prefix="enzbench-tests-", ignore_cleanup_errors=True)
os.environ["ENZBENCH_CACHE"] = _cache.name


def pytest_unconfigure():
    _cache.cleanup()
