"""Golden files pin what students see; only running the code proves it right."""

import os


def assert_golden(path, text):
    """`ENZBENCH_BLESS=1` rewrites the file instead. Read the diff before you commit it."""
    if os.environ.get("ENZBENCH_BLESS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
